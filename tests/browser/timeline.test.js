// The strip of activity over time.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { pprof } = require('./pprof.js');
const { addressOf, navigate, open, report, rows, text } = require('./support.js');

/** A second in which "steady" runs, but for "spike" from 0.6 s to 0.7 s. */
function spikyProfile() {
  const node = (id, functionName, children = []) => ({
    id,
    children,
    callFrame: { functionName, url: '' },
  });
  const samples = Array.from({ length: 1000 }, (_, ms) => (ms >= 600 && ms < 700 ? 3 : 2));
  return JSON.stringify({
    nodes: [node(1, '(root)', [2, 3]), node(2, 'steady'), node(3, 'spike')],
    startTime: 0,
    endTime: 1e6,
    samples,
    timeDeltas: samples.map((_, i) => (i ? 1000 : 0)),
  });
}
const url = report(spikyProfile());

async function drag(page, from, to) {
  const { x, y, width } = await page.locator('#strip').boundingBox();
  await page.mouse.move(x + from * width, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 20, { steps: 3 });
  await page.mouse.up();
}

test('dragging shows a stretch, as one step of history', async (t) => {
  const page = await open(t, url);
  await drag(page, 0.69, 0.61);
  assert.match((await rows(page, '#functions')).join(), /^spike (79|80|81) 100.0% \d+ 100.0%$/);
  await drag(page, 0.69, 0.8);
  await navigate(page, 'reload');
  assert.match(
    (await rows(page, '#functions')).join(),
    /^steady (99|100|101) .*,spike (89|90|91) /,
  );
  await navigate(page, 'goBack');
  await navigate(page, 'goBack');
  assert.equal(await text(page, '#summary'), '1,000 samples');
});

test('a stretch holds the samples that --from and --to keep', async (t) => {
  const page = await open(t, `${url}#time=0.55,0.625`);
  const cut = await open(t, report(spikyProfile(), '--from', '0.55s', '--to', '0.625s'));
  assert.equal(await text(page, '#summary'), '75 samples');
  assert.deepEqual(await rows(page, '#functions'), await rows(cut, '#functions'));
  await drag(page, 0.2, 0.2);
  assert.equal(await text(page, '#summary'), '1,000 samples');
});

test('of a long sleep, a stretch holds only its part', async (t) => {
  const profile = pprof(
    ['wall/nanoseconds'],
    [
      { stack: 'sleep', values: [8e9], timeNs: 0 },
      { stack: 'work', values: [2e9], timeNs: 8e9 },
    ],
    { durationNs: 10e9 },
  );
  const expected = ['sleep 3.00 s 75.0% 3.00 s 75.0%', 'work 1.00 s 25.0% 1.00 s 25.0%'];
  const page = await open(t, `${report(profile)}#time=5,9`);
  assert.deepEqual(await rows(page, '#functions'), expected);
  await page.hover('#strip');
  assert.match(await text(page, '#tooltip'), /^([\d.]+ ms) .* \(\1\)$/);
  await page.goto(report(profile, '--from', '5s', '--to', '9s'));
  assert.deepEqual(await rows(page, '#functions'), expected);
});

test('arrow keys pick and move a stretch', async (t) => {
  const page = await open(t, url);
  await page.focus('#strip');
  for (const key of ['ArrowRight', 'ArrowRight', 'Shift+ArrowRight'])
    await page.keyboard.press(key);
  assert.match((await addressOf(page)).href, /#time=0.02,0.14$/);
  assert.equal(await text(page, '#summary'), '120 samples');
});

test('a profile without times has no strip, and ignores a stretch', async (t) => {
  const page = await open(t, `${report('a 3\n')}#time=1,2`);
  assert.ok(await page.isHidden('#timeline'));
  assert.equal(await text(page, '#summary'), '3 samples');
});
