// Notes its callers as V8 sees them in the file "expected", and then stays for a while.
'use strict';
const fs = require('node:fs');
const { fileURLToPath } = require('node:url');

const state = { isArmed: false };
const leastRounds = Number(process.env.ROUNDS ?? 200);

function describe(site) {
  // A name that was computed belongs to one closure, and "eval" is only the trace's word.
  const given = site.getFunctionName();
  const name = given && !/^(\[|eval$)/.test(given) ? given : '(anonymous)';
  const file = site.getFileName() ?? '<anonymous>';
  const path = file.startsWith('file:') ? fileURLToPath(file) : file;
  return `${name} ${path}:${site.getLineNumber()}`;
}

function callers() {
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (error, sites) => sites;
  const holder = {};
  Error.captureStackTrace(holder, witness);
  // Built-in functions have native frames, and those that await are on no stack.
  const sites = holder.stack.filter((site) => site.getLineNumber() && !site.isAsync());
  Error.prepareStackTrace = undefined;
  return sites.map(describe).reverse().join(';');
}

// The time is the whole process's, so rounds of work make sure of this thread's. It allocates
// next to nothing, so that no collection moves code before it is read.
function spin() {
  const until = process.cpuUsage().user + 20e3;
  let sum = 0;
  for (let round = 0; round < leastRounds || process.cpuUsage().user < until; round++) {
    for (let i = 0; i < 10000; i++) sum = (sum + i) & 0xffff;
  }
  return sum;
}

function witness() {
  if (!state.isArmed) return 1;
  fs.appendFileSync('expected', `${callers()}\n`);
  spin();
  return 1;
}

module.exports = { witness, spin, state };
