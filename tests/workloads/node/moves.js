// Makes functions that call only their own kind, while the heap is compacted and the old ones die.
// Those of number N are in the file mN.js, from line N + 1 on. It needs --expose-gc.
'use strict';
const vm = require('node:vm');

function make(n) {
  const source = `${'\n'.repeat(n)}function inner${n}(x) { for (let i = 0; i < 500; i++) x = (x * 31 + i) | 0; return [x]; }
    function middle${n}(x) { return inner${n}(x)[0] + 1; }
    function outer${n}(x) { for (let i = 0; i < 200; i++) x = middle${n}(x); return x; }
    return outer${n};`;
  return vm.runInThisContext(`(() => {${source}})()`, `m${n}.js`);
}

const living = [];
for (let n = 1; n <= Number(process.argv[2]); n++) {
  living[n % 4] = make(n);
  for (let round = 0; round < 2; round++) living.forEach((outer) => outer(n));
  globalThis.gc();
}
