// Spells the history's stretches, metrics and rates.

import { spellClock, spellDateTime } from '../page/clock.js';

/** @import { Lane } from './lanes.js' */
/** @import { Stretch } from './place.js' */

/** For each metric its title, and for one of time what a second of it in each second is. */
const METRIC_WORDS = new Map([
  ['cpu', ['CPU', 'cores']],
  ['wall', ['Wall time', 'threads']],
  ['blocking', ['Blocking', 'threads']],
  ['await', ['Awaiting', 'tasks']],
  ['memory', ['Memory growth']],
  ['peak', ['Peak growth']],
  ['live', ['Live heap']],
  ['heap_peak', ['Heap peak']],
]);

/** @param {string} metric */
export function titleOf(metric) {
  return METRIC_WORDS.get(metric)?.[0] ?? metric.charAt(0).toUpperCase() + metric.slice(1);
}

/** @param {number} value */
function spellRound(value) {
  return value.toLocaleString('en-US', { maximumSignificantDigits: value < 1 ? 2 : 3 });
}

/**
 * @param {number} value
 * @param {Lane} lane
 */
export function spellRate(value, { metric, unit, isLevel }) {
  if (unit === 'nanoseconds') {
    const [amount, plural] = [spellRound(value), METRIC_WORDS.get(metric)?.[1]];
    return `${amount} ${(amount === '1' ? plural?.slice(0, -1) : plural) ?? 's/s'}`;
  }
  const perSecond = isLevel ? '' : '/s';
  if (unit !== 'bytes') return spellRound(value) + perSecond;
  const rung = Math.max(0, Math.min(4, Math.floor(Math.log2(value) / 10)));
  return `${spellRound(value / 1024 ** rung)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][rung]}${perSecond}`;
}

/** @param {number} ms */
export function spellLength(ms) {
  /** @type {[number, string][]} */
  const rungs = [
    [86_400_000, 'days'],
    [3_600_000, 'h'],
    [60_000, 'min'],
  ];
  const [size, name] = rungs.find(([size]) => ms >= 2 * size) ?? [1000, 's'];
  return `${spellRound(ms / size)} ${name}`;
}

/**
 * With the date, unless it lies on the same day as `nowMs`.
 * @param {Stretch} stretch
 * @param {number} zoneMinutes
 * @param {number} nowMs
 */
export function spellStretch([from, to], zoneMinutes, nowMs) {
  const dayOf = (/** @type {number} */ ms) => spellDateTime(ms, zoneMinutes).slice(0, 10);
  const start = (dayOf(from) === dayOf(nowMs) ? spellClock : spellDateTime)(from, zoneMinutes);
  const end = (dayOf(to) === dayOf(from) ? spellClock : spellDateTime)(to, zoneMinutes);
  return `${start} to ${end} (${spellLength(to - from)})`;
}
