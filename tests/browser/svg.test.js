// The SVG in a browser.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { open, render, save } = require('./support.js');

const url = render(
  ['report', save('main;parse;lex 75\nmain;<b>]]> (x);lex 24\nmain;<b>]]> (x);tiny 1\n')],
  '.svg',
);

function frame(page, name) {
  return page.locator('#frames > g', { hasText: `${name} (` }).first();
}

test('a click zooms, and labels what had no room', async (t) => {
  const page = await open(t, url);
  const labels = () => page.locator('#frames g:not(.hidden) text').allTextContents();
  assert.deepEqual(await labels(), ['all', 'main', 'parse', '<b>]]> (x)', 'lex', 'lex']);
  await frame(page, '<b>]]> (x)').click();
  assert.deepEqual(await labels(), ['all', 'main', '<b>]]> (x)', 'lex', 'tiny']);
  await page.click('#reset');
  assert.ok(await frame(page, 'parse').isVisible());
});

test('a search counts nested matches once', async (t) => {
  const page = await open(t, url);
  page.once('dialog', (dialog) => dialog.accept('parse|lex'));
  await page.click('#search');
  assert.equal(await page.textContent('#search'), 'Search: 99.0% of the width');
});
