// Draws markers, spans and a level over time. A span lies the higher the longer it took, so slow
// requests stand out, and concurrent ones do not hide each other.

import { byId, byIdAs, element, hideTooltip, prepareCanvas, showTooltip } from './dom.js';
import { rootNameOf, sumLevels } from './events.js';
import { matchEvent, spellLabels } from './labels.js';
import { metricIndex } from './selection.js';
import { chooseSpans, withoutSpanKeys } from './span_costs.js';
import { spellSpanCost, spellSpanTime } from './span_pane.js';
import { AXIS_HEIGHT, endOfTime, paintAxis } from './time_axis.js';
import { spellCount, spellDuration, spellValue } from './units.js';

/** @import { Profile } from './data.js' */
/** @import { Marker, Span } from './events.js' */
/** @import { Palette } from './palette.js' */
/** @import { SpanCosts } from './span_costs.js' */
/** @import { State, Update } from './state.js' */

const TRACK_HEIGHTS = { markers: 15, spans: 62, level: 54 };
const DASH = 3;
/** How near the pointer must come, in pixels. */
const REACH = 7;
/** The metric that holds what a level was made of at its highest. */
const PEAK_METRIC = 'heap_peak';

export class Tracks {
  /**
   * @param {Profile} profile
   * @param {Update} update
   */
  constructor(profile, update) {
    this.profile = profile;
    this.update = update;
    this.box = byId('tracks');
    this.endNs = endOfTime(profile);
    const { markers, spans, levels, droppedMarkers } = profile.events;
    this.spansTop = markers.length ? TRACK_HEIGHTS.markers : 0;
    this.levelTop = this.spansTop + (spans.length ? TRACK_HEIGHTS.spans : 0);
    this.floor = this.levelTop + (levels.length ? TRACK_HEIGHTS.level : 0);
    this.height = this.floor + (profile.timeline ? 0 : AXIS_HEIGHT);
    this.width = 0;
    this.longestNs = Math.max(spans[0]?.durationNs ?? 0, 1);
    this.shortestNs = Math.min(Math.max(spans.at(-1)?.durationNs ?? 0, 1e3), this.longestNs / 10);
    /** @type {{state: State, palette: Palette, costs: SpanCosts | null} | null} */
    this.shown = null;
    /** @type {{span: Span, isChosen: boolean}[]} */
    this.spans = [];
    /** @type {Marker[]} */
    this.markers = [];
    this.points = sumLevels(profile, []);
    this.filters = '';
    this.box.style.height = `${this.height}px`;
    byId('timeline').hidden = this.box.hidden = false;
    byId('marker-note').textContent = droppedMarkers
      ? `Markers not kept: ${spellCount(droppedMarkers)}`
      : '';
    byId('show-peak').addEventListener('click', () =>
      update({ metric: PEAK_METRIC, range: null, zoom: [], skip: 0 }),
    );
    this.box.addEventListener('pointermove', (event) => this.hover(event));
    this.box.addEventListener('pointerleave', hideTooltip);
    this.box.addEventListener('click', (event) => this.pick(event));
    new ResizeObserver(() => this.paint()).observe(this.box);
  }

  /**
   * @param {State} state
   * @param {Palette} palette
   * @param {SpanCosts | null} costs
   */
  show(state, palette, costs) {
    const { profile } = this;
    const { events, metrics } = profile;
    const before = this.shown;
    this.shown = { state, palette, costs };
    byId('show-peak').hidden =
      !events.levels.length ||
      !metrics.some(({ name }) => name === PEAK_METRIC) ||
      metrics[metricIndex(profile, state.metric)].name === PEAK_METRIC;
    const filters = JSON.stringify([state.where, state.range]);
    if (filters === this.filters && palette === before?.palette) return;
    this.filters = filters;
    const others = withoutSpanKeys(state.where);
    const picks = state.where.filter((label) => !others.includes(label));
    const [from, to] = (profile.timeline && state.range) || [-Infinity, Infinity];
    this.spans = events.spans
      .filter((span) => matchEvent(profile, span, others) || costs?.singleCosts.has(span.number))
      .map((span) => ({
        span,
        isChosen: span.startNs < to && span.endNs >= from && matchEvent(profile, span, picks),
      }))
      // The others would only crowd the requests that they are part of.
      .filter(
        ({ span, isChosen }) =>
          !span.isNested || (isChosen && picks.length) || events.tints.size === 1,
      );
    this.markers = events.markers.filter((marker) => matchEvent(profile, marker, others));
    this.points = sumLevels(profile, state.where);
    this.paint();
  }

