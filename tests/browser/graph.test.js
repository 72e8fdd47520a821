// The flame graph: drawing, zooming, searching, the keyboard and the address.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const {
  addressOf,
  clickFrame,
  frameColour,
  hoverFrame,
  navigate,
  open,
  report,
  rows,
  settle,
  text,
} = require('./support.js');

const SMALL = `main;parse;lex 40
main;parse 20
main;save;write;vfs_write_[k] 25
main;save;lex 5
main;idle 10
`;
const small = report(SMALL);

test('frames are as wide as their cost, the widest first, and say what they are', async (t) => {
  const page = await open(t, small);
  assert.equal(await text(page, '#summary'), '100 samples');
  assert.equal(
    await hoverFrame(page, 2, 0.59),
    'parse Native Total 60 samples 60.0% Self 20 samples 20.0%',
  );
  assert.match(await hoverFrame(page, 2, 0.61), /^save .* 30 samples/);
  assert.match(await hoverFrame(page, 2, 0.91), /^idle /);
  assert.equal(await hoverFrame(page, 3, 0.41), null);
  assert.match(await hoverFrame(page, 4, 0.7), /^vfs_write_\[k\] Kernel/);
  const [native, kernel] = [await frameColour(page, 3, 0.7), await frameColour(page, 4, 0.7)];
  assert.ok(native[0] > native[2] && kernel[2] > kernel[0], `${native} and ${kernel}`);
});

test('a zoom can be undone, redone, and sent to a colleague', async (t) => {
  const page = await open(t, small);
  await clickFrame(page, 2, 0.7);
  assert.equal(await text(page, '#summary'), '30 samples · 30.0%');
  assert.match(await hoverFrame(page, 3, 0.9), /^lex .* 5.0% .* 16.7% of the zoomed frame/);
  const { hash } = await addressOf(page);
  await navigate(page, 'goBack');
  assert.equal(await text(page, '#trail'), 'all');
  await navigate(page, 'goForward');
  assert.equal(await text(page, '#trail'), 'all main save');
  await page.click('#trail >> text=main');
  assert.equal(await text(page, '#trail'), 'all main');
  await page.click('#reset');
  assert.equal(await text(page, '#trail'), 'all');

  const later = await open(t, report('other;a 7\nmain;save;b 3\n') + hash);
  assert.equal(await text(later, '#summary'), '3 samples · 30.0%');
});

test('an address that makes no sense shows what it can', async (t) => {
  const page = await open(
    t,
    `${small}#zoom=main/gone*1e99/%E0&skip=9&time=x&metric=no&sort=no&hide=no`,
  );
  assert.equal(await text(page, '#trail'), 'all main');
  assert.equal(await text(page, '#summary'), '100 samples');
});

test('the inverted view and a focus merge the calls of a function', async (t) => {
  const page = await open(t, small);
  await page.click('#inverted');
  assert.match(await hoverFrame(page, 1, 0.1), /^lex .* 45 samples/);
  assert.match(await hoverFrame(page, 2, 0.42), /^save .* 5 samples/);
  await page.click('#function-rows >> text=save');
  await page.click('text=Graph callees');
  assert.equal(await text(page, '#summary'), '30 samples · 30.0%');
  assert.match(await hoverFrame(page, 2, 0.1), /^write /);
  await page.click('#focus');
  assert.equal(await text(page, '#summary'), '100 samples');
});

test('a search counts each stack once, and takes a bad pattern as text', async (t) => {
  const page = await open(t, report(`${SMALL}main;f(int 100\n`));
  await page.keyboard.press('/');
  await page.keyboard.type('parse|lex');
  assert.equal(await text(page, '#matched'), '32.5% matched');
  assert.equal((await rows(page, '#functions')).length, 2);
  assert.equal((await frameColour(page, 2, 0.6))[3], 255);
  assert.ok((await frameColour(page, 2, 0.1))[3] < 128);
  await page.keyboard.press('Enter');
  assert.equal(await text(page, '#trail'), 'all main parse');
  await page.keyboard.press('Enter');
  assert.equal(await text(page, '#trail'), 'all main save lex');
  await page.keyboard.press('Escape');
  await page.keyboard.press('Escape');
  for (const [pattern, expected] of [
    ['f(i', '50.0% matched as plain text (not a valid pattern)'],
    ['vfs_write_[k]', '12.5% matched'],
    ['LEX', 'No match'],
  ]) {
    await page.fill('#search', pattern);
    assert.equal(await text(page, '#matched'), expected);
  }
});

test('a match or a chosen function that is out of view is scrolled to', async (t) => {
  const chain = Array.from({ length: 100 }, (_, i) => `f${i}`).join(';');
  const page = await open(t, report(`${chain} 1\n`));
  const isInView = (row) =>
    page
      .locator('#flame')
      .evaluate(
        (pane, share) =>
          Math.abs(share * pane.scrollHeight - pane.scrollTop - pane.clientHeight / 2) <
          pane.clientHeight / 2,
        row / 101,
      );
  await page.fill('#search', 'f80');
  assert.ok(await isInView(81));
  await page.fill('#search', '');
  await page.click('#function-rows >> text=f10');
  assert.ok(await isInView(11));
});

