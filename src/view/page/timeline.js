// The strip of activity over time. Dragging across it picks the stretch that the page shows.

import { spellClock, spellZone } from './clock.js';
import { keyLooks } from './data.js';
import {
  byId,
  byIdAs,
  element,
  hatch,
  hideTooltip,
  prepareCanvas,
  showTooltip,
  snap,
} from './dom.js';
import { matchLabels } from './labels.js';
import { metricIndex } from './selection.js';
import { AXIS_HEIGHT, endOfTime, goesByClock, paintAxis, timeStepNs } from './time_axis.js';
import { spellAmount, spellDuration } from './units.js';

/** @import { Profile } from './data.js' */
/** @import { Palette } from './palette.js' */
/** @import { State, Update } from './state.js' */

const BAR_WIDTH = 4;
const GRIP_WIDTH = 6;
const KEY_STEPS = 50;

export class TimelineStrip {
  /**
   * @param {Profile} profile
   * @param {Update} update
   */
  constructor(profile, update) {
    this.profile = profile;
    this.update = update;
    this.strip = byId('strip');
    const { periodNs } = profile.inputs[0];
    this.endNs = endOfTime(profile);
    this.stepNs = timeStepNs(profile.inputs[0]);
    this.periodNs = this.stepNs || periodNs;
    /** Picked times are round, which keeps the address short. */
    this.grainNs = this.stepNs || Math.max(1, 10 ** Math.floor(Math.log10(this.endNs / 2000)));
    this.barNs = this.endNs;
    /** A bar is stacked by the kind of code that was running. The last, on top, also holds waiting. */
    this.layers = [...keyLooks(profile).map(({ name }) => name), 'process'];
    /** @type {Float64Array[]} by layer and bar */
    this.bars = [];
    /** By bar, the part that matches the search. */
    this.matched = new Float64Array();
    this.barsKey = '';
    /** @type {{state: State, palette: Palette, matches: Uint8Array | null} | null} */
    this.shown = null;
    /** @type {{anchorNs: number, startX: number, moved: boolean} | null} */
    this.drag = null;
    byId('timeline').hidden = this.strip.hidden = false;
    byId('whole-time').addEventListener('click', () => update({ range: null }));
    this.strip.addEventListener('pointerdown', (event) => this.grab(event));
    this.strip.addEventListener('pointermove', (event) => this.move(event));
    // A finger that goes on to scroll the page has not clicked.
    this.strip.addEventListener('pointercancel', () => this.drag?.moved || (this.drag = null));
    this.strip.addEventListener('lostpointercapture', () => this.release());
    this.strip.addEventListener('pointerleave', hideTooltip);
    this.strip.addEventListener('keydown', (event) => this.press(event));
    new ResizeObserver(() => this.paint()).observe(this.strip);
  }

  /**
   * @param {State} state
   * @param {Palette} palette
   * @param {Uint8Array | null} matches by function, while searching
   */
  show(state, palette, matches) {
    this.shown = { state, palette, matches };
    const { range } = state;
    const picked = byId('stretch');
    picked.hidden = byId('whole-time').hidden = !range;
    byId('stretch-text').textContent = range
      ? this.spellRange(range)
      : `Drag to pick a stretch of time${this.stepNs ? `, in steps of ${spellDuration(this.stepNs)}` : ''}`;
    if (range) {
      picked.style.left = `${(100 * range[0]) / this.endNs}%`;
      picked.style.width = `${(100 * (range[1] - range[0])) / this.endNs}%`;
    }
    this.paint();
  }

  /** @param {[number, number]} range */
  spellRange([from, to]) {
    const [input] = this.profile.inputs;
    if (goesByClock(input) && to - from >= 2e9) {
      const { startUnixMs, zoneMinutes } = input;
      const clocks = [from, to].map((ns) => spellClock(startUnixMs + ns / 1e6, zoneMinutes));
      return `${clocks.join(' to ')} ${spellZone(zoneMinutes)} (${spellDuration(to - from)})`;
    }
    const decimals = Math.max(0, 9 - Math.round(Math.log10(this.grainNs)));
    const [start, end] = [from, to].map((ns) => (ns / 1e9).toFixed(decimals));
    return `${start} s to ${end} s (${spellDuration(to - from)})`;
  }

