// The scale of time that the strip and the tracks above it share.

import { snap } from './dom.js';

/** @import { Profile } from './data.js' */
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
export function endOfTime({ samples, sources, events }) {
  const { spans, markers, levels } = events;
  let end = samples.timeNs.reduce((a, b) => Math.max(a, b + 1), sources[0].durationNs || 1);
  for (const { endNs } of spans) end = Math.max(end, endNs);
  return Math.max(end, markers.at(-1)?.timeNs ?? 0, levels.at(-1)?.timeNs ?? 0);
}

/**
 * Draws along the bottom of a canvas.
 * @param {CanvasRenderingContext2D} context
 * @param {Palette} palette
 * @param {number} endNs
 * @param {{width: number, height: number}} size
 */
export function paintAxis(context, palette, endNs, { width, height }) {
  const xOf = (/** @type {number} */ ns) => snap((ns / endNs) * width, devicePixelRatio);
  context.globalAlpha = 1;
  context.fillStyle = palette.get('muted');
  context.font = `10px ${palette.get('sans')}`;
  const step = Math.max(1, roundStep((endNs * TICK_SPACING) / width));
  const [unitNs, unit] = endNs < 1e9 ? [1e6, 'ms'] : [1e9, 's'];
  for (let ns = 0; xOf(ns) < width - 40; ns += step) {
    context.fillRect(xOf(ns), height - AXIS_HEIGHT + 2, 1, 4);
    context.fillText(`${ns / unitNs} ${unit}`, xOf(ns) + 4, height - 3);
  }
}
