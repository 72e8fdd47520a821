// Unpacks the profile that view/html.c wrote into the page.

import { unpackEvents } from './events.js';
import { unpackLabels } from './labels.js';

/** @import { Events, PackedEvents } from './events.js' */
/** @import { Labels, PackedLabels } from './labels.js' */

/**
 * For each theme, the two ends of a range of shades, as #rrggbb.
 * @typedef {{name: string, light: string[], dark: string[]}} Colours
 */

/**
 * A kind of frame, or one of "inlined", "process", "thread" and "group". `level` rises toward the
 * machine.
 * @typedef {Colours & {title: string, level: number, inKey: boolean}} Look
 */

/**
 * How frames are coloured.
 * @typedef {object} Scheme
 * @property {Look[]} all
 * @property {number} shadeCount
 * @property {Colours[]} changes "more" and "less", each from the whole of a change to none
 * @property {number} changeExponent
 */

/** @typedef {{step: number, names: string[]}} Ladder each unit is `step` times the one before */

/** @typedef {Record<'time'|'bytes'|'clock', Ladder> & {clockFromSeconds: number}} Units */

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {'count'|'time'|'bytes'} quantity times are in nanoseconds
 * @property {boolean} lasts a value is how long its sample lasts; otherwise a sample is a moment
 * @property {number[]} scales what a stored value is multiplied by; a comparison's base is second
 */

/**
 * What one profile says about itself.
 * @typedef {object} Input
 * @property {string} name
 * @property {[string, string][]} facts
 * @property {number} startUnixMs 0 if unknown, like the next two
 * @property {number} durationNs
 * @property {number} zoneMinutes how far the clock of whoever wrote the page was ahead of UTC
 * @property {[number, number][]} gaps when nothing was recorded, in nanoseconds from the start
 * @property {number} recordedNs the duration without its gaps
 * @property {number} periodNs
 * @property {number} runs
 * @property {number} kept
 * @property {number} lost
 * @property {number} missed samples that the kernel's CPU time calls for, but that were never taken
 * @property {number} lostMappings records of what code was loaded where
 * @property {[string, number][]} truncated the samples cut short, by reason
 */

/**
 * @typedef {object} Findings
 * @property {string} verdict "partial" for a pass beside growth that was not judged
 * @property {string} summary
 * @property {{name: string, note: string, frame: string}[]} blamed the worst first, each with
 *   the function to show for it, if the graph has one
 * @property {string} per what costs are per, such as "run"
 * @property {string[]} totals
 * @property {string[]} own the functions of the program itself
 * @property {Figure[]} figures
 * @property {number} drift new costs are divided by it where there is no figure
 * @property {number} whole the base's total, of which changes are shares; 0 to give amounts
 */

/**
 * A change as the other outputs state it. The name of the whole is empty.
 * @typedef {{name: string, base: number, value: number, change: number, text: string}} Figure
 */

/**
 * @typedef {object} About
 * @property {string} title
 * @property {string} version
 * @property {Scheme} scheme
 * @property {Units} units
 * @property {Input[]} inputs one, or a comparison's new profile and then its base
 * @property {Findings | null} findings
 * @property {string[]} notices
 * @property {Metric[]} metrics
 * @property {number} metric the one to open with
 * @property {boolean} timeline
 * @property {string[]} names of the functions
 * @property {string[]} texts files and modules
 * @property {{name: string, leads: boolean, variesWithinSpan: boolean, busyValue: string}[]}
 *   labelKeys those that hotwalk knows
 * @property {PackedLabels} labels
 * @property {PackedEvents} packedEvents
 */

/**
 * A site is a place in a function. Stack `i` is `sites[starts[i]]` to `sites[starts[i + 1] - 1]`,
 * the root first.
 * @typedef {{sites: Uint32Array, starts: Uint32Array}} Stacks
 */

/**
 * @typedef {object} Tables
 * @property {boolean} compares
 * @property {Labels[]} labelSets
 * @property {Events} events
 * @property {string[]} kinds of the functions, as names of looks
 * @property {string[]} looks the same, but "inlined" for a function that never has a frame of its own
 * @property {Uint32Array} shades of the functions
 * @property {Record<'fn'|'file'|'module'|'line'|'inlined', Uint32Array>} sites
 * @property {Stacks} stacks
 * @property {{stack: Uint32Array, labels: Uint32Array, timeNs: Float64Array}} samples
 * @property {Float64Array[][]} values by metric, input and sample
 */

