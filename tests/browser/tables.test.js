// The table of functions, a function's details, the filters and the metrics.

const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { pprof } = require('./pprof.js');
const { addressOf, hoverFrame, navigate, open, report, rows, save, text } = require('./support.js');

const web = { process: 'web', thread: 'worker', tenant: 'a:b', cgroup: '/' };
const PROFILE = pprof(
  ['samples/count', 'cpu/nanoseconds', 'memory/bytes'],
  [
    { stack: 'main:3;walk:10;walk:10;walk:12', values: [4, 4e9, 0], labels: web },
    { stack: 'main:3;walk:11+peek:30', values: [2, 2e9, 2 ** 33], labels: web },
    { stack: 'main:4;load:20;walk:12', values: [3, 3e9, 0], labels: { ...web, thread: 'loader' } },
    {
      stack: 'main:5',
      values: [1, 5e5, 1024],
      labels: { process: 'cron', thread: 'cron', cgroup: '/' },
    },
  ],
);
const url = report(PROFILE);

test('the table sorts by each column, and counts recursion once', async (t) => {
  const page = await open(t, url);
  const names = () => page.locator('#function-rows .name').allTextContents();
  assert.deepEqual(await rows(page, '#functions'), [
    'walk 7 70.0% 9 90.0%',
    'peek 2 20.0% 2 20.0%',
    'main 1 10.0% 10 100.0%',
    'load 0 0% 3 30.0%',
  ]);
  await page.click('#function-headings >> text=Total');
  assert.deepEqual(await names(), ['main', 'walk', 'load', 'peek']);
  await page.click('#function-headings >> text=Total');
  assert.equal(await text(page, '[aria-sort=ascending]'), 'Total');
  assert.deepEqual(await names(), ['peek', 'load', 'walk', 'main']);
  await page.click('#function-headings >> text=Function');
  await navigate(page, 'reload');
  assert.deepEqual(await names(), ['load', 'main', 'peek', 'walk']);
});

test('a function shows its callers, callees and lines', async (t) => {
  const page = await open(t, url);
  assert.equal(await text(page, '#details h2'), 'walk');
  await page.click('#function-rows >> text=peek');
  await page.click('#callers >> text=walk');
  assert.deepEqual(await rows(page, '#callers'), ['main 6 60.0%', 'walk 4 40.0%', 'load 3 30.0%']);
  assert.deepEqual(await rows(page, '#callees'), ['walk 4 40.0%', 'peek 2 20.0%']);
  assert.deepEqual(await rows(page, '#lines'), [
    'app.c:12 7 70.0% 7 70.0%',
    'app.c:10 0 0% 4 40.0%',
    'app.c:11 0 0% 2 20.0%',
  ]);
  await page.click('#callers >> text=load');
  assert.equal(await text(page, '#details h2'), 'load');
});

test('filters combine, and one that matches nothing says so', async (t) => {
  const page = await open(t, url);
  assert.deepEqual(await page.locator('#filters span').allTextContents(), [
    'process',
    'thread',
    'tenant',
  ]);
  await page.selectOption('[data-label=tenant]', 'a:b');
  assert.equal(await text(page, '#summary'), '9 samples');
  assert.deepEqual(await page.locator('[data-label=thread] option').allTextContents(), [
    'all',
    'worker (66.7%)',
    'loader (33.3%)',
  ]);
  await page.selectOption('[data-label=thread]', 'loader');
  await navigate(page, 'reload');
  assert.equal(await text(page, '#summary'), '3 samples');
  await page.selectOption('#metric', 'memory');
  assert.equal(await text(page, '#empty-text'), 'No samples match this view.');
  await page.click('#clear');
  assert.ok(await page.isHidden('#empty'));
});

test('each metric has its unit, and counts are exact beyond 32 bits', async (t) => {
  const page = await open(t, url);
  await page.selectOption('#metric', 'cpu');
  assert.equal(await text(page, '#summary'), '9.00 s');
  assert.ok((await rows(page, '#functions')).includes('main 500 µs <0.01% 9.00 s 100.0%'));
  await page.selectOption('#metric', 'memory');
  assert.equal(await text(page, '#summary'), '8.00 GiB');
  assert.equal(
    await text(await open(t, report('a 9007199254740000\nb 991\n')), '#summary'),
    '9,007,199,254,740,991 samples',
  );
  assert.deepEqual(await rows(await open(t, report('a 0.5\nb 1.5\n')), '#functions'), [
    'b 1.5 75.0% 1.5 75.0%',
    'a 0.5 25.0% 0.5 25.0%',
  ]);
});

test('a hidden frame gives its cost to its caller', async (t) => {
  const page = await open(t, url);
  assert.match(await hoverFrame(page, 4, 0.5), /^peek Inlined · app.c/);
  await page.click('[data-kind=inlined]');
  assert.equal((await rows(page, '#functions'))[0], 'walk 9 90.0% 9 90.0%');

  const kernel = await open(t, report('main;read;vfs_read_[k] 3\nmain 1\n'));
  await kernel.click('[data-kind=kernel]');
  assert.deepEqual(await rows(kernel, '#functions'), [
    'read 3 75.0% 3 75.0%',
    'main 1 25.0% 4 100.0%',
  ]);
  await kernel.click('[data-kind=native]');
  assert.equal(await text(kernel, '#summary'), '4 samples');
});

