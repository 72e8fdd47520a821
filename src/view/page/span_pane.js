// Lists the spans by name, such as a service's endpoints, and the slowest of the chosen name.

import { button, byId, byIdAs, element, swatch } from './dom.js';
import { spellLabels } from './labels.js';
import { metricIndex } from './selection.js';
import { chooseSpans, chosenSpans, SPAN_KEYS } from './span_costs.js';
import { spellAmount, spellCount, spellDuration, spellShare } from './units.js';

/** @import { Profile } from './data.js' */
/** @import { Span } from './events.js' */
/** @import { SpanCosts, SpanGroup } from './span_costs.js' */
/** @import { State, Update } from './state.js' */

const FIRST_NAMES = 30;
const FIRST_DETAILS = 5;
const MORE_ENTRIES = 50;
/** With more names than this, there is a box to find one. */
const FEW_NAMES = 10;

/** @type {Record<string, (group: SpanGroup) => number>} */
const SPAN_ORDERS = {
  total: ({ cost }) => cost,
  each: ({ cost, count }) => (count ? cost / count : 0),
  duration: ({ durationNs, count }) => (count ? durationNs / count : 0),
  count: ({ count }) => count,
};

/**
 * The cost of a span. A fraction of a sample says little, so samples become CPU time.
 * @param {Profile} profile
 * @param {State} state
 * @param {number} cost
 */
export function spellSpanCost(profile, state, cost) {
  const metric = profile.metrics[metricIndex(profile, state.metric)];
  const { periodNs } = profile.inputs[0];
  if (metric.name === 'samples' && periodNs) return `${spellDuration(cost * periodNs)} CPU`;
  const amount = spellAmount(cost, metric);
  if (metric.quantity === 'count') return amount;
  return `${amount} ${metric.name === 'cpu' ? 'CPU' : metric.name}`;
}

/** @param {Span} span */
export function spellSpanTime({ startNs, isUnfinished }) {
  const start = startNs < 0 ? 'began earlier' : `at ${(startNs / 1e9).toFixed(3)} s`;
  return isUnfinished ? `${start}, unfinished` : start;
}

/**
 * @param {Profile} profile
 * @param {string} name
 */
function tintSwatch({ events }, name) {
  const made = swatch('');
  made.style.background = `var(--${events.tints.get(name) ?? 'muted'})`;
  return made;
}

export class SpanPane {
  /**
   * @param {Profile} profile
   * @param {Update} update
   */
  constructor(profile, update) {
    this.profile = profile;
    this.update = update;
    this.finder = byIdAs('span-finder', HTMLInputElement);
    this.order = byIdAs('span-order', HTMLSelectElement);
    this.rootKey = [...profile.events.spans, ...profile.events.sums][0].labels.root_span
      ? 'root_span'
      : 'span';
    /** @type {{state: State, costs: SpanCosts} | null} */
    this.shown = null;
    /** @type {Map<string, number>} how many entries the reader has asked for, by list */
    this.lengths = new Map();
    byId('spans').hidden = false;
    this.finder.hidden = profile.events.tints.size <= FEW_NAMES;
    this.finder.addEventListener('input', () => this.fill());
    this.order.addEventListener('change', () => this.fill());
    for (const id of ['all-spans', 'span-chip']) {
      byId(id).addEventListener('click', () => this.choose());
    }
    byId('span-list').addEventListener('keydown', (event) => this.press(event));
  }

  /** @param {State['where']} labels */
  choose(...labels) {
    if (this.shown) this.update(chooseSpans(this.shown.state, ...labels));
  }

  /**
   * @param {State} state
   * @param {SpanCosts} costs
   */
  show(state, costs) {
    const before = this.shown;
    this.shown = { state, costs };
    if (costs === before?.costs && `${state.where}` === `${before.state.where}`) return;
    this.fill();
    const picks = state.where.filter(([key]) => SPAN_KEYS.includes(key));
    const { single } = chosenSpans(this.profile, state.where);
    byId('all-spans').hidden = byId('span-chip').hidden = !picks.length;
    byId('span-chip').textContent = single
      ? `${single.labels.span}, ${spellSpanTime(single)}`
      : picks.map(([, value]) => value).join(' › ');
    this.revealChoice();
  }

  /** Scrolls only the list, and not the page. */
  revealChoice() {
    const list = byId('span-list');
    const entry = list.querySelector('[aria-pressed=true]')?.getBoundingClientRect();
    const { top, bottom } = list.getBoundingClientRect();
    if (entry && (entry.top < top || entry.bottom > bottom)) list.scrollTop += entry.top - top - 60;
  }

  /**
   * Some entries, with the chosen one among them, and a link to more.
   * @template T
   * @param {string} id
   * @param {T[]} items
   * @param {number} first
   * @param {T | undefined} chosen
   * @param {(item: T) => Node[]} entriesOf
   */
  list(id, items, first, chosen, entriesOf) {
    const length = this.lengths.get(id) ?? first;
    const shown = items.filter((item, i) => i < length || item === chosen);
    const extend = () => {
      this.lengths.set(id, length + MORE_ENTRIES);
      this.fill();
    };
    const rest = items.length - shown.length;
    const more = button({ class: 'link more', 'data-id': id }, extend, `${spellCount(rest)} more`);
    return [...shown.flatMap(entriesOf), ...(rest ? [more] : [])];
  }

