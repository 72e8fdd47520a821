// What the reader chose, as the address holds it. The address has only fixed times, so a copy of it
// shows the same moment later. That the page follows the present is kept beside it, in the tab.

/** @typedef {[number, number]} Stretch milliseconds since 1970 */

/**
 * @typedef {object} Place
 * @property {Stretch | null} range of the history; null until the server has said when now is
 * @property {number} followMs how much of the present is followed, or 0
 * @property {Stretch | null} pick what the graph shows, in place of the whole range
 * @property {Stretch | null} base what that is compared with
 * @property {string} metric
 * @property {string[]} where each KEY=VALUE
 * @property {string} by the label that colours the bars
 * @property {string} view the graph's own part of the address, from "#" on
 */

export const DEFAULT_FOLLOW_MS = 15 * 60_000;

/** @param {number} unixMs */
function spellExactly(unixMs) {
  return new Date(unixMs).toISOString().replace('.000', '');
}

/**
 * @param {string} prefix
 * @param {Stretch | null} stretch
 */
export function stretchFields(prefix, stretch) {
  return stretch?.map((ms, i) => [prefix + ['from', 'to'][i], spellExactly(ms)]) ?? [];
}

/** @param {string[][]} fields those without a value are left out */
export function spellQuery(fields) {
  const query = new URLSearchParams(fields.filter(([, value]) => value));
  return `?${query.toString().replaceAll('%3A', ':')}`;
}

/** @param {Place} place */
export function whereFields({ where }) {
  return where.map((condition) => ['where', condition]);
}

/**
 * Without the user's name and password that this page's address may hold, which fetch refuses.
 * @param {string} route
 * @param {string[][]} fields
 */
export function addressOf(route, fields) {
  return new URL(route + spellQuery(fields), location.origin + location.pathname).href;
}

/** @returns {Place} */
export function readPlace() {
  const query = new URLSearchParams(location.search);
  const stretch = (/** @type {string} */ prefix) => {
    const [from, to] = ['from', 'to'].map((end) => Date.parse(query.get(prefix + end) ?? ''));
    return from >= 0 && from < to ? /** @type {Stretch} */ ([from, to]) : null;
  };
  const range = stretch('');
  return {
    range,
    followMs: history.state?.followMs ?? (range ? 0 : DEFAULT_FOLLOW_MS),
    pick: stretch('pick-'),
    base: stretch('base-'),
    metric: query.get('metric') ?? '',
    where: query.getAll('where').filter((condition) => condition.indexOf('=') > 0),
    by: query.get('by') ?? '',
    view: location.hash,
  };
}

/**
 * @param {Place} place
 * @param {'push' | 'replace'} how
 */
export function storePlace(place, how) {
  const query = spellQuery([
    ...stretchFields('', place.range),
    ...stretchFields('pick-', place.pick),
    ...stretchFields('base-', place.base),
    ['metric', place.metric],
    ['by', place.by],
    ...whereFields(place),
  ]);
  const view = place.view === '#' ? '' : place.view;
  history[how === 'push' ? 'pushState' : 'replaceState'](
    { followMs: place.followMs },
    '',
    query + view,
  );
}

/**
 * @param {string} view
 * @param {string[]} keys
 */
export function viewWithout(view, keys) {
  const fields = view.slice(1).split('&');
  return `#${fields.filter((field) => !keys.includes(field.split('=')[0])).join('&')}`;
}
