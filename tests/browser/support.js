// Makes profiles, has hotwalk turn them into pages, and opens those in Chromium.

const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { after } = require('node:test');
const { pathToFileURL } = require('node:url');
const { launchChromium } = require('./chromium.js');

const HOTWALK = path.resolve(process.env.HOTWALK ?? path.join(__dirname, '../../build/hotwalk'));
const ROW_HEIGHT = 18;

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'hotwalk-browser-'));
let fileCount = 0;
let loadCount = 0;
let browser;
/** Opening a tab costs more than most tests, so they hand theirs on. */
const idlePages = [];

after(async () => {
  await (await browser)?.close();
  fs.rmSync(folder, { recursive: true });
});

function save(contents, ending = '') {
  const file = path.join(folder, `${++fileCount}${ending}`);
  fs.writeFileSync(file, contents);
  return file;
}

/** Runs hotwalk with an output of that ending, and returns the output's address. */
function render(args, ending = '.html', expectedStatus = 0) {
  const output = save('', ending);
  const { status, stderr } = spawnSync(HOTWALK, [...args, '-o', output], { encoding: 'utf8' });
  assert.equal(status, expectedStatus, stderr);
  return pathToFileURL(output).href;
}

function report(contents, ...options) {
  return render(['report', save(contents), ...options]);
}

async function newPage(options) {
  browser ??= launchChromium();
  const page = await (
    await browser
  ).newPage({ viewport: { width: 1000, height: 700 }, ...options });
  page.setDefaultTimeout(120_000);
  return page;
}

/** The test fails if the page throws, breaks its policy, or asks for anything but itself. */
async function open(t, url, options) {
  const page = (!options && idlePages.pop()) || (await newPage(options));
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on('request', (request) => request.isNavigationRequest() || faults.push(request.url()));
  t.after(async () => {
    for (const event of ['pageerror', 'console', 'request']) page.removeAllListeners(event);
    await page.mouse.move(0, 0);
    if (options) await page.close();
    else idlePages.push(page);
    assert.deepEqual(faults, []);
  });
  // The query makes it load afresh, even if the tab still shows the same file.
  await page.goto(Object.assign(new URL(url), { search: `${++loadCount}` }).href);
  await settle(page);
  assert.deepEqual(faults, []);
  return page;
}

/** Waits until scrolling and resizing have been drawn. */
function settle(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}

/** Unlike `page.url()`, it does not lag behind the click or the key that changed it. */
async function addressOf(page) {
  return new URL(await page.evaluate(() => location.href));
}

/** The step is goBack, goForward or reload. The browser must first have heard of the last address. */
async function navigate(page, step) {
  await settle(page);
  await page[step]();
  await settle(page);
}

function text(page, selector) {
  return page.locator(selector).evaluate((found) => found.innerText.replace(/\s+/g, ' ').trim());
}

function rows(page, selector) {
  return page
    .locator(`${selector} tbody tr`)
    .evaluateAll((found) => found.map((row) => row.innerText.replace(/\s+/g, ' ').trim()));
}

/** The middle of a row in view, at a share of the graph's width. */
async function framePoint(page, row, share) {
  // A resize that is still to be drawn would move the frames, and hide the tooltip.
  await settle(page);
  const { x, y, width } = await page.locator('#flame-canvas').boundingBox();
  return [x + share * width, y + (row + 0.5) * ROW_HEIGHT];
}

async function hoverFrame(page, row, share) {
  await page.mouse.move(...(await framePoint(page, row, share)));
  return (await page.isVisible('#tooltip')) ? text(page, '#tooltip') : null;
}

async function clickFrame(page, row, share) {
  await page.mouse.click(...(await framePoint(page, row, share)));
}

/** Red, green, blue and alpha, above where a label would be. */
function frameColour(page, row, share) {
  return page
    .locator('#flame-canvas')
    .evaluate(
      (canvas, [x, y]) => [
        ...canvas.getContext('2d').getImageData(x * canvas.width, y * devicePixelRatio, 1, 1).data,
      ],
      [share, row * ROW_HEIGHT + 1],
    );
}

module.exports = {
  addressOf,
  clickFrame,
  frameColour,
  HOTWALK,
  hoverFrame,
  navigate,
  newPage,
  open,
  render,
  report,
  rows,
  save,
  settle,
  text,
};
