// Writes just enough pprof for a test to give a profile labels, lines and several metrics.

function varint(number) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(number));
  for (; rest >= 128n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return [...bytes, Number(rest)];
}

/** Fields are pairs of a tag and either a number or bytes. */
function message(...fields) {
  return fields.flatMap(([tag, value]) =>
    Array.isArray(value)
      ? [...varint(tag * 8 + 2), ...varint(value.length), ...value]
      : [...varint(tag * 8), ...varint(value)],
  );
}

/** Gives equal keys one id, counted from 1. */
function idIn(table, key) {
  return table.indexOf(key) + 1 || table.push(key);
}

/** A table of events: its width, and then each cell's difference from the one above. */
function table(rows) {
  const zigzag = (n) => (n < 0 ? -2 * n - 1 : 2 * n);
  const cells = rows.flatMap((row, i) => row.map((n, k) => zigzag(n - (rows[i - 1]?.[k] ?? 0))));
  return [rows[0].length, ...cells].flatMap(varint);
}

/** The fields for the `spans`, `markers` and `levels` of live bytes in `about`. */
function eventFields({ spans = [], markers = [], levels = [] }, string) {
  const sets = [];
  const set = (labels = {}) => sets.push([1100, message(...labelFields(labels, string))]);
  const tables = [
    [
      1101,
      spans.map(({ startNs, durationNs, number, parent = number, labels, attributes }) => [
        startNs,
        durationNs,
        number,
        number - parent,
        set(labels),
        set(attributes),
        0,
      ]),
    ],
    [1103, markers.map(({ timeNs, name, labels }) => [timeNs, string(name), set(labels), 0])],
    [
      1104,
      levels.map(({ timeNs, value, labels }) => [
        timeNs,
        value,
        string('live'),
        string('bytes'),
        set(labels),
      ]),
    ],
  ];
  return [
    ...sets,
    ...tables.filter(([, rows]) => rows.length).map(([tag, rows]) => [tag, table(rows)]),
  ];
}

function labelFields(labels, string) {
  return Object.entries(labels).map(([key, value]) => [
    3,
    message([1, string(key)], [2, string(value)]),
  ]);
}

/**
 * A metric is "name/unit". A sample has `values`, `labels` and a `stack` such as
 * "main:10;parse:20+peek:30", where numbers are lines and "+" joins what is inlined.
 * `timeNs` in a sample, and `about`, fill the fields that hotwalk adds to the format.
 */
function pprof(metrics, samples, about = {}) {
  const [strings, functions, locations] = [[], [], []];
  const string = (text) => idIn(strings, text);
  const sample = ({ stack, values, labels = {}, timeNs }) =>
    message(
      ...stack
        .split(';')
        .reverse()
        .map((place) => [1, idIn(locations, place)]),
      ...values.map((value) => [2, value]),
      ...(timeNs === undefined ? [] : [[1001, [timeNs, ...values].flatMap((n) => varint(2 * n))]]),
      ...labelFields(labels, string),
    );
  const line = (frame) => {
    const [name, number = 0] = frame.split(':');
    return [4, message([1, idIn(functions, name)], [2, number])];
  };
  const fields = [
    ...metrics.map((metric) => [
      1,
      message(...metric.split('/').map((word, i) => [i + 1, string(word)])),
    ]),
    ...samples.map((entry) => [2, sample(entry)]),
    ...locations.map((place, i) => [
      4,
      message([1, i + 1], ...place.split('+').reverse().map(line)),
    ]),
    ...functions.map((name, i) => [
      5,
      message(
        [1, i + 1],
        [2, string(name)],
        [4, string('/src/app.c')],
        [1000, about.kinds?.[name] ?? 0],
        [1002, string('app.c')],
      ),
    ]),
    [9, about.startUnixNs ?? 0],
    [10, about.durationNs ?? 0],
    [1000, 1],
    [1002, Number(samples[0].timeNs !== undefined)],
    ...Object.entries(about.facts ?? {}).map(([key, value]) => [
      1003,
      message([1, string(key)], [2, string(value)]),
    ]),
    ...(about.notices ?? []).map((notice) => [1004, string(notice)]),
    [1006, about.lost ?? 0],
    ...Object.entries(about.kept ?? {}).map(([end, count]) => [
      1008,
      message([1, string(end)], [3, count]),
    ]),
    ...eventFields(about, string),
    ...['', ...strings].map((text) => [6, [...Buffer.from(text)]]),
  ];
  return Buffer.from(message(...fields));
}

module.exports = { pprof };
