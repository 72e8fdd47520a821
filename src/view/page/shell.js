// What surrounds the profile: the theme, the dialogs and the divider between the panes.

import { byId, byIdAs } from './dom.js';
import { isInServersPage } from './state.js';

const THEME_KEY = 'hotwalk-theme';
const DARK_SYSTEM = matchMedia('(prefers-color-scheme: dark)');
const DIVIDER_KEY_STEP = 40;

/** The theme is the reader's own, so it stays in the browser and out of links. */
function storedTheme() {
  try {
    return localStorage.getItem(THEME_KEY);
  } catch {
    return null;
  }
}

/** @param {string} theme */
function storeTheme(theme) {
  try {
    localStorage.setItem(THEME_KEY, theme);
  } catch {
    // Without storage, the choice lasts as long as the page.
  }
}

/** @param {() => void} repaint */
function setUpTheme(repaint) {
  const { dataset } = document.documentElement;
  const follow = () => (dataset.theme = storedTheme() ?? (DARK_SYSTEM.matches ? 'dark' : 'light'));
  follow();
  DARK_SYSTEM.addEventListener('change', () => {
    follow();
    repaint();
  });
  byId('theme').addEventListener('click', () => {
    storeTheme((dataset.theme = dataset.theme === 'dark' ? 'light' : 'dark'));
    repaint();
  });
}

/**
 * Moving the window to another screen changes the density of pixels, but no size.
 * @param {() => void} repaint
 */
function followDensity(repaint) {
  matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener(
    'change',
    () => {
      repaint();
      followDensity(repaint);
    },
    { once: true },
  );
}

function setUpDivider() {
  const [divider, lower] = [byId('divider'), byId('lower')];
  const resize = (/** @type {number} */ height) => {
    const share = Math.round(Math.max(0, Math.min(70, (100 * height) / innerHeight)));
    lower.style.setProperty('--height', `${share}vh`);
    divider.setAttribute('aria-valuenow', String(share));
  };
  divider.addEventListener('pointerdown', (event) => divider.setPointerCapture(event.pointerId));
  divider.addEventListener('pointermove', (event) => {
    if (divider.hasPointerCapture(event.pointerId)) resize(innerHeight - event.clientY);
  });
  divider.addEventListener('keydown', (event) => {
    const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (direction) resize(lower.offsetHeight + direction * DIVIDER_KEY_STEP);
  });
}

/** @param {() => void} repaint for when colours or pixels change */
export function setUpShell(repaint) {
  document.body.classList.toggle('framed', isInServersPage());
  setUpTheme(repaint);
  followDensity(repaint);
  setUpDivider();
  for (const name of ['about', 'help']) {
    const dialog = byIdAs(name, HTMLDialogElement);
    byId(`open-${name}`).addEventListener('click', () => dialog.showModal());
    dialog.addEventListener('click', (event) => event.target === dialog && dialog.close());
  }
}
