// Draws the history, a lane for each metric. Dragging across it picks a stretch, and a click a bar.

import { clockTicks } from '../page/clock.js';
import {
  button,
  byId,
  byIdAs,
  element,
  hatch,
  hideTooltip,
  prepareCanvas,
  showTooltip,
  snap,
} from '../page/dom.js';
import { spellRate, spellStretch, titleOf } from './wording.js';

/** @import { Place, Stretch } from './place.js' */

/**
 * @typedef {object} Lane
 * @property {string} metric
 * @property {string} unit
 * @property {boolean} isLevel otherwise its values are for each second
 * @property {string} by the label that its layers are the values of
 * @property {{name?: string, values: (number | null)[]}[]} layers by bar; null where not recorded
 */

/**
 * What /history answers.
 * @typedef {object} Chart
 * @property {string} host
 * @property {string} target
 * @property {string} trouble
 * @property {number} zoneMinutes
 * @property {Stretch} available
 * @property {Stretch} range
 * @property {Stretch[]} bars
 * @property {Stretch[]} gaps
 * @property {number} missingMs
 * @property {Stretch[]} unread
 * @property {Lane[]} lanes
 * @property {[string, string][]} labels
 * @property {string[]} ignoredKeys
 */

/** The other metrics get a lane when they are chosen. */
const MAIN_METRICS = [
  'cpu',
  'wall',
  'blocking',
  'await',
  'memory',
  'live',
  'sent',
  'received',
  'calls',
];
/** From the bottom up, each with its tint. */
const STATE_TINTS = new Map([
  ['running', 2],
  ['runnable', 6],
  ['disk', 4],
  ['at a lock', 7],
  ['sleeping', 8],
]);
const REST_TINT = 8;
const LANES_HEIGHT = 126;
const LANE_HEIGHTS = { least: 34, most: 72 };
const TIME_AXIS_HEIGHT = 16;
const CLOCK_SPACING = 100;
const GRIP_PIXELS = 5;
const AIMING_MS = 10_000;

/** @param {string} name of a colour in theme.css */
function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * @param {Lane} lane
 * @param {number} bar
 */
function totalOf({ layers }, bar) {
  return layers.reduce((sum, { values }) => sum + (values[bar] ?? 0), 0);
}

export class Lanes {
  /**
   * @param {(stretch: Stretch, metric: string) => void} onPick
   * @param {(metric: string) => void} onMetric
   */
  constructor(onPick, onMetric) {
    this.onPick = onPick;
    this.onMetric = onMetric;
    this.box = byId('lanes');
    /** @type {{chart: Chart, place: Place, metric: string, picksBase: boolean} | null} */
    this.shown = null;
    /** @type {Lane[]} */
    this.lanes = [];
    this.laneHeight = LANE_HEIGHTS.most;
    /** @type {Map<string, number>} so that a name keeps its colour from one range to the next */
    this.tints = new Map();
    /** @type {{anchorMs: number, startX: number, metric: string, stretch: Stretch | null} | null} */
    this.drag = null;
    this.pointedAtMs = -Infinity;
    this.box.addEventListener('pointerdown', (event) => this.grab(event));
    this.box.addEventListener('pointermove', (event) => this.move(event));
    this.box.addEventListener('pointerup', (event) => this.release(event));
    this.box.addEventListener('pointercancel', () => {
      this.drag = null;
      this.showBands();
    });
    this.box.addEventListener('pointerleave', hideTooltip);
    this.box.addEventListener('keydown', (event) => this.press(event));
    new ResizeObserver(() => this.paint()).observe(this.box);
  }

