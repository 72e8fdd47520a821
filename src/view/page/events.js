// Unpacks the spans, markers and levels that view/page_events.c wrote.

import { meetsCondition, unpackLabels } from './labels.js';

/** @import { Profile } from './data.js' */
/** @import { Labels, PackedLabels } from './labels.js' */
/** @import { State } from './state.js' */

/**
 * @typedef {object} PackedEvents
 * @property {number[][]} spans
 * @property {number[][]} sums
 * @property {[string, number, number, number][]} markers
 * @property {[string, string, number, number, number][]} levels
 * @property {PackedLabels} labels
 * @property {number} lostSpans
 * @property {number} droppedMarkers
 * @property {boolean} countsAreUncertain
 */

/**
 * One span, or many that were only summed.
 * @typedef {object} SpanSum
 * @property {number} startNs
 * @property {number} endNs
 * @property {number} count
 * @property {number} durationNs of all
 * @property {boolean} isNested
 * @property {Labels} labels
 * @property {string} [number] of a single one
 */

/**
 * @typedef {SpanSum & {number: string, parent: string, attributes: Labels, isUnfinished: boolean}} Span
 */

/** @typedef {{name: string, timeNs: number, labels: Labels, attributes: Labels}} Marker */

/** @typedef {{name: string, unit: string, timeNs: number, value: number, labels: Labels}} Level */

/** @typedef {ReturnType<typeof unpackEvents>} Events */

/** So many names get a colour of their own. The others share the last. */
const SPAN_TINTS = 8;

/**
 * The name of the outermost span.
 * @param {Labels} labels
 */
export function rootNameOf(labels) {
  return labels.root_span ?? labels.span;
}

/** @param {SpanSum[]} all */
function assignTints(all) {
  /** @type {Map<string, number>} */
  const durations = new Map();
  for (const { labels, durationNs } of all) {
    durations.set(rootNameOf(labels), (durations.get(rootNameOf(labels)) ?? 0) + durationNs);
  }
  const names = [...durations].sort((a, b) => b[1] - a[1]);
  return new Map(names.map(([name], i) => [name, `tint-${Math.min(i, SPAN_TINTS)}`]));
}

/**
 * @param {number[][]} rows
 * @param {Labels[]} sets
 * @returns {Span[]} the slowest first
 */
function unpackSpans(rows, sets) {
  return rows
    .map(([startNs, durationNs, number, parent, unfinished, labels, attributes]) => ({
      startNs,
      endNs: startNs + durationNs,
      count: 1,
      durationNs,
      number: String(number),
      parent: parent ? String(parent) : '',
      isNested: parent !== 0,
      isUnfinished: unfinished !== 0,
      labels: sets[labels],
      attributes: sets[attributes],
    }))
    .filter(({ labels }) => 'span' in labels)
    .sort((a, b) => b.durationNs - a.durationNs);
}

/**
 * @param {number[][]} rows
 * @param {Labels[]} sets
 * @returns {SpanSum[]}
 */
function unpackSums(rows, sets) {
  return rows
    .map(([startNs, endNs, count, durationNs, nested, labels]) => ({
      startNs,
      endNs,
      count,
      durationNs,
      isNested: nested !== 0,
      labels: sets[labels],
    }))
    .filter(({ labels }) => 'span' in labels);
}

/** @param {PackedEvents} packed */
export function unpackEvents(packed) {
  const sets = unpackLabels(packed.labels);
  const spans = unpackSpans(packed.spans, sets);
  const sums = unpackSums(packed.sums, sets);
  /** @type {Marker[]} */
  const markers = packed.markers.map(([name, timeNs, labels, attributes]) => ({
    name,
    timeNs,
    labels: sets[labels],
    attributes: sets[attributes],
  }));
  /** @type {Level[]} */
  const levels = packed.levels.map(([name, unit, timeNs, value, labels]) => ({
    name,
    unit,
    timeNs,
    value,
    labels: sets[labels],
  }));
  const byTime = (/** @type {Marker | Level} */ a, /** @type {Marker | Level} */ b) =>
    a.timeNs - b.timeNs;
  return {
    spans,
    sums,
    markers: markers.sort(byTime),
    levels: levels.sort(byTime),
    hasSpans: spans.length + sums.length > 0,
    byNumber: new Map(spans.map((span) => [span.number, span])),
    tints: assignTints([...spans, ...sums]),
    lostSpans: packed.lostSpans,
    droppedMarkers: packed.droppedMarkers,
    countsAreUncertain: packed.countsAreUncertain,
  };
}

/**
 * The first quantity over time, summed over the processes that the filters leave.
 * @param {Profile} profile
 * @param {State['where']} where
 * @returns {{timeNs: number, value: number}[]}
 */
export function sumLevels(profile, where) {
  const { levels } = profile.events;
  /** @type {Map<Labels, number>} */
  const current = new Map();
  /** @type {{timeNs: number, value: number}[]} */
  const points = [];
  let total = 0;
  for (const { name, timeNs, value, labels } of levels) {
    const fails = where.some((each) => meetsCondition(profile, labels, undefined, each) === false);
    if (fails || name !== levels[0].name) continue;
    total += value - (current.get(labels) ?? 0);
    current.set(labels, value);
    if (points.at(-1)?.timeNs === timeNs) points.pop();
    points.push({ timeNs, value: total });
  }
  return points;
}
