// Says what was recorded, how much of it was lost or cut, and what a comparison found.

import { spellDateTime, spellZone } from './clock.js';
import { button, byId, element } from './dom.js';
import { spellCount, spellDuration, spellShare } from './units.js';

/** @import { Findings, Profile, Input } from './data.js' */
/** @import { Update } from './state.js' */

/** The other facts are one click away. */
const HEADLINE_FACTS = ['host'];
/** Above this share, what is lost or cut may mislead. */
const WORRYING_SHARE = 0.01;

/** @param {Input} input */
function cutCount(input) {
  return input.truncated.reduce((sum, [, count]) => sum + count, 0);
}

/**
 * @param {Input} input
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
 * @param {Input} input
 */
function qualityBadges(input) {
  const { kept, lost, missed } = input;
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
    badge('cut short', cutCount(input), kept),
  ];
}

/**
 * @param {Input} input
 * @param {string} role
 */
function headline(input, role) {
  const facts = input.facts.filter(([key]) => HEADLINE_FACTS.includes(key));
  // A stretch of a server's time is named by its start.
  const texts = [...facts, ...measuresOf(input)]
    .map(([, value]) => value)
    .filter((text) => !role || text !== input.name);
  return element(
    'p',
    {},
    ...(role ? [element('b', {}, role), element('span', {}, input.name)] : []),
    ...texts.map((text) => element('span', {}, text)),
    ...qualityBadges(input),
  );
}

/**
 * @param {Input} input
 * @param {string} role
 */
function factSheet(input, role) {
  const facts = [...input.facts, ...measuresOf(input)];
  if (input.kept || input.lost) {
    facts.push(
      ['samples taken', spellCount(input.kept + input.lost)],
      ['lost', spellCount(input.lost)],
      ['whole', spellCount(input.kept - cutCount(input))],
      ...input.truncated.map(([why, count]) => [
        `cut short: ${why.replaceAll('_', ' ')}`,
        spellCount(count),
      ]),
    );
  }
  if (input.lostMappings) facts.push(['mapping records lost', spellCount(input.lostMappings)]);
  const entries = facts.flatMap(([key, value]) => [
    element('dt', {}, key),
    element('dd', {}, value),
  ]);
  return [
    element('h3', {}, role ? `${role}: ${input.name}` : 'The recording'),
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
  profile.inputs.forEach((input, i) => {
    const role = profile.compares ? ['New', 'Base'][i] : '';
    byId('inputs').prepend(headline(input, role));
    byId('fact-sheets').prepend(...factSheet(input, role));
  });
  document.body.classList.toggle('compares', profile.compares);
  showNotices(profile.notices);
  if (profile.findings) showFindings(profile.findings, update);
}
