// Unpacks sets of labels, and tests them against the reader's filters as --where does.

/** @import { Profile } from './data.js' */
/** @import { Span } from './events.js' */
/** @import { State } from './state.js' */

/** @typedef {Record<string, string>} Labels has no prototype, so any text is a safe key */

/** @typedef {{labels: [string, string][], sets: number[][]}} PackedLabels */

/** A file may hold spans that lie within each other. */
const MAX_SPAN_DEPTH = 1000;

/**
 * @param {PackedLabels} packed
 * @returns {Labels[]}
 */
export function unpackLabels({ labels, sets }) {
  return sets.map((ids) => {
    const set = Object.create(null);
    for (const id of ids) set[labels[id][0]] = labels[id][1];
    return set;
  });
}

/**
 * The span with that number, and those around it.
 * @param {Profile} profile
 * @param {string | undefined} number
 */
export function spansAround({ events }, number) {
  /** @type {Span[]} */
  const chain = [];
  let span = events.byNumber.get(number ?? '');
  for (; span && chain.length < MAX_SPAN_DEPTH; span = events.byNumber.get(span.parent)) {
    chain.push(span);
  }
  return chain;
}

/**
 * In a span, its attributes and number count as labels, and so do those of the spans around it.
 * @param {Profile} profile
 * @param {Labels} labels
 * @param {string | undefined} number of the span
 * @param {[string, string]} condition
 * @returns {boolean | undefined} undefined if there is no such label
 */
export function meetsCondition(profile, labels, number, [key, value]) {
  if (key === 'span_number' && number) {
    return number === value || spansAround(profile, number).some((span) => span.number === value);
  }
  const own =
    labels[key] ??
    spansAround(profile, number).find(({ attributes }) => key in attributes)?.attributes[key];
  return own === undefined ? undefined : own === value;
}

/**
 * @param {Profile} profile
 * @param {State['where']} where
 * @returns {boolean[]} by label set
 */
export function matchLabels(profile, where) {
  return profile.labelSets.map((labels) =>
    where.every((condition) => meetsCondition(profile, labels, labels.span_number, condition)),
  );
}

/**
 * The same for a span or a marker. A label that varies within a span, such as the state of its
 * thread, rules none out.
 * @param {Profile} profile
 * @param {{labels: Labels, number?: string}} event
 * @param {State['where']} where
 */
export function matchEvent(profile, { labels, number }, where) {
  return where.every(
    (condition) =>
      meetsCondition(profile, labels, number, condition) ?? variesWithinSpan(profile, condition[0]),
  );
}

/**
 * @param {Profile} profile
 * @param {string} key
 */
export function variesWithinSpan({ labelKeys }, key) {
  return labelKeys.some((known) => known.name === key && known.variesWithinSpan);
}

/** @param {Labels} labels */
export function spellLabels(labels) {
  return Object.entries(labels)
    .map((label) => label.join('='))
    .join(', ');
}
