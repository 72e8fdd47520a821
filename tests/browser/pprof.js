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
  if (!table.includes(key)) table.push(key);
  return table.indexOf(key) + 1;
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
      ...Object.entries(labels).map(([key, value]) => [
        3,
        message([1, string(key)], [2, string(value)]),
      ]),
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
    ...['', ...strings].map((text) => [6, [...Buffer.from(text)]]),
  ];
  return Buffer.from(message(...fields));
}

module.exports = { pprof };
