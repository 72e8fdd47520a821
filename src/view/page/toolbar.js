// The controls: the view, the metric, filters by label, hidden kinds of frame and the search box.

import { keyLooks } from './data.js';
import { button, byId, byIdAs, element, swatch } from './dom.js';
import { metricIndex } from './selection.js';
import { spellShare } from './units.js';

/** @import { Profile } from './data.js' */
/** @import { State, Update } from './state.js' */

const MAX_LABEL_CHOICES = 2000;

/**
 * The keys by which samples differ; a filter on any other would change nothing.
 * @param {Profile} profile
 */
function filterKeys({ labelKeys, labelSets }) {
  const leading = labelKeys.filter(({ leads }) => leads).map(({ name }) => name);
  const keys = [...new Set(labelSets.flatMap(Object.keys))].sort();
  return [...new Set([...leading, ...keys])].filter((key) =>
    labelSets.some((labels) => labels[key] !== labelSets[0][key]),
  );
}

export class Toolbar {
  /**
   * @param {Profile} profile
   * @param {() => State} current
   * @param {Update} update
   */
  constructor(profile, current, update) {
    this.profile = profile;
    this.current = current;
    this.update = update;
    this.search = byIdAs('search', HTMLInputElement);
    this.metric = byIdAs('metric', HTMLSelectElement);
    this.widths = byIdAs('widths', HTMLSelectElement);
    /** @type {Map<string, HTMLSelectElement>} */
    this.filters = new Map();
    this.filtersKey = '';
    this.toggles = this.addToggles();
    for (const key of filterKeys(profile)) this.addFilter(key);

    this.metric.append(...profile.metrics.map(({ name }) => new Option(name, name)));
    byId('metric-field').hidden = profile.metrics.length < 2;
    byId('widths-field').hidden = byId('change-key').hidden = !profile.compares;
    this.metric.addEventListener('change', () => update({ metric: this.metric.value }));
    this.widths.addEventListener('change', () => update({ widths: this.widths.value }));
    this.search.addEventListener('input', () => update({ search: this.search.value }, 'replace'));
    byId('top-down').addEventListener('click', () => this.invert(false));
    byId('inverted').addEventListener('click', () => this.invert(true));
    byId('focus').addEventListener('click', () => update({ focus: '', zoom: [], skip: 0 }));
    byId('reset').addEventListener('click', () => update({ zoom: [], skip: 0 }));
    byId('clear').addEventListener('click', () =>
      update({ where: [], range: null, focus: '', widths: '' }),
    );
  }

  /** @param {boolean} inverted */
  invert(inverted) {
    if (inverted !== this.current().inverted) this.update({ inverted, zoom: [], skip: 0 });
  }

  /** The key to the colours is also what hides a kind of frame. */
  addToggles() {
    const { kinds, sites } = this.profile;
    const present = new Set(kinds);
    if (sites.inlined.includes(1)) present.add('inlined');
    const looks = keyLooks(this.profile).filter(({ name }) => present.has(name));
    const toggles = looks.map(({ name: kind, title }) => {
      const toggle = () => {
        const { hide } = this.current();
        this.update({
          hide: hide.includes(kind) ? hide.filter((other) => other !== kind) : [...hide, kind],
        });
      };
      const attributes = { 'data-kind': kind, title: 'Show or hide these frames' };
      return button(attributes, toggle, swatch(kind), title);
    });
    byId('kinds').append(...toggles);
    return toggles;
  }

  /** @param {string} key */
  addFilter(key) {
    const menu = element('select', { 'data-label': key });
    menu.addEventListener('change', () => {
      const where = this.current().where.filter(([other]) => other !== key);
      if (menu.selectedIndex) where.push([key, menu.value]);
      this.update({ where });
    });
    this.filters.set(key, menu);
    byId('filters').append(element('label', { class: 'field' }, element('span', {}, key), menu));
  }

  /**
   * Each menu lists the values that the other filters leave, the costliest first.
   * @param {State} state
   */
  fillFilters({ metric, where }) {
    const { labelSets, samples, values } = this.profile;
    const costs = new Float64Array(labelSets.length);
    for (const column of values[metricIndex(this.profile, metric)]) {
      column.forEach((value, i) => (costs[samples.labels[i]] += value));
    }
    // A link can filter by a key that has no menu here, and that must not stay unseen.
    for (const [key] of where) if (!this.filters.has(key)) this.addFilter(key);
    for (const [key, menu] of this.filters) {
      const picked = where.find(([other]) => other === key)?.[1];
      const sums = new Map(picked === undefined ? [] : [[picked, 0]]);
      let total = 0;
      labelSets.forEach((labels, i) => {
        if (!costs[i] || where.some(([other, value]) => other !== key && labels[other] !== value))
          return;
        total += costs[i];
        if (Object.hasOwn(labels, key))
          sums.set(labels[key], (sums.get(labels[key]) ?? 0) + costs[i]);
      });
      const options = [...sums]
        .sort((a, b) => b[1] - a[1])
        .filter(([value], i) => i < MAX_LABEL_CHOICES || value === picked)
        .map(
          ([value, sum]) =>
            new Option(`${value} (${spellShare(sum, total)})`, value, false, value === picked),
        );
      menu.replaceChildren(new Option('all', ''), ...options);
      menu.classList.toggle('active', picked !== undefined);
    }
  }

  /** @param {State} state */
  show(state) {
    const press = (/** @type {HTMLElement} */ control, /** @type {boolean} */ on) =>
      control.setAttribute('aria-pressed', String(on));
    press(byId('top-down'), !state.inverted);
    press(byId('inverted'), state.inverted);
    for (const toggle of this.toggles)
      press(toggle, !state.hide.includes(toggle.dataset.kind ?? ''));
    this.metric.selectedIndex = metricIndex(this.profile, state.metric);
    this.widths.value = state.widths;
    if (this.search.value !== state.search) this.search.value = state.search;
    byId('focus').hidden = !state.focus;
    byId('focus').textContent = `${state.inverted ? 'Callers' : 'Callees'} of ${state.focus}`;
    const filtersKey = JSON.stringify([state.metric, state.where]);
    if (filtersKey !== this.filtersKey) this.fillFilters(state);
    this.filtersKey = filtersKey;
  }
}