/** @typedef {About & Tables} Profile */

/** Reads the numbers that html.c packs into text, five bits to a character. */
class Unpacker {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
    this.at = 0;
  }

  /** Multiplies, because shifts stop at 32 bits. */
  next() {
    let value = 0;
    for (let scale = 1; ; scale *= 32) {
      const digit = this.text.charCodeAt(this.at++) - 63;
      value += (digit & 31) * scale;
      if (!(digit & 32)) return value;
    }
  }

  /** @param {(Uint32Array | Float64Array)[]} columns all of one length, and packed row by row */
  fill(...columns) {
    for (let row = 0; row < columns[0].length; row++) {
      for (let i = 0; i < columns.length; i++) columns[i][row] = this.next();
    }
  }
}

/** @param {Unpacker} packed */
function unpackSites(packed) {
  const count = packed.next();
  const [fn, file, module, line, inlined] = Array.from({ length: 5 }, () => new Uint32Array(count));
  packed.fill(fn, file, module, line, inlined);
  return { fn, file, module, line, inlined };
}

/**
 * Each stack says how much of the one before it it shares, and lists the rest.
 * @param {Unpacker} packed
 * @returns {Stacks}
 */
function unpackStacks(packed) {
  const starts = new Uint32Array(packed.next() + 1);
  const sites = new Uint32Array(packed.next());
  let end = 0;
  for (let i = 1, previous = 0; i < starts.length; previous = starts[i++ - 1]) {
    for (let shared = packed.next(); shared > 0; shared--) sites[end++] = sites[previous++];
    for (let own = packed.next(); own > 0; own--) sites[end++] = packed.next();
    starts[i] = end;
  }
  return { sites, starts };
}

/**
 * @param {Unpacker} packed
 * @param {boolean} timeline
 */
function unpackSamples(packed, timeline) {
  const count = packed.next();
  const [stack, labels] = [new Uint32Array(count), new Uint32Array(count)];
  const times = new Float64Array(timeline ? count : 0);
  packed.fill(stack, labels, ...(timeline ? [times] : []));
  // Times are stored plus one, so a sample that has none comes out as -1.
  return { stack, labels, timeNs: times.map((time) => time - 1) };
}

/**
 * @param {About} about
 * @param {string} tables
 * @returns {Profile}
 */
export function unpackProfile(about, tables) {
  const packed = new Unpacker(tables);
  const [lookIds, shades] = Array.from({ length: 2 }, () => new Uint32Array(about.names.length));
  packed.fill(lookIds, shades);
  const kinds = Array.from(lookIds, (id) => about.scheme.all[id].name);
  const sites = unpackSites(packed);
  const looks = kinds.map(() => 'inlined');
  sites.fn.forEach((fn, site) => {
    if (!sites.inlined[site]) looks[fn] = kinds[fn];
  });
  const stacks = unpackStacks(packed);
  const samples = unpackSamples(packed, about.timeline);
  const values = about.metrics.map(({ scales }) =>
    scales.map((scale) => new Float64Array(samples.stack.length).map(() => packed.next() * scale)),
  );
  return {
    ...about,
    compares: about.inputs.length > 1,
    labelSets: unpackLabels(about.labels),
    events: unpackEvents(about.packedEvents),
    kinds,
    looks,
    shades,
    sites,
    stacks,
    samples,
    values,
  };
}

/**
 * The looks that the key to the colours explains, from the program's own code down to the kernel.
 * @param {Profile} profile
 */
export function keyLooks({ scheme }) {
  return scheme.all.filter(({ inKey }) => inKey).sort((a, b) => a.level - b.level);
}

/**
 * Processes, threads and the labels of --group-by are drawn as frames, but are not functions.
 * @param {string} kind
 */
export function isCode(kind) {
  return kind !== 'process' && kind !== 'thread' && kind !== 'group';
}

/**
 * @param {Profile} profile
 * @param {string} name
 * @returns {number} the function, or -1
 */
export function findFunction(profile, name) {
  return profile.names.findIndex((other, fn) => other === name && isCode(profile.kinds[fn]));
}
