// What stays in place, and what is undone, as the reader moves about.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { pprof } = require('./pprof.js');
const { addressOf, frameColour, navigate, open, report, text } = require('./support.js');

const PYTHON = 2;
const url = report(
  pprof(
    ['samples/count', 'cpu/nanoseconds'],
    [
      {
        stack: 'start;view;glue;render;escape',
        timeNs: 1e8,
        values: [6, 6],
        labels: { thread: 'a' },
      },
      { stack: 'start;view;other', timeNs: 2e8, values: [1, 1], labels: { thread: 'b' } },
      { stack: 'start;idle', timeNs: 8e8, values: [3, 3], labels: { thread: 'b' } },
    ],
    { durationNs: 1e9, kinds: { view: PYTHON, render: PYTHON } },
  ),
);
const PHONE = { viewport: { width: 390, height: 700 }, hasTouch: true };

test('hiding a kind of frame keeps the zoom', async (t) => {
  const page = await open(t, `${url}#zoom=start/view%20(app.c)/glue/render%20(app.c)`);
  await page.click('[data-kind=native]');
  assert.equal(await text(page, '#summary'), '6 samples · 60.0%');
});

test('a search and a run of arrow keys are each one step of history', async (t) => {
  const page = await open(t, `${url}#zoom=start/idle`);
  await page.locator('#search').pressSequentially('glue');
  await page.focus('#function-rows tr');
  await navigate(page, 'goBack');
  assert.equal((await addressOf(page)).hash, '#zoom=start/idle');
  await page.focus('#function-rows tr');
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('ArrowDown');
  await navigate(page, 'goBack');
  assert.equal((await addressOf(page)).hash, '#zoom=start/idle');
});

test('a zoom into narrow frames has their cost', async (t) => {
  const page = await open(t, `${url}#zoom=start&skip=1`);
  assert.equal(await text(page, '#summary'), '3 samples · 30.0%');
});

test('the shares in a menu are of the stretch', async (t) => {
  const page = await open(t, `${url}#time=0.15,1`);
  assert.deepEqual(await page.locator('[data-label=thread] option').allTextContents(), [
    'all',
    'b (100.0%)',
  ]);
});

test('a link to a function that is not there says so', async (t) => {
  const page = await open(t, `${url}#focus=absent&view=inverted`);
  assert.ok(await page.isVisible('#empty'));
  assert.equal(await text(page, '#empty-text'), 'absent does not occur in this profile.');
});

test('the key for the search works in a menu', async (t) => {
  const page = await open(t, url);
  await page.focus('#metric');
  await page.keyboard.type('/c');
  assert.equal((await addressOf(page)).hash, '#search=c&frames=own');
});

test('a search marks its times on the strip, and leaves what a zoomed match calls solid', async (t) => {
  const page = await open(t, `${url}#search=glue&zoom=start/view%20(app.c)/glue`);
  assert.equal((await frameColour(page, 5, 0.5))[3], 255);
  const solidShares = await page.locator('#strip-canvas').evaluate((canvas) => {
    const { data } = canvas.getContext('2d').getImageData(0, 35, canvas.width, 1);
    const columns = Array.from({ length: canvas.width }, (_, x) => x);
    return columns.filter((x) => data[4 * x + 3] === 255).map((x) => x / canvas.width);
  });
  assert.deepEqual([...new Set(solidShares.map((share) => share.toFixed(1)))], ['0.1']);
});

test('on a phone, scrolling keeps the stretch, and a merged graph comes into view', async (t) => {
  const page = await open(t, `${url}#time=0.05,0.5`, PHONE);
  const { x, y } = await page.locator('#strip').boundingBox();
  const session = await page.context().newCDPSession(page);
  await session.send('Input.dispatchTouchEvent', {
    type: 'touchStart',
    touchPoints: [{ x: x + 300, y: y + 20 }],
  });
  await session.send('Input.dispatchTouchEvent', { type: 'touchCancel', touchPoints: [] });
  await page.setViewportSize({ width: 390, height: 300 });
  await page.click('text=Graph callers');
  assert.match((await addressOf(page)).href, /time=0.05,0.5/);
  assert.ok((await page.locator('#graph-bar').boundingBox()).y > -1);
});

test("a long file name gives way to the line's number", async (t) => {
  const file = `${'long_'.repeat(30)}.py`;
  const page = await open(t, report(`main;work (${file}:337) 5\n`));
  const cell = await page.locator('#lines .name').boundingBox();
  const number = await page.locator('#lines .name :text(":337")').boundingBox();
  assert.ok(number.x + number.width <= cell.x + cell.width);
});