  /**
   * @param {State} state
   * @param {number} width
   */
  fillBars(state, width) {
    const key = JSON.stringify([state.metric, state.where, state.search, width]);
    if (key === this.barsKey) return;
    this.barsKey = key;
    const { profile } = this;
    const { samples, stacks, sites, kinds } = profile;
    // A whole number of periods to a bar, or steady work would look like a comb.
    const period = this.periodNs || 1;
    this.barNs = Math.ceil((this.endNs * BAR_WIDTH) / width / period) * period;
    this.bars = this.layers.map(() => new Float64Array(Math.ceil(this.endNs / this.barNs)));
    const wanted = matchLabels(profile, state.where);
    const metric = metricIndex(profile, state.metric);
    const [values] = profile.values[metric];
    const spreads = profile.metrics[metric].lasts;
    const layerOf = (/** @type {string} */ kind) =>
      this.bars[this.layers.indexOf(this.layers.includes(kind) ? kind : 'process')];
    const layers = kinds.map(layerOf);
    const waits = profile.labelSets.map((labels) =>
      profile.labelKeys.some(
        ({ name, busyValue }) => busyValue && labels[name] && labels[name] !== busyValue,
      ),
    );
    const matches = this.shown?.matches;
    const stackMatches = stacks.starts
      .slice(1)
      .map((end, stack) =>
        Number(
          matches &&
            stacks.sites
              .subarray(stacks.starts[stack], end)
              .some((site) => matches[sites.fn[site]]),
        ),
      );
    this.matched = new Float64Array(this.bars[0].length);
    for (let i = 0; i < values.length; i++) {
      if (!wanted[samples.labels[i]] || samples.timeNs[i] < 0) continue;
      const leaf = stacks.sites[stacks.starts[samples.stack[i] + 1] - 1];
      const layer = waits[samples.labels[i]] ? layerOf('process') : layers[sites.fn[leaf]];
      for (const bars of stackMatches[samples.stack[i]] ? [layer, this.matched] : [layer]) {
        if (spreads) this.spread(bars, samples.timeNs[i], samples.timeNs[i] + values[i]);
        else bars[Math.floor(samples.timeNs[i] / this.barNs)] += values[i];
      }
    }
  }

  /**
   * @param {Float64Array} layer
   * @param {number} from
   * @param {number} to
   */
  spread(layer, from, to) {
    const { barNs } = this;
    for (let bar = Math.floor(from / barNs); bar < layer.length && bar * barNs < to; bar++) {
      layer[bar] += Math.min(to, (bar + 1) * barNs) - Math.max(from, bar * barNs);
    }
  }

  /** @param {number} bar */
  barTotal(bar) {
    return this.bars.reduce((sum, layer) => sum + (layer[bar] ?? 0), 0);
  }

  paint() {
    const { clientWidth: width, clientHeight: height } = this.strip;
    if (!this.shown || !width) return;
    const { state, palette } = this.shown;
    this.fillBars(state, width);
    const context = prepareCanvas(byIdAs('strip-canvas', HTMLCanvasElement), width, height);
    const floor = height - AXIS_HEIGHT;
    const ratio = devicePixelRatio;
    const xOf = (/** @type {number} */ ns) => snap((ns / this.endNs) * width, ratio);
    const tallest = this.bars[0].reduce((most, _, bar) => Math.max(most, this.barTotal(bar)), 0);
    for (let bar = 0; tallest && bar < this.bars[0].length; bar++) {
      const [from, to] = [bar * this.barNs, (bar + 1) * this.barNs];
      const outside = state.range && (to <= state.range[0] || from >= state.range[1]);
      const barWidth = xOf(to) - xOf(from) - snap(1, ratio);
      context.globalAlpha = outside || state.search ? 0.3 : 1;
      let y = floor;
      this.bars.forEach((layer, index) => {
        const tall = (layer[bar] / tallest) * (floor - 3);
        context.fillStyle = palette.get(this.layers[index]);
        context.fillRect(xOf(from), (y -= tall), barWidth, tall);
      });
      context.globalAlpha = outside ? 0.3 : 1;
      context.fillStyle = palette.get('accent');
      context.fillRect(xOf(from), floor, barWidth, (-this.matched[bar] / tallest) * (floor - 3));
    }
    for (const [from, to] of this.profile.inputs[0].gaps) {
      hatch(context, palette.get('muted'), [xOf(from), 0, Math.max(1, xOf(to) - xOf(from)), floor]);
    }
    paintAxis(context, palette, this, { width, height });
  }

