// The call tree. A node is a stretch of one shared list of stacks, and is split into its children
// only when they are asked for, so the work follows what is on screen and not the profile's size.

/** @import { Selection } from './selection.js' */

export class CallNode {
  /**
   * @param {CallNode | null} parent
   * @param {number} fn -1 at the root
   */
  constructor(parent, fn) {
    this.parent = parent;
    this.fn = fn;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** Its stacks are `order[first]` and the `count - 1` after it. */
    this.first = 0;
    this.count = 0;
    /** How many of them have it inlined. */
    this.inlined = 0;
    /** Its place along the graph, in units of cost. */
    this.offset = 0;
    this.width = 0;
    this.value = 0;
    this.base = 0;
    /** @type {CallNode[] | null} */
    this.children = null;
  }

  /** The nodes from below the root down to this one. */
  path() {
    const nodes = [];
    for (let node = /** @type {CallNode} */ (this); node.parent; node = node.parent) {
      nodes.push(node);
    }
    return nodes.reverse();
  }
}

export class CallTree {
  /**
   * @param {Selection} selection
   * @param {Float64Array} widths by stack
   * @param {boolean} inverted
   * @param {number} focus a function at which every stack is to start, or -1
   */
  constructor(selection, widths, inverted, focus) {
    this.selection = selection;
    this.widths = widths;
    this.inverted = inverted;
    this.sites = selection.stacks.sites;
    this.functionOf = selection.profile.sites.fn;
    this.step = inverted ? -1 : 1;
    /** By stack: where in `sites` its first frame is, and how many it has. */
    this.origin = new Int32Array(widths.length);
    this.length = new Uint32Array(widths.length);
    this.order = selection.live.filter((stack) => this.place(stack, focus));
    this.spare = new Uint32Array(this.order.length);
    /** @type {(CallNode | null)[]} By function, while a node is being split. */
    this.slots = new Array(selection.profile.names.length).fill(null);
    this.root = new CallNode(null, -1);
    for (const stack of this.order) this.add(this.root, stack);
  }

  /**
   * @param {number} stack
   * @param {number} focus
   * @returns {boolean} whether the stack belongs in the tree
   */
  place(stack, focus) {
    const { starts } = this.selection.stacks;
    let length = starts[stack + 1] - starts[stack];
    let at = this.inverted ? starts[stack + 1] - 1 : starts[stack];
    while (focus >= 0 && length && this.functionOf[this.sites[at]] !== focus) {
      at += this.step;
      length--;
    }
    this.origin[stack] = at;
    this.length[stack] = length;
    return focus < 0 || length > 0;
  }

  /**
   * @param {CallNode} node
   * @param {number} stack
   */
  add(node, stack) {
    node.count++;
    node.width += this.widths[stack];
    node.value += this.selection.value[stack];
    node.base += this.selection.base[stack];
  }

  /**
   * @param {number} stack
   * @param {number} depth 0 for the frame below the root
   */
  siteAt(stack, depth) {
    return this.sites[this.origin[stack] + depth * this.step];
  }

  /** @param {CallNode} node */
  stacksOf(node) {
    return this.order.subarray(node.first, node.first + node.count);
  }

  /**
   * @param {CallNode} node
   * @returns {CallNode[]} the widest first
   */
  childrenOf(node) {
    if (!node.children) {
      node.children = this.gather(node);
      this.distribute(node, node.children);
    }
    return node.children;
  }

  /** @param {CallNode} node */
  gather(node) {
    const { names, sites } = this.selection.profile;
    const children = [];
    for (let i = node.first; i < node.first + node.count; i++) {
      const stack = this.order[i];
      if (this.length[stack] <= node.depth) continue;
      const site = this.siteAt(stack, node.depth);
      const fn = this.functionOf[site];
      let child = this.slots[fn];
      if (!child) children.push((child = this.slots[fn] = new CallNode(node, fn)));
      child.inlined += sites.inlined[site];
      this.add(child, stack);
    }
    return children.sort((a, b) => b.width - a.width || (names[a.fn] < names[b.fn] ? -1 : 1));
  }

  /**
   * Reorders a node's stacks so that each child's lie together, and those that end here last.
   * @param {CallNode} node
   * @param {CallNode[]} children
   */
  distribute(node, children) {
    let { first: end, offset } = node;
    for (const child of children) {
      child.first = end += child.count;
      child.offset = offset;
      offset += child.width;
    }
    for (let i = node.first; i < node.first + node.count; i++) {
      const stack = this.order[i];
      const goesOn = this.length[stack] > node.depth;
      const child = goesOn ? this.slots[this.functionOf[this.siteAt(stack, node.depth)]] : null;
      this.spare[child ? --child.first : end++] = stack;
    }
    for (let i = node.first; i < end; i++) this.order[i] = this.spare[i];
    for (const child of children) this.slots[child.fn] = null;
  }

  /**
   * The cost of the stacks that end at a node.
   * @param {CallNode} node
   */
  selfOf(node) {
    const own = new CallNode(null, node.fn);
    for (const stack of this.stacksOf(node)) {
      if (this.length[stack] === node.depth) this.add(own, stack);
    }
    return own;
  }

  /** @param {CallNode} node */
  nameOf(node) {
    return node.parent ? this.selection.profile.names[node.fn] : 'all';
  }

  /**
   * Follows a path of names as far as it exists.
   * @param {string[]} path
   */
  find(path) {
    let node = this.root;
    for (const name of path) {
      const child = this.childrenOf(node).find((other) => this.nameOf(other) === name);
      if (!child?.width) break;
      node = child;
    }
    return node;
  }
}
