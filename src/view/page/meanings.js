// Says what each of hotwalk's metrics measures.

/** @import { Metric, Profile } from './data.js' */

const MEANINGS = new Map([
  ['samples', 'Ticks of the CPU timer. The header also counts the samples of the other modes.'],
  ['cpu', 'Time on a CPU. The header counts the samples of all modes.'],
  ['wall', 'Elapsed time of every thread, whether it ran or waited.'],
  [
    'await',
    'Time that suspended asyncio tasks waited, under the coroutines that await. Tasks wait side by side, so it can exceed the elapsed time.',
  ],
  ['blocking', 'Time that other threads waited for a lock, charged to what its holder was doing.'],
  ['calls', 'Exact numbers of calls of the counted functions. A width is a count, not a time.'],
  [
    'memory',
    'Growth of resident memory, where the pages were first touched. Frees are not taken off.',
  ],
  ['peak', 'Growth of resident memory beyond every earlier size of the process.'],
  [
    'live',
    'Bytes that were allocated during the recording and not freed by its end: leaks and caches.',
  ],
  ['allocated', 'All bytes that were allocated, whether freed or not. Estimated from samples.'],
  ['allocations', 'The number of allocations, whether freed or not. Estimated from samples.'],
  ['heap_peak', 'The bytes that were live when the heap of each process was at its largest.'],
  ['sent', 'Bytes that were sent through sockets.'],
  ['received', 'Bytes that were received through sockets.'],
]);

/**
 * In a stretch of a server's time, live memory holds what was allocated before that stretch too.
 * @param {Profile} profile
 * @param {string} name of a metric
 * @returns {string | undefined} since when it does
 */
export function carriedSince({ inputs }, name) {
  const isLevel = name === 'live' || name === 'heap_peak';
  return isLevel ? inputs[0].facts.find(([key]) => key === 'live_since')?.[1] : undefined;
}

/**
 * Empty for a plain CPU profile, and for another tool's, whose names may mean something else.
 * @param {Profile} profile
 * @param {Metric} metric
 */
export function meaningOf(profile, { name }) {
  const { inputs, metrics } = profile;
  const since = carriedSince(profile, name);
  if (since && name === 'live') {
    return `Bytes that were allocated since ${since} and not freed by the end of this range. It holds no earlier level.`;
  }
  const isRecording = inputs[0].facts.some(([key]) => key === 'version');
  const isPlain = metrics.every((metric) => metric.name === 'samples' || metric.name === 'cpu');
  return isRecording && !isPlain ? (MEANINGS.get(name) ?? '') : '';
}
