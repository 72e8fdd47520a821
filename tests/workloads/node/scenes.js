// Calls witness from many kinds of stack. It needs --allow-natives-syntax and --sparkplug.
'use strict';
const vm = require('node:vm');
const { Worker, isMainThread, workerData } = require('node:worker_threads');
const { Cart, Till } = require('./lib/cart.js');
const { witness, spin, state } = require('./witness.js');

const intrinsic = (name) => new Function('f', `return %${name}(f)`);
const prepare = intrinsic('PrepareFunctionForOptimization');
const deoptimize = intrinsic('DeoptimizeFunction');
[witness, spin].forEach(intrinsic('NeverOptimizeFunction'));

function rehearse(scene) {
  state.isArmed = false;
  for (let i = 0; i < 3; i++) scene();
  state.isArmed = true;
}

// Each compiler gets functions of its own. The innermost call is not its function's last.
function chain(name, last = 'witness') {
  const source = `(witness, deoptimize) => {
    function ${name}Inner(early) {
      if (early) return witness() + 1;
      const first = Math.abs(-2);
      return first +
        ${last}() + 2;
    }
    function ${name}Middle() {
      return ${name}Inner(false) + 1;
    }
    function ${name}Outer() {
      const sum = ${name}Middle();
      return sum + ${name}Inner(true);
    }
    function discard() {
      if (deoptimize.isArmed) deoptimize(${name}Outer);
      return witness();
    }
    return [${name}Outer, ${name}Middle, ${name}Inner, discard];
  }`;
  return vm.runInThisContext(source, { filename: `${name}.js`, lineOffset: 100 })(
    witness,
    deoptimize,
  );
}

function optimized(name, compile, last) {
  const [outer, middle, inner, discard] = chain(name, last);
  intrinsic('NeverOptimizeFunction')(discard);
  [outer, middle, inner].forEach(prepare);
  deoptimize.isArmed = false;
  rehearse(outer);
  intrinsic(compile)(outer);
  rehearse(outer);
  deoptimize.isArmed = true;
  outer();
}

function tiers() {
  chain('plain')[0]();
  const functions = chain('baseline');
  rehearse(functions[0]);
  functions.slice(0, 3).forEach(intrinsic('CompileBaseline'));
  functions[0]();
  optimized('turbofan', 'OptimizeFunctionOnNextCall');
  optimized('discarded', 'OptimizeFunctionOnNextCall', 'discard');
  if (process.execArgv.includes('--maglev')) {
    optimized('maglev', 'OptimizeMaglevOnNextCall');
    optimized('dropped', 'OptimizeMaglevOnNextCall', 'discard');
  }
}

// Its locals are too many to be listed, and its bytecodes have wide operands.
function crowded() {
  const names = Array.from({ length: 300 }, (_, i) => `v${i}`);
  const source = `(function crowd(witness) {\r\n let ${names.map((name) => `${name} = 1`)};\r
    const keep = () => ${names.join('+')}; /* \u2028 */ let sum = 0;
    ${names.map((name) => `sum += ${name}.a ?? 0;`).join('\n')}
    witness();
    return keep() + sum; })`;
  const crowd = vm.runInThisContext(source, 'crowded.js');
  rehearse(() => crowd(witness));
  intrinsic('CompileBaseline')(crowd);
  crowd(witness);
}

function* generated() {
  yield witness();
}

function größe名前() {
  return witness();
}

function descend(depth) {
  return depth ? descend(depth - 1) + 1 : witness();
}

async function awaited() {
  await null;
  witness();
}

async function main() {
  tiers();
  crowded();
  new Cart(2).total(witness);
  Till.open(witness);
  [1].map(function mapped() {
    return witness();
  });
  JSON.parse('1', function revive() {
    return witness();
  });
  generated().next();
  größe名前();
  descend(300);
  new Function('witness', 'return witness()')(witness);
  await awaited();
  (await import('./lib/module.mjs')).imported(witness);
  // The two have functions with equal ids.
  for (const name of ['left', 'rite']) {
    await new Promise((done) => new Worker(__filename, { workerData: name }).on('exit', done));
  }
}

state.isArmed = true;
if (isMainThread) main();
else {
  chain(workerData)[0]();
  // A worker's heap goes with it, and hotwalk may be late on a busy machine.
  setTimeout(() => {}, 700);
}
