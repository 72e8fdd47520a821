// Applies the filters: which frames are shown, and what each stack costs.

import { matchLabels } from './labels.js';
import { differenceOf } from './units.js';

/** @import { Metric, Profile, Stacks } from './data.js' */
/** @import { State } from './state.js' */

/**
 * @typedef {object} Selection
 * @property {Profile} profile
 * @property {Metric} metric
 * @property {Stacks} stacks without the hidden frames
 * @property {Uint32Array} live the stacks that cost something
 * @property {Float64Array} value by stack
 * @property {Float64Array} base by stack; all zero outside a comparison
 * @property {number} total
 * @property {number} baseTotal
 */

/**
 * A hidden frame's cost goes to its nearest caller that is shown.
 * @param {Profile} profile
 * @param {Stacks} all
 * @param {string[]} hide
 * @returns {Stacks}
 */
export function hideFrames(profile, all, hide) {
  if (!hide.length) return all;
  const { fn, inlined } = profile.sites;
  const hidden = fn.map((id, site) =>
    Number(hide.includes(profile.kinds[id]) || (inlined[site] && hide.includes('inlined'))),
  );
  const sites = new Uint32Array(all.sites.length);
  const starts = new Uint32Array(all.starts.length);
  for (let stack = 1, from = 0, to = 0; stack < starts.length; starts[stack++] = to) {
    for (; from < all.starts[stack]; from++) {
      if (!hidden[all.sites[from]]) sites[to++] = all.sites[from];
    }
  }
  return { sites, starts };
}

/**
 * @param {Profile} profile
 * @param {string} name
 */
export function metricIndex(profile, name) {
  const index = profile.metrics.findIndex((metric) => metric.name === name);
  return index < 0 ? profile.metric : index;
}

/**
 * The part of a sample that --from and --to would keep.
 * @param {Metric} metric
 * @param {number} value
 * @param {number} timeNs
 * @param {[number, number]} range
 */
function costWithin(metric, value, timeNs, [from, to]) {
  if (timeNs < 0 || timeNs >= to) return 0;
  if (!metric.lasts) return timeNs >= from ? value : 0;
  return Math.max(0, Math.min(timeNs + value, to) - Math.max(timeNs, from));
}

/**
 * What each label set costs within the stretch of time. A comparison's sides add up.
 * @param {Profile} profile
 * @param {State} state
 */
export function costsByLabels(profile, state) {
  const index = metricIndex(profile, state.metric);
  const range = profile.timeline ? state.range : null;
  const { labels, timeNs } = profile.samples;
  const costs = new Float64Array(profile.labelSets.length);
  for (const column of profile.values[index]) {
    column.forEach((value, i) => {
      costs[labels[i]] += range
        ? costWithin(profile.metrics[index], value, timeNs[i], range)
        : value;
    });
  }
  return costs;
}

/**
 * A path of the graph without the frames that are hidden.
 * @param {Profile} profile
 * @param {string[]} path
 * @param {string[]} hide
 */
export function visiblePath({ names, kinds, looks }, path, hide) {
  if (!hide.length) return path;
  const hidden = new Set(
    names.filter((_, fn) => hide.includes(kinds[fn]) || hide.includes(looks[fn])),
  );
  return path.filter((name) => !hidden.has(name));
}

/**
 * @param {Profile} profile
 * @param {Stacks} stacks
 * @param {State} state
 * @returns {Selection}
 */
export function select(profile, stacks, state) {
  const index = metricIndex(profile, state.metric);
  const metric = profile.metrics[index];
  const wanted = matchLabels(profile, state.where);
  const range = profile.timeline ? state.range : null;
  const { stack, labels, timeNs } = profile.samples;
  const [value, base] = [0, 1].map((input) => {
    const costs = new Float64Array(stacks.starts.length - 1);
    const column = profile.values[index][input] ?? [];
    for (let i = 0; i < column.length; i++) {
      if (!wanted[labels[i]]) continue;
      costs[stack[i]] += range ? costWithin(metric, column[i], timeNs[i], range) : column[i];
    }
    return costs;
  });
  const live = new Uint32Array(value.length).map((_, i) => i).filter((i) => value[i] || base[i]);
  const sum = (/** @type {Float64Array} */ costs) => costs.reduce((a, b) => a + b, 0);
  return { profile, metric, stacks, live, value, base, total: sum(value), baseTotal: sum(base) };
}

/**
 * Gives each path of functions the larger of its two costs, so that both what appeared and what
 * vanished have room. Stacks that differ only in their lines are one path.
 * @param {Selection} selection
 */
export function largerCosts({ profile, stacks, live, value, base }) {
  /** @type {Map<number, {value: number, base: number}>} */
  const paths = new Map();
  const pathOf = Array.from(live, (stack) => {
    let high = 0;
    let low = 0;
    for (let at = stacks.starts[stack]; at < stacks.starts[stack + 1]; at++) {
      const fn = profile.sites.fn[stacks.sites[at]] + 1;
      high = Math.imul(high ^ (high >>> 15) ^ fn, 0x85ebca6b);
      low = Math.imul((low ^ (low >>> 13)) + fn, 0xc2b2ae35);
    }
    // Should two paths share these 53 bits, one is drawn too narrow; no figure changes.
    const key = (high >>> 11) * 2 ** 32 + (low >>> 0);
    const path = paths.get(key) ?? { value: 0, base: 0 };
    paths.set(key, path);
    path.value += value[stack];
    path.base += base[stack];
    return path;
  });
  const widths = new Float64Array(value.length);
  live.forEach((stack, i) => {
    widths[stack] = differenceOf(pathOf[i].value, pathOf[i].base) < 0 ? base[stack] : value[stack];
  });
  return widths;
}
