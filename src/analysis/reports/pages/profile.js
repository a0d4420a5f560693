// The page of a profile. Choosing a step anywhere shows it everywhere.

const TYPE_COLORS = 7;
const typeColors = new Map(report.by_type.slice(0, TYPE_COLORS).map(({ name }, i) => [name, `var(--color-${i})`]));
const colorOf = (type) => typeColors.get(type) ?? "var(--color-rest)";

const steps = report.steps.map((step, place) => {
  const type = step.operators[0]?.type ?? step.kernel;
  const kernel = step.reference ? `${step.kernel} (reference)` : step.kernel;
  return { ...step, place, type, kernel, name: step.sources[0] ?? step.kernel, color: colorOf(type) };
});
const computingSteps = steps.filter((step) => step.flops > 0 && step.bytes > 0 && step.gflops > 0 && isFinite(step.gflops));
const rooflinePoint = (step) => [step.flops / step.bytes, step.gflops];
let chosenStep;

function showHeader() {
  const threads = `${report.threads} thread${report.threads === 1 ? "" : "s"}`;
  document.title = `Profile of ${visible(report.model || "a model")}`;
  setChildren("title", [report.model || "Profile"]);
  setChildren("subtitle", [["Sanderling profile", threads, report.instruction_set].filter(Boolean).join(" · ")]);
  setFigures([
    ["median run", duration(report.total.median_ms)],
    ["p10 to p90", `${duration(report.total.p10_ms)} – ${duration(report.total.p90_ms)}`],
    ["runs", whole(report.runs)],
    ["steps", whole(steps.length)],
    ["operators", whole(new Set(steps.flatMap((step) => step.operators.map(({ path, name }) => path || name))).size)],
  ]);
}

function drawRoof() {
  const peak = most(computingSteps.map((step) => step.gflops));
  const bandwidth = most(computingSteps.map((step) => (step.gflops * step.bytes) / step.flops));
  const start = Math.max(roofline.horizontal.scale.low, roofline.vertical.scale.low / bandwidth);
  const corners = [[start, start * bandwidth], [peak / bandwidth, peak], [roofline.horizontal.scale.high, peak]];
  roofline.line(corners, "var(--faint)", "line dashed");
  roofline.text(roofline.right - 4, roofline.bottom - 6, `${figure(bandwidth)} GB/s, ${figure(peak)} GFLOP/s`, "end");
}

/** A dot's area tells the step's share of the time. */
function drawRoofline() {
  const points = computingSteps.map(rooflinePoint);
  roofline.begin(
    252,
    { scale: logScale(points.map(([x]) => x)), title: "FLOPs per byte" },
    { scale: logScale(points.map(([, y]) => y)), title: "GFLOP/s" },
    52,
  );
  if (points.length === 0) return;
  drawRoof();
  const largest = most(computingSteps.map((step) => step.share)) || 1;
  const sizeOf = (step) => Math.max(4, Math.round(13 * Math.sqrt(step.share / largest)));
  for (const [size, ofSize] of [...groupBy(computingSteps, sizeOf)].sort(([a], [b]) => b - a)) {
    for (const [color, group] of groupBy(ofSize, (step) => step.color)) roofline.dots(group.map(rooflinePoint), color, size);
  }
  if (computingSteps.includes(chosenStep)) roofline.ring(rooflinePoint(chosenStep));
}

function stepNear(x, y) {
  const distance = ([intensity, speed]) => Math.hypot(roofline.x(intensity) - x, roofline.y(speed) - y);
  return nearest(computingSteps, (step) => distance(rooflinePoint(step)), 14);
}

function showTotals(id, totals, attributes) {
  const columns = [
    { title: "Name", value: (total) => total.name, keyed: Boolean(attributes) },
    { title: "Steps", width: 60, value: (total) => total.steps, format: whole },
    { title: "Mean", width: 72, value: (total) => total.mean_ms, format: duration },
    { title: "Share", width: 76, value: (total) => total.share, format: percent, share: (total) => total.share },
  ];
  new Table(id, columns, totals, { sortBy: "Share", attributes });
}

