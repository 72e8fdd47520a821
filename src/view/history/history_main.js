// Ties the server's page together: the history above, and the graph of what is picked in it below.

import { spellDateTime, spellZone } from '../page/clock.js';
import { button, byId, byIdAs } from '../page/dom.js';
import { fillMenu, FilterMenus, listLabels } from './filter_menus.js';
import { GraphFrame } from './graph_frame.js';
import { Lanes } from './lanes.js';
import {
  addressOf,
  DEFAULT_FOLLOW_MS,
  readPlace,
  storePlace,
  stretchFields,
  viewWithout,
  whereFields,
} from './place.js';
import { spellLength, spellStretch, titleOf } from './wording.js';

/** @import { Chart } from './lanes.js' */
/** @import { Place, Stretch } from './place.js' */

const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3_600_000, 86_400_000];
const PRESETS = Object.entries({
  '5m': 5 * MINUTE_MS,
  '15m': 15 * MINUTE_MS,
  '1h': HOUR_MS,
  '6h': 6 * HOUR_MS,
  '24h': DAY_MS,
  '7d': 7 * DAY_MS,
});
/** A graph reads every window of its time, so a longer one is drawn only when asked for. */
const LONGEST_UNASKED_MS = 2 * HOUR_MS;
const POLL_MS = { unread: 500, least: 3000, most: MINUTE_MS };
const GRAPH_REFRESH_MS = 10_000;
const BAR_PIXELS = 3;

class HistoryPage {
  constructor() {
    this.place = readPlace();
    /** @type {Chart | null} */
    this.chart = null;
    this.chartKey = '';
    this.failure = '';
    this.picksBase = false;
    this.drawsAnyLength = false;
    this.request = new AbortController();
    this.timer = 0;
    this.lanes = new Lanes(
      (stretch, metric) => this.pick(stretch, metric),
      (metric) => this.go({ metric }),
    );
    this.filters = new FilterMenus((where) => this.go({ where }));
    this.graph = new GraphFrame((view, how) => {
      // What the reader has begun to study stays as it is.
      this.place = { ...this.place, view, followMs: this.place.pick ? this.place.followMs : 0 };
      storePlace(this.place, how);
      this.refresh();
    });
    this.setUpRange();
    this.setUpActions();
    this.setUpTheme();
    addEventListener('popstate', () => {
      this.place = readPlace();
      this.refresh();
    });
    document.addEventListener('visibilitychange', () => document.hidden || this.poll());
  }

  /** The graph has the switch, and stores the choice. */
  setUpTheme() {
    const system = matchMedia('(prefers-color-scheme: dark)');
    const follow = () => {
      let theme = system.matches ? 'dark' : 'light';
      try {
        theme = localStorage.getItem('hotwalk-theme') ?? theme;
      } catch {
        // Without storage, the system's choice holds.
      }
      document.documentElement.dataset.theme = theme;
      this.render();
    };
    follow();
    system.addEventListener('change', follow);
    addEventListener('storage', follow);
  }

  setUpRange() {
    const whole = { pick: null, base: null };
    for (const [name, followMs] of PRESETS) {
      byId('presets').append(button({}, () => this.go({ ...whole, range: null, followMs }), name));
    }
    byId('follow').addEventListener('click', () => {
      const [from, to] = this.chart?.range ?? [0, DEFAULT_FOLLOW_MS];
      const followMs = PRESETS.find(([, ms]) => ms >= to - from)?.[1] ?? to - from;
      if (this.place.followMs) this.go({ followMs: 0, range: [from, to] });
      else this.go({ ...whole, range: null, followMs });
    });
    for (const [id, shifts] of Object.entries({
      earlier: [-1, -1],
      wider: [-2, 2],
      later: [1, 1],
    })) {
      byId(id).addEventListener('click', () => {
        if (!this.chart) return;
        const { range, available } = this.chart;
        const half = Math.round((range[1] - range[0]) / 2);
        const [from, to] = range.map((ms, i) => ms + shifts[i] * half);
        const past = Math.max(0, to - available[1]);
        this.go({ followMs: 0, range: [Math.max(0, from - past), to - past] });
      });
    }
    for (const id of ['from', 'to']) {
      byId(id).addEventListener('keydown', ({ key }) => key === 'Enter' && this.readTypedRange());
    }
  }

