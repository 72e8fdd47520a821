// Spells clock times in one named zone, as --from and --to read them.

const [MINUTE_S, HOUR_S, DAY_S] = [60, 3600, 86400];
const CLOCK_STEPS_S = [
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count, count * MINUTE_S]),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR_S),
  ...[1, 2, 7, 28, 364].map((days) => days * DAY_S),
].sort((a, b) => a - b);

/** @param {number} zoneMinutes */
export function spellZone(zoneMinutes) {
  const amount = new Date(Math.abs(zoneMinutes) * 60_000).toISOString().slice(11, 16);
  return zoneMinutes ? `UTC${zoneMinutes < 0 ? '-' : '+'}${amount}` : 'UTC';
}

/**
 * "2025-01-31 15:05:00", without the zone.
 * @param {number} unixMs
 * @param {number} zoneMinutes
 */
export function spellDateTime(unixMs, zoneMinutes) {
  return new Date(unixMs + zoneMinutes * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}

/**
 * "15:05:00", without the zone.
 * @param {number} unixMs
 * @param {number} zoneMinutes
 */
export function spellClock(unixMs, zoneMinutes) {
  return spellDateTime(unixMs, zoneMinutes).slice(11);
}

/**
 * Round clock times for an axis. Midnight is spelled as its date.
 * @param {number} fromMs
 * @param {number} toMs
 * @param {number} most
 * @param {number} zoneMinutes
 */
export function clockTicks(fromMs, toMs, most, zoneMinutes) {
  const stepS = CLOCK_STEPS_S.find((step) => step * most * 1000 >= toMs - fromMs);
  if (!stepS) return [];
  const [stepMs, aheadMs] = [stepS * 1000, zoneMinutes * 60_000];
  const ticks = [];
  for (
    let ms = Math.ceil((fromMs + aheadMs) / stepMs) * stepMs - aheadMs;
    ms < toMs;
    ms += stepMs
  ) {
    const [date, clock] = spellDateTime(ms, zoneMinutes).split(' ');
    const text = clock === '00:00:00' ? date : clock.slice(0, stepS < MINUTE_S ? 8 : 5);
    ticks.push({ unixMs: ms, text });
  }
  return ticks;
}
