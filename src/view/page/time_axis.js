// The scale of time that the strip and the tracks above it share.

import { clockTicks } from './clock.js';
import { snap } from './dom.js';

/** @import { Profile, Input } from './data.js' */
/** @import { Palette } from './palette.js' */

export const AXIS_HEIGHT = 16;
const TICK_SPACING = 90;

/**
 * The first of 1, 2, 5, 10 and so on that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
}

/** @param {Profile} profile */
export function endOfTime({ samples, inputs, events }) {
  const { spans, markers, levels } = events;
  let end = samples.timeNs.reduce((a, b) => Math.max(a, b + 1), inputs[0].durationNs || 1);
  for (const { endNs } of spans) end = Math.max(end, endNs);
  return Math.max(end, markers.at(-1)?.timeNs ?? 0, levels.at(-1)?.timeNs ?? 0);
}

/**
 * A stretch of a target's life is told by the clock. A command's time counts from its start.
 * @param {Input} input
 */
export function goesByClock({ startUnixMs, runs, durationNs }) {
  return startUnixMs > 0 && !runs && durationNs >= 3e9;
}

/**
 * What the times of a long sum were rounded to, or 0.
 * @param {Input} input
 */
export function timeStepNs({ facts }) {
  const stepMs = parseInt(facts.find(([key]) => key === 'time_step_ms')?.[1] ?? '', 10);
  return stepMs > 0 ? stepMs * 1e6 : 0;
}

/**
 * Draws along the bottom of a canvas.
 * @param {CanvasRenderingContext2D} context
 * @param {Palette} palette
 * @param {{profile: Profile, endNs: number}} scale
 * @param {{width: number, height: number}} size
 */
export function paintAxis(context, palette, { profile, endNs }, { width, height }) {
  const xOf = (/** @type {number} */ ns) => snap((ns / endNs) * width, devicePixelRatio);
  context.globalAlpha = 1;
  context.fillStyle = palette.get('muted');
  context.font = `10px ${palette.get('sans')}`;
  const mark = (/** @type {number} */ ns, /** @type {string} */ text) => {
    if (xOf(ns) >= width - 40) return;
    context.fillRect(xOf(ns), height - AXIS_HEIGHT + 2, 1, 4);
    context.fillText(text, xOf(ns) + 4, height - 3);
  };
  const [input] = profile.inputs;
  if (goesByClock(input)) {
    const { startUnixMs: start, zoneMinutes } = input;
    const ticks = clockTicks(start, start + endNs / 1e6, width / TICK_SPACING, zoneMinutes);
    for (const { unixMs, text } of ticks) mark((unixMs - start) * 1e6, text);
    return;
  }
  const step = Math.max(1, roundStep((endNs * TICK_SPACING) / width));
  const [unitNs, unit] = endNs < 1e9 ? [1e6, 'ms'] : [1e9, 's'];
  for (let ns = 0; ns < endNs; ns += step) mark(ns, `${ns / unitNs} ${unit}`);
}
