// Runs interpreted, compiled and built-in code, for as many CPU seconds as its argument says.
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function shuffleText(count) {
  const rows = Array.from({ length: count }, (_, i) => ({ id: i, name: `row ${(i * 7919) % count}` }));
  rows.sort((a, b) => (a.name < b.name ? -1 : 1));
  return JSON.parse(JSON.stringify(rows)).filter((row) => /[1-4]7$/.test(row.name)).length;
}

function work(seconds) {
  let total = 0;
  while (process.cpuUsage().user < seconds * 1e6) {
    total += fibonacci(27) + shuffleText(2000);
  }
  return total;
}

work(Number(process.argv[2]));