  /**
   * @param {{id: string, isChosen: boolean, share: number, action: () => void}} entry
   * @param {(Node | string)[]} title
   * @param {string} figure
   * @param {string} note
   */
  entry({ id, isChosen, share, action }, title, figure, note) {
    const name = element('b', {}, ...title);
    name.title = name.textContent;
    const made = button(
      { class: 'span-entry', 'data-id': id, 'aria-pressed': String(isChosen) },
      action,
      name,
      element('span', {}, figure),
      element('small', { title: note }, note),
    );
    made.style.setProperty('--share', `${100 * (share || 0)}%`);
    return made;
  }

  /**
   * @param {SpanGroup} group
   * @param {SpanGroup} [root] that it lies within
   */
  groupEntry(group, root) {
    if (!this.shown) return element('p');
    const { profile } = this;
    const { state, costs } = this.shown;
    const { name, cost, count, durationNs } = group;
    const chosen = chosenSpans(profile, state.where);
    const isChosen =
      !chosen.single &&
      chosen.root === (root ?? group).name &&
      chosen.nested === (root ? name : undefined);
    /** @type {State['where']} */
    const labels = root
      ? [
          [this.rootKey, root.name],
          ['span', name],
        ]
      : [[this.rootKey, name]];
    const note =
      count && !costs.isUncertain
        ? `${spellCount(count)} × ${spellDuration(durationNs / count)} · ` +
          `${spellSpanCost(profile, state, cost / count)} each`
        : `${spellSpanCost(profile, state, cost)} in all`;
    return this.entry(
      {
        id: JSON.stringify(labels),
        isChosen,
        share: cost / costs.total,
        action: () => this.choose(...(isChosen ? labels.slice(0, -1) : labels)),
      },
      root ? [name] : [tintSwatch(profile, name), name],
      spellShare(cost, costs.total),
      note,
    );
  }

  /** @param {Iterable<SpanGroup>} groups */
  sorted(groups) {
    const of = SPAN_ORDERS[this.order.value];
    return [...groups].sort((a, b) => of(b) - of(a) || b.durationNs - a.durationNs);
  }

  /** @param {SpanGroup} root */
  details(root) {
    if (!this.shown) return element('p');
    const { state, costs } = this.shown;
    const chosen = chosenSpans(this.profile, state.where);
    const nested = root.nested.get(chosen.nested ?? '');
    const { singles, count } = nested ?? root;
    const singleEntry = (/** @type {Span} */ span) => [
      this.entry(
        {
          id: span.number,
          isChosen: span === chosen.single,
          share: span.durationNs / singles[0].durationNs,
          action: () => this.choose(['span_number', span.number]),
        },
        [spellDuration(span.durationNs)],
        spellSpanCost(this.profile, state, costs.singleCosts.get(span.number) ?? 0),
        [spellSpanTime(span), spellLabels(span.attributes)].filter(Boolean).join(' · '),
      ),
    ];
    const section = (/** @type {string} */ title, /** @type {Node[]} */ entries) =>
      entries.length ? [element('h3', {}, title), ...entries] : [];
    const kept = singles.length < count ? `, of ${spellCount(singles.length)} kept singly` : '';
    return element(
      'div',
      { class: 'span-details' },
      ...section(
        'Within it, each without its own inner spans',
        this.list(
          `in ${root.name}`,
          this.sorted(root.nested.values()),
          FIRST_DETAILS,
          nested,
          (group) => [this.groupEntry(group, root)],
        ),
      ),
      ...section(
        `Slowest${nested ? ` ${nested.name}` : ''}${kept}`,
        this.list(
          `of ${root.name} ${nested?.name}`,
          singles,
          FIRST_DETAILS,
          chosen.single,
          singleEntry,
        ),
      ),
    );
  }

  fill() {
    if (!this.shown) return;
    const { state, costs } = this.shown;
    const list = byId('span-list');
    const focused = list.querySelector(':focus')?.getAttribute('data-id');
    const part = this.finder.value.toLowerCase();
    const roots = this.sorted(costs.roots.values()).filter(({ name }) =>
      name.toLowerCase().includes(part),
    );
    const chosen = costs.roots.get(chosenSpans(this.profile, state.where).root ?? '');
    const open = chosen ?? (roots.length === 1 ? roots[0] : undefined);
    list.replaceChildren(
      ...this.list('names', roots, FIRST_NAMES, open, (root) => [
        this.groupEntry(root),
        ...(root === open ? [this.details(root)] : []),
      ]),
    );
    for (const entry of list.querySelectorAll('button')) {
      if (entry.dataset.id === focused) entry.focus({ preventScroll: true });
    }
    byId('span-note').textContent = this.describeRest(costs, roots.length);
  }

  /**
   * @param {SpanCosts} costs
   * @param {number} shownCount
   */
  describeRest({ roots, total, isUncertain }, shownCount) {
    const outside = [...roots.values()].reduce((rest, { cost }) => rest - cost, total);
    const { lostSpans } = this.profile.events;
    return [
      shownCount ? '' : 'No span matches.',
      outside > 1e-9 * total ? `${spellShare(outside, total)} is outside any span.` : '',
      isUncertain ? 'The filters keep an unknown part of the spans, so they are not counted.' : '',
      lostSpans ? `Lost, and in no count: ${spellCount(lostSpans)}.` : '',
    ]
      .filter(Boolean)
      .join(' ');
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const entries = [...byId('span-list').querySelectorAll('button')];
    entries[entries.findIndex((entry) => entry === event.target) + step]?.focus();
  }
}
