// Counts spans by name, and adds up what their samples cost.

import { rootNameOf } from './events.js';
import {
  matchEvent,
  matchLabels,
  meetsCondition,
  spansAround,
  variesWithinSpan,
} from './labels.js';
import { carriedSince } from './meanings.js';
import { costsByLabels, metricIndex } from './selection.js';

/** @import { Profile } from './data.js' */
/** @import { Span, SpanSum } from './events.js' */
/** @import { State } from './state.js' */

/**
 * @typedef {object} SpanGroup
 * @property {string} name
 * @property {number} count
 * @property {number} durationNs of all
 * @property {number} cost of outermost spans, with those within them; of others, without
 * @property {Span[]} singles the slowest first
 * @property {Map<string, SpanGroup>} nested
 */

/** @typedef {ReturnType<typeof sumSpans>} SpanCosts */

/** The labels by which spans are chosen. */
export const SPAN_KEYS = ['root_span', 'span', 'span_number'];

/** @param {State['where']} where */
export function withoutSpanKeys(where) {
  return where.filter(([key]) => !SPAN_KEYS.includes(key));
}

/**
 * @param {Map<string, SpanGroup>} groups
 * @param {string} name
 */
function groupIn(groups, name) {
  let group = groups.get(name);
  if (!group) {
    group = { name, count: 0, durationNs: 0, cost: 0, singles: [], nested: new Map() };
    groups.set(name, group);
  }
  return group;
}

/**
 * Follows every filter but the choice of a span. Where those filters keep an unknown part of the
 * spans, counts are uncertain.
 * @param {Profile} profile
 * @param {State} state
 */
export function sumSpans(profile, state) {
  const { events, labelSets } = profile;
  const where = withoutSpanKeys(state.where);
  const range = profile.timeline ? state.range : null;
  const wanted = matchLabels(profile, where);
  /** @type {Map<string, SpanGroup>} */
  const roots = new Map();
  /** @type {Map<string, number>} by number, with the spans within */
  const singleCosts = new Map();
  let total = 0;
  let samplesSums = false;
  costsByLabels(profile, state).forEach((cost, set) => {
    const labels = labelSets[set];
    if (!cost || !wanted[set]) return;
    total += cost;
    if (!('span' in labels)) return;
    const root = groupIn(roots, rootNameOf(labels));
    const chain = spansAround(profile, labels.span_number);
    root.cost += cost;
    if (chain[0]?.isNested ?? labels.span !== root.name) {
      groupIn(root.nested, labels.span).cost += cost;
    }
    for (const { number } of chain) singleCosts.set(number, (singleCosts.get(number) ?? 0) + cost);
    samplesSums ||= !chain.length;
  });

  const { name } = profile.metrics[metricIndex(profile, state.metric)];
  let isUncertain = events.countsAreUncertain || carriedSince(profile, name) !== undefined;
  const add = (/** @type {SpanSum} */ { labels, isNested, count, durationNs }) => {
    const root = groupIn(roots, rootNameOf(labels));
    const group = isNested ? groupIn(root.nested, labels.span) : root;
    group.count += count;
    group.durationNs += durationNs;
    return group;
  };
  const touches = (/** @type {SpanSum} */ { startNs, endNs }) =>
    !range || (startNs < range[1] && (endNs > range[0] || startNs >= range[0]));
  for (const span of events.spans.filter(touches)) {
    const matches = matchEvent(profile, span, where);
    if (!matches && !singleCosts.has(span.number)) continue;
    isUncertain ||= !matches;
    add(span).singles.push(span);
  }
  for (const sum of events.sums.filter(touches)) {
    const lacksLabel = where.some(
      (each) =>
        meetsCondition(profile, sum.labels, undefined, each) === undefined &&
        !variesWithinSpan(profile, each[0]),
    );
    isUncertain ||= lacksLabel && samplesSums;
    if (!matchEvent(profile, sum, where)) continue;
    if (range) isUncertain ||= sum.startNs < range[0] || sum.endNs > range[1];
    add(sum);
  }
  return { roots, singleCosts, total, isUncertain };
}

/**
 * What the filters say of spans. A single span implies its names.
 * @param {Profile} profile
 * @param {State['where']} where
 * @returns {{root?: string, nested?: string, single?: Span}}
 */
export function chosenSpans({ events }, where) {
  const [root, name, number] = SPAN_KEYS.map((key) => where.find(([other]) => other === key)?.[1]);
  const single = events.byNumber.get(number ?? '');
  if (single) {
    const nested = single.isNested ? single.labels.span : undefined;
    return { root: rootNameOf(single.labels), nested, single };
  }
  return root === undefined ? { root: name } : { root, nested: name };
}

/**
 * The change of state that shows those spans, or all for no label.
 * @param {State} state
 * @param {State['where']} labels
 * @returns {Partial<State>}
 */
export function chooseSpans(state, ...labels) {
  return { where: [...withoutSpanKeys(state.where), ...labels], zoom: [], skip: 0 };
}