test('the graph opens where a long trunk forks, and a filter does not move it', async (t) => {
  const trunk = Array.from({ length: 60 }, (_, i) => `f${i};`).join('');
  const page = await open(t, report(`${trunk}left;${trunk}vfs_read_[k] 2\n${trunk}right 1\n`));
  assert.match(await hoverFrame(page, 3, 0.9), /^right /);
  await page.click('[data-kind=kernel]');
  assert.match(await hoverFrame(page, 3, 0.9), /^right /);
});

test('the keyboard walks the graph and the table, and says where it is', async (t) => {
  const page = await open(t, small);
  const press = async (keys) => {
    for (const key of keys.split(' ')) await page.keyboard.press(key);
  };
  await press('g ArrowDown ArrowDown ArrowDown ArrowRight');
  assert.match(await page.textContent('#spoken'), /^save\s/);
  await press('Enter ArrowDown Enter');
  assert.equal(await text(page, '#trail'), 'all main save write');
  await press('Backspace');
  assert.equal(await text(page, '#trail'), 'all main save');
  await press('Escape f ArrowDown');
  assert.equal(await text(page, '#details h2'), 'vfs_write_[k]');
  await press('?');
  assert.ok(await page.isVisible('#help'));
});

test('recursion 5,000 deep scrolls in a small canvas, and has a short address', async (t) => {
  const page = await open(t, report(`main;${'f;'.repeat(5000)}leaf 3\nmain;f 1\n`));
  assert.deepEqual(await rows(page, '#functions'), [
    'leaf 3 75.0% 3 75.0%',
    'f 1 25.0% 4 100.0%',
    'main 0 0% 4 100.0%',
  ]);
  assert.ok((await page.locator('#flame-canvas').evaluate((canvas) => canvas.height)) < 800);
  await page.fill('#search', 'leaf');
  await page.keyboard.press('Enter');
  assert.match((await addressOf(page)).href, /zoom=main\/f\*5000\/leaf$/);
  await navigate(page, 'reload');
  await page.mouse.move(
    600,
    (await page
      .locator('#flame')
      .boundingBox()
      .then((box) => box.y + box.height)) - 10,
  );
  assert.match(await text(page, '#tooltip'), /^leaf /);
});

test('frames too narrow to draw are counted, and can be zoomed into', async (t) => {
  const narrow = Array.from({ length: 100 }, (_, i) => `main;f${100 + i} 1\n`).join('');
  const page = await open(t, report(`main;big 9900\n${narrow}`));
  assert.equal(
    await hoverFrame(page, 2, 0.995),
    '100 frames, too narrow to draw Total 100 samples 1.0%',
  );
  await clickFrame(page, 2, 0.995);
  assert.match(await hoverFrame(page, 2, 0.505), /^f150 /);
});

test('the canvas has a pixel for each of the screen, in both themes and a narrow window', async (t) => {
  const page = await open(t, small, { deviceScaleFactor: 2, colorScheme: 'dark' });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const [darkPage, darkFrame] = [await background(), await frameColour(page, 1, 0.5)];
  await page.keyboard.press('t');
  assert.equal(await background(), 'rgb(255, 255, 255)');
  assert.notEqual(darkPage, await background());
  assert.notDeepEqual(await frameColour(page, 1, 0.5), darkFrame);

  await page.setViewportSize({ width: 360, height: 700 });
  await clickFrame(page, 1, 0.1);
  await settle(page);
  const canvas = await page
    .locator('#flame-canvas')
    .evaluate((found) => [found.width, found.clientWidth]);
  assert.ok(canvas[0] === 2 * canvas[1] && canvas[1] > 300 && canvas[1] <= 360, `${canvas}`);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});

test('hostile names stay text, also on their way through the address', async (t) => {
  const names = [
    '</script><b id=x>',
    '<img src=x onerror=alert(1)>',
    '<!--<script>',
    ']]>',
    '@PROFILE@',
    'a/b*2&zoom=%41#',
    '__proto__',
    'é𠀀',
  ];
  const page = await open(t, report(`${names.join(';')} 1\n`));
  await clickFrame(page, names.length, 0.5);
  await navigate(page, 'reload');
  for (const [i, name] of names.entries()) {
    await page.locator('#flame').evaluate((pane) => (pane.scrollTop = 0));
    assert.ok((await hoverFrame(page, i + 1, 0.5)).startsWith(`${name} `), name);
  }
  assert.equal(await text(page, '#trail > :last-child'), 'é𠀀');
  assert.deepEqual(
    (await page.locator('#function-rows .name').allTextContents()).sort(),
    names.sort(),
  );
  assert.equal(await page.locator('#x, img').count(), 0);
});

test('the policy admits only the script and the styles that came with the page', async (t) => {
  const page = await open(t, small);
  page.removeAllListeners('console');
  const violated = await page.evaluate(
    () =>
      new Promise((resolve) => {
        document.addEventListener('securitypolicyviolation', (event) =>
          resolve(event.effectiveDirective),
        );
        document.body.append(
          Object.assign(document.createElement('style'), { textContent: 'p {}' }),
        );
      }),
  );
  assert.equal(violated, 'style-src-elem');
  assert.match(
    await page.getAttribute('meta[http-equiv]', 'content'),
    /^default-src 'none'; script-src 'sha256-[^ ]*';/,
  );
});
