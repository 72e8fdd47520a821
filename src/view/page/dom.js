// Builds elements. Whatever comes from a profile enters the page as a text node, never as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {Record<string, string>} attributes
 * @param {() => void} action
 * @param {(Node | string)[]} children
 */
export function button(attributes, action, ...children) {
  const made = element('button', { type: 'button', ...attributes }, ...children);
  made.addEventListener('click', action);
  return made;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byIdAs(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} "${id}"`);
  return found;
}

/** @param {string} id */
export function byId(id) {
  return byIdAs(id, HTMLElement);
}

/** @param {string} kind */
export function swatch(kind) {
  return element('i', { class: `swatch ${kind}` });
}

/**
 * Gives a canvas one pixel for each of the screen's, and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width in CSS pixels, like the height and all drawing afterwards
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  const ratio = devicePixelRatio;
  const [across, down] = [Math.floor(width * ratio), Math.floor(height * ratio)];
  if (canvas.width !== across || canvas.height !== down) {
    canvas.width = across;
    canvas.height = down;
  }
  canvas.style.width = `${across / ratio}px`;
  canvas.style.height = `${down / ratio}px`;
  const context = canvas.getContext('2d');
  if (!context) throw new Error('this browser cannot draw on a canvas');
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

/**
 * The nearest edge between two of the screen's pixels.
 * @param {number} position
 * @param {number} ratio
 */
export function snap(position, ratio) {
  return Math.round(position * ratio) / ratio;
}

/**
 * Marks an area about which nothing is known.
 * @param {CanvasRenderingContext2D} context
 * @param {string} colour
 * @param {[number, number, number, number]} area x, y, width and height
 */
export function hatch(context, colour, [x, y, width, height]) {
  const spacing = 7;
  context.save();
  context.beginPath();
  context.rect(x, y, width, height);
  context.clip();
  context.beginPath();
  const end = Math.min(x + width, context.canvas.width);
  for (
    let foot = Math.floor((Math.max(x, 0) - height) / spacing) * spacing;
    foot < end;
    foot += spacing
  ) {
    context.moveTo(foot, y + height);
    context.lineTo(foot + height, y);
  }
  context.globalAlpha = 0.45;
  context.strokeStyle = colour;
  context.stroke();
  context.restore();
}

/**
 * Shows the tooltip beside a point of the window, on the side that has room.
 * @param {number} x
 * @param {number} y
 * @param {Node[]} [content] left as it is if not given
 */
export function showTooltip(x, y, content) {
  const tooltip = byId('tooltip');
  if (content) tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.max(4, Math.min(x + 12, document.documentElement.clientWidth - width - 4));
  const top = y + height + 22 > innerHeight ? Math.max(4, y - height - 12) : y + 18;
  tooltip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
}

export function hideTooltip() {
  byId('tooltip').hidden = true;
}
