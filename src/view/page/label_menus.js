// The filters by label: a menu for each key, or a list with a search box where values are many.

import { button, byId, byIdAs, element } from './dom.js';
import { matchLabels } from './labels.js';
import { costsByLabels } from './selection.js';
import { SPAN_KEYS } from './span_costs.js';
import { spellCount, spellShare } from './units.js';

/** @import { Profile } from './data.js' */
/** @import { State, Update } from './state.js' */

const MAX_MENU_VALUES = 50;
const MAX_LISTED_VALUES = 100;
/** With more keys than this, only the leading ones show at first. */
const FEW_KEYS = 5;

/**
 * The keys by which samples differ, with their numbers of values. A filter on any other would
 * change nothing.
 * @param {Profile} profile
 */
function filterKeys({ labelKeys, labelSets }) {
  /** @type {Map<string, {values: Set<string>, sets: number}>} */
  const seen = new Map();
  for (const labels of labelSets) {
    for (const key in labels) {
      const entry = seen.get(key) ?? { values: new Set(), sets: 0 };
      seen.set(key, entry);
      entry.values.add(labels[key]);
      entry.sets++;
    }
  }
  const leading = labelKeys.filter(({ leads }) => leads).map(({ name }) => name);
  return [...new Set([...leading, ...[...seen.keys()].sort()])].flatMap((key) => {
    const { values, sets } = seen.get(key) ?? { values: new Set(), sets: 0 };
    const differs = values.size > 1 || (sets > 0 && sets < labelSets.length);
    return differs ? [{ key, valueCount: values.size, leads: leading.includes(key) }] : [];
  });
}

export class LabelMenus {
  /**
   * @param {Profile} profile
   * @param {() => State} current
   * @param {Update} update
   */
  constructor(profile, current, update) {
    this.profile = profile;
    this.current = current;
    this.update = update;
    /** @type {Map<string, {field: HTMLElement, control: HTMLElement, leads: boolean}>} */
    this.menus = new Map();
    this.filled = '';
    this.picker = byIdAs('picker', HTMLDialogElement);
    this.finder = byIdAs('picker-finder', HTMLInputElement);
    this.listValues = () => {};
    for (const { key, valueCount, leads } of filterKeys(profile)) this.add(key, valueCount, leads);
    this.showsAll = this.menus.size <= FEW_KEYS;
    byId('more-filters').addEventListener('click', () => {
      this.showsAll = true;
      this.fill(current());
    });
    this.finder.addEventListener('input', () => this.listValues());
    this.picker.addEventListener(
      'click',
      ({ target }) => target === this.picker && this.picker.close(),
    );
    this.picker.addEventListener('keydown', (event) => this.press(event));
  }

  /**
   * @param {string} key
   * @param {number} valueCount
   * @param {boolean} leads
   */
  add(key, valueCount, leads) {
    if (this.profile.events.hasSpans && SPAN_KEYS.includes(key)) return;
    const control =
      valueCount > MAX_MENU_VALUES
        ? button({ 'data-label': key, 'aria-haspopup': 'dialog' }, () => this.openPicker(key))
        : element('select', { 'data-label': key });
    if (control instanceof HTMLSelectElement) {
      control.addEventListener('change', () =>
        this.choose(key, control.selectedIndex ? control.value : undefined),
      );
    }
    const field = element('label', { class: 'field' }, element('span', {}, key), control);
    this.menus.set(key, { field, control, leads });
    byId('filters').append(field);
  }

  /**
   * @param {string} key
   * @param {string | undefined} value
   */
  choose(key, value) {
    const where = this.current().where.filter(([other]) => other !== key);
    if (value !== undefined) where.push([key, value]);
    this.update({ where });
  }

  /**
   * The values that the other filters leave, the costliest first, each with its share.
   * @param {string} key
   * @param {State} state
   * @param {Float64Array} costs by label set
   */
  valuesOf(key, { where }, costs) {
    const picked = where.find(([other]) => other === key)?.[1];
    const wanted = matchLabels(
      this.profile,
      where.filter(([other]) => other !== key),
    );
    const sums = new Map(picked === undefined ? [] : [[picked, 0]]);
    let total = 0;
    this.profile.labelSets.forEach((labels, i) => {
      if (!costs[i] || !wanted[i]) return;
      total += costs[i];
      if (key in labels) sums.set(labels[key], (sums.get(labels[key]) ?? 0) + costs[i]);
    });
    return [...sums]
      .sort((a, b) => b[1] - a[1])
      .map(([value, sum]) => ({ value, share: spellShare(sum, total) }));
  }

  /** @param {string} key */
  openPicker(key) {
    const state = this.current();
    const values = this.valuesOf(key, state, costsByLabels(this.profile, state));
    const entry = (/** @type {string | undefined} */ value, /** @type {string} */ share) => {
      const choose = () => {
        this.picker.close();
        this.choose(key, value);
      };
      return button({}, choose, element('span', {}, value ?? 'all'), element('small', {}, share));
    };
    this.listValues = () => {
      const part = this.finder.value.toLowerCase();
      const found = values.filter(({ value }) => value.toLowerCase().includes(part));
      byId('picker-values').replaceChildren(
        ...(part ? [] : [entry(undefined, '')]),
        ...found.slice(0, MAX_LISTED_VALUES).map(({ value, share }) => entry(value, share)),
      );
      const listed =
        found.length > MAX_LISTED_VALUES ? `The costliest ${MAX_LISTED_VALUES} of ` : '';
      byId('picker-count').textContent = `${listed}${spellCount(found.length)} found`;
    };
    byId('picker-title').textContent = `Filter by ${key}`;
    this.finder.value = '';
    this.listValues();
    this.picker.showModal();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const stops = [this.finder, ...byId('picker-values').querySelectorAll('button')];
    const at = stops.findIndex((stop) => stop === event.target);
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (step) stops[at + step]?.focus();
    else if (event.key === 'Enter' && at === 0) stops[1]?.click();
    else return;
    event.preventDefault();
  }

  /** @param {State} state */
  fill(state) {
    // A link can filter by a key that has no menu here, and that must not stay unseen.
    for (const [key] of state.where) if (!this.menus.has(key)) this.add(key, Infinity, true);
    const costs = costsByLabels(this.profile, state);
    let hiddenCount = 0;
    for (const [key, { field, control, leads }] of this.menus) {
      const picked = state.where.find(([other]) => other === key)?.[1];
      field.hidden = !this.showsAll && !leads && picked === undefined;
      hiddenCount += Number(field.hidden);
      control.classList.toggle('active', picked !== undefined);
      if (!(control instanceof HTMLSelectElement)) {
        control.textContent = picked ?? 'all';
      } else if (!field.hidden) {
        const options = this.valuesOf(key, state, costs).map(
          ({ value, share }) => new Option(`${value} (${share})`, value, false, value === picked),
        );
        control.replaceChildren(new Option('all', ''), ...options);
      }
    }
    byId('more-filters').hidden = !hiddenCount;
    byId('more-filters').textContent = `${hiddenCount} more label${hiddenCount > 1 ? 's' : ''}`;
  }

  /** @param {State} state */
  show(state) {
    const filters = JSON.stringify([state.metric, state.where, state.range]);
    if (filters !== this.filled) this.fill(state);
    this.filled = filters;
  }
}