  /** @param {number} ns */
  round(ns) {
    const end = Math.ceil(this.endNs / this.grainNs) * this.grainNs;
    return ns >= this.endNs ? end : Math.max(0, Math.round(ns / this.grainNs) * this.grainNs);
  }

  /** @param {PointerEvent} event */
  timeUnder(event) {
    const { left, width } = this.strip.getBoundingClientRect();
    return this.round(((event.clientX - left) / width) * this.endNs);
  }

  /**
   * Near an end of the stretch, a drag moves that end. Elsewhere it starts a new stretch.
   * @param {PointerEvent} event
   */
  grab(event) {
    if (event.button) return;
    const ns = this.timeUnder(event);
    const gripNs = (GRIP_WIDTH * this.endNs) / this.strip.clientWidth;
    /** @type {number[]} */
    const ends = this.shown?.state.range ?? [];
    const held = ends.findIndex((end) => Math.abs(end - ns) <= gripNs);
    this.drag = { anchorNs: held < 0 ? ns : ends[1 - held], startX: event.clientX, moved: false };
    this.strip.setPointerCapture(event.pointerId);
    hideTooltip();
  }

  /** @param {PointerEvent} event */
  move(event) {
    const ns = this.timeUnder(event);
    const { drag } = this;
    if (!drag) {
      showTooltip(event.clientX, event.clientY, this.describeBar(Math.floor(ns / this.barNs)));
      return;
    }
    drag.moved ||= Math.abs(event.clientX - drag.startX) > 2;
    if (!drag.moved || ns === drag.anchorNs) return;
    this.update({ range: [Math.min(ns, drag.anchorNs), Math.max(ns, drag.anchorNs)] }, 'later');
  }

  release() {
    if (this.drag) this.update(this.drag.moved ? {} : { range: null });
    this.drag = null;
  }

  /** @param {number} bar */
  describeBar(bar) {
    const { profile } = this;
    const metric = profile.metrics[metricIndex(profile, this.shown?.state.metric ?? '')];
    const { startUnixMs, zoneMinutes, gaps } = profile.inputs[0];
    const from = bar * this.barNs;
    const gap = gaps.find(([start, end]) => start <= from && from + this.barNs <= end);
    if (gap) return [element('b', {}, 'Nothing recorded'), element('p', {}, this.spellRange(gap))];
    const clock =
      startUnixMs && !(goesByClock(profile.inputs[0]) && this.barNs >= 2e9)
        ? `, at ${spellClock(startUnixMs + from / 1e6, zoneMinutes)} ${spellZone(zoneMinutes)}`
        : '';
    return [
      element('b', {}, spellAmount(this.barTotal(bar), metric)),
      ...(this.matched[bar]
        ? [element('p', {}, `${spellAmount(this.matched[bar], metric)} matched`)]
        : []),
      element('p', {}, this.spellRange([from, from + this.barNs]) + clock),
    ];
  }

  /**
   * Arrows move the stretch, and with Shift its end.
   * @param {KeyboardEvent} event
   */
  press(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || event.altKey) return;
    event.preventDefault();
    const step = this.endNs / KEY_STEPS;
    const range = this.shown?.state.range;
    let [from, to] = range ?? [0, 5 * step];
    if (range && event.shiftKey) {
      to = Math.max(from + step, to + direction * step);
    } else if (range) {
      const shift = Math.max(-from, Math.min(direction * step, this.endNs - to));
      [from, to] = [from + shift, to + shift];
    }
    const picked = /** @type {[number, number]} */ ([this.round(from), this.round(to)]);
    if (picked[0] < picked[1]) this.update({ range: picked }, range ? 'replace' : 'push');
  }
}
