// Shows /flame in a frame. Each graph loads unseen in a frame of its own, and then takes the place of
// the one before, so nothing flickers and the frames add no step to the tab's history.

import { byId, element } from '../page/dom.js';

export class GraphFrame {
  /** @param {(view: string, how: 'push' | 'replace') => void} onView the reader changed the view */
  constructor(onView) {
    this.onView = onView;
    /** @type {HTMLIFrameElement | null} */
    this.frame = null;
    /** @type {HTMLIFrameElement | null} */
    this.coming = null;
    this.address = '';
    this.loadedAtMs = 0;
    this.loadingMs = 0;
  }

  /**
   * @param {string} text empty for no note
   * @param {boolean} [offersToDraw]
   */
  note(text, offersToDraw = false) {
    byId('graph-note').hidden = !text;
    byId('graph-text').textContent = text;
    byId('draw-anyway').hidden = !offersToDraw;
  }

  /**
   * @param {string} text
   * @param {boolean} [offersToDraw]
   */
  replaceWithNote(text, offersToDraw) {
    this.frame?.remove();
    this.coming?.remove();
    this.frame = this.coming = null;
    this.address = '';
    this.note(text, offersToDraw);
  }

  /**
   * @param {string} address
   * @param {string} view
   * @param {boolean} isRefresh the graph on display is still nearly right
   */
  show(address, view, isRefresh) {
    if (address === this.address) {
      this.setView(view);
      return;
    }
    this.address = address;
    this.coming?.remove();
    const startMs = performance.now();
    // An empty fragment would scroll this page to the frame.
    const src = address + (view === '#' ? '' : view);
    const coming = element('iframe', {
      class: 'coming',
      title: 'Flame graph',
      src,
    });
    coming.addEventListener('load', () => {
      this.loadedAtMs = performance.now();
      this.loadingMs = this.loadedAtMs - startMs;
      this.reveal(coming);
    });
    this.frame?.classList.toggle('stale', !isRefresh);
    this.note(this.frame ? '' : 'Drawing…');
    byId('graph').setAttribute('aria-busy', 'true');
    byId('graph').append((this.coming = coming));
  }

  /** @param {HTMLIFrameElement} frame */
  reveal(frame) {
    byId('graph').removeAttribute('aria-busy');
    const page = frame.contentDocument;
    if (page?.contentType !== 'text/html') {
      const refusal = page?.body.textContent?.trim() || 'the server does not answer';
      this.replaceWithNote(`No graph: ${refusal}.`);
      this.loadedAtMs = performance.now();
      return;
    }
    this.frame?.remove();
    [this.frame, this.coming] = [frame, null];
    frame.classList.remove('coming');
    this.note('');
    frame.contentWindow?.addEventListener('hotwalk-view', (event) =>
      this.onView(page.location.hash, /** @type {CustomEvent} */ (event).detail),
    );
  }

  /** @param {string} view */
  setView(view) {
    const inner = this.coming ? null : this.frame?.contentWindow;
    if (!inner || (inner.location.hash || '#') === (view || '#')) return;
    inner.history.replaceState(null, '', this.address + (view || '#'));
    inner.dispatchEvent(new PopStateEvent('popstate'));
  }

  /**
   * Drawing takes at most a tenth of the time, and never happens under the reader's hand.
   * @param {number} leastAgeMs
   */
  mayRefresh(leastAgeMs) {
    const isInUse = this.frame?.matches(':hover') || document.activeElement === this.frame;
    const ageMs = performance.now() - this.loadedAtMs;
    return !this.coming && !isInUse && ageMs > Math.max(leastAgeMs, 10 * this.loadingMs);
  }
}
