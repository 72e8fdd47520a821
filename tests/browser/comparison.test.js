// The differential page and SVG.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { pprof } = require('./pprof.js');
const {
  addressOf,
  frameColour,
  hoverFrame,
  open,
  render,
  rows,
  save,
  text,
} = require('./support.js');

const KERNEL = 1;
const BASE = save('main;steady 4000\nmain;parse;lex 1000\nmain;old 1500\nmain;shrinks 1000\n');
const NEW = save('main;steady 4000\nmain;parse;lex 3000\nmain;fresh 500\nmain;shrinks 500\n');
const url = render(['diff', BASE, NEW]);

test('growth is red, a saving is blue, and what vanished keeps its room', async (t) => {
  const page = await open(t, url);
  const expected = [
    [0.2, /^steady .* 0 \+0.0% ±\S+ Self/, 0],
    [0.55, /^parse .* \+26.7% ±\S+ Self /, 1],
    [0.77, /^old .* gone$/, -1],
    [0.9, /^shrinks .* -6.7% ±\S+$/, -1],
    [0.97, /^fresh .* new$/, 1],
  ];
  for (const [share, tooltip, redness] of expected) {
    assert.match(await hoverFrame(page, 2, share), tooltip);
    const [red, , blue] = await frameColour(page, 2, share);
    assert.equal(Math.abs(red - blue) < 20 ? 0 : Math.sign(red - blue), redness, `${tooltip}`);
  }
  await page.selectOption('#widths', 'new');
  assert.match(await hoverFrame(page, 2, 0.77), /^parse /);
  assert.match(await text(page, '#summary'), /^7,500 → 8,000 samples \(\+6.7% ±\S+\)$/);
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
  assert.match((await addressOf(page)).href, /chosen=lex/);
});

test('the page opens on the culprit, and not on the interpreter below it', async (t) => {
  const start = `python3;${Array.from({ length: 40 }, (_, i) => `[python3+0x${i}0];`).join('')}`;
  const steady = ['a', 'b', 'c'].map((name) => `${start}main (a.py);${name} (a.py) 9000\n`);
  const rank = `${start}main (a.py);rank (a.py);sorted;[python3+0x9000]`;
  const sides = [3000, 9000].map((count) => save(`${steady.join('')}${rank} ${count}\n`));
  const page = await open(t, render(['diff', ...sides]));
  assert.match(
    await text(page, '#findings li'),
    /^rank \(a.py\) \+20.0% ±\S+ in samples: .*mostly in sorted; called from .*main \(a.py\)$/,
  );
  assert.match(await text(page, '#totals'), /^Per run Profiled: 30,000 → 36,000/);
  assert.equal(await text(page, '#details h2'), 'rank (a.py)');
  assert.match(await text(page, '#callers'), /main \(a.py\)/);
  assert.match((await rows(page, '#functions'))[0], /^rank /);
  assert.ok(await page.locator('#flame').evaluate((pane) => pane.scrollTop > 0));
  await page.click('#function-headings th:nth-child(2) button');
  assert.match((await rows(page, '#functions'))[0], /^\[python3\+0x9000\]/);
});

test('a finding that is a whole process leads to what it calls', async (t) => {
  const steady = ['a', 'b', 'c'].map((name) => ({
    stack: `main;${name}`,
    values: [9000],
    labels: { process: 'app' },
  }));
  const copying = (count) => ({
    stack: '[jit];sync;disk',
    values: [count],
    labels: { process: 'cp' },
  });
  const kinds = { sync: KERNEL, disk: KERNEL };
  const sides = [3000, 9000].map((count) =>
    save(pprof(['samples/count'], [...steady, copying(count)], { kinds })),
  );
  const page = await open(t, render(['diff', ...sides]));
  assert.equal(await text(page, '#findings li button'), 'cp');
  await page.click('#findings li button');
  assert.equal(await text(page, '#details h2'), 'sync_[k]');
});