  /** The server reads the times, so they may be written in any way that --from takes. */
  async readTypedRange() {
    const zone = spellZone(this.chart?.zoneMinutes ?? 0);
    const fields = ['from', 'to'].map((id) => {
      const text = byIdAs(id, HTMLInputElement).value.trim();
      return [id, /^[\d\- ]*\d:[\d:.]+$/.test(text) ? `${text} ${zone}` : text];
    });
    try {
      const { range } = await fetchChart([...fields, ['bars', '1']]);
      byId('lanes').focus();
      this.go({ range, followMs: 0, pick: null, base: null });
    } catch (error) {
      this.fail(error);
    }
  }

  setUpActions() {
    const on = (/** @type {string} */ id, /** @type {(stretch: Stretch) => void} */ action) =>
      byId(id).addEventListener('click', () => {
        const stretch = this.graphStretch();
        if (stretch) action(stretch);
      });
    const compare = (/** @type {Stretch} */ pick, /** @type {Stretch} */ base) =>
      this.go({ pick, base });
    on('zoom', ([from, to]) => {
      const margin = Math.round((to - from) / 4);
      this.go({
        followMs: 0,
        range: [from - margin, Math.min(to + margin, this.chart?.available[1] ?? to)],
      });
    });
    on('unpick', () => this.go({ pick: null, base: null }));
    on('base-chip', () => this.go({ base: null }));
    on('compare-before', (stretch) => compare(stretch, stretchBefore(stretch)));
    on('compare-yesterday', ([from, to]) => compare([from, to], [from - DAY_MS, to - DAY_MS]));
    on('compare-other', () => {
      this.picksBase = !this.picksBase;
      this.render();
    });
    on('draw-anyway', () => {
      this.drawsAnyLength = true;
      this.showGraph(false);
    });
    for (const id of /** @type {const} */ (['metric', 'by'])) {
      const menu = byIdAs(id, HTMLSelectElement);
      menu.addEventListener('change', () => this.go({ [id]: menu.value }));
    }
  }

  /**
   * @param {Stretch} stretch
   * @param {string} metric of the lane in which it was picked
   */
  pick(stretch, metric) {
    if (this.picksBase) this.go({ pick: this.graphStretch(), base: stretch });
    else this.go({ pick: stretch, metric });
  }

  graphStretch() {
    return this.place.pick ?? this.place.range;
  }

