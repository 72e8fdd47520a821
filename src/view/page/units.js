// Spells amounts, shares and changes for people.

/** @import { Ladder, Metric, Units } from './data.js' */

const COUNT_FORMAT = new Intl.NumberFormat('en-US', { maximumFractionDigits: 2 });

/** @type {Units} */
let units;

/**
 * Takes the units of base/units.c, so that the page spells an amount as the tables do.
 * @param {Units} given
 */
export function useUnits(given) {
  units = given;
}

/**
 * Three significant digits, or none after the point for the first unit, which does not divide.
 * @param {Ladder} ladder
 * @param {number} value
 */
function climb({ step, names }, value) {
  let rung = 0;
  for (; rung + 1 < names.length && value >= step - 0.5; rung++) value /= step;
  return `${value.toFixed(!rung || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${names[rung]}`;
}

/** @param {number} count */
export function spellCount(count) {
  return COUNT_FORMAT.format(count);
}

/** @param {number} ns */
export function spellDuration(ns) {
  const seconds = Math.round(ns / 1e9);
  if (seconds < units.clockFromSeconds) return ns ? climb(units.time, ns) : '0';
  const { step, names } = units.clock;
  const rung = Number(seconds >= step * step);
  const minor = rung ? Math.round(seconds / step) : seconds;
  const rest = String(minor % step).padStart(2, '0');
  return `${Math.floor(minor / step)}${names[rung + 1]} ${rest}${names[rung]}`;
}

/**
 * Short enough for a column, whose heading says what is counted.
 * @param {number} value
 * @param {Metric} metric
 */
export function spellValue(value, metric) {
  if (metric.quantity === 'time') return spellDuration(value);
  return metric.quantity === 'bytes' ? climb(units.bytes, value) : spellCount(value);
}

/**
 * A value that stands alone: "12 samples", "1.50 s".
 * @param {number} value
 * @param {Metric} metric
 */
export function spellAmount(value, metric) {
  const text = spellValue(value, metric);
  if (metric.quantity !== 'count') return text;
  return `${text} ${metric.name === 'samples' && value === 1 ? 'sample' : metric.name}`;
}

/**
 * Rounding never turns something into nothing, or a part into the whole.
 * @param {number} part
 * @param {number} whole
 */
export function spellShare(part, whole) {
  if (!part || !whole) return '0%';
  const percent = (100 * part) / whole;
  if (percent < 0.01) return '<0.01%';
  if (percent > 99.9 && percent < 100 - 1e-9) return '>99.9%';
  return `${percent.toFixed(percent < 1 ? 2 : 1)}%`;
}

/**
 * The difference, without the dust that scaled sums leave behind.
 * @param {number} value
 * @param {number} base
 */
export function differenceOf(value, base) {
  return Math.abs(value - base) > 1e-9 * base ? value - base : 0;
}

/**
 * @param {number} change
 * @param {Metric} metric
 */
export function spellChange(change, metric) {
  return change ? (change > 0 ? '+' : '−') + spellValue(Math.abs(change), metric) : '0';
}
