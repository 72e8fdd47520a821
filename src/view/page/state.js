// Holds what the reader chose, and keeps it in the address. It speaks in names, never in ids, so
// a link also fits a later recording of the same program.

/**
 * @typedef {object} State
 * @property {string} metric empty for the profile's own choice
 * @property {[string, string][]} where labels that a sample must have
 * @property {[number, number] | null} range nanoseconds from the start
 * @property {string[]} hide kinds of frame
 * @property {string} frames "own" or "all"; empty where the two would not differ
 * @property {boolean} inverted
 * @property {string} widths in a comparison: "base", "new", or empty for the larger
 * @property {string} focus the function whose calls are merged into one root
 * @property {string[]} zoom the path to the frame that fills the width
 * @property {number} skip how many of that frame's widest children are out of view
 * @property {string} search
 * @property {string} chosen the function whose details are shown
 * @property {string} sort a column, after "-" for the reverse of its usual order
 */

/** @typedef {(change: Partial<State>, history?: 'push' | 'replace' | 'later') => void} Update */

const TEXT_KEYS = /** @type {const} */ (['metric', 'widths', 'focus', 'search', 'chosen', 'sort']);
const MAX_REPEATS = 100000;

/** @param {string} text */
function encodePart(text) {
  // Chat and mail programs end a link at some of these, and "*" marks a repeat.
  return encodeURIComponent(text).replace(/[!'()*]/g, (c) => `%${c.charCodeAt(0).toString(16)}`);
}

/** @param {string} text */
function decodePart(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/**
 * Writes recursion as "name*count".
 * @param {string[]} path
 */
function encodePath(path) {
  const parts = [];
  for (let start = 0, end = 0; start < path.length; start = end) {
    while (path[end] === path[start]) end++;
    parts.push(encodePart(path[start]) + (end - start > 1 ? `*${end - start}` : ''));
  }
  return parts.join('/');
}

/** @param {string} text */
function decodePath(text) {
  /** @type {string[]} */
  const path = [];
  for (const part of text ? text.split('/') : []) {
    const [name, repeats] = part.split('*');
    const end = Math.min(path.length + (Number(repeats) || 1), MAX_REPEATS);
    for (const decoded = decodePart(name); path.length < end;) path.push(decoded);
  }
  return path;
}

/**
 * An address that names frames opens with all of them, unless it says otherwise.
 * @param {Omit<State, 'frames'>} state
 */
function usualFrames({ zoom, hide, focus, chosen, search }) {
  return zoom.length || hide.length || focus || chosen || search ? 'all' : 'own';
}

/** @param {State} state */
export function stateToHash(state) {
  const fields = [
    ...TEXT_KEYS.map((key) => [key, encodePart(state[key])]),
    ...state.where.map((label) => ['where', label.map(encodePart).join(':')]),
    ['time', state.range?.map((ns) => ns / 1e9).join(',')],
    ['hide', state.hide.map(encodePart).join(',')],
    ['frames', state.frames === usualFrames(state) ? '' : state.frames],
    ['view', state.inverted ? 'inverted' : ''],
    ['skip', state.skip],
    ['zoom', encodePath(state.zoom)],
  ];
  return `#${fields
    .filter(([, value]) => value)
    .map((field) => field.join('='))
    .join('&')}`;
}

/**
 * What cannot be understood is left at its default.
 * @param {string} hash
 * @returns {State}
 */
export function stateFromHash(hash) {
  const fields = hash.slice(1).split('&');
  const all = (/** @type {string} */ key) =>
    fields.filter((field) => field.startsWith(`${key}=`)).map((f) => f.slice(key.length + 1));
  const raw = (/** @type {string} */ key) => all(key)[0] ?? '';
  const [metric, widths, focus, search, chosen, sort] = TEXT_KEYS.map(raw).map(decodePart);
  const [from, to] = raw('time')
    .split(',')
    .map((seconds) => Math.round(Number(seconds) * 1e9));
  /** @type {Omit<State, 'frames'>} */
  const state = {
    metric,
    widths,
    focus,
    search,
    chosen,
    sort,
    where: all('where').map((label) => {
      const [key, ...value] = label.split(':').map(decodePart);
      return [key, value.join(':')];
    }),
    range: from >= 0 && from < to && Number.isFinite(to) ? [from, to] : null,
    hide: raw('hide').split(',').filter(Boolean).map(decodePart),
    inverted: raw('view') === 'inverted',
    zoom: decodePath(raw('zoom')),
    skip: Math.max(0, parseInt(raw('skip'), 10) || 0),
  };
  const frames = ['own', 'all'].includes(raw('frames')) ? raw('frames') : usualFrames(state);
  return { ...state, frames };
}

/** Only a page of the same origin shows as the frame's element. */
export function isInServersPage() {
  return frameElement?.parentElement?.id === 'graph';
}

/**
 * @param {State} state
 * @param {'push' | 'replace'} how
 */
export function storeState(state, how) {
  const hash = stateToHash(state);
  if (hash === (location.hash || '#')) return;
  try {
    if (isInServersPage()) {
      // That page has the address that the reader sees, and the steps to go back by.
      history.replaceState(null, '', hash);
      dispatchEvent(new CustomEvent('hotwalk-view', { detail: how }));
      return;
    }
    history[how === 'push' ? 'pushState' : 'replaceState'](null, '', hash);
  } catch {
    // A sandboxed frame, as some CI systems use for artifacts, has no history to write to.
  }
}
