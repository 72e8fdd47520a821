// measure.js FILE: opens a page, and prints as JSON how long drawing and zooming took,
// in milliseconds. tests/bench/page.py runs it.

const { pathToFileURL } = require('node:url');
const { launchChromium } = require('./chromium.js');

/** Runs in the page. Each time ends when the frame after the action has been drawn. */
async function timeActions() {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const timed = async (action) => {
    const start = performance.now();
    action();
    await drawn();
    return performance.now() - start;
  };
  await drawn();
  const times = { draw: performance.now(), zoom: [] };
  const canvas = document.getElementById('flame-canvas');
  if (!canvas) return times; // another tool's page
  const { left, top, width } = canvas.getBoundingClientRect();
  for (let i = 0; i < 20; i++) {
    const point = {
      clientX: left + (width * (i + 0.5)) / 21,
      clientY: top + 18 * (2.5 + (i % 6)),
    };
    times.zoom.push(await timed(() => canvas.dispatchEvent(new MouseEvent('click', point))));
    if (!location.hash.includes('zoom=')) throw new Error('a click did not zoom');
    times.zoom.push(await timed(() => document.getElementById('reset').click()));
  }
  times.invert = await timed(() => document.getElementById('inverted').click());
  const search = Object.assign(document.getElementById('search'), { value: 'function_1' });
  times.search = await timed(() => search.dispatchEvent(new Event('input')));
  return times;
}

async function main() {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
    await page.goto(pathToFileURL(process.argv[2]).href, { timeout: 0 });
    console.log(JSON.stringify(await page.evaluate(timeActions)));
  } finally {
    await browser.close();
  }
}

main();