  /** The graph has a menu of metrics too. In the history, CPU time stands for samples. */
  metric() {
    const name = /[#&]metric=([^&]+)/.exec(this.place.view)?.[1] ?? this.place.metric;
    return name === 'samples' ? 'cpu' : name || (this.chart?.lanes[0]?.metric ?? '');
  }

  /** @param {Partial<Place>} change by the reader */
  go(change) {
    const before = this.place;
    const place = { ...before, ...change };
    if (this.graphAddress(place) !== this.graphAddress(before) || change.metric) {
      // A time in the graph's view counts from that graph's start.
      place.metric =
        change.metric ?? (before.view.includes('metric=') ? this.metric() : before.metric);
      place.view = viewWithout(place.view, ['time', 'metric']);
    }
    this.place = place;
    this.picksBase = this.drawsAnyLength = false;
    storePlace(place, 'push');
    this.refresh();
  }

  chartFields() {
    const { place } = this;
    const bars = Math.max(50, Math.min(1000, Math.round(innerWidth / BAR_PIXELS)));
    return [
      ...(place.followMs ? [['from', `${place.followMs}ms ago`]] : stretchFields('', place.range)),
      ...whereFields(place),
      ['by', place.by],
      ['bars', String(bars)],
    ];
  }

  refresh() {
    if (JSON.stringify(this.chartFields()) !== this.chartKey || !this.place.range) {
      this.loadChart(false);
    } else {
      this.render();
      this.showGraph(false);
    }
  }

  poll() {
    if (this.place.followMs || this.failure || this.chart?.unread.length) this.loadChart(true);
  }

  /** @param {unknown} error */
  fail(error) {
    this.failure =
      error instanceof TypeError
        ? 'The server does not answer.'
        : String(/** @type {Error} */ (error).message);
    this.render();
  }

  /** @param {boolean} isPoll */
  async loadChart(isPoll) {
    clearTimeout(this.timer);
    this.request.abort();
    const { signal } = (this.request = new AbortController());
    const fields = this.chartFields();
    this.chartKey = JSON.stringify(fields);
    try {
      const chart = await fetchChart(fields, signal);
      if (!isPoll || this.failure || !this.lanes.isInUse()) this.takeChart(chart, isPoll);
    } catch (error) {
      if (signal.aborted) return;
      this.fail(error);
    }
    const [from, to] = this.chart?.range ?? [0, 0];
    const followingMs = Math.max(POLL_MS.least, Math.min(POLL_MS.most, (to - from) / 1000));
    const delayMs = this.chart?.unread.length ? POLL_MS.unread : followingMs;
    this.timer = setTimeout(() => document.hidden || this.poll(), delayMs);
  }

  /**
   * Without a picked stretch, the address names the range of the graph on display.
   * @param {Chart} chart
   * @param {boolean} isPoll
   */
  takeChart(chart, isPoll) {
    this.chart = chart;
    this.failure = '';
    const { followMs, pick, range } = this.place;
    const isDue = !this.drawsAnyLength && this.graph.mayRefresh(GRAPH_REFRESH_MS);
    if (followMs && (!range || pick || (isPoll && isDue))) {
      this.place = { ...this.place, range: chart.range };
      storePlace(this.place, 'replace');
    }
    this.render();
    if (!isPoll || this.place.range !== range || !this.graph.loadedAtMs) this.showGraph(isPoll);
  }

  /**
   * @param {Place} place
   * @param {string[][]} [more] in place of the base
   */
  graphAddress(place, more = stretchFields('base-', place.base)) {
    return addressOf('flame', [
      ...stretchFields('', place.pick ?? place.range),
      ['metric', place.metric],
      ...whereFields(place),
      ...more,
    ]);
  }

  /** @param {boolean} isRefresh */
  showGraph(isRefresh) {
    const { place, chart } = this;
    const stretches = [this.graphStretch(), place.base].flatMap((stretch) =>
      stretch ? [stretch] : [],
    );
    if (!chart || !stretches.length) return;
    const [first, last] = chart.available;
    const lengthMs = Math.max(
      ...stretches.map(([from, to]) => Math.min(to, last) - Math.max(from, first)),
    );
    if (lengthMs > LONGEST_UNASKED_MS && !this.drawsAnyLength) {
      const text = `Pick a stretch in the history to see its graph. Reading ${spellLength(lengthMs)} takes a while.`;
      this.graph.replaceWithNote(text, true);
    } else {
      this.graph.show(this.graphAddress(place), place.view, isRefresh);
    }
  }

  render() {
    const { chart, place } = this;
    const troubles = [this.failure, ...(chart ? troublesOf(chart) : [])].filter(Boolean);
    byId('trouble').hidden = !troubles.length;
    byId('trouble').textContent = troubles.join(' ');
    if (!chart) return;
    byId('host').textContent = chart.host;
    byId('target').textContent = chart.target;
    document.title = `${chart.host} · hotwalk`;
    const metric = this.metric();
    const labels = listLabels(chart.labels, place.where);
    const metrics = new Set([...chart.lanes.map((lane) => lane.metric), metric]);
    const keys = new Set(['service', ...labels.map(({ key }) => key), place.by || 'service']);
    fillMenu(
      byIdAs('metric', HTMLSelectElement),
      [...metrics].map((name) => [name, titleOf(name)]),
      metric,
    );
    fillMenu(
      byIdAs('by', HTMLSelectElement),
      [...keys].map((key) => [key, key]),
      place.by || 'service',
    );
    this.filters.show(labels, place.where);
    this.lanes.show(chart, place, metric, this.picksBase);
    this.renderRange(chart);
    this.renderActions(chart);
  }

  /** @param {Chart} chart */
  renderRange({ range, available, zoneMinutes }) {
    const { followMs } = this.place;
    [...byId('presets').children].forEach((preset, i) =>
      preset.setAttribute('aria-pressed', String(PRESETS[i][1] === followMs)),
    );
    byId('follow').setAttribute('aria-pressed', String(followMs > 0));
    byIdAs('later', HTMLButtonElement).disabled = followMs > 0;
    byIdAs('earlier', HTMLButtonElement).disabled = range[0] <= available[0];
    byId('zone').textContent = spellZone(zoneMinutes);
    if (byId('times').contains(document.activeElement)) return;
    ['from', 'to'].forEach(
      (id, i) => (byIdAs(id, HTMLInputElement).value = spellDateTime(range[i], zoneMinutes)),
    );
  }

  /** @param {Chart} chart */
  renderActions({ available, zoneMinutes, missingMs }) {
    const { place } = this;
    const stretch = this.graphStretch();
    if (!stretch) return;
    const spell = (/** @type {Stretch} */ given) => spellStretch(given, zoneMinutes, available[1]);
    const gaps = missingMs ? ` · ${spellLength(missingMs)} not recorded` : '';
    byId('picked').textContent = this.picksBase
      ? 'Now drag across the stretch to compare with'
      : place.pick
        ? spell(place.pick)
        : `Drag to pick a stretch${gaps}`;
    byId('zoom').hidden = byId('unpick').hidden = !place.pick || this.picksBase;
    byId('compare').hidden = place.base !== null;
    byId('base-chip').hidden = !place.base;
    byId('base-chip').textContent = place.base ? `Compared with ${spell(place.base)}` : '';
    const [start, end] = stretchBefore(stretch);
    byId('compare-before').textContent =
      `the ${end - start === MINUTE_MS ? 'minute' : spellLength(end - start)} before`;
    byId('compare-before').hidden = end <= available[0];
    byId('compare-yesterday').hidden = stretch[1] - DAY_MS <= available[0] || end - start > DAY_MS;
    byId('compare-other').setAttribute('aria-pressed', String(this.picksBase));
    byIdAs('download', HTMLAnchorElement).href = this.graphAddress(place, [['format', 'pprof']]);
  }
}

/**
 * As long as the stretch, and at least a minute.
 * @param {Stretch} stretch
 * @returns {Stretch}
 */
function stretchBefore([from, to]) {
  return [from - Math.max(MINUTE_MS, to - from), from];
}

/** @param {Chart} chart */
function troublesOf({ trouble, ignoredKeys, unread }) {
  return [
    trouble && `Not recording: ${trouble}.`,
    unread.length ? 'Some windows are still being read into the index.' : '',
    ignoredKeys.length
      ? `The history lacks the values of ${ignoredKeys.join(' and ')}, so only the graph is filtered by them.`
      : '',
  ];
}

/**
 * @param {string[][]} fields
 * @param {AbortSignal} [signal]
 * @returns {Promise<Chart>}
 */
async function fetchChart(fields, signal) {
  const answer = await fetch(addressOf('history', fields), { signal });
  if (!answer.ok) throw new Error(`The server refuses: ${(await answer.text()).trim()}.`);
  return answer.json();
}

new HistoryPage().refresh();
byId('loading').remove();
