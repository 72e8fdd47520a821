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
      if (key === '/') this.search();
      else if (key === 'Escape' && this.zoomed === this.root) this.mark('');
      else if (key === 'Escape') this.zoom(this.root);
    });
    addEventListener('scroll', () => this.followScroll());
  }

  /** Keeps the two actions in view, however deep the graph is. */
  followScroll() {
    const scale = this.resetAction.ownerSVGElement?.getScreenCTM()?.d ?? 1;
    for (const action of [this.searchAction, this.resetAction]) {
      action.setAttribute('transform', `translate(0 ${scrollY / scale})`);
    }
  }

  /** @param {Frame} target */
  zoom(target) {
    this.zoomed = target;
    this.resetAction.textContent = target === this.root ? '' : 'Reset zoom';
    const scale = this.root.width / target.width;
    // What a match calls is why one zooms to it.
    const matches = this.matches?.has(target) ? null : this.matches;
    this.searchAction.textContent = this.describeMatches();
    for (const frame of this.frames) {
      const isAbove = frame.y < target.y;
      const isShown = isAbove ? spans(frame, target) : spans(target, frame);
      frame.group.classList.toggle('hidden', !isShown);
      frame.group.classList.toggle('faded', matches ? !matches.has(frame) : isAbove);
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
    if (pattern !== null) this.mark(pattern);
  }

  /** @param {string} pattern in which case matters only if it has a capital */
  mark(pattern) {
    this.pattern = pattern;
    const hasCapital = /\p{Lu}/u.test(pattern.replace(/\\./g, ''));
    const contains = (/** @type {string} */ name) =>
      (hasCapital ? name : name.toLowerCase()).includes(pattern);
    let test = contains;
    try {
      const expression = new RegExp(pattern, hasCapital ? '' : 'i');
      test = (name) => expression.test(name) || contains(name);
    } catch {
      // What is not a regular expression is searched for as it stands.
    }
    const found = this.frames.slice(1).filter(({ name }) => test(name));
    this.matches = pattern ? new Set(found) : null;
    this.zoom(this.zoomed);
  }

  describeMatches() {
    if (!this.matches) return 'Search';
    const whole = this.zoomed === this.root ? 'width' : 'zoom';
    return `Search: ${this.coveredPercent([...this.matches])}% of the ${whole}`;
  }

  /**
   * Of the zoomed frame. A frame below another one adds nothing.
   * @param {Frame[]} frames
   */
  coveredPercent(frames) {
    let covered = 0;
    let end = this.zoomed.x;
    const limit = end + this.zoomed.width;
    for (const { x, width } of frames.sort((a, b) => a.x - b.x)) {
      covered += Math.max(0, Math.min(x + width, limit) - Math.max(x, end));
      end = Math.max(end, x + width);
    }
    return ((100 * covered) / this.zoomed.width).toFixed(1);
  }
}

const container = document.getElementById('frames');
if (container) new Graph(container);