function makeStepTable() {
  const largest = most(steps.map((step) => step.share)) || 1;
  const columns = [
    { title: "#", width: 52, value: (step) => step.place, format: String, hint: "The order in which they first ran" },
    { title: "Operator", value: (step) => step.name },
    { title: "Type", width: 178, value: (step) => [step.type, ...step.operators.slice(1).map(({ type }) => type)].join(" + "), keyed: true },
    { title: "Kernel", width: 168, value: (step) => step.kernel },
    { title: "Output", width: 124, value: (step) => step.outputs[0]?.shape.join("×") ?? "" },
    { title: "Count", width: 66, value: (step) => step.count, format: whole },
    { title: "Median", width: 84, value: (step) => step.median_ms, format: duration },
    { title: "Spread", width: 80, value: (step) => step.p90_ms - step.p10_ms, format: duration, hint: "p90 less p10" },
    { title: "Share", width: 84, value: (step) => step.share, format: percent, share: (step) => step.share / largest },
    { title: "Estimate", width: 88, value: (step) => step.estimated_share, format: percent, hint: "The share that FLOPs and bytes alone would give" },
    { title: "GFLOP/s", width: 88, value: (step) => (step.flops ? step.gflops : null), format: figure },
  ];
  return new Table("steps", columns, steps, {
    sortBy: "Median",
    onChoose: chooseStep,
    attributes: (step) => ({ "--color": step.color }),
    filter: "filter",
    words: (step) => [step.kernel, ...step.operators.flatMap(({ name, type, path, module, debug_symbol }) => [name, type, path, module, debug_symbol])],
  });
}

function showDetails(step) {
  const [main, ...fused] = step.operators;
  const lines = (texts) => texts.length > 0 && element("div", {}, texts.map((text) => element("div", {}, [text])));
  const describe = ({ name, type, debug_symbol }) => `${name} (${[type, debug_symbol].filter(Boolean).join(", ")})`;
  const supported = step.supported_devices.join(", ");
  setFacts("details", [
    ["Operator", main?.name],
    ["Type", main?.type],
    ["Source", main?.debug_symbol],
    ["Kernel", step.kernel],
    ["Time", `${duration(step.median_ms)} (${duration(step.min_ms)} to ${duration(step.max_ms)})`],
    ["Work", `${figure(step.flops / 1e6)} MFLOP on ${figure(step.bytes / 1e3)} kB`],
    ["Inputs", lines(step.inputs.map(typeText))],
    ["Outputs", lines(step.outputs.map(typeText))],
    ["Fused", lines(fused.map(describe))],
    ["Device", supported === step.device ? supported : `${step.device}, of ${supported}`],
    ["On the CPU because", step.reason],
    ["Module", main?.module],
    ["Path", main?.path],
  ]);
}

function chooseStep(step) {
  chosenStep = step;
  showDetails(step);
  stepTable.mark(step);
  timeline?.mark(step);
  drawRoofline();
}

showHeader();
showTotals("types", report.by_type, (total) => ({ "--color": colorOf(total.name) }));
showTotals("modules", report.by_module);
byId("grouping").hidden = report.by_module.length === 0;
byId("grouping").addEventListener("change", ({ target }) => {
  for (const id of ["types", "modules"]) byId(id).hidden = id !== target.value;
});

const stepTable = makeStepTable();
byId("timeline-section").hidden = report.timeline.length === 0;
const timeline = report.timeline.length ? new Timeline(report.timeline, steps, chooseStep) : null;
const roofline = new Chart("roofline", drawRoofline);
roofline.listen(stepNear, (step) => [step.name, `${figure(step.gflops)} GFLOP/s, ${percent(step.share)} of the time`], chooseStep);
if (steps.length) chooseStep(stepTable.shown[0]);
else drawRoofline();
