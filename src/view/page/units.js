// Spells amounts, shares and changes for people.

/** @import { Metric } from './data.js' */

/** @type {[number, string][]} */
const TIME_STEPS = [
  [3600e9, 'h'],
  [60e9, 'min'],
  [1e9, 's'],
  [1e6, 'ms'],
  [1e3, 'µs'],
  [1, 'ns'],
];
/** @type {[number, string][]} */
const SIZE_STEPS = [
  [2 ** 40, 'TiB'],
  [2 ** 30, 'GiB'],
  [2 ** 20, 'MiB'],
  [1024, 'KiB'],
  [1, 'B'],
];
const COUNT_FORMAT = new Intl.NumberFormat('en-US', { maximumFractionDigits: 2 });

/**
 * @param {number} value
 * @param {[number, string][]} steps
 */
function inSteps(value, steps) {
  const [size, suffix] = steps.find(([step]) => value >= step) ?? steps[steps.length - 1];
  const scaled = value / size;
  return `${scaled.toFixed(size === 1 || scaled >= 100 ? 0 : scaled >= 10 ? 1 : 2)} ${suffix}`;
}

/** @param {number} count */
export function spellCount(count) {
  return COUNT_FORMAT.format(count);
}

/** @param {number} ns */
export function spellDuration(ns) {
  return ns ? inSteps(ns, TIME_STEPS) : '0';
}

/**
 * Short enough for a column, whose heading says what is counted.
 * @param {number} value
 * @param {Metric} metric
 */
export function spellValue(value, metric) {
  if (metric.quantity === 'time') return spellDuration(value);
  return metric.quantity === 'bytes' ? inSteps(value, SIZE_STEPS) : spellCount(value);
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
export function changeOf(value, base) {
  return Math.abs(value - base) > 1e-12 * base ? value - base : 0;
}

/**
 * @param {number} change
 * @param {Metric} metric
 */
export function spellChange(change, metric) {
  return change ? (change > 0 ? '+' : '−') + spellValue(Math.abs(change), metric) : '0';
}

/**
 * @param {number} value
 * @param {number} base
 */
export function spellGrowth(value, base) {
  const change = changeOf(value, base);
  if (!change) return 'same';
  if (!base) return 'new';
  if (!value) return 'gone';
  return (change > 0 ? '+' : '−') + spellShare(Math.abs(change), base);
}
