// The controls: the view, the metric, filters by label, hidden kinds of frame and the search box.

import { keyLooks } from './data.js';
import { button, byId, byIdAs, element, swatch } from './dom.js';
import { LabelMenus } from './label_menus.js';
import { meaningOf } from './meanings.js';
import { metricIndex } from './selection.js';

/** @import { Profile } from './data.js' */
/** @import { State, Update } from './state.js' */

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
    this.menus = new LabelMenus(profile, current, update);
    this.toggles = this.addToggles();

    this.metric.append(...profile.metrics.map(({ name }) => new Option(name, name)));
    byId('metric-field').hidden = profile.metrics.length < 2;
    byId('widths-field').hidden = byId('change-key').hidden = !profile.compares;
    this.metric.addEventListener('change', () => update({ metric: this.metric.value }));
    this.widths.addEventListener('change', () => update({ widths: this.widths.value }));
    // A search is one step of history, however many keys it takes.
    this.search.addEventListener('input', () =>
      update({ search: this.search.value }, current().search ? 'replace' : 'push'),
    );
    byId('top-down').addEventListener('click', () => this.invert(false));
    byId('inverted').addEventListener('click', () => this.invert(true));
    byId('own-frames').addEventListener('click', () => this.chooseFrames('own'));
    byId('all-frames').addEventListener('click', () => this.chooseFrames('all'));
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

  /** @param {string} frames */
  chooseFrames(frames) {
    const before = this.current().frames;
    if (before && frames !== before) this.update({ frames, zoom: [], skip: 0 });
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

  /** @param {State} state */
  show(state) {
    const press = (/** @type {HTMLElement} */ control, /** @type {boolean} */ on) =>
      control.setAttribute('aria-pressed', String(on));
    press(byId('top-down'), !state.inverted);
    press(byId('inverted'), state.inverted);
    byId('frames').hidden = !state.frames;
    press(byId('own-frames'), state.frames === 'own');
    press(byId('all-frames'), state.frames === 'all');
    for (const toggle of this.toggles)
      press(toggle, !state.hide.includes(toggle.dataset.kind ?? ''));
    this.metric.selectedIndex = metricIndex(this.profile, state.metric);
    this.widths.value = state.widths;
    if (this.search.value !== state.search) this.search.value = state.search;
    byId('focus').hidden = !state.focus;
    byId('focus').textContent = `${state.inverted ? 'Callers' : 'Callees'} of ${state.focus}`;
    const metric = this.profile.metrics[this.metric.selectedIndex];
    const meaning = meaningOf(this.profile, metric);
    byId('meaning').hidden = !meaning;
    byId('meaning').replaceChildren(element('b', {}, metric.name), ' ', meaning);
    this.menus.show(state);
  }
}
