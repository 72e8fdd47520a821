// The flame graph's pane: scrolling, pointing, the keyboard and the trail of the zoom.
// The canvas is only as large as the pane, so a stack's depth costs no memory.

import { isCode } from './data.js';
import { button, byId, byIdAs, element, hideTooltip, prepareCanvas, showTooltip } from './dom.js';
import { Layout, ROW_HEIGHT } from './layout.js';
import { Painter } from './paint.js';
import { describeBox } from './tooltip.js';

/** @import { Box } from './layout.js' */
/** @import { Marks } from './paint.js' */
/** @import { Palette } from './palette.js' */
/** @import { Update } from './state.js' */
/** @import { CallNode, CallTree } from './tree.js' */

/**
 * @typedef {object} Scene
 * @property {CallTree} tree
 * @property {CallNode} zoom
 * @property {number} skip
 * @property {string} place differs whenever the reader has gone elsewhere in the graph
 * @property {Marks} marks
 * @property {Palette} palette
 */

const TRAIL_LENGTH = 4;
const ROWS_OF_CONTEXT = 3;

export class FlamePane {
  /** @param {Update} update */
  constructor(update) {
    this.update = update;
    this.pane = byId('flame');
    this.canvas = byIdAs('flame-canvas', HTMLCanvasElement);
    /** @type {Scene | null} */
    this.scene = null;
    /** @type {Layout | null} */
    this.layout = null;
    /** @type {Box | undefined} The frame under the pointer, or where the arrow keys have led. */
    this.cursor = undefined;
    this.canvas.addEventListener('pointermove', (event) => this.hover(event));
    this.canvas.addEventListener('pointerleave', () => this.point(undefined));
    this.canvas.addEventListener('click', (event) => this.enter(this.boxUnder(event)));
    this.pane.addEventListener('keydown', (event) => this.press(event));
    this.pane.addEventListener('blur', () => this.point(undefined));
    this.pane.addEventListener('scroll', () => this.paint());
    new ResizeObserver(() => this.arrange()).observe(this.pane);
  }

  /** @param {Scene} scene */
  show(scene) {
    const before = this.scene;
    this.scene = scene;
    const { matches, chosen } = scene.marks;
    const moved = scene.zoom !== before?.zoom || scene.skip !== before.skip;
    if (moved) {
      this.arrange();
      this.showTrail(scene);
      // Another filter or stretch of time leaves the reader at the same height.
      if (scene.place !== before?.place) this.scrollToZoom();
    } else {
      this.paint();
    }
    const opensOnCulprit = !before && scene.tree.selection.profile.compares && !scene.zoom.parent;
    if (matches && matches !== before?.marks.matches) this.reveal((fn) => matches[fn] > 0);
    else if ((!moved || opensOnCulprit) && chosen !== before?.marks.chosen)
      this.reveal((fn) => fn === chosen);
  }

  /** Passes over a long run of frames with one callee each, such as an interpreter's start. */
  scrollToZoom() {
    if (!this.layout) return;
    const { scrollTop, clientHeight } = this.pane;
    const topFor = (/** @type {number} */ row) => Math.max(0, row - ROWS_OF_CONTEXT) * ROW_HEIGHT;
    const [top, forkTop] = [topFor(this.layout.zoom.depth), topFor(this.layout.firstFork())];
    if (forkTop - top > clientHeight / 2) this.pane.scrollTop = forkTop;
    else if (top < scrollTop || forkTop > scrollTop + clientHeight / 2) this.pane.scrollTop = top;
  }

  /**
   * Scrolls to the widest of some frames, unless it is in view.
   * @param {(fn: number) => boolean} isWanted
   */
  reveal(isWanted) {
    const box = this.layout?.widest(isWanted);
    if (!box) return;
    const { scrollTop, clientHeight } = this.pane;
    const top = box.row * ROW_HEIGHT;
    if (top < scrollTop || top + ROW_HEIGHT > scrollTop + clientHeight) {
      this.pane.scrollTop = top - clientHeight / 2;
    }
  }

  arrange() {
    if (!this.scene) return;
    const { tree, zoom, skip } = this.scene;
    this.layout = new Layout(tree, zoom, skip, this.pane.clientWidth);
    this.point(undefined);
    this.paint();
  }

