// Shows one function's callers, callees and hottest lines.

import { changeOf } from './change.js';
import { isCode } from './data.js';
import { button, byId, element, swatch } from './dom.js';
import { neighbourCosts } from './functions.js';
import { revealHottestLine, sourceSection } from './source.js';
import { costCell } from './table.js';
import { describePlaces, figureRow } from './tooltip.js';
import { spellCount } from './units.js';

/** @import { Cost } from './functions.js' */
/** @import { Selection } from './selection.js' */
/** @import { Update } from './state.js' */

const FIRST_ROWS = 4;
const MORE_ROWS = 100;

/**
 * @param {string} id
 * @param {string[]} headings
 * @param {Cost[]} costs
 * @param {(cost: Cost) => HTMLElement[]} cellsOf
 */
function costList(id, headings, costs, cellsOf) {
  if (!costs.length) return '';
  const body = element('tbody');
  const more = button({ class: 'link' }, () => extend(MORE_ROWS));
  const extend = (/** @type {number} */ count) => {
    const shown = body.children.length;
    body.append(
      ...costs.slice(shown, shown + count).map((cost) => element('tr', {}, ...cellsOf(cost))),
    );
    more.hidden = body.children.length === costs.length;
    more.textContent = `${spellCount(costs.length - body.children.length)} more`;
  };
  extend(FIRST_ROWS);
  const head = headings.map((title, i) =>
    element('th', { scope: 'col', class: i ? 'number' : '' }, title),
  );
  const table = element(
    'table',
    { class: 'costs' },
    element('thead', {}, element('tr', {}, ...head)),
    body,
  );
  return element('section', { id }, table, more);
}

/**
 * @param {Selection} selection
 * @param {number} fn
 * @param {Update} update
 */
function costLists(selection, fn, update) {
  const { names, kinds, looks, texts, sites, compares } = selection.profile;
  /** @type {(name: string | null, value: number, base: number) => HTMLElement} */
  const cell = (name, value, base) => {
    const { change } = changeOf(selection.profile, name, { value, base });
    return costCell(selection, compares ? change : value, compares);
  };
  const functionCells = (/** @type {Cost} */ { id, total, baseTotal }) => {
    const choose = () => {
      update({ chosen: names[id] });
      byId('details').focus();
    };
    const name = isCode(kinds[id]) ? button({ class: 'link' }, choose, names[id]) : names[id];
    return [
      element('td', { class: 'name', title: names[id] }, swatch(looks[id]), name),
      cell(names[id], total, baseTotal),
    ];
  };
  const lineCells = (/** @type {Cost} */ { id, self, total, baseSelf, baseTotal }) => {
    const place = sites.line[id]
      ? `${texts[sites.file[id]] || '?'}:${sites.line[id]}`
      : 'unknown line';
    const short = place.slice(place.lastIndexOf('/') + 1);
    const colon = sites.line[id] ? short.lastIndexOf(':') : short.length;
    const parts = [short.slice(0, colon), short.slice(colon)].map((part) =>
      element('span', {}, part),
    );
    return [
      element('td', { class: 'name line', title: place }, ...parts),
      cell(null, self, baseSelf),
      cell(null, total, baseTotal),
    ];
  };
  const { callers, callees, lines } = neighbourCosts(selection, fn);
  const [self, total] = compares ? ['Δ Self', 'Δ Total'] : ['Self', 'Total'];
  const hasLines = lines.some(({ id }) => sites.line[id]);
  return {
    places: describePlaces(
      selection.profile,
      lines.map(({ id }) => id),
    ),
    lists: [
      sourceSection(selection.profile, fn, lines, (cost) => lineCells(cost).slice(1)),
      costList('callers', ['Callers', total], callers, functionCells),
      costList('callees', ['Callees', total], callees, functionCells),
      costList('lines', ['Hottest lines', self, total], hasLines ? lines : [], lineCells),
    ],
  };
}

/**
 * @param {Selection} selection
 * @param {Cost | undefined} cost of the chosen function, or else of the table's first
 * @param {string} chosen the name that was asked for, if any
 * @param {Update} update
 */
export function showDetails(selection, cost, chosen, update) {
  const pane = byId('details');
  pane.scrollTop = 0;
  if (!cost) {
    const hint = chosen && `${chosen} does not occur in this view.`;
    pane.replaceChildren(element('p', { class: 'hint' }, hint));
    return;
  }
  const name = selection.profile.names[cost.id];
  const { places, lists } = costLists(selection, cost.id, update);
  const merge = (/** @type {boolean} */ inverted) => () => {
    update({ focus: name, inverted, zoom: [], skip: 0 });
    byId('graph-bar').scrollIntoView({ block: 'nearest' });
  };
  pane.replaceChildren(
    element(
      'div',
      { class: 'heading' },
      element('h2', { title: name }, swatch(selection.profile.looks[cost.id]), name),
      button(
        { class: 'control', title: 'Merge every path that leads to it' },
        merge(true),
        'Graph callers',
      ),
      button({ class: 'control', title: 'Merge all of its calls' }, merge(false), 'Graph callees'),
    ),
    element('p', { class: 'places' }, places.join(' · ')),
    element(
      'table',
      { class: 'figures' },
      figureRow(selection, 'Total', name, { value: cost.total, base: cost.baseTotal }),
      figureRow(selection, 'Self', name, { value: cost.self, base: cost.baseSelf }),
    ),
    element('div', { class: 'lists' }, ...lists),
  );
  revealHottestLine();
}
