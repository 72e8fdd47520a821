// Starts the Chromium that is on PATH, or the one that $CHROMIUM names.

const fs = require('node:fs');
const path = require('node:path');
const { chromium } = require('playwright-core');

function findChromium() {
  // The first is the same engine without the windows around it, and opens a page in half the time.
  const names = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];
  const candidates = names.flatMap((name) =>
    process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? candidates.find((file) => fs.existsSync(file));
  if (!found) throw new Error('no chromium on PATH; install it, or set CHROMIUM');
  return found;
}

function launchChromium() {
  return chromium.launch({
    executablePath: findChromium(),
    args: ['--disable-gpu', '--disable-quic'],
  });
}

module.exports = { launchChromium };
