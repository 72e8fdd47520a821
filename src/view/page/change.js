// Gives the change of a cost in a comparison: the verdict's own figure wherever it has one.

import { differenceOf } from './units.js';

/** @import { Figure, Profile } from './data.js' */

/** @type {WeakMap<Figure[], Map<string, Figure[]>>} */
const figureIndexes = new WeakMap();

/**
 * @param {Figure[]} figures
 * @param {string} name
 */
function figuresNamed(figures, name) {
  let index = figureIndexes.get(figures);
  if (!index) {
    figureIndexes.set(figures, (index = new Map()));
    for (const each of figures) index.set(each.name, [...(index.get(each.name) ?? []), each]);
  }
  return index.get(name) ?? [];
}

/**
 * A figure holds where its function has just the costs that it was made from. So it does not for
 * one of several frames, or under a filter; those get the common correction, and no interval.
 * @param {Profile} profile
 * @param {string | null} name of the function; empty for the whole, and null for neither
 * @param {{value: number, base: number}} cost
 * @returns {{change: number, text: string}}
 */
export function changeOf({ findings }, name, { value, base }) {
  const { figures, drift, whole } = findings ?? { figures: [], drift: 1, whole: 0 };
  const figure = (name === null ? [] : figuresNamed(figures, name)).find(
    (each) => !differenceOf(each.value, value) && !differenceOf(each.base, base),
  );
  if (figure) return figure;
  const change = differenceOf(value / drift, base);
  const percent = ((100 * change) / whole).toFixed(1);
  return { change, text: whole ? `${change < 0 ? '' : '+'}${percent}%` : '' };
}

/** @param {{value: number, base: number}} cost */
export function spellPresence({ value, base }) {
  if (!value === !base) return '';
  return base ? 'gone' : 'new';
}

/**
 * The function that a comparison opens on: the worst finding that the graph can show.
 * @param {Profile} profile
 */
export function culpritOf({ findings }) {
  return findings?.blamed.find(({ frame }) => frame)?.frame ?? '';
}

/**
 * What a reviewer wants to see first has the lowest rank: the findings, the worst first, then the
 * program's own functions, then the rest. Outside a comparison all have one rank.
 * @param {Profile} profile
 * @returns {(name: string) => number}
 */
export function rankingOf({ findings }) {
  const blamed = findings?.blamed.filter(({ frame }) => frame) ?? [];
  const ranks = new Map(findings?.own.map((name) => [name, 0]));
  blamed.forEach(({ frame }, i) => ranks.set(frame, i - blamed.length));
  return (name) => ranks.get(name) ?? 1;
}