  paint() {
    const { scene, layout, pane } = this;
    if (!scene || !layout) return;
    const height = pane.clientHeight;
    // Looking well ahead finds the true end of most graphs, and so the scroll bar's true size.
    const lowest = Math.max(pane.scrollTop, layout.zoom.depth * ROW_HEIGHT) + 3 * height;
    layout.row(Math.ceil(lowest / ROW_HEIGHT));
    byId('flame-extent').style.height = `${layout.rowCount * ROW_HEIGHT}px`;
    byId('graph').classList.toggle('scrolled', pane.scrollTop > 0);
    const context = prepareCanvas(this.canvas, pane.clientWidth, height);
    const painter = new Painter(context, scene.palette, layout, scene.marks);
    painter.paint(pane.scrollTop, height);
    // The key only grows, so that scrolling does not move the graph about.
    for (const entry of byId('change-key').querySelectorAll('span')) {
      if (painter.tones.has(entry.dataset.tone ?? '')) entry.hidden = false;
    }
  }

  /** @param {Scene} scene */
  showTrail({ tree, zoom, skip }) {
    const path = zoom.path();
    const crumb = (/** @type {CallNode} */ node) =>
      button(
        { title: tree.nameOf(node) },
        () => {
          this.zoomTo(node);
          this.pane.focus();
        },
        tree.nameOf(node),
      );
    byId('trail').replaceChildren(
      crumb(tree.root),
      ...(path.length > TRAIL_LENGTH ? [element('span', {}, '…')] : []),
      ...path.slice(-TRAIL_LENGTH).map(crumb),
      ...(skip ? [element('span', {}, 'narrow frames')] : []),
    );
    byId('reset').hidden = !path.length && !skip;
  }

  /**
   * @param {CallNode} node
   * @param {number} skip
   */
  zoomTo(node, skip = 0) {
    if (!this.scene) return;
    const { tree } = this.scene;
    const hasDetails = node.parent && isCode(tree.selection.profile.kinds[node.fn]);
    const zoom = node.path().map((step) => tree.nameOf(step));
    this.update({ zoom, skip, chosen: hasDetails ? tree.nameOf(node) : '' });
  }

  /** @param {Box | undefined} box */
  enter(box) {
    if (box) this.zoomTo(box.node, box.skip);
  }

  /** @param {MouseEvent} event */
  boxUnder(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return this.layout?.boxAt(event.clientX - left, event.clientY - top + this.pane.scrollTop);
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const box = this.boxUnder(event);
    const changed = box !== this.cursor;
    if (changed) this.point(box);
    if (!box || !this.layout) return;
    showTooltip(event.clientX, event.clientY, changed ? describeBox(this.layout, box) : undefined);
  }

  /** @param {Box | undefined} box */
  point(box) {
    this.cursor = box;
    const outline = byId('flame-cursor');
    outline.hidden = !box;
    this.canvas.classList.toggle('pointing', Boolean(box));
    if (!box) {
      hideTooltip();
      return;
    }
    outline.style.left = `${box.x}px`;
    outline.style.top = `${box.row * ROW_HEIGHT}px`;
    outline.style.height = `${ROW_HEIGHT - 1}px`;
    outline.style.width = `${Math.max(box.width - 1, 2)}px`;
  }

  /**
   * Moves the cursor for a reader who may not see the canvas.
   * @param {Box | undefined} box
   */
  walkTo(box) {
    if (!box || !this.layout) return;
    this.point(box);
    const outline = byId('flame-cursor');
    outline.scrollIntoView({ block: 'nearest' });
    const { left, top } = outline.getBoundingClientRect();
    showTooltip(left, top + 8, describeBox(this.layout, box));
    byId('spoken').textContent = byId('tooltip').innerText;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!this.layout || event.altKey || event.ctrlKey || event.metaKey) return;
    const { zoom, skip } = this.layout;
    const zoomedBox = () => this.layout?.row(this.layout.zoom.depth)[0];
    if (event.key.startsWith('Arrow')) {
      this.walkTo(this.cursor ? this.layout.neighbour(this.cursor, event.key) : zoomedBox());
    } else if (event.key === 'Enter' || event.key === 'Backspace') {
      if (event.key === 'Enter') this.enter(this.cursor);
      else this.zoomTo(skip ? zoom : (zoom.parent ?? zoom));
      this.walkTo(zoomedBox());
    } else {
      return;
    }
    event.preventDefault();
  }
}
