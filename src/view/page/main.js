// Ties the page together: each change of state recomputes only what depends on it.

import { changeOf, culpritOf } from './change.js';
import { findFunction, unpackProfile } from './data.js';
import { showDetails } from './details.js';
import { byId } from './dom.js';
import { FlamePane } from './flame.js';
import { functionCosts } from './functions.js';
import { showHeader } from './header.js';
import { ownFrames } from './own_frames.js';
import { installScheme, Palette } from './palette.js';
import { matchDepths, matchedCost, matchingNodes, searchFunctions } from './search.js';
import { hideFrames, largerCosts, metricIndex, select, visiblePath } from './selection.js';
import { setUpShell } from './shell.js';
import { chooseSpans, chosenSpans, SPAN_KEYS, sumSpans, withoutSpanKeys } from './span_costs.js';
import { SpanPane } from './span_pane.js';
import { stateFromHash, storeState } from './state.js';
import { FunctionTable } from './table.js';
import { TimelineStrip } from './timeline.js';
import { Toolbar } from './toolbar.js';
import { Tracks } from './tracks.js';
import { CallTree } from './tree.js';
import { spellAmount, spellShare, spellValue, useUnits } from './units.js';

/** @import { Profile } from './data.js' */
/** @import { Search } from './search.js' */
/** @import { Selection } from './selection.js' */
/** @import { Update } from './state.js' */
/** @import { CallNode } from './tree.js' */

/**
 * @param {Selection} selection
 * @param {string | null} name as for changeOf
 * @param {{value: number, base: number}} cost
 */
function spellCost({ profile, metric }, name, { value, base }) {
  if (!profile.compares) return spellAmount(value, metric);
  const { text } = changeOf(profile, name, { value, base });
  return `${spellValue(base, metric)} → ${spellAmount(value, metric)}${text && ` (${text})`}`;
}

/**
 * @param {CallTree} tree
 * @param {CallNode} zoom
 * @param {number} skip
 * @param {string} whyEmpty
 */
function showSummary(tree, zoom, skip, whyEmpty) {
  const { selection, root } = tree;
  const { profile, total } = selection;
  const cost = (skip ? tree.childrenOf(zoom).slice(skip) : [zoom]).reduce(
    (sum, { value, base }) => ({ value: sum.value + value, base: sum.base + base }),
    { value: 0, base: 0 },
  );
  const share =
    cost.value < total && !profile.compares ? ` · ${spellShare(cost.value, total)}` : '';
  const name = zoom.parent ? profile.names[zoom.fn] : '';
  byId('summary').textContent = root.width
    ? spellCost(selection, skip ? null : name, cost) + share
    : '';
  const hasSamples = profile.samples.stack.length > 0;
  byId('empty').hidden = root.width > 0;
  byId('clear').hidden = !hasSamples;
  byId('empty-text').textContent = whyEmpty;
}

/**
 * @param {CallTree} tree
 * @param {CallNode} zoom
 * @param {Search} search
 * @param {Uint32Array} depths
 */
