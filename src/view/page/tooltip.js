// Says what a frame of the flame graph is and what it costs.

import { changeOf, spellPresence } from './change.js';
import { element, swatch } from './dom.js';
import { lookOf } from './palette.js';
import { spellAmount, spellChange, spellCount, spellShare, spellValue } from './units.js';

/** @import { Profile } from './data.js' */
/** @import { Box, Layout } from './layout.js' */
/** @import { Selection } from './selection.js' */

const MAX_NAME_LENGTH = 600;

/**
 * The files and modules that some sites lie in; a name can stand for code in several.
 * @param {Profile} profile
 * @param {Iterable<number>} sites
 */
export function describePlaces({ texts, sites: { file, module } }, sites) {
  const [files, modules] = [new Set(), new Set()];
  for (const site of sites) {
    if (texts[file[site]]) files.add(texts[file[site]]);
    if (texts[module[site]]) modules.add(texts[module[site]]);
  }
  return [files, modules]
    .filter((places) => places.size)
    .map(([first, ...others]) => first + (others.length ? ` and ${others.length} more` : ''));
}

/**
 * @param {Selection} selection
 * @param {string} title
 * @param {string | null} name as for changeOf
 * @param {{value: number, base: number}} cost
 */
export function figureRow({ profile, metric, total }, title, name, cost) {
  const { value, base } = cost;
  const { change, text } = changeOf(profile, name, cost);
  const cells = profile.compares
    ? [
        `${spellValue(base, metric)} → ${spellAmount(value, metric)}`,
        spellChange(change, metric),
        `${text} ${spellPresence(cost)}`.trim(),
      ]
    : [spellAmount(value, metric), spellShare(value, total)];
  return element(
    'tr',
    {},
    element('th', {}, title),
    ...cells.map((cell) => element('td', {}, cell)),
  );
}

/**
 * @param {Layout} layout
 * @param {Box} box
 * @returns {Node[]}
 */
export function describeBox(layout, { node, skip }) {
  const { tree, zoom } = layout;
  const { selection } = tree;
  const figures = element('table', { class: 'figures' });
  if (skip !== undefined) {
    const rest = layout.restOf(node, skip);
    figures.append(figureRow(selection, 'Total', null, rest));
    return [element('b', {}, `${spellCount(rest.frames)} frames, too narrow to draw`), figures];
  }
  const name = tree.nameOf(node);
  const title = name.length > MAX_NAME_LENGTH ? `${name.slice(0, MAX_NAME_LENGTH)}…` : name;
  figures.append(figureRow(selection, 'Total', node.parent ? name : '', node));
  if (!node.parent) return [element('b', {}, title), figures];

  if (!tree.inverted) figures.append(figureRow(selection, 'Self', name, tree.selfOf(node)));
  const look = lookOf(tree, node);
  const sites = new Set(tree.stacksOf(node).map((stack) => tree.siteAt(stack, node.depth - 1)));
  const kind = selection.profile.scheme.all.find((other) => other.name === look)?.title;
  const notes = [kind, ...describePlaces(selection.profile, sites)];
  if (node.inlined && look !== 'inlined') notes[0] += ', partly inlined';
  const parts = [
    element('b', {}, title),
    element('p', {}, swatch(look), notes.join(' · ')),
    figures,
  ];
  if (zoom.parent && node.depth > zoom.depth && !selection.profile.compares) {
    parts.push(element('p', {}, `${spellShare(node.value, zoom.value)} of the zoomed frame`));
  }
  return parts;
}
