// Says what was recorded, how much of it was lost or cut, and what a comparison found.

import { spellDateTime, spellZone } from './clock.js';
import { button, byId, element } from './dom.js';
import { spellCount, spellDuration, spellShare } from './units.js';

/** @import { Findings, Profile, Source } from './data.js' */
/** @import { Update } from './state.js' */

/** The other facts are one click away. */
const HEADLINE_FACTS = ['host'];
/** Above this share, what is lost or cut may mislead. */
const WORRYING_SHARE = 0.01;

/** @param {Source} source */
function cutCount(source) {
  return source.truncated.reduce((sum, [, count]) => sum + count, 0);
}

/**
 * @param {Source} source
 * @returns {string[][]} pairs of a name and a value
 */
function measuresOf({ startUnixMs, zoneMinutes, durationNs, recordedNs, periodNs, runs }) {
  const start = `${spellDateTime(startUnixMs, zoneMinutes)} ${spellZone(zoneMinutes)}`;
  return [
    ['started', startUnixMs ? start : ''],
    ['duration', durationNs ? spellDuration(recordedNs) : ''],
    ['gaps', recordedNs < durationNs ? `${spellDuration(durationNs - recordedNs)} of gaps` : ''],
    ['rate', periodNs ? `${spellCount(Math.round(1e10 / periodNs) / 10)} Hz` : ''],
    ['runs', runs > 1 ? `${runs} runs` : ''],
  ].filter(([, value]) => value);
}

/**
 * Another tool's profile does not say what it lost, and then neither does the page.
 * @param {Source} source
 */
function qualityBadges(source) {
  const { kept, lost, missed } = source;
  if (!kept && !lost && !missed) return [];
  const badge = (
    /** @type {string} */ what,
    /** @type {number} */ count,
    /** @type {number} */ of,
  ) =>
    element(
      'span',
      { class: count > WORRYING_SHARE * of ? 'badge warning' : 'badge' },
      `${spellCount(count)} ${what}${count ? ` (${spellShare(count, of)})` : ''}`,
    );
  return [
    element('span', { class: 'badge' }, `${spellCount(kept)} samples kept`),
    badge('lost', lost, kept + lost),
    ...(missed ? [badge('missed', missed, kept + lost + missed)] : []),
    badge('cut short', cutCount(source), kept),
  ];
}

/**
 * @param {Source} source
 * @param {string} role
 */
function headline(source, role) {
  const facts = source.facts.filter(([key]) => HEADLINE_FACTS.includes(key));
  // A stretch of a server's time is named by its start.
  const texts = [...facts, ...measuresOf(source)]
    .map(([, value]) => value)
    .filter((text) => !role || text !== source.name);
  return element(
    'p',
    {},
    ...(role ? [element('b', {}, role), element('span', {}, source.name)] : []),
    ...texts.map((text) => element('span', {}, text)),
    ...qualityBadges(source),
  );
}

/**
 * @param {Source} source
 * @param {string} role
 */
function factSheet(source, role) {
  const facts = [...source.facts, ...measuresOf(source)];
  if (source.kept || source.lost) {
    facts.push(
      ['samples taken', spellCount(source.kept + source.lost)],
      ['lost', spellCount(source.lost)],
      ['whole', spellCount(source.kept - cutCount(source))],
      ...source.truncated.map(([why, count]) => [
        `cut short: ${why.replaceAll('_', ' ')}`,
        spellCount(count),
      ]),
    );
  }
  if (source.lostMappings) facts.push(['mapping records lost', spellCount(source.lostMappings)]);
  const entries = facts.flatMap(([key, value]) => [
    element('dt', {}, key),
    element('dd', {}, value),
  ]);
  return [
    element('h3', {}, role ? `${role}: ${source.name}` : 'The recording'),
    facts.length
      ? element('dl', {}, ...entries)
      : element('p', {}, 'This profile says nothing about itself.'),
  ];
}

/**
 * @param {Findings} findings
 * @param {Update} update
 */
function showFindings({ verdict, summary, blamed, per, totals }, update) {
  const box = byId('findings');
  box.hidden = false;
  box.dataset.verdict = verdict;
  const items = blamed.map(({ name, note, frame }) =>
    element(
      'li',
      {},
      frame ? button({ class: 'link' }, () => update({ chosen: frame }), name) : name,
      ` ${note}`,
    ),
  );
  const figures = [`Per ${per}`, ...totals].map((text) => element('span', {}, text));
  box.append(
    element('p', {}, summary),
    element('ul', {}, ...items),
    element('div', { id: 'totals' }, ...figures),
  );
}

/**
 * They start as one line, since most recordings have some and the graph needs the room.
 * @param {string[]} notices
 */
function showNotices(notices) {
  byId('notice-count').textContent = notices.length === 1 ? 'Note' : `${notices.length} notes`;
  byId('notice-preview').textContent = notices.join(' · ');
  byId('notice-list').append(...notices.map((notice) => element('li', {}, notice)));
  byId('notices').hidden = !notices.length;
  byId('dismiss').addEventListener('click', () => (byId('notices').hidden = true));
}

/**
 * @param {Profile} profile
 * @param {Update} update
 */
export function showHeader(profile, update) {
  byId('title').textContent = byId('title').title = profile.title;
  document.title = `${profile.title} · hotwalk`;
  byId('version').textContent = `Written by hotwalk ${profile.version}`;
  profile.sources.forEach((source, i) => {
    const role = profile.compares ? ['New', 'Base'][i] : '';
    byId('sources').prepend(headline(source, role));
    byId('fact-sheets').prepend(...factSheet(source, role));
  });
  document.body.classList.toggle('compares', profile.compares);
  showNotices(profile.notices);
  if (profile.findings) showFindings(profile.findings, update);
}
