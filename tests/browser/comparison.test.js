// The differential page and SVG.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { frameColour, hoverFrame, open, render, rows, save, text } = require('./support.js');

const BASE = save('main;steady 4000\nmain;parse;lex 1000\nmain;old 1500\nmain;shrinks 1000\n');
const NEW = save('main;steady 4000\nmain;parse;lex 3000\nmain;fresh 500\nmain;shrinks 500\n');
const url = render(['diff', BASE, NEW]);

test('growth is red, a saving is blue, and what vanished keeps its room', async (t) => {
  const page = await open(t, url);
  const expected = [
    [0.2, /^steady .* same Self/, 0],
    [0.55, /^parse .* \+200.0% Self .* same$/, 1],
    [0.77, /^old .* gone$/, -1],
    [0.9, /^shrinks .* −50.0%$/, -1],
    [0.97, /^fresh .* new$/, 1],
  ];
  for (const [share, tooltip, redness] of expected) {
    assert.match(await hoverFrame(page, 2, share), tooltip);
    const [red, , blue] = await frameColour(page, 2, share);
    assert.equal(Math.abs(red - blue) < 20 ? 0 : Math.sign(red - blue), redness, `${tooltip}`);
  }
  await page.selectOption('#widths', 'new');
  assert.match(await hoverFrame(page, 2, 0.77), /^parse /);
  assert.match(await text(page, '#summary'), /^7,500 → 8,000 samples \(\+6.7%\)$/);
});

test('the table leads with the function whose own cost grew', async (t) => {
  const page = await open(t, url);
  const table = await rows(page, '#functions');
  assert.equal(table[0], 'lex +2,000 +2,000 1,000 3,000');
  assert.ok(table.includes('parse 0 +2,000 1,000 3,000'), `${table}`);
  assert.equal(table.at(-1), 'old −1,500 −1,500 1,500 0');
});

test('a gate puts its verdict and the blamed function in the header', async (t) => {
  const steady = Array.from({ length: 8 }, (_, i) => `main;steady${i} 1000\n`).join('');
  const sides = [1000, 3000].map((count) => save(`${steady}main;parse;lex ${count}\n`));
  const page = await open(t, render(['diff', ...sides, '--fail-above', '2%'], '.html', 1));
  assert.match(await text(page, '#findings'), /^Regression/);
  await page.click('#findings li:first-child button');
  assert.equal(await text(page, '#details h2'), 'lex');
  assert.match(page.url(), /chosen=lex/);
});

test('the SVG shows the same', async (t) => {
  const page = await open(t, render(['diff', BASE, NEW], '.svg'));
  const frames = await page
    .locator('#frames > g')
    .evaluateAll((groups) =>
      groups.map(({ children: [title, rect] }) => [
        title.textContent.replace(/ \(.*, /, ' ('),
        rect.getAttribute('fill'),
      ]),
    );
  const fills = Object.fromEntries(frames);
  assert.equal(fills['old (gone)'], 'url(#gone)');
  assert.equal(fills['fresh (new)'], '#f7655a');
  assert.equal(fills['steady (same)'], '#e6e7eb');
  assert.ok('parse (+200.00%)' in fills && 'shrinks (-50.00%)' in fills, `${frames}`);
});
