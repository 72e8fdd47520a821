// The SVG in a browser.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { open, render, save, settle } = require('./support.js');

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

test('a search ignores case, follows the zoom and ends with Esc; Reset stays in view', async (t) => {
  const deep = Array.from({ length: 80 }, (_, i) => `step${i}`).join(';');
  const profile = save(`main;${deep};Parse 1\nmain;${deep} 1\nmain;idle 2\n`);
  const page = await open(t, render(['report', profile], '.svg'));
  page.once('dialog', (dialog) => dialog.accept('parse'));
  await page.click('#search');
  assert.equal(await page.textContent('#search'), 'Search: 25.0% of the width');
  await page.click('g:has(> title:text-matches("^step79 "))');
  await settle(page);
  assert.equal(await page.textContent('#search'), 'Search: 50.0% of the zoom');
  assert.ok((await page.locator('#reset').boundingBox()).y > 0);
  await page.keyboard.press('Escape');
  await page.keyboard.press('Escape');
  assert.equal(await page.textContent('#search'), 'Search');
});
