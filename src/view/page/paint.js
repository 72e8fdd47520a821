// Draws the rows of the flame graph that are in view.

import { changeOf, spellPresence } from './change.js';
import { prepareCanvas, snap } from './dom.js';
import { ROW_HEIGHT } from './layout.js';
import { lookOf } from './palette.js';
import { spellCount } from './units.js';

/** @import { Box, Layout } from './layout.js' */
/** @import { Palette } from './palette.js' */

/**
 * @typedef {object} Marks
 * @property {Uint8Array | null} matches by function, while searching
 * @property {Uint32Array | null} matchDepths by stack, while searching
 * @property {number} chosen the function to outline, or -1
 */

const TEXT_MARGIN = 5;
const MIN_LABEL_WIDTH = 28;
const MIN_ROUNDED_WIDTH = 8;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} colour
 */
function hatching(context, colour) {
  const tile = document.createElement('canvas');
  const pen = prepareCanvas(tile, 8, 8);
  pen.strokeStyle = colour;
  pen.lineWidth = 2;
  pen.stroke(new Path2D('M-2 2L2-2M-2 10L10-2M6 10L10 6'));
  const pattern = context.createPattern(tile, 'repeat');
  pattern?.setTransform(new DOMMatrix().scale(8 / tile.width));
  return pattern ?? colour;
}

export class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {Layout} layout
   * @param {Marks} marks
   */
  constructor(context, palette, layout, marks) {
    this.context = context;
    this.palette = palette;
    this.layout = layout;
    this.marks = marks;
    this.ratio = devicePixelRatio;
    this.compares = layout.tree.selection.profile.compares;
    /** @type {Set<string>} Which of "more", "less" and "gone" it has painted. */
    this.tones = new Set();
    this.hatch = hatching(context, palette.get('hatch'));
    context.font = `11.5px ${palette.get('sans')}`;
    context.letterSpacing = '0.01px'; // a canvas has no other way to switch ligatures off
    context.textBaseline = 'middle';
  }

  /**
   * @param {number} top how far the graph is scrolled
   * @param {number} height
   */
  paint(top, height) {
    for (let row = Math.floor(top / ROW_HEIGHT); row * ROW_HEIGHT < top + height; row++) {
      const y = snap(row * ROW_HEIGHT - top, this.ratio);
      for (const box of this.layout.row(row)) {
        if (box.skip === undefined) this.paintFrame(box, y);
        else this.paintRest(box, box.skip, y);
      }
    }
  }

  /**
   * @param {Box} box
   * @param {number} y
   * @param {string | CanvasPattern} style
   */
  fill(box, y, style) {
    const { context, ratio } = this;
    const x = snap(box.x, ratio);
    const width = snap(box.x + box.width, ratio) - x - (box.width > 3 ? snap(1, ratio) : 0);
    const height = snap(ROW_HEIGHT - 1, ratio);
    context.fillStyle = style;
    if (width < MIN_ROUNDED_WIDTH) {
      context.fillRect(x, y, width, height);
      return;
    }
    context.beginPath();
    context.roundRect(x, y, width, height, 2.5);
    context.fill();
  }

  /**
   * @param {Box} box
   * @param {number} y
   */
  paintFrame(box, y) {
    const { context, palette, layout, marks } = this;
    const { node } = box;
    const name = layout.tree.nameOf(node);
    const look = lookOf(layout.tree, node);
    const shade = node.parent ? layout.tree.selection.profile.shades[node.fn] : 0;
    // What a match calls is why one zooms to it.
    const searches = marks.matches && !(layout.zoom.parent && marks.matches[layout.zoom.fn]);
    const faded = searches ? !marks.matches?.[node.fn] : node.depth < layout.zoom.depth;
    context.globalAlpha = faded ? 0.3 : 1;
    const { profile } = layout.tree.selection;
    const figure = this.compares ? changeOf(profile, node.parent ? name : '', node) : null;
    const colour = figure ? palette.ofChange(node, figure.change) : palette.ofFrame(look, shade);
    this.fill(box, y, colour);
    if (figure?.change) this.tones.add(!node.value ? 'gone' : figure.change > 0 ? 'more' : 'less');
    if (this.compares ? !node.value : look === 'truncated') this.fill(box, y, this.hatch);
    context.globalAlpha = 1;
    if (node.parent && node.fn === marks.chosen) {
      context.strokeStyle = palette.get('text');
      context.lineWidth = 1.5;
      context.strokeRect(box.x + 0.75, y + 0.75, Math.max(box.width - 2.5, 0), ROW_HEIGHT - 2.5);
    }
    if (box.width < MIN_LABEL_WIDTH) return;
    context.fillStyle = palette.get(faded ? 'muted' : 'ink');
    const growth = figure?.change ? spellPresence(node) || figure.text.split(' ')[0] : '';
    this.label(box, y, name, growth);
  }

  /**
   * @param {Box} box
   * @param {number} skip
   * @param {number} y
   */
  paintRest(box, skip, y) {
    const { context, palette, layout } = this;
    const { matchDepths } = this.marks;
    const { first, count, frames } = layout.restOf(box.node, skip);
    const holdsMatch =
      matchDepths &&
      layout.tree.order.subarray(first, first + count).some((i) => matchDepths[i] >= box.row);
    this.fill(box, y, palette.get(holdsMatch ? 'rest-matched' : 'rest'));
    if (box.width < 2 * MIN_LABEL_WIDTH) return;
    context.fillStyle = palette.get('muted');
    this.label(box, y, `${spellCount(frames)} narrow frames`, '');
  }

  /**
   * @param {Box} box
   * @param {number} y
   * @param {string} name cut to fit
   * @param {string} note at the right end, if there is room beside the whole name
   */
  label(box, y, name, note) {
    const { context } = this;
    const room = box.width - 2 * TEXT_MARGIN;
    const measure = (/** @type {string} */ text) => context.measureText(text).width;
    // No letter is narrower than two pixels, which bounds the work for a name of any length.
    const letters = Array.from(name.slice(0, room / 2));
    let text = letters.join('');
    let width = text === name ? measure(text) : Math.max(measure(text), room + 1);
    while (width > room && letters.length) {
      letters.length = Math.min(letters.length - 1, Math.floor((letters.length * room) / width));
      text = `${letters.join('')}…`;
      width = measure(text);
    }
    const middle = y + ROW_HEIGHT / 2;
    if (letters.length) context.fillText(text, box.x + TEXT_MARGIN, middle);
    if (note && width + measure(note) + 2 * TEXT_MARGIN < room) {
      context.fillText(note, box.x + TEXT_MARGIN + room - measure(note), middle);
    }
  }
}
