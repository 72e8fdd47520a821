// The first view: the program's own functions, with the cost of what lies below them.
// profile/own_frames.c has the same rules.

import { isCode } from './data.js';

/** @import { Profile, Stacks } from './data.js' */

/** As enum code_level in profile/language.h. */
const LEVEL = { runtime: 0, native: 2, kernel: 3, none: 4 };

/**
 * @param {Profile} profile
 * @returns {Uint32Array} by site
 */
function levelsOf({ scheme, kinds, sites }) {
  const levels = new Map(scheme.all.map(({ name, level }) => [name, level]));
  const ofFunction = kinds.map((kind) => (isCode(kind) ? levels.get(kind) : null) ?? LEVEL.none);
  return sites.fn.map((fn) => ofFunction[fn]);
}

/**
 * Which stacks have a runtime's frames, and which sites are bare offsets in the modules of those.
 * @param {Profile} profile
 * @param {Uint32Array} levels
 */
function findScripts({ stacks, sites, names, texts }, levels) {
  const hasRuntime = new Uint8Array(stacks.starts.length - 1);
  const runsScripts = new Uint8Array(texts.length);
  for (let stack = 0; stack < hasRuntime.length; stack++) {
    const [start, end] = [stacks.starts[stack], stacks.starts[stack + 1]];
    for (let at = start; at < end && !hasRuntime[stack]; at++)
      hasRuntime[stack] = Number(levels[stacks.sites[at]] === LEVEL.runtime);
    for (let at = start; at < end && hasRuntime[stack]; at++)
      runsScripts[sites.module[stacks.sites[at]]] = 1;
  }
  const isOffset = sites.module.map((module, site) =>
    Number(module > 0 && runsScripts[module] && /^\[.*\+0x\w+\]$/.test(names[sites.fn[site]])),
  );
  return { hasRuntime, isOffset };
}

/**
 * Gives the profile's own `stacks` where there is nothing to leave out.
 * @param {Profile} profile
 * @param {string} metric
 * @returns {Stacks}
 */
export function ownFrames(profile, metric) {
  const all = profile.stacks;
  const isCpuTime = metric === 'samples' || metric === 'cpu';
  const levels = levelsOf(profile);
  if (profile.compares || metric === 'calls') return all;
  if (!levels.includes(LEVEL.runtime) && (isCpuTime || !levels.includes(LEVEL.kernel))) return all;

  const { hasRuntime, isOffset } = findScripts(profile, levels);
  const sites = new Uint32Array(all.sites.length);
  const starts = new Uint32Array(all.starts.length);
  let to = 0;
  for (let stack = 0; stack < hasRuntime.length; starts[++stack] = to) {
    const [start, end] = [all.starts[stack], all.starts[stack + 1]];
    let hasCode = false;
    for (let at = start; at < end; at++) {
      const site = all.sites[at];
      const level = levels[site];
      // Folded text begins with its process, as a frame like any other.
      const isOwn =
        level === LEVEL.kernel
          ? !hasRuntime[stack] && isCpuTime
          : level !== LEVEL.native || at === start || !(hasRuntime[stack] || isOffset[site]);
      if (!isOwn) continue;
      sites[to++] = site;
      hasCode ||= level !== LEVEL.none;
    }
    if (hasCode) continue;
    sites.set(all.sites.subarray(start, end), starts[stack]);
    to = starts[stack] + end - start;
  }
  return to < all.sites.length ? { sites, starts } : all;
}
