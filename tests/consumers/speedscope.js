// Opens each INPUT in speedscope itself, and has it export what it read as INPUT.exported.

import fs from 'node:fs';
import path from 'node:path';
import browsers from '../browser/chromium.js';

const app = new URL('node_modules/speedscope/dist/release/index.html', import.meta.url);
const browser = await browsers.launchChromium();
try {
  for (const input of process.argv.slice(2)) {
    const page = await browser.newPage();
    page.setDefaultTimeout(120_000);
    // This is how speedscope's own command hands it a file.
    const loader = path.resolve(`${input}.js`);
    const name = JSON.stringify(path.basename(input));
    fs.writeFileSync(
      loader,
      `speedscope.loadFileFromBase64(${name}, "${fs.readFileSync(input, 'base64')}")`,
    );
    await page.goto(`${app}#localProfilePath=${encodeURIComponent(loader)}`);
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByText('Export').click(),
    ]);
    await download.saveAs(`${input}.exported`);
    await page.close();
  }
} finally {
  await browser.close();
}