function describeMatches(tree, zoom, search, depths) {
  const { selection } = tree;
  const cost = matchedCost(tree, tree.root, depths);
  let text = 'No match';
  if (selection.profile.compares && (cost.value || cost.base)) {
    text = `Matched ${spellCost(selection, null, cost)}`;
  } else if (cost.value) {
    text = `${spellShare(cost.value, selection.total)} matched`;
    if (zoom.parent)
      text += `, ${spellShare(matchedCost(tree, zoom, depths).value, zoom.value)} of the zoom`;
  }
  return search.literal ? `${text} as plain text (not a valid pattern)` : text;
}

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    useUnits(profile.units);
    installScheme(profile.scheme);
    this.profile = profile;
    this.state = stateFromHash(location.hash);
    /** @type {Map<string, {inputs: unknown[], result: unknown}>} */
    this.cache = new Map();
    this.settleFrames();
    /** @type {Update} */
    this.update = (change, how = 'push') => {
      this.state = { ...this.state, ...change };
      this.settleFrames();
      if (how !== 'later') storeState(this.state, how);
      this.render();
    };
    this.palette = new Palette(profile.scheme);
    setUpShell(() => {
      this.palette = new Palette(profile.scheme);
      this.render();
    });
    showHeader(profile, this.update);
    this.toolbar = new Toolbar(profile, () => this.state, this.update);
    this.strip = profile.timeline ? new TimelineStrip(profile, this.update) : null;
    const { hasSpans, spans, markers, levels } = profile.events;
    this.spans = hasSpans ? new SpanPane(profile, this.update) : null;
    this.tracks =
      spans.length + markers.length + levels.length ? new Tracks(profile, this.update) : null;
    this.flame = new FlamePane(this.update);
    this.table = new FunctionTable(this.update);
    addEventListener('popstate', () => this.update(stateFromHash(location.hash), 'later'));
    addEventListener('keydown', (event) => this.press(event));
  }

  /**
   * Runs `compute` only if an input has changed since the last time.
   * @template T
   * @param {string} step
   * @param {unknown[]} inputs
   * @param {() => T} compute
   */
  cached(step, inputs, compute) {
    let last = this.cache.get(step);
    if (!last?.inputs.every((input, i) => input === inputs[i])) {
      this.cache.set(step, (last = { inputs, result: compute() }));
    }
    return /** @type {T} */ (last.result);
  }

  ownStacks() {
    const { name } = this.profile.metrics[metricIndex(this.profile, this.state.metric)];
    return this.cached('own', [name], () => ownFrames(this.profile, name));
  }

  /** There is a choice of frames only under a metric for which it makes a difference. */
  settleFrames() {
    const hasChoice = this.ownStacks() !== this.profile.stacks;
    this.state.frames = hasChoice ? this.state.frames || 'own' : '';
  }

  derive() {
    const { profile, state } = this;
    const chosenStacks = state.frames === 'own' ? this.ownStacks() : profile.stacks;
    const stacks = this.cached('stacks', [chosenStacks, state.hide.join()], () =>
      hideFrames(profile, chosenStacks, state.hide),
    );
    const filters = JSON.stringify([state.metric, state.where, state.range]);
    const selection = this.cached('selection', [stacks, filters], () =>
      select(profile, stacks, state),
    );
    const widths = this.cached('widths', [selection, state.widths, this.lacksFocus()], () => {
      if (this.lacksFocus()) return selection.value.map(() => 0);
      if (!profile.compares || state.widths === 'new') return selection.value;
      return state.widths === 'base' ? selection.base : largerCosts(selection);
    });
    const tree = this.cached(
      'tree',
      [widths, state.inverted, state.focus],
      () =>
        new CallTree(
          selection,
          widths,
          state.inverted,
          state.focus ? findFunction(profile, state.focus) : -1,
        ),
    );
    const search = this.cached('search', [state.search], () =>
      searchFunctions(profile, state.search),
    );
    const depths = this.cached('depths', [tree, search], () => search && matchDepths(tree, search));
    const path = visiblePath(profile, state.zoom, state.hide);
    const zoom = tree.find(path);
    return {
      selection,
      tree,
      search,
      depths,
      zoom,
      skip: zoom.depth === path.length ? state.skip : 0,
    };
  }

  render() {
    const { state, palette } = this;
    const { selection, tree, search, depths, zoom, skip } = this.derive();
    const outlined = state.chosen || culpritOf(this.profile);
    const chosen = outlined ? findFunction(this.profile, outlined) : -1;
    const costs = this.cached('costs', [selection], () => functionCosts(selection));
    this.toolbar.show(state);
    showSummary(tree, zoom, skip, this.explainEmptiness());
    const matched = search && depths ? describeMatches(tree, zoom, search, depths) : '';
    byId('matched').textContent =
      matched === 'No match' && state.frames === 'own' ? 'No match in own code' : matched;
    this.strip?.show(state, palette, search?.matches ?? null);
    this.showEvents();
    const marks = { matches: search?.matches ?? null, matchDepths: depths, chosen };
    this.flame.show({
      tree,
      zoom,
      skip,
      place: JSON.stringify([
        state.inverted,
        state.focus,
        state.zoom,
        state.hide,
        state.frames,
        state.metric,
        state.where.filter(([key]) => SPAN_KEYS.includes(key)),
      ]),
      marks,
      palette,
    });
    this.cached('table', [costs, search, state.sort], () =>
      this.table.show(selection, costs, search, state.sort),
    );
    const detailed = state.chosen ? costs.find(({ id }) => id === chosen) : this.table.costs.at(0);
    this.table.mark(detailed?.id ?? -1);
    this.cached('details', [detailed, state.chosen], () =>
      showDetails(selection, detailed, state.chosen, this.update),
    );
  }

  showEvents() {
    const { profile, state } = this;
    const filters = JSON.stringify([state.metric, withoutSpanKeys(state.where), state.range]);
    const costs = this.spans && this.cached('spans', [filters], () => sumSpans(profile, state));
    if (costs) this.spans?.show(state, costs);
    this.tracks?.show(state, this.palette, costs);
  }

  explainEmptiness() {
    const { profile, state } = this;
    const cause = profile.inputs[0].facts.find(([key]) => key === 'no_samples')?.[1];
    if (!profile.samples.stack.length) return cause ?? 'This profile has no samples.';
    if (this.lacksFocus()) return `${state.focus} does not occur in this profile.`;
    if (!chosenSpans(profile, state.where).single) return 'No samples match this view.';
    return 'No sample of this metric fell into that span. A higher -F catches more, and --mode wall also its waits.';
  }

  lacksFocus() {
    return this.state.focus !== '' && findFunction(this.profile, this.state.focus) < 0;
  }

  /** @param {number} direction 1 for the next narrower match, -1 for the next wider */
  zoomToMatch(direction) {
    const { tree, search, depths, zoom } = this.derive();
    if (!search || !depths) return;
    const nodes = this.cached('matches', [depths], () => matchingNodes(tree, search, depths));
    const at = nodes.indexOf(zoom);
    const next = nodes.at(at < 0 ? 0 : (at + direction) % nodes.length);
    if (next) this.flame.zoomTo(next);
  }

  /** Undoes one thing at a time, starting with the narrowest. */
  escape() {
    const { zoom, skip, search, focus, range, where } = this.state;
    if (zoom.length || skip) this.update({ zoom: [], skip: 0 });
    else if (search) this.update({ search: '' });
    else if (focus) this.update({ focus: '' });
    else if (range) this.update({ range: null });
    else if (this.spans && withoutSpanKeys(where).length < where.length)
      this.update(chooseSpans(this.state));
    else this.update({ chosen: '' });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { target, key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]'))
      return;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions =
      target === this.toolbar.search
        ? {
            Enter: () => this.zoomToMatch(event.shiftKey ? -1 : 1),
            Escape: () => {
              this.update({ search: '' }, 'replace');
              byId('flame').focus();
            },
          }
        : {
            '/': () => this.toolbar.search.select(),
            '?': () => byId('open-help').click(),
            n: () => this.zoomToMatch(1),
            N: () => this.zoomToMatch(-1),
            i: () => this.toolbar.invert(!this.state.inverted),
            e: () => this.toolbar.chooseFrames(this.state.frames === 'own' ? 'all' : 'own'),
            t: () => byId('theme').click(),
            g: () => byId('flame').focus(),
            s: () => byId('span-list').querySelector('button')?.focus(),
            f: () => byId('function-rows').querySelector('tr')?.focus(),
            Escape: () => this.escape(),
          };
    const takesKey =
      target instanceof HTMLSelectElement ? key !== '/' : target === this.spans?.finder;
    if (!actions[key] || takesKey) return;
    event.preventDefault();
    actions[key]();
  }
}

new Page(
  unpackProfile(JSON.parse(byId('profile-about').textContent), byId('profile-tables').textContent),
).render();
byId('loading').remove();