  /**
   * @param {Chart} chart
   * @param {Place} place
   * @param {string} metric
   * @param {boolean} picksBase
   */
  show(chart, place, metric, picksBase) {
    this.shown = { chart, place, metric, picksBase };
    const isIdle = (/** @type {Lane} */ lane) => !chart.bars.some((_, bar) => totalOf(lane, bar));
    this.lanes = chart.lanes.filter(
      (lane, i) =>
        lane.metric === metric || !i || (MAIN_METRICS.includes(lane.metric) && !isIdle(lane)),
    );
    const states = [...STATE_TINTS.keys()];
    for (const { layers } of this.lanes.filter(({ by }) => by === 'state')) {
      layers.sort((a, b) => states.indexOf(a.name ?? '') - states.indexOf(b.name ?? ''));
    }
    this.laneHeight = Math.round(
      Math.min(LANE_HEIGHTS.most, Math.max(LANE_HEIGHTS.least, LANES_HEIGHT / this.lanes.length)),
    );
    this.assignTints();
    this.showNames(chart, metric);
    this.showBands();
    this.paint();
  }

  /** The bars must not slide away under a pointer that is aiming at them. */
  isInUse() {
    const restMs = performance.now() - this.pointedAtMs;
    return this.drag !== null || (this.box.matches(':hover') && restMs < AIMING_MS);
  }

  assignTints() {
    const names = new Set(
      this.lanes.flatMap(({ by, layers }) =>
        by === 'state' ? [] : layers.flatMap(({ name }) => name ?? []),
      ),
    );
    for (const name of this.tints.keys()) if (!names.has(name)) this.tints.delete(name);
    for (const name of [...names].filter((name) => !this.tints.has(name))) {
      const taken = new Set(this.tints.values());
      const free = [0, 1, 5, 3, 4, 6, 2, 7].find((tint) => !taken.has(tint));
      if (free !== undefined) this.tints.set(name, free);
    }
  }

  /**
   * @param {Lane} lane
   * @param {string | undefined} name
   */
  colourOf({ by }, name) {
    return themed(
      `tint-${(by === 'state' ? STATE_TINTS : this.tints).get(name ?? '') ?? REST_TINT}`,
    );
  }

  /**
   * @param {Lane} lane
   * @param {string | undefined} name
   * @param {string} [after]
   */
  keyOf(lane, name, after = '') {
    const mark = element('i', { class: 'swatch' });
    mark.style.background = this.colourOf(lane, name);
    return [mark, `${name ?? 'others'}${after}`];
  }

  /**
   * @param {Chart} chart
   * @param {string} metric
   */
  showNames(chart, metric) {
    const box = byId('lane-names');
    box.style.setProperty('--lane-height', `${this.laneHeight}px`);
    const focused = [...box.children].indexOf(document.activeElement ?? box);
    const names = this.lanes.map((lane) =>
      button(
        { 'aria-pressed': String(lane.metric === metric) },
        () => this.onMetric(lane.metric),
        titleOf(lane.metric),
        element('small', {}, `≤ ${spellRate(this.tallest(chart, lane), lane)}`),
      ),
    );
    box.replaceChildren(...names);
    names[focused]?.focus();
    const chosen = this.lanes.find((lane) => lane.metric === metric);
    const layers = chosen?.layers.filter(({ values }) => values.some(Boolean)) ?? [];
    byId('legend').replaceChildren(
      ...layers.flatMap(({ name }) =>
        chosen ? element('span', {}, ...this.keyOf(chosen, name)) : [],
      ),
    );
  }

  /**
   * The open window may be too short for its rate to mean much, so it does not set the scale.
   * @param {Chart} chart
   * @param {Lane} lane
   */
  tallest({ bars }, lane) {
    const lengths = bars.map(([from, to]) => to - from);
    const count =
      bars.length -
      Number(lengths.length > 1 && lengths[bars.length - 1] < lengths[bars.length - 2] / 4);
    return Math.max(0, ...bars.slice(0, count).map((_, bar) => totalOf(lane, bar)));
  }

  /** @param {number} ms */
  shareOf(ms) {
    const [from, to] = this.shown?.chart.range ?? [0, 1];
    return (ms - from) / (to - from);
  }

  showBands() {
    if (!this.shown) return;
    const { place, picksBase } = this.shown;
    const stretches = { pick: place.pick, base: place.base };
    if (this.drag?.stretch) stretches[picksBase ? 'base' : 'pick'] = this.drag.stretch;
    for (const [name, stretch] of Object.entries(stretches)) {
      const band = byId(`${name}-band`);
      const [left, right] = stretch?.map((ms) =>
        Math.max(-0.1, Math.min(1.1, this.shareOf(ms))),
      ) ?? [0, 0];
      band.hidden = !stretch;
      band.style.left = `${100 * left}%`;
      band.style.width = `${100 * (right - left)}%`;
    }
  }

