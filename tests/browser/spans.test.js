// The list of spans, the tracks above the strip, and labels with very many values.

const assert = require('node:assert/strict');
const { readFileSync } = require('node:fs');
const { test } = require('node:test');
const { pprof } = require('./pprof.js');
const { navigate, open, render, report, rows, save, text } = require('./support.js');

const MS = 1e6;
const HOSTILE = '</script><img src=x onerror=alert(1)>';

const inSpan = (span, root = span) => ({ process: 'shop', span, root_span: root });
const sample = (stack, ms, calls, labels, number) => ({
  stack,
  timeNs: ms * MS,
  values: [calls],
  labels: number ? { ...labels, span_number: `${number}` } : labels,
});
const span = (number, fromMs, ms, labels, more) => ({
  number,
  startNs: fromMs * MS,
  durationNs: ms * MS,
  labels,
  ...more,
});

/** Two concurrent requests for orders, of which the slow one has a query, and one for home. */
const shop = pprof(
  ['calls/count'],
  [
    sample('main;orders', 110, 2, inSpan('GET /orders'), 1),
    sample('main;orders;render', 150, 10, { ...inSpan('GET /orders'), tenant: 'a' }, 2),
    sample('main;orders;sql', 300, 200, inSpan('query', 'GET /orders'), 3),
    sample('main;home', 800, 8, inSpan(HOSTILE), 4),
    sample('main;poll', 900, 30, { process: 'shop' }),
  ],
  {
    durationNs: 1000 * MS,
    facts: { version: '1' },
    spans: [
      span(1, 100, 100, inSpan('GET /orders'), { attributes: { user: '7' } }),
      span(2, 120, 500, inSpan('GET /orders'), { attributes: { user: HOSTILE } }),
      span(3, 250, 200, inSpan('query', 'GET /orders'), { parent: 2 }),
      span(4, 800, 10, inSpan(HOSTILE)),
    ],
    markers: [{ name: HOSTILE, timeNs: 700 * MS, labels: { process: 'shop' } }],
  },
);
const url = report(shop);

function entries(page) {
  return page
    .locator('.span-entry')
    .evaluateAll((found) => found.map((entry) => entry.innerText.replace(/\s+/g, ' ').trim()));
}

async function pointAtTrack(page, share, y) {
  const box = await page.locator('#tracks').boundingBox();
  await page.mouse.move(box.x + share * box.width, box.y + y);
  return text(page, '#tooltip');
}

test('each name has its count, and the cost of one with the spans within it', async (t) => {
  const page = await open(t, url);
  assert.deepEqual(await entries(page), [
    'GET /orders 84.8% 2 × 300 ms · 106 calls each',
    `${HOSTILE} 3.2% 1 × 10.0 ms · 8 calls each`,
  ]);
  assert.equal(await text(page, '#span-note'), '12.0% is outside any span.');
  assert.match(await text(page, '#meaning'), /^calls Exact numbers/);
});

test('a name and then its slowest span get their own graphs, and links keep them', async (t) => {
  const page = await open(t, url);
  await page.click('.span-entry');
  assert.equal(await text(page, '#summary'), '212 calls');
  assert.deepEqual((await entries(page)).slice(1, 4), [
    'query 80.0% 1 × 200 ms · 200 calls each',
    `500 ms 210 calls at 0.120 s · user=${HOSTILE}`,
    '100 ms 2 calls at 0.100 s · user=7',
  ]);
  await page.locator('.span-entry').nth(2).click();
  await navigate(page, 'reload');
  assert.equal(await text(page, '#summary'), '210 calls');
  assert.equal(await text(page, '#span-chip'), 'GET /orders, at 0.120 s');
  await navigate(page, 'goBack');
  assert.equal(await text(page, '#summary'), '212 calls');
  await page.keyboard.press('Escape');
  assert.equal(await text(page, '#summary'), '250 calls');
});

test('a link chooses what --where does', async (t) => {
  const page = await open(t, url);
  for (const label of ['span_number=2', 'user=7', 'span=GET /orders', 'root_span=GET /orders']) {
    const folded = readFileSync(
      new URL(render(['report', save(shop), '--where', label], '.folded')),
      'utf8',
    );
    const total = folded.match(/\d+$/gm).reduce((sum, count) => sum + Number(count), 0);
    await page.evaluate(
      (hash) =>
        new Promise((done) => {
          addEventListener('hashchange', () => done(), { once: true });
          location.hash = hash;
        }),
      `where=${label.split('=').map(encodeURIComponent).join(':')}`,
    );
    assert.equal(await text(page, '#summary'), `${total} calls`, label);
  }
});

test('counts follow the stretch, and are withheld where they are unknown', async (t) => {
  assert.deepEqual(await entries(await open(t, `${url}#time=0.25,0.7`)), [
    'GET /orders 100.0% 1 × 500 ms · 200 calls each',
    'query 100.0% 1 × 200 ms · 200 calls each',
    `500 ms 200 calls at 0.120 s · user=${HOSTILE}`,
  ]);
  const page = await open(t, `${url}#where=tenant:a`);
  assert.equal((await entries(page))[0], 'GET /orders 100.0% 10 calls in all');
  assert.match(await text(page, '#span-note'), /not counted/);
});

test('the tracks name a marker and a span, and a click chooses the span', async (t) => {
  const page = await open(t, url);
  assert.equal(await pointAtTrack(page, 0.7, 5), `${HOSTILE} Marker at 0.700 s`);
  assert.match(await pointAtTrack(page, 0.5, 31), /^GET \/orders 500 ms, at 0.120 s · 210 calls/);
  await page.mouse.down();
  await page.mouse.up();
  assert.equal(await text(page, '#summary'), '210 calls');
});

test('live bytes add up over the chosen processes, and lead to their peak', async (t) => {
  const level = (process, ms, value) => ({ timeNs: ms * MS, value, labels: { process } });
  const heap = pprof(
    ['live/bytes', 'heap_peak/bytes'],
    [
      { stack: 'main;leak', values: [1024, 1024], labels: { process: 'a' } },
      { stack: 'main;burst', values: [0, 4096], labels: { process: 'b' } },
    ],
    {
      durationNs: 1000 * MS,
      levels: [level('a', 100, 1024), level('b', 400, 4096), level('b', 600, 0)],
    },
  );
  const page = await open(t, report(heap, '--metric', 'live'));
  assert.equal(await page.textContent('#level-text'), 'live bytes: at most 5.00 KiB, at 0.40 s');
  assert.match(await pointAtTrack(page, 0.8, 30), /^1.00 KiB live/);
  await page.click('#show-peak');
  assert.match((await rows(page, '#functions'))[0], /^burst 4.00 KiB/);
  await page.selectOption('[data-label=process]', 'a');
  assert.equal(await page.textContent('#level-text'), 'live bytes: at most 1.00 KiB, at 0.10 s');
});

test('one of thousands of values is found by typing', async (t) => {
  const samples = Array.from({ length: 5000 }, (_, i) => ({
    stack: 'main',
    values: [i + 1],
    labels: { constructor: i ? `trace-${i}-` : HOSTILE },
  }));
  const page = await open(t, report(pprof(['samples/count'], samples)));
  await page.click('[data-label=constructor]');
  assert.equal(await text(page, '#picker-count'), 'The costliest 100 of 5,000 found');
  await page.keyboard.type('onerror');
  await page.keyboard.press('Enter');
  assert.equal(await text(page, '#summary'), '1 sample');
  assert.equal(await text(page, '[data-label=constructor]'), HOSTILE);
});
