// The server's page, on a real server whose folder has windows with a stall ten minutes ago.

const assert = require('node:assert/strict');
const { spawn, spawnSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { pprof } = require('./pprof.js');
const { addressOf, HOTWALK, navigate, newPage, settle, text } = require('./support.js');

const WINDOW_MS = 10_000;
const [STALL, GAP] = [12, 18];

function writeWindow(folder, startMs, isStalled) {
  const sample = (process, stack, cpuS, wallS, labels) => ({
    stack,
    values: [cpuS * 1e9, wallS * 1e9],
    labels: { process, cgroup: `/system.slice/${process}.service`, ...labels },
    timeNs: 0,
  });
  const samples = [
    isStalled
      ? sample('shop', 'main:1;read_prices:42', 0, 10, {
          state: 'sleeping',
          lock: 'prices',
          holder: 'loader',
        })
      : sample('shop', 'main:2;render:7', 10, 10, { state: 'running' }),
    sample('pool', 'main:4;pthread_cond_wait:1', 0, 10, { state: 'sleeping', lock: 'jobs' }),
    sample('backup', 'main:3;compress:9', 10, 10, { state: 'running' }),
  ];
  const about = {
    startUnixNs: BigInt(startMs) * 1_000_000n,
    durationNs: WINDOW_MS * 1e6,
    facts: { version: '1' },
  };
  const stamp = new Date(startMs).toISOString().replace(/[-:]/g, '');
  fs.writeFileSync(
    path.join(folder, `hotwalk-${stamp}-${WINDOW_MS}ms.pb.gz`),
    pprof(['cpu/nanoseconds', 'wall/nanoseconds'], samples, about),
  );
}

/** It records a `cat`, and ends with that one's input. */
async function startServer(t, folder) {
  const serve = [HOTWALK, 'serve', '--listen', '127.0.0.1:0', '--dir', folder, '--', 'cat'];
  const [program, ...args] = [
    ...(process.getuid() ? ['sudo', '-n'] : []),
    'env',
    'TZ=XXX-2',
    ...serve,
  ];
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith('SUDO_')),
  );
  const server = spawn(program, args, { env, stdio: ['pipe', 'ignore', 'pipe'] });
  const ended = once(server, 'close');
  let log = '';
  t.after(async () => {
    server.stdin.end();
    const [status] = await ended;
    fs.rmSync(folder, { recursive: true });
    assert.equal(status, 0, log);
  });
  return new Promise((resolve, reject) => {
    ended.then(() => reject(new Error(log)));
    server.stderr.on('data', (more) => {
      const address = /listening on (\S+)\n/.exec((log += more))?.[1];
      if (address) resolve(address);
    });
  });
}

/** Waits for the graph whose address has that part. */
async function graphOf(page, part) {
  const found = page.locator(`iframe[src*="${part}"]:not(.coming)`);
  return (await found.elementHandle()).contentFrame();
}

test('clicks alone lead from the address to a stalled line, and a link keeps it', async (t) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'hotwalk-windows-'));
  const firstMs = Math.floor(Date.now() / WINDOW_MS) * WINDOW_MS - 12 * 60_000;
  const startOf = (number) => firstMs + number * WINDOW_MS;
  const timeOf = (number) =>
    new Date(startOf(number) + 7_200_000).toISOString().slice(0, 19).replace('T', ' ');
  const clockOf = (number) => timeOf(number).slice(11);
  for (let number = 0; number < 24; number++) {
    if (number !== GAP)
      writeWindow(folder, startOf(number), number === STALL || number === STALL + 1);
  }
  const server = await startServer(t, folder);
  const page = await newPage({ viewport: { width: 1200, height: 860 } });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));

  await page.goto(server);
  await graphOf(page, 'flame?');
  assert.equal(await page.getAttribute('#follow', 'aria-pressed'), 'true');
  assert.match((await addressOf(page)).href, /\?from=.*Z&to=.*Z$/);
  assert.equal(await text(page, '#zone'), 'UTC+02:00');

  // Fixed times, so that places on the screen are known.
  await page.fill('#from', timeOf(0));
  await page.fill('#to', timeOf(24));
  await page.press('#to', 'Enter');
  await graphOf(page, `to=${new Date(startOf(24)).toISOString().slice(0, 19)}Z`);
  // Until all windows are in the index, bars are missing and a line about that moves the rest.
  await page.locator('#trouble').waitFor({ state: 'hidden' });
  await settle(page);
  assert.match(await text(page, '#picked'), /10 s not recorded/);
  const lanes = await page.locator('#lanes').boundingBox();
  const inWallLane = (number) => [
    lanes.x + (lanes.width * number) / 24,
    lanes.y + lanes.height * 0.7,
  ];
  await page.mouse.move(...inWallLane(GAP + 0.5));
  assert.match(await text(page, '#tooltip'), /\(10 s\) Nothing was recorded/);
  await page.mouse.move(...inWallLane(STALL + 0.5));
  assert.match(
    await text(page, '#tooltip'),
    /3 threads running: 1 thread at a lock: 1 thread sleeping: 1 thread$/,
  );

  await page.mouse.move(...inWallLane(STALL));
  await page.mouse.down();
  await page.mouse.move(...inWallLane(STALL + 2), { steps: 2 });
  await page.mouse.up();
  assert.match(
    await text(page, '#picked'),
    new RegExp(`${clockOf(STALL)} to .*${clockOf(STALL + 2)} \\(20 s\\)`),
  );
  await page.getByLabel('service', { exact: true }).selectOption('shop');
  let graph = await graphOf(page, 'metric=wall&where=service');
  assert.equal(await text(graph, '#summary'), '20.0 s');
  assert.match(await text(graph, '#inputs'), new RegExp(`${clockOf(STALL)} UTC\\+02:00`));

  const [download] = await Promise.all([page.waitForEvent('download'), page.click('#download')]);
  const saved = spawnSync(HOTWALK, ['report', await download.path(), '-f', 'folded']);
  assert.equal(String(saved.stdout), 'shop;main;read_prices 20000000\n');

  await page.getByRole('button', { name: 'the minute before' }).click();
  graph = await graphOf(page, 'base-from');
  await graph.locator('#function-rows tr', { hasText: 'read_prices' }).click();
  assert.match(await text(graph, '#lines'), /app\.c ?:42 \+1\.00 s/);

  const link = (await addressOf(page)).href;
  await navigate(page, 'goBack');
  await navigate(page, 'goBack');
  await page.locator('#compare').waitFor();
  await page.goto(link);
  graph = await graphOf(page, 'base-from');
  assert.match(await text(graph, '#details'), /^read_prices/);
  assert.equal(await page.getAttribute('#follow', 'aria-pressed'), 'false');
  await page.close();
  assert.deepEqual(faults, []);
});
