// The page takes its colours and units from the program, so it agrees with the SVG.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { pprof } = require('./pprof.js');
const { frameColour, hoverFrame, open, render, report, save, text } = require('./support.js');

/** Each frame's amount and colour, by its name. */
function svgFrames(profile) {
  const svg = fs.readFileSync(new URL(render(['report', save(profile)], '.svg')), 'utf8');
  const frames = svg.matchAll(/<title>(.*) \((.*), [\d.]+%\)<\/title><rect .*?fill="#(\w+)"/g);
  return new Map(
    [...frames].map(([, name, amount, rgb]) => [
      name,
      { amount, colour: [...Buffer.from(rgb, 'hex'), 255] },
    ]),
  );
}

test('a frame has the same shade on the page as in the SVG', async (t) => {
  const names = ['main', 'größe (a.py)', `${'long_'.repeat(9)}name`, 'run_[j]', 'read_[k]'];
  const folded = `${names.join(';')} 1\n`;
  const page = await open(t, `${report(folded)}#frames=all`);
  const drawn = svgFrames(folded);
  for (const [i, name] of names.entries())
    assert.deepEqual(await frameColour(page, i + 1, 0.5), drawn.get(name).colour, name);
  assert.equal(await text(page, '#kinds'), 'Python JIT Native Kernel');
});

test('an amount is spelled on the page as in the SVG', async (t) => {
  for (const [metric, value, expected] of [
    ['cpu/nanoseconds', 150e9, '2m 30s'],
    ['cpu/nanoseconds', 90e9, '90.0 s'],
    ['cpu/nanoseconds', 3900e9, '1h 05m'],
    ['cpu/nanoseconds', 999.7e6, '1.00 s'],
    ['sent/bytes', 3 * 2 ** 50, '3.00 PiB'],
  ]) {
    const profile = pprof([metric], [{ stack: 'main', values: [value] }]);
    assert.equal(svgFrames(profile).get('main').amount, expected);
    assert.equal(await text(await open(t, report(profile)), '#summary'), expected);
  }
});

test("a later release's kind of frame is shown as unknown", async (t) => {
  const samples = [{ stack: 'main;later', values: [1] }];
  const page = await open(t, report(pprof(['samples/count'], samples, { kinds: { later: 900 } })));
  assert.equal(await text(page, '#kinds'), 'Unknown language Native');
  assert.match(await hoverFrame(page, 2, 0.5), /^later \(app\.c\) Unknown language/);
});