  /** @param {number} ns */
  xOf(ns) {
    return (Math.max(ns, 0) / this.endNs) * this.width;
  }

  /** @param {Span} span */
  placeOf({ startNs, endNs, durationNs }) {
    const { longestNs, shortestNs } = this;
    const depth =
      Math.log(longestNs / Math.max(durationNs, shortestNs)) / Math.log(longestNs / shortestNs);
    const x = Math.min(this.xOf(startNs), this.width - DASH);
    const y = this.spansTop + 15 + depth * (TRACK_HEIGHTS.spans - 23);
    return { x, y, width: Math.max(this.xOf(endNs) - x, DASH) };
  }

  paint() {
    this.width = this.box.clientWidth;
    if (!this.shown || !this.width) return;
    const { palette } = this.shown;
    const canvas = byIdAs('tracks-canvas', HTMLCanvasElement);
    const context = prepareCanvas(canvas, this.width, this.height);
    context.font = `10px ${palette.get('sans')}`;
    this.paintMarkers(context, palette);
    if (this.profile.events.spans.length) this.paintSpans(context, palette);
    if (this.profile.events.levels.length) this.paintLevel(context, palette);
    if (!this.profile.timeline) paintAxis(context, palette, this, this);
  }

  /**
   * Names a track in its upper left corner, and rules it off.
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {string} text
   * @param {[number, number]} edges
   */
  paintCaption(context, palette, text, [top, bottom]) {
    context.globalAlpha = 1;
    context.fillStyle = palette.get('muted');
    context.fillText(text, 0, top + 10);
    context.fillStyle = palette.get('line');
    context.fillRect(0, bottom - 1, this.width, 1);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   */
  paintMarkers(context, palette) {
    let [lastX, freeX] = [-1, 0];
    context.fillStyle = palette.get('accent');
    this.markers.forEach(({ name, timeNs }, i) => {
      const x = Math.min(Math.round(this.xOf(timeNs)), this.width - 1);
      if (x === lastX) return;
      lastX = x;
      context.globalAlpha = 0.3;
      context.fillRect(x, 0, 1, this.floor);
      context.globalAlpha = 1;
      context.fill(new Path2D(`M${x - 3} 2h7l-3.5 7z`));
      const text = name.length > 40 ? `${name.slice(0, 40)}…` : name;
      const { width } = context.measureText(text);
      const nextX = this.markers[i + 1] ? this.xOf(this.markers[i + 1].timeNs) : this.width;
      const left = x + width + 12 < nextX ? x + 7 : x - 6 - width;
      if (left > freeX) context.fillText(text, left, 10);
      freeX = Math.max(x, left + width) + 5;
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   */
  paintSpans(context, palette) {
    const { tints } = this.profile.events;
    const number = this.shown?.state.where.find(([key]) => key === 'span_number')?.[1];
    for (const chosenPass of [false, true]) {
      for (const { span, isChosen } of this.spans) {
        if (isChosen !== chosenPass) continue;
        const { x, y, width } = this.placeOf(span);
        context.globalAlpha = !isChosen ? 0.16 : span.isNested ? 0.5 : 0.9;
        context.fillStyle = palette.get(tints.get(rootNameOf(span.labels)) ?? 'muted');
        context.fillRect(x, y, width, DASH);
        if (span.number !== number) continue;
        context.globalAlpha = 1;
        context.strokeStyle = palette.get('text');
        context.strokeRect(x - 2.5, y - 2.5, width + 5, DASH + 5);
      }
    }
    const caption = `Spans by duration, up to ${spellDuration(this.longestNs)}`;
    this.paintCaption(context, palette, caption, [this.spansTop, this.levelTop]);
  }

  /** @param {number} value */
  spellLevel(value) {
    const { name, unit } = this.profile.events.levels[0];
    const quantity = unit === 'bytes' ? 'bytes' : 'count';
    return spellValue(value, { name, quantity, lasts: false, scales: [] });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   */
  paintLevel(context, palette) {
    const { points, floor } = this;
    const peak = points.reduce((a, b) => (b.value > a.value ? b : a), { timeNs: 0, value: 0 });
    const yOf = (/** @type {number} */ value) =>
      floor - 1 - (Math.max(value, 0) / (peak.value || 1)) * (TRACK_HEIGHTS.level - 17);
    const line = new Path2D();
    let y = yOf(0);
    for (const { timeNs, value } of points) {
      line.lineTo(this.xOf(timeNs), y);
      line.lineTo(this.xOf(timeNs), (y = yOf(value)));
    }
    line.lineTo(this.width, y);
    context.fillStyle = context.strokeStyle = palette.get('level');
    context.globalAlpha = 1;
    context.stroke(line);
    line.lineTo(this.width, yOf(0));
    context.globalAlpha = 0.18;
    context.fill(line);
    context.globalAlpha = 1;
    context.beginPath();
    context.arc(this.xOf(peak.timeNs), yOf(peak.value), 2.5, 0, 2 * Math.PI);
    if (peak.value) context.fill();
    const { name, unit } = this.profile.events.levels[0];
    const caption =
      `${name} ${unit}: at most ${this.spellLevel(peak.value)}, ` +
      `at ${(peak.timeNs / 1e9).toFixed(2)} s`;
    byId('level-text').textContent = caption;
    this.paintCaption(context, palette, caption, [this.levelTop, floor]);
  }

  /** @param {MouseEvent} event */
  pointOf({ clientX, clientY }) {
    const { left, top } = this.box.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  /** @param {MouseEvent} event */
  spanUnder(event) {
    const [atX, atY] = this.pointOf(event);
    let [nearest, least] = [/** @type {Span | undefined} */ (undefined), REACH];
    for (const { span } of this.spans) {
      const { x, y, width } = this.placeOf(span);
      const distance = Math.hypot(Math.max(x - atX, 0, atX - x - width), atY - y - DASH / 2);
      if (distance < least) [nearest, least] = [span, distance];
    }
    return nearest;
  }

  /**
   * @param {PointerEvent} event
   * @param {Span | undefined} span
   * @returns {string[]} a title, and lines below it
   */
  describe(event, span) {
    const [x, y] = this.pointOf(event);
    const at = (/** @type {number} */ ns) => `at ${(ns / 1e9).toFixed(3)} s`;
    if (span && this.shown) {
      const cost = this.shown.costs?.singleCosts.get(span.number) ?? 0;
      return [
        span.labels.span,
        `${spellDuration(span.durationNs)}, ${spellSpanTime(span)} · ` +
          spellSpanCost(this.profile, this.shown.state, cost),
        spellLabels(span.attributes),
      ];
    }
    const timeNs = (x / this.width) * this.endNs;
    const point = this.points.filter((each) => each.timeNs <= timeNs).at(-1);
    if (point && y >= this.levelTop) {
      return [`${this.spellLevel(point.value)} ${this.profile.events.levels[0].name}`, at(timeNs)];
    }
    const near = this.markers.filter((marker) => Math.abs(this.xOf(marker.timeNs) - x) < REACH);
    if (!near.length) return [];
    const others = near.length > 1 ? `and ${spellCount(near.length - 1)} more here` : '';
    return [near[0].name, `Marker ${at(near[0].timeNs)}`, spellLabels(near[0].attributes), others];
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const span = this.spanUnder(event);
    const [title, ...lines] = this.describe(event, span);
    this.box.classList.toggle('pointing', Boolean(span));
    if (title === undefined) {
      hideTooltip();
      return;
    }
    showTooltip(event.clientX, event.clientY, [
      element('b', {}, title),
      ...lines.filter(Boolean).map((line) => element('p', {}, line)),
    ]);
  }

  /** @param {MouseEvent} event */
  pick(event) {
    const span = this.spanUnder(event);
    if (span && this.shown)
      this.update(chooseSpans(this.shown.state, ['span_number', span.number]));
  }
}
