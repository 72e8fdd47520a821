// Runs every test in one process, and so in one browser, whose start costs more than most files.

const fs = require('node:fs');

for (const file of fs.readdirSync(__dirname).filter((name) => name.endsWith('.test.js'))) {
  require(`./${file}`);
}
