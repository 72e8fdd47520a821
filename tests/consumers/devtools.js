// Reads a .cpuprofile or a trace with the engine of Chrome's DevTools, and prints what it sees.

import fs from 'node:fs';

// Each stack with its own time in microseconds, as folded text.
async function printCpuProfile(json) {
  const { CPUProfileDataModel } =
    await import('@paulirish/trace_engine/models/cpu_profile/CPUProfileDataModel.js');
  const model = new CPUProfileDataModel(json);
  const times = new Map();
  const open = [];
  model.forEachFrame(
    (depth, node) => open.push(node.functionName),
    (depth, node, index, start, total, self) => {
      const stack = open.join(';');
      times.set(stack, (times.get(stack) ?? 0) + self);
      open.pop();
    },
  );
  for (const [stack, ms] of [...times].sort()) {
    if (Math.round(ms * 1000) && stack !== '(idle)') console.log(stack, Math.round(ms * 1000));
  }
}

// Each thread's calls as the engine nests them: "thread;caller;callee START DURATION". Then
// "span NAME START DURATION" and "marker NAME TIME".
async function printTrace(json) {
  const { Handlers, Helpers } = await import('@paulirish/trace_engine/models/trace/trace.js');
  const { Meta, Renderer, Samples, NetworkRequests, UserTimings } = Handlers.ModelHandlers;
  for (const handler of [Meta, Samples, NetworkRequests, Renderer, UserTimings]) {
    handler.reset();
    json.traceEvents.forEach((event) => handler.handleEvent(event));
    await handler.finalize({});
  }
  const printSpan = (node, above) => {
    const stack = `${above};${node.entry.name}`;
    const { startTime, duration } = Helpers.Timing.eventTimingsMicroSeconds(node.entry);
    console.log(stack, startTime, duration);
    node.children.forEach((child) => printSpan(child, stack));
  };
  for (const { threads } of Renderer.data().processes.values()) {
    for (const { name, tree } of threads.values())
      tree?.roots.forEach((root) => printSpan(root, name));
  }
  const { performanceMeasures, performanceMarks } = UserTimings.data();
  for (const { name, ts, dur } of performanceMeasures) console.log('span', name, ts, dur);
  for (const { name, ts } of performanceMarks) console.log('marker', name, ts);
}

const json = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
await (json.traceEvents ? printTrace(json) : printCpuProfile(json));
