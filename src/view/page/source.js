// Shows a function's source with each line's cost, in a page that was made with --source.

import { element } from './dom.js';

/** @import { Profile } from './data.js' */
/** @import { Cost } from './functions.js' */

/**
 * What annotate/page_source.c wrote of one function in one file.
 * @typedef {object} Excerpt
 * @property {string} name
 * @property {string} file
 * @property {[number, string][]} [lines]
 * @property {string} [refusal] why there are no lines
 * @property {boolean} [unchecked] the file is newer than the code that ran
 */

/** @type {Excerpt[] | undefined} */
let excerpts;

/**
 * @param {Excerpt} excerpt
 * @param {Map<number, Cost>} costs by line
 * @param {(cost: Cost) => HTMLElement[]} cellsOf
 * @param {boolean} compares
 */
function sourceTable({ file, lines = [], unchecked }, costs, cellsOf, compares) {
  const most = Math.max(...lines.map(([line]) => costs.get(line)?.total ?? 0));
  const rows = lines.map(([line, text], i) => {
    const cost = costs.get(line);
    const marks = [cost && 'sampled', cost?.total === most && 'hottest'];
    if (i && lines[i - 1][0] + 1 < line) marks.push('after-gap');
    return element(
      'tr',
      { class: marks.filter(Boolean).join(' ') },
      element('td', { class: 'line-number' }, String(line)),
      element('td', { class: 'name code', title: text.trim() }, text),
      ...(cost ? cellsOf(cost) : [element('td'), element('td')]),
    );
  });
  const title = unchecked ? `${file} (newer than the code that ran)` : file;
  const head = element(
    'tr',
    {},
    element('th', { scope: 'col', colspan: '2' }, title),
    ...['Self', 'Total'].map((text) =>
      element('th', { scope: 'col', class: 'number' }, compares ? `Δ ${text}` : text),
    ),
  );
  return element(
    'table',
    { class: 'costs' },
    element('thead', {}, head),
    element('tbody', {}, ...rows),
  );
}

/**
 * @param {Profile} profile
 * @param {number} fn
 * @param {Cost[]} lines its costs, by site
 * @param {(cost: Cost) => HTMLElement[]} cellsOf
 */
export function sourceSection({ names, texts, sites, compares }, fn, lines, cellsOf) {
  excerpts ??= JSON.parse(document.getElementById('profile-source')?.textContent ?? '[]');
  const parts = (excerpts ?? [])
    .filter(({ name }) => name === names[fn])
    .map((excerpt) => {
      if (excerpt.refusal) return element('p', {}, `No source: ${excerpt.refusal}.`);
      const inFile = lines.filter(({ id }) => texts[sites.file[id]] === excerpt.file);
      const costs = new Map(inFile.map((cost) => [sites.line[cost.id], cost]));
      return sourceTable(excerpt, costs, cellsOf, compares);
    });
  const attributes = { id: 'source', tabindex: '0', 'aria-label': 'Source' };
  return parts.length ? element('section', attributes, ...parts) : '';
}

/** Scrolls the source alone, and not the pane around it. */
export function revealHottestLine() {
  const section = document.getElementById('source');
  const row = section?.querySelector('.hottest');
  if (!section || !row) return;
  const offset = row.getBoundingClientRect().top - section.getBoundingClientRect().top;
  section.scrollTop = offset - section.clientHeight / 2;
}
