// measure_history.js ADDRESS QUERY...: prints how long a server's page takes to draw a week, and
// the graph of each query, in milliseconds.

const { launchChromium } = require('./chromium.js');

async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

async function main(address, ...queries) {
  const browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  page.setDefaultTimeout(120_000);
  const drawn = { weeks: [], hours: [] };
  for (const query of queries) {
    await page.goto('about:blank');
    drawn.hours.push(
      await timed(async () => {
        await page.goto(`${address}?${query}`, { waitUntil: 'commit' });
        await page.locator('iframe:not(.coming)').waitFor();
      }),
    );
    drawn.weeks.push(
      await timed(async () => {
        await page.getByRole('button', { name: '7d' }).dispatchEvent('click');
        await page.locator('#draw-anyway').waitFor();
      }),
    );
  }
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
  await browser.close();
  console.log(JSON.stringify(drawn));
}

main(...process.argv.slice(2));