test('shaping means what it means for other outputs', async (t) => {
  const page = await open(
    t,
    report(PROFILE, '--by-thread', '--lines', '--where', 'thread=loader', '--metric', 'cpu'),
  );
  assert.equal(await text(page, '#summary'), '3.00 s');
  assert.match(await hoverFrame(page, 2, 0.5), /^loader Thread/);
  assert.match(await hoverFrame(page, 5, 0.5), /^walk.*app.c:12/);

  const empty = await open(t, report(PROFILE, '--filter', 'absent'));
  assert.equal(await text(empty, '#empty'), 'This profile has no samples.');
});

test('a long table grows as it is scrolled', async (t) => {
  const page = await open(
    t,
    report(Array.from({ length: 150 }, (_, i) => `f${i} ${i + 1}\n`).join('')),
  );
  await page.waitForFunction(() => {
    document.getElementById('functions').scrollTop = 1e6;
    return document.querySelectorAll('#function-rows tr').length === 150;
  });
  assert.match((await rows(page, '#functions')).at(-1), /^f0 1 /);
});

test('--source shows the chosen function as text, with the cost of its lines', async (t) => {
  const script = save(
    'def main():\n    note = "</script><b id=x>"\n    work()\n\nSECRET = 1\n',
    '.py',
  );
  const folded = `app;main (${script}:3);work (/nowhere/work.py:2) 8\napp;main (${script}:3) 2\n`;
  const page = await open(t, report(folded, '--source', '--source-dir', path.dirname(script)));
  assert.match(await text(page, '#source'), /^No source: cannot read .nowhere.work.py/);
  await page.click('#function-rows tr:has-text("main")');
  assert.deepEqual(await rows(page, '#source'), [
    '1 def main():',
    '2 note = "</script><b id=x>"',
    '3 work() 2 20.0% 10 100.0%',
  ]);
  assert.match(await text(page, '#source .hottest'), /^3 /);
  assert.doesNotMatch(await page.content(), /SECRET/);
});

test("the program's own functions come first, and one switch shows the rest", async (t) => {
  const url = report(
    'py;Py_Main;main (a.py);pack (a.py);[python3+0x10];fault_[k] 8\nnginx;send;tcp_[k] 2\n',
  );
  const page = await open(t, url);
  const leaders = async () => (await rows(page, '#functions')).slice(0, 2);
  const own = ['pack (a.py) 8 80.0% 8 80.0%', 'tcp_[k] 2 20.0% 2 20.0%'];
  assert.deepEqual(await leaders(), own);
  await page.fill('#search', 'fault');
  assert.equal(await text(page, '#matched'), 'No match in own code');
  assert.equal((await addressOf(page)).hash, '#search=fault&frames=own');
  await page.click('#all-frames');
  assert.deepEqual(await leaders(), ['fault_[k] 8 80.0% 8 80.0%']);
  await navigate(page, 'goBack');
  await navigate(page, 'goBack');
  assert.deepEqual(await leaders(), own);
  // A link from before there was a switch.
  const linked = await open(t, `${url}#chosen=Py_Main`);
  assert.equal(await text(linked, '#details h2'), 'Py_Main');
});

test('memory is charged to the function that touched it, and CPU time to the kernel', async (t) => {
  const samples = [{ stack: 'main;fill;fault', values: [1, 4096] }];
  const profile = pprof(['samples/count', 'memory/bytes'], samples, { kinds: { fault: 1 } });
  const page = await open(t, report(profile));
  assert.match((await rows(page, '#functions'))[0], /^fault_/);
  assert.equal(await page.isVisible('#frames'), false);
  await page.selectOption('#metric', 'memory');
  assert.match((await rows(page, '#functions'))[0], /^fill 4.00 KiB/);
  assert.equal(await page.isVisible('#frames'), true);
});

test('negative values are left out, with a notice', async (t) => {
  const page = await open(
    t,
    report(
      pprof(
        ['samples/count'],
        [
          { stack: 'a', values: [5] },
          { stack: 'b', values: [-2] },
        ],
      ),
    ),
  );
  assert.equal(await text(page, '#summary'), '5 samples');
  assert.match(await text(page, '#notices'), /negative/);
});

test('the header says what was recorded, lost and cut, all as text', async (t) => {
  const hostile = '</script><b id=x>';
  const samples = [hostile, 'plain'].map((value) => ({
    stack: 'a',
    values: [490],
    labels: { [hostile]: value },
  }));
  const page = await open(
    t,
    report(
      pprof(['samples/count'], samples, {
        durationNs: 25e8,
        facts: { target: hostile, host: 'db-1', [hostile]: 'label' },
        notices: [hostile],
        lost: 20,
        kept: { whole: 976, too_deep: 4 },
      }),
    ),
  );
  assert.equal(await page.title(), `${hostile} · hotwalk`);
  assert.equal(
    await text(page, '#inputs'),
    'db-1 2.50 s 980 samples kept 20 lost (2.0%) 4 cut short (0.41%)',
  );
  assert.equal(await text(page, '.warning'), '20 lost (2.0%)');
  assert.equal(await text(page, '#notice-preview'), hostile);
  assert.ok(await page.isHidden('#notice-list'));
  await page.click('#notices summary');
  assert.equal(await text(page, '#notice-list'), hostile);
  await page.selectOption('#filters select', hostile);
  assert.equal(await text(page, '#summary'), '490 samples');
  await page.click('#open-about');
  assert.match(
    await text(page, '#fact-sheets'),
    /samples taken 1,000 lost 20 whole 976 cut short: too deep 4$/,
  );
  assert.equal(await page.locator('#x').count(), 0);
});
