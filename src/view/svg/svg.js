// Adds zooming and searching to the SVG flame graph, where scripts may run.
'use strict';

/**
 * @typedef {object} Frame
 * @property {Element} group
 * @property {string} name
 * @property {number} x as drawn before any zoom, like the next two
 * @property {number} y
 * @property {number} width
 */

/** Positions are rounded in the file. */
const SLACK = 0.003;

/**
 * @param {Element} parent
 * @param {Record<string, string | number>} attributes
 */
function addText(parent, attributes) {
  const text = document.createElementNS('http://www.w3.org/2000/svg', 'text');
  for (const [name, value] of Object.entries(attributes)) text.setAttribute(name, String(value));
  return parent.appendChild(text);
}

/**
 * @param {Element} group
 * @returns {Frame}
 */
function readFrame(group) {
  const [title, rect] = group.children;
  const [x, y, width] = ['x', 'y', 'width'].map((name) => Number(rect.getAttribute(name)));
  const text = title.textContent ?? '';
  return { group, name: text.slice(0, text.lastIndexOf(' (')), x, y, width };
}

/**
 * @param {Frame} outer
 * @param {Frame} inner
 */
function spans(outer, inner) {
  return inner.x >= outer.x - SLACK && inner.x + inner.width <= outer.x + outer.width + SLACK;
}

class Graph {
  /** @param {Element} container */
  constructor(container) {
    this.frames = Array.from(container.children, readFrame);
    this.root = this.zoomed = this.frames[0];
    this.letterWidth = Number(container.getAttribute('data-letter-width'));
    this.labelMargin = Number(container.getAttribute('data-label-margin'));
    this.pattern = '';
    /** @type {Set<Frame> | null} */
    this.matches = null;

    const x = this.root.x + this.root.width;
    this.searchAction = addText(document.documentElement, {
      id: 'search',
      class: 'action',
      x,
      y: 26,
    });
    this.resetAction = addText(document.documentElement, {
      id: 'reset',
      class: 'action',
      x,
      y: 44,
    });
    this.searchAction.textContent = 'Search';
    this.searchAction.addEventListener('click', () => this.search());
    this.resetAction.addEventListener('click', () => this.zoom(this.root));
    container.classList.add('zoomable');
    for (const frame of this.frames) frame.group.addEventListener('click', () => this.zoom(frame));
    addEventListener('keydown', ({ key }) => {
      if (key === 'Escape') this.zoom(this.root);
      if (key === '/') this.search();
    });
  }

  /** @param {Frame} target */
  zoom(target) {
    this.zoomed = target;
    this.resetAction.textContent = target === this.root ? '' : 'Reset zoom';
    const scale = this.root.width / target.width;
    for (const frame of this.frames) {
      const isAbove = frame.y < target.y;
      const isShown = isAbove ? spans(frame, target) : spans(target, frame);
      frame.group.classList.toggle('hidden', !isShown);
      frame.group.classList.toggle('faded', this.matches ? !this.matches.has(frame) : isAbove);
      if (!isShown) continue;
      if (isAbove) this.place(frame, this.root.x, this.root.width);
      else this.place(frame, this.root.x + (frame.x - target.x) * scale, frame.width * scale);
    }
  }

  /**
   * @param {Frame} frame
   * @param {number} x
   * @param {number} width
   */
  place({ group, name, y }, x, width) {
    const [, rect, label] = group.children;
    rect.setAttribute('x', String(x));
    rect.setAttribute('width', String(width));
    label?.remove();
    const room = Math.floor((width - 2 * this.labelMargin) / this.letterWidth);
    if (room < 3) return;
    const letters = Array.from(name);
    addText(group, { x: x + this.labelMargin, y: y + 12 }).textContent =
      letters.length > room ? `${letters.slice(0, room - 1).join('')}…` : name;
  }

  search() {
    const pattern = prompt('Search by regular expression', this.pattern);
    if (pattern === null) return;
    this.pattern = pattern;
    let test = (/** @type {string} */ name) => name.includes(pattern);
    try {
      const expression = new RegExp(pattern);
      test = (name) => expression.test(name) || name.includes(pattern);
    } catch {
      // What is not a regular expression is searched for as it stands.
    }
    const found = this.frames.slice(1).filter(({ name }) => test(name));
    this.matches = pattern ? new Set(found) : null;
    this.searchAction.textContent = pattern
      ? `Search: ${this.coveredPercent(found)}% of the width`
      : 'Search';
    this.zoom(this.zoomed);
  }

  /**
   * A frame below another one adds nothing.
   * @param {Frame[]} frames
   */
  coveredPercent(frames) {
    let covered = 0;
    let end = 0;
    for (const { x, width } of frames.sort((a, b) => a.x - b.x)) {
      covered += Math.max(0, x + width - Math.max(x, end));
      end = Math.max(end, x + width);
    }
    return ((100 * covered) / this.root.width).toFixed(1);
  }
}

const container = document.getElementById('frames');
if (container) new Graph(container);
