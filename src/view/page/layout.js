// Places the frames of a zoomed tree in rows. Rows are made only as far down as they are needed.

/** @import { CallNode, CallTree } from './tree.js' */

export const ROW_HEIGHT = 18;
const MIN_BOX_WIDTH = 1;
const ROWS_SEARCHED = 256;
const TRUNK_SHARE = 0.9;

/**
 * A frame; or with `skip`, all the children of `node` from that one on, which are each too narrow.
 * @typedef {object} Box
 * @property {CallNode} node
 * @property {number} row
 * @property {number} x
 * @property {number} width
 * @property {number} [skip]
 */

export class Layout {
  /**
   * @param {CallTree} tree
   * @param {CallNode} zoom
   * @param {number} skip how many of its children to leave out
   * @param {number} width in CSS pixels
   */
  constructor(tree, zoom, skip, width) {
    this.tree = tree;
    this.zoom = zoom;
    const children = tree.childrenOf(zoom);
    this.skip = children[skip]?.width ? skip : 0;
    this.offset = this.skip ? children[skip].offset : zoom.offset;
    const span = this.skip ? this.restOf(zoom, skip).width : zoom.width;
    this.scale = width / span;
    /** @type {Box[][]} */
    this.rows = span
      ? [tree.root, ...zoom.path()].map((node, row) => [{ node, row, x: 0, width }])
      : [];
    this.complete = !span;
    this.deepest = tree.stacksOf(zoom).reduce((most, i) => Math.max(most, tree.length[i]), 0);
  }

  /** Until the last row is made, an upper bound. */
  get rowCount() {
    return this.complete ? this.rows.length : this.deepest + 1;
  }

  /**
   * The children of a node from one on, taken together.
   * @param {CallNode} node
   * @param {number} skip
   */
  restOf(node, skip) {
    const children = this.tree.childrenOf(node);
    const rest = { frames: 0, first: children[skip].first, count: 0, width: 0, value: 0, base: 0 };
    for (let i = skip; i < children.length && children[i].width; i++) {
      rest.frames++;
      rest.count += children[i].count;
      rest.width += children[i].width;
      rest.value += children[i].value;
      rest.base += children[i].base;
    }
    return rest;
  }

  /**
   * @param {number} index
   * @returns {Box[]} from left to right
   */
  row(index) {
    while (!this.complete && this.rows.length <= index) {
      /** @type {Box[]} */
      const row = [];
      for (const { node, skip } of this.rows[this.rows.length - 1]) {
        if (skip === undefined) this.placeChildren(node, row);
      }
      if (row.length) this.rows.push(row);
      else this.complete = true;
    }
    return this.rows[index] ?? [];
  }

  /**
   * @param {CallNode} parent
   * @param {Box[]} boxes
   */
  placeChildren(parent, boxes) {
    const children = this.tree.childrenOf(parent);
    const row = parent.depth + 1;
    const first = parent === this.zoom ? this.skip : 0;
    for (let i = first; i < children.length; i++) {
      const node = children[i];
      const x = (node.offset - this.offset) * this.scale;
      const width = node.width * this.scale;
      if (width >= MIN_BOX_WIDTH) {
        boxes.push({ node, row, x, width });
        continue;
      }
      const restWidth = this.restOf(parent, i).width * this.scale;
      if (restWidth >= MIN_BOX_WIDTH)
        boxes.push({ node: parent, row, x, width: restWidth, skip: i });
      return;
    }
  }

  /** The first row in which no frame has nearly all of the width; the zoom's, if there is none. */
  firstFork() {
    for (let row = this.zoom.depth; row < this.zoom.depth + ROWS_SEARCHED; row++) {
      const widest = this.row(row).at(0);
      if (!widest) break;
      if (widest.node.width < TRUNK_SHARE * this.zoom.width) return row;
    }
    return this.zoom.depth;
  }

  /**
   * Looks from the zoomed frame down, as far as takes no noticeable time.
   * @param {(fn: number) => boolean} isWanted
   */
  widest(isWanted) {
    /** @type {Box | undefined} */
    let found;
    for (let row = this.zoom.depth; row < this.zoom.depth + ROWS_SEARCHED; row++) {
      for (const box of this.row(row)) {
        const isFrame = box.skip === undefined && box.node.parent;
        if (isFrame && box.width > (found?.width ?? 0) && isWanted(box.node.fn)) found = box;
      }
    }
    return found;
  }

  /**
   * @param {number} x
   * @param {number} y from the top of the first row
   */
  boxAt(x, y) {
    return this.row(Math.floor(y / ROW_HEIGHT)).find((box) => x >= box.x && x < box.x + box.width);
  }

  /**
   * @param {Box} box
   * @param {string} key the name of an arrow key
   * @returns {Box | undefined}
   */
  neighbour(box, key) {
    const row = this.row(box.row);
    if (key === 'ArrowLeft') return row[row.indexOf(box) - 1];
    if (key === 'ArrowRight') return row[row.indexOf(box) + 1];
    const parentOf = (/** @type {Box} */ { node, skip }) =>
      skip === undefined ? node.parent : node;
    if (key === 'ArrowUp') return this.row(box.row - 1).find(({ node }) => node === parentOf(box));
    return this.row(box.row + 1).find((below) => parentOf(below) === box.node);
  }
}
