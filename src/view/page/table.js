// The sortable table of functions. Rows are added as the reader scrolls down to them.

import { changeOf, rankingOf } from './change.js';
import { button, byId, element, swatch } from './dom.js';
import { spellChange, spellCount, spellShare, spellValue } from './units.js';

/** @import { Profile } from './data.js' */
/** @import { Cost } from './functions.js' */
/** @import { Search } from './search.js' */
/** @import { Selection } from './selection.js' */
/** @import { Update } from './state.js' */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {(cost: Cost, profile: Profile) => number} of
 * @property {boolean} [signed]
 */

/** @type {Column[]} The first is sorted by default. */
const COST_COLUMNS = [
  { key: 'self', title: 'Self', of: (cost) => cost.self },
  { key: 'total', title: 'Total', of: (cost) => cost.total },
];
/** @type {Column[]} */
const CHANGE_COLUMNS = [
  {
    key: 'self',
    title: 'Δ Self',
    of: ({ id, self, baseSelf }, profile) =>
      changeOf(profile, profile.names[id], { value: self, base: baseSelf }).change,
    signed: true,
  },
  {
    key: 'total',
    title: 'Δ Total',
    of: ({ id, total, baseTotal }, profile) =>
      changeOf(profile, profile.names[id], { value: total, base: baseTotal }).change,
    signed: true,
  },
  { key: 'base', title: 'Base total', of: (cost) => cost.baseTotal },
  { key: 'new', title: 'New total', of: (cost) => cost.total },
];
const ROWS_AT_ONCE = 60;

/**
 * A value with its share as a figure and a bar, or a change in red or blue.
 * @param {Selection} selection
 * @param {number} value
 * @param {boolean} [signed]
 */
export function costCell({ profile, metric, total }, value, signed) {
  if (signed) {
    const tone = value > 0 ? 'more' : value < 0 ? 'less' : 'nothing';
    return element('td', { class: `number ${tone}` }, spellChange(value, metric));
  }
  const cell = element(
    'td',
    { class: value ? 'number' : 'number nothing' },
    spellValue(value, metric),
  );
  if (profile.compares) return cell;
  const share = element('span', { class: 'share' }, spellShare(value, total));
  share.style.setProperty('--share', `${(100 * value) / total}%`);
  cell.append(' ', share);
  return cell;
}

export class FunctionTable {
  /** @param {Update} update */
  constructor(update) {
    this.update = update;
    this.pane = byId('functions');
    this.body = byId('function-rows');
    /** @type {Selection | null} */
    this.selection = null;
    /** @type {Cost[]} */
    this.costs = [];
    this.sort = '';
    this.chosen = -1;
    /** A run of arrow keys is one step of history. */
    this.isStepping = false;
    for (const [target, type] of /** @type {const} */ ([
      [window, 'popstate'],
      [window, 'pointerdown'],
      [this.pane, 'focusout'],
    ])) {
      target.addEventListener(type, (event) => {
        const next = event instanceof FocusEvent ? event.relatedTarget : null;
        if (!(next instanceof Node && this.body.contains(next))) this.isStepping = false;
      });
    }
    this.pane.addEventListener('scroll', () => {
      const { scrollTop, clientHeight, scrollHeight } = this.pane;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.addRows();
    });
    this.body.addEventListener('keydown', (event) => this.press(event));
  }

  /**
   * @param {Selection} selection
   * @param {Cost[]} costs
   * @param {Search | null} search
   * @param {string} sort
   */
  show(selection, costs, search, sort) {
    const { profile } = selection;
    const { names } = profile;
    this.selection = selection;
    const reversed = sort.startsWith('-');
    const wanted = reversed ? sort.slice(1) : sort;
    const column =
      wanted === 'name'
        ? null
        : (this.columns.find(({ key }) => key === wanted) ?? this.columns[0]);
    const key = column?.key ?? 'name';
    const isRanked = profile.compares && !sort;
    const rank = isRanked ? rankingOf(profile) : () => 0;
    const tie = (/** @type {Cost} */ cost) => cost.total - (profile.compares ? cost.baseTotal : 0);
    this.sort = isRanked ? '' : (reversed ? '-' : '') + key;
    this.costs = costs
      .filter(({ id }) => !search || search.matches[id])
      .sort(
        (a, b) =>
          rank(names[a.id]) - rank(names[b.id]) ||
          (reversed ? -1 : 1) *
            ((column && (column.of(b, profile) - column.of(a, profile) || tie(b) - tie(a))) ||
              (names[a.id] < names[b.id] ? -1 : 1)),
      );
    this.showHeadings(isRanked ? '' : key, reversed === !column ? 'descending' : 'ascending');
    byId('function-count').textContent =
      spellCount(this.costs.length) + (search ? ' matching' : '');
    this.body.replaceChildren();
    this.pane.scrollTop = 0;
    this.addRows();
  }

  get columns() {
    return this.selection?.profile.compares ? CHANGE_COLUMNS : COST_COLUMNS;
  }

  /**
   * The headings are made once, so that the one that was pressed keeps the focus.
   * @param {string} sortedKey
   * @param {string} order
   */
  showHeadings(sortedKey, order) {
    const row = byId('function-headings');
    const columns = [{ key: 'name', title: 'Function' }, ...this.columns];
    if (!row.children.length) {
      row.append(
        ...columns.map(({ key, title }) =>
          element(
            'th',
            { scope: 'col', class: key === 'name' ? '' : 'number' },
            button(
              {},
              () => this.update({ sort: this.sort === key ? `-${key}` : key }, 'replace'),
              title,
            ),
          ),
        ),
      );
      row.children[0].append(element('span', { id: 'function-count' }));
    }
    columns.forEach(({ key }, i) =>
      row.children[i].setAttribute('aria-sort', key === sortedKey ? order : 'none'),
    );
  }

  addRows() {
    const { selection } = this;
    if (!selection) return;
    const { names, looks } = selection.profile;
    const shown = this.body.children.length;
    for (const cost of this.costs.slice(shown, shown + ROWS_AT_ONCE)) {
      const name = names[cost.id];
      const row = element(
        'tr',
        {
          tabindex: this.body.children.length ? '-1' : '0',
          'aria-current': String(cost.id === this.chosen),
        },
        element('td', { class: 'name', title: name }, swatch(looks[cost.id]), name),
        ...this.columns.map(({ of, signed }) =>
          costCell(selection, of(cost, selection.profile), signed),
        ),
      );
      row.addEventListener('click', () => this.update({ chosen: name }));
      this.body.append(row);
    }
  }

  /** @param {number} fn */
  mark(fn) {
    this.chosen = fn;
    [...this.body.children].forEach((row, i) =>
      row.setAttribute('aria-current', String(this.costs[i].id === fn)),
    );
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = { ArrowUp: -1, ArrowDown: 1, Enter: 0, ' ': 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const index = [...this.body.children].findIndex((row) => row === event.target) + step;
    if (index === this.body.children.length) this.addRows();
    const row = this.body.children[index];
    if (!(row instanceof HTMLElement) || !this.selection) return;
    row.focus();
    this.update(
      { chosen: this.selection.profile.names[this.costs[index].id] },
      step && this.isStepping ? 'replace' : 'push',
    );
    this.isStepping = true;
  }
}