test('the key has only the colours that the graph uses', async (t) => {
  const grown = [
    save('main;a 4000\nmain;b 4000\nmain;c 100\n'),
    save('main;a 4000\nmain;b 4000\nmain;c 900\n'),
  ];
  for (const [sides, key] of [
    [[BASE, NEW], 'More Less Gone'],
    [grown, 'More'],
    [[BASE, BASE], ''],
  ]) {
    const page = await open(t, render(['diff', ...sides]));
    assert.equal(await text(page, '#change-key'), key);
    assert.equal(
      await page.locator('.swatch:visible').count(),
      key.split(' ').filter(Boolean).length,
    );
    const svg = fs.readFileSync(new URL(render(['diff', ...sides], '.svg')), 'utf8');
    assert.equal((svg.match(/(?<=>)(More|Less|Gone)(?=<)/g) ?? []).join(' '), key);
  }
});

test('the SVG shows the same', async (t) => {
  const page = await open(t, render(['diff', BASE, NEW], '.svg'));
  const frames = await page
    .locator('#frames > g')
    .evaluateAll((groups) =>
      groups.map(({ children: [title, rect] }) => [
        title.textContent.replace(/ \(.*samples, (\S+) ±[\d.]+/, ' ($1'),
        rect.getAttribute('fill'),
      ]),
    );
  const fills = Object.fromEntries(frames);
  assert.equal(fills['old (-20.0%, gone)'], 'url(#gone)');
  assert.equal(fills['fresh (+6.7%, new)'], '#f7655a');
  assert.equal(fills['steady (+0.0%)'], '#e6e7eb');
  assert.ok('parse (+26.7%)' in fills && 'shrinks (-6.7%)' in fills, `${frames}`);
});

test('every output has the same figures, also where the machine drifted', async (t) => {
  const costs = { read: [9000, 10900], sort: [7000, 8300], emit: [5000, 6050], lex: [3000, 9000] };
  const sides = [0, 1].map((side) =>
    save(
      Object.entries(costs)
        .map(([name, counts]) => `main;${name} ${counts[side]}\n`)
        .join(''),
    ),
  );
  const output = (ending, ...options) => render(['diff', ...sides, ...options], ending);
  const read = (address) => fs.readFileSync(new URL(address), 'utf8');
  const report = JSON.parse(read(output('.json')));
  const [table, markdown] = [read(output('.out', '-f', 'top')), read(output('.md'))];
  const svg = await open(t, output('.svg'));
  const titles = await svg.locator('#frames title').allTextContents();
  const page = await open(t, output('.html'));
  assert.ok(report.drift.percent > 15);

  const spell = ({ percent, percent_interval: [, high] }) =>
    `${percent <= -0.05 ? '-' : '+'}${Math.abs(percent).toFixed(1)}% ±${(high - percent).toFixed(1)}`;
  for (const [name, counts] of Object.entries(costs)) {
    const { total } = report.functions.find((each) => each.function === name);
    assert.deepEqual([total.base, total.new], counts);
    await page.click(`#function-rows td[title="${name}"]`);
    const shown = [
      table.split('\n').find((line) => line.endsWith(`  ${name}`)),
      markdown.split('\n').findLast((line) => line.startsWith(`| \`${name}\``)),
      titles.find((title) => title.startsWith(`${name} `)),
      await text(page, '#details .figures tr:first-child'),
    ];
    for (const figure of [spell(total), ...counts.map((count) => count.toLocaleString('en'))]) {
      for (const line of shown) assert.ok(line.includes(figure), `${figure} is not in ${line}`);
    }
    const cell = await text(page, '#function-rows [aria-current=true] td:nth-child(3)');
    assert.ok(Math.abs(cell.replace('−', '-').replace(',', '') - total.change) < 0.51, cell);
  }
  const whole = [table, markdown, titles[0], await text(page, '#summary')];
  for (const line of whole) assert.ok(line.includes(spell(report.total)), line);
  const notes = [await svg.content(), await page.locator('#notice-list').textContent()];
  for (const words of [table, markdown, ...notes]) assert.match(words, /corrected for drift/);
});