  paint() {
    const width = this.box.clientWidth;
    if (!this.shown || !width) return;
    const { chart } = this.shown;
    const floor = Math.max(1, this.lanes.length) * this.laneHeight;
    const canvas = byIdAs('lanes-canvas', HTMLCanvasElement);
    const context = prepareCanvas(canvas, width, floor + TIME_AXIS_HEIGHT);
    const xOf = (/** @type {number} */ ms) => snap(this.shareOf(ms) * width, devicePixelRatio);
    this.lanes.forEach((lane, i) =>
      this.paintLane(context, chart, lane, (i + 1) * this.laneHeight, xOf),
    );
    context.font = `10px ${themed('sans')}`;
    for (const [stretches, text] of /** @type {const} */ ([
      [chart.gaps, 'nothing recorded'],
      [chart.unread, 'being read…'],
    ])) {
      for (const [from, to] of stretches) {
        const [x, wide] = [xOf(from), Math.max(1, xOf(to) - xOf(from))];
        context.clearRect(x, 0, wide, floor);
        hatch(context, themed('muted'), [x, 0, wide, floor]);
        const textWidth = context.measureText(text).width;
        if (wide < textWidth + 16) continue;
        context.clearRect(x + (wide - textWidth) / 2 - 4, floor / 2 - 8, textWidth + 8, 16);
        context.fillStyle = themed('muted');
        context.fillText(text, x + (wide - textWidth) / 2, floor / 2 + 3);
      }
    }
    context.fillStyle = themed('muted');
    for (const { unixMs, text } of clockTicks(
      ...chart.range,
      width / CLOCK_SPACING,
      chart.zoneMinutes,
    )) {
      context.fillRect(xOf(unixMs), floor + 1, 1, 5);
      if (xOf(unixMs) + 4 + context.measureText(text).width < width) {
        context.fillText(text, xOf(unixMs) + 4, floor + TIME_AXIS_HEIGHT - 3);
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Chart} chart
   * @param {Lane} lane
   * @param {number} foot
   * @param {(ms: number) => number} xOf
   */
  paintLane(context, chart, lane, foot, xOf) {
    const room = this.laneHeight - 5;
    context.fillStyle = themed('track');
    context.fillRect(0, foot - room, this.box.clientWidth, room);
    const tallest = this.tallest(chart, lane);
    const colours = lane.layers.map(({ name }) => this.colourOf(lane, name));
    chart.bars.forEach(([from, to], bar) => {
      const [x, wide] = [xOf(from), xOf(to) - xOf(from)];
      if (lane.layers[0].values[bar] === null) {
        hatch(context, themed('muted'), [x, foot - room, wide, room]);
        return;
      }
      const scale = room / (Math.max(tallest, totalOf(lane, bar)) || 1);
      let y = foot;
      lane.layers.forEach(({ name, values }, layer) => {
        const tall = (values[bar] ?? 0) * scale;
        context.globalAlpha = name === 'sleeping' || name === undefined ? 0.4 : 0.9;
        context.fillStyle = colours[layer];
        context.fillRect(
          x,
          (y -= tall),
          Math.max(1 / devicePixelRatio, wide - Number(wide > 5)),
          tall,
        );
      });
      context.globalAlpha = 1;
    });
  }

  /** @param {PointerEvent} event */
  under({ clientX, clientY }) {
    const { left, top, width } = this.box.getBoundingClientRect();
    const [from, to] = this.shown?.chart.range ?? [0, 0];
    const ms = from + Math.max(0, Math.min(1, (clientX - left) / width)) * (to - from);
    /** Picked times are round where that costs under a pixel. */
    const grainMs = to - from > 120_000 ? 1000 : 10;
    return {
      ms: Math.round(ms / grainMs) * grainMs,
      bar: this.shown?.chart.bars.findIndex(([start, end]) => start <= ms && ms < end) ?? -1,
      lane: this.lanes.at(Math.max(0, Math.floor((clientY - top) / this.laneHeight))),
    };
  }

  /**
   * Near an end of the picked stretch, a drag moves that end. Elsewhere it starts a new one.
   * @param {PointerEvent} event
   */
  grab(event) {
    if (event.button || !this.shown) return;
    const { ms, lane } = this.under(event);
    const { place, picksBase, metric } = this.shown;
    /** @type {number[]} */
    const ends = (!picksBase && place.pick) || [];
    const held = ends.findIndex(
      (end) => Math.abs(this.shareOf(end) - this.shareOf(ms)) * this.box.clientWidth <= GRIP_PIXELS,
    );
    const anchorMs = held < 0 ? ms : ends[1 - held];
    this.drag = { anchorMs, startX: event.clientX, metric: lane?.metric ?? metric, stretch: null };
    this.box.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { drag, shown } = this;
    if (!shown) return;
    this.pointedAtMs = performance.now();
    const { ms, bar, lane } = this.under(event);
    if (
      drag &&
      ms !== drag.anchorMs &&
      (drag.stretch || Math.abs(event.clientX - drag.startX) > 2)
    ) {
      drag.stretch = [Math.min(ms, drag.anchorMs), Math.max(ms, drag.anchorMs)];
      this.showBands();
    }
    const lines = drag?.stretch
      ? [this.heading(drag.stretch)]
      : this.describe(shown.chart, ms, bar, lane);
    if (lines.length) showTooltip(event.clientX, event.clientY, lines);
    else hideTooltip();
  }

  /** @param {Stretch} stretch */
  heading(stretch) {
    const chart = this.shown?.chart;
    return element(
      'b',
      {},
      spellStretch(stretch, chart?.zoneMinutes ?? 0, chart?.available[1] ?? 0),
    );
  }

  /**
   * @param {Chart} chart
   * @param {number} ms
   * @param {number} bar
   * @param {Lane | undefined} lane
   */
  describe(chart, ms, bar, lane) {
    const gap = chart.gaps.find(([from, to]) => from <= ms && ms < to);
    if (gap) return [this.heading(gap), element('p', {}, 'Nothing was recorded.')];
    if (bar < 0 || !lane) return [];
    const isKnown = lane.layers[0].values[bar] !== null;
    return [
      this.heading(chart.bars[bar]),
      element(
        'p',
        {},
        `${titleOf(lane.metric)}: ${isKnown ? spellRate(totalOf(lane, bar), lane) : 'not known'}`,
      ),
      ...lane.layers.flatMap(({ name, values }) => {
        const value = values[bar];
        return value
          ? element('p', {}, ...this.keyOf(lane, name, `: ${spellRate(value, lane)}`))
          : [];
      }),
    ];
  }

  /** @param {PointerEvent} event */
  release(event) {
    const { drag } = this;
    this.drag = null;
    hideTooltip();
    const stretch = drag?.stretch ?? this.shown?.chart.bars[this.under(event).bar];
    if (drag && stretch) this.onPick(stretch, drag.metric);
  }

  /**
   * Arrows move the picked stretch by a bar, and with Shift its end.
   * @param {KeyboardEvent} event
   */
  press(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || event.altKey || !this.shown?.chart.bars.length) return;
    event.preventDefault();
    const { chart, place, metric } = this.shown;
    const { bars } = chart;
    const barOf = (/** @type {number} */ ms) => bars.filter(([from], i) => i && from <= ms).length;
    const moved = (/** @type {number} */ bar) =>
      Math.max(0, Math.min(bars.length - 1, bar + direction));
    let [first, last] = [bars.length - 1, bars.length - 1];
    if (place.pick) {
      // Neighbours overlap by a millisecond or two.
      [first, last] = [barOf(place.pick[0]), barOf(place.pick[1] - 5)];
      [first, last] = [event.shiftKey ? first : moved(first), moved(last)];
    }
    this.onPick([bars[first][0], bars[Math.max(first, last)][1]], metric);
  }
}
