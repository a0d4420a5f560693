// The page of a diff. Choosing a pair anywhere shows it everywhere.

const ERROR_DECADES = 9;

const pairs = report.pairs.map((pair, place) => ({ ...pair, place }));
const divergence = report.first_divergence;
const isLocated = divergence !== null && divergence.cause !== "missing_output";
const isClassified = (sample) => sample.class_a !== null && sample.class_b !== null;
const isFlipped = (sample) => isClassified(sample) && sample.class_a !== sample.class_b;
const typeOf = (pair) => (pair.role === "input" ? "" : pair.a.type || pair.b.type);
const pairingOf = (pair) => pair.paired_by + (pair.transposed ? ", transposed" : "");
let chosenPair;

function operatorText({ operator, type, debug_symbol }) {
  return operator && `${type} ${operator}${debug_symbol ? `, from ${debug_symbol}` : ""}`;
}

function showHeader() {
  document.title = visible(`Diff of ${report.a} and ${report.b}`);
  setFacts("sides", [["A", report.a], ["B", report.b]]);
  const outputErrors = pairs.filter((pair) => pair.role === "output").map((pair) => pair.relative_error);
  const classified = report.samples.filter(isClassified);
  setFigures([
    ["output error", figure(outputErrors.length ? most(outputErrors) : null)],
    ["pairs", whole(pairs.length)],
    ["unpaired in A, B", `${whole(report.unpaired_a)}, ${whole(report.unpaired_b)}`],
    classified.length
      ? ["top class flipped", `${whole(classified.filter(isFlipped).length)} of ${whole(classified.length)}`]
      : ["samples", whole(report.samples.length)],
  ]);
}

function showVerdict() {
  byId("verdict").className = report.match ? (divergence ? "warning" : "") : "bad";
  setChildren("outcome", [report.match ? "The outputs match" : "The outputs differ"]);
  setChildren("notices", report.notices.map((notice) => element("p", {}, [`Notice: ${notice}`])));
  byId("notices").hidden = report.notices.length === 0;
  byId("message").hidden = !divergence;
  byId("blame").hidden = !isLocated;
  if (!divergence) return;
  setChildren("message", [divergence.message]);
  const place = (side) => operatorText(side) || side.tensor;
  setFacts("blame", [["Cause", divergence.cause.replaceAll("_", " ")], ["In A", place(divergence.a)], ["In B", place(divergence.b)]]);
}

/** An error of zero lies on the floor, and an infinite one on the ceiling. */
function drawDepth() {
  const errors = pairs.flatMap((pair) => [pair.relative_error, pair.own_error, pair.tolerance]);
  const scale = logScale(errors, ERROR_DECADES);
  const format = (tick) => (tick === scale.low ? "≤" : "") + tick.toExponential(0).replace("+", "");
  depth.begin(
    220,
    { scale: linearScale(-0.5, pairs.length - 0.5, 1), format: String, title: "Pairs of tensors, in the order of A's run" },
    { scale, format, title: "Relative error" },
  );
  const size = pairs.length > 300 ? 3 : 6;
  const ownPoint = (pair) => [pair.place, pair.own_error ?? pair.relative_error];
  depth.line(pairs.flatMap(({ place, tolerance }) => [[place - 0.5, tolerance], [place + 0.5, tolerance]]), "var(--color-rest)", "line dashed");
  depth.line(pairs.map((pair) => [pair.place, pair.relative_error]), "var(--color-0)");
  depth.dots(pairs.map((pair) => [pair.place, pair.relative_error]), "var(--color-0)", size - 2);
  depth.dots(pairs.filter((pair) => pair.own_error !== null && !pair.diverges).map(ownPoint), "var(--color-1)", size);
  depth.dots(pairs.filter((pair) => pair.diverges).map(ownPoint), "var(--bad)", size + 3);
  if (isLocated) markPlace(depth, divergence.pair, divergence.cause === "rounding" ? "Adds the most" : "The error begins here", depth.top + 12);
  if (chosenPair) depth.ring([chosenPair.place, chosenPair.relative_error]);
}

/** A line across the chart, with its words on the side that has more room. */
function markPlace(chart, value, words, y) {
  const x = chart.x(value);
  const side = x > (chart.left + chart.right) / 2 ? -1 : 1;
  chart.path("line dashed", `M${x},${chart.top}V${chart.bottom}`, "var(--bad)");
  chart.text(x + 6 * side, y, words, side < 0 ? "end" : "start", { class: "alarm" });
}

function drawHistogram() {
  const { a, b, lowest, highest, range } = chosenPair ?? {};
  const bounded = Number.isFinite(lowest) && Number.isFinite(highest);
  const counts = bounded ? [...a.histogram, ...b.histogram] : [];
  const values = bounded ? linearScale(lowest, highest) : linearScale(0, 1);
  const heights = byId("logarithmic").checked ? logScale([1, ...counts]) : linearScale(0, 1.12 * most([1, ...counts]), 1);
  histogram.begin(210, { scale: values }, { scale: heights, title: "Elements" });
  if (counts.length === 0) return;
  for (const [side, color] of [[a, "var(--color-0)"], [b, "var(--color-1)"]]) {
    const edge = (bin) => values.value(bin / side.histogram.length);
    const tops = side.histogram.flatMap((count, bin) => [[edge(bin), count], [edge(bin + 1), count]]);
    if (tops.length) histogram.line([[values.value(0), 0], ...tops, [values.value(1), 0]], color, "histogram");
  }
  if (!(range?.saturated > 0)) return;
  if (range.lowest > lowest) markPlace(histogram, range.lowest, "Range starts", histogram.top + 26);
  if (range.highest < highest) markPlace(histogram, range.highest, "Range ends", histogram.top + 12);
}

function showDetails(pair) {
  const { range } = pair;
  const side = (name, tensor) => [
    [name, `${tensor.tensor}, ${typeText(tensor)}`],
    ["", operatorText(tensor)],
  ];
  setChildren("chosen", [`Pair ${pair.place}: ${pair.role}, by ${pairingOf(pair)}`]);
  setFacts("details", [
    ["Error", `${figure(pair.relative_error)}: ${pair.own_error === null ? "its own part is unknown" : `its own ${figure(pair.own_error)}, inherited ${figure(pair.inherited_error)}`}`],
    ["Tolerance", figure(pair.tolerance)],
    ["Distance", `at most ${figure(pair.max_error)}, MSE ${figure(pair.mse)}, SNR ${fixed(pair.snr_db, 1)} dB, cosine ${fixed(pair.cosine, 5)}`],
    ["Range", range && `${figure(range.lowest)} to ${figure(range.highest)}: ${percent(range.used)} used, ${percent(range.saturated)} of the values outside`],
    ...side("A", pair.a),
    ...side("B", pair.b),
  ]);
}

function makePairTable() {
  const measure = (title, key, width, hint, format = figure) => ({ title, width, hint, format, value: (pair) => pair[key] });
  const columns = [
    { title: "#", width: 52, value: (pair) => pair.place, format: String, hint: "The order of A's run" },
    { title: "Tensor of A", value: (pair) => pair.a.tensor },
    { title: "Tensor of B", value: (pair) => pair.b.tensor },
    { title: "Type", width: 120, value: (pair) => typeOf(pair) || pair.role },
    { title: "Paired by", width: 92, value: (pair) => pair.paired_by + (pair.transposed ? " ᵀ" : ""), hint: "ᵀ: their elements lie in different orders" },
    measure("Error", "relative_error", 72, "|A - B| / |A|"),
    measure("Own", "own_error", 72, "The error that arises here from equal inputs"),
    measure("Inherited", "inherited_error", 92, "What the errors of earlier pairs come to by here"),
    measure("Max error", "max_error", 96, "Of one element"),
    measure("SNR dB", "snr_db", 80, "Signal to noise", (value) => fixed(value, 1)),
    measure("Cosine", "cosine", 76, "Similarity", (value) => fixed(value, 5)),
    { title: "Saturated", width: 98, value: (pair) => pair.range?.saturated ?? null, format: (share) => (share === null ? "–" : percent(share)), hint: "The share of the values outside the quantised range" },
  ];
  return new Table("pairs", columns, pairs, {
    onChoose: choosePair,
    attributes: (pair) => ({ class: pair.diverges ? "bad" : "" }),
    filter: "filter",
    words: (pair) => [pair.role, pairingOf(pair), ...[pair.a, pair.b].flatMap((side) => [side.tensor, side.operator, side.type, side.module])],
  });
}

function showSamples() {
  const { samples } = report;
  byId("samples-section").hidden = samples.length < 2 && !samples.some(isFlipped);
  if (byId("samples-section").hidden) return;
  const errors = Float64Array.from(samples, (sample) => sample.relative_error).sort();
  const median = (errors[(errors.length - 1) >> 1] + errors[errors.length >> 1]) / 2;
  setChildren("samples-summary", [`Output error: least ${figure(errors[0])}, median ${figure(median)}, most ${figure(errors.at(-1))}`]);
  const classText = (index) => index ?? "–";
  const columns = [
    { title: "Sample", value: (sample) => sample.name },
    { title: "Error", width: 200, value: (sample) => sample.relative_error, format: figure, share: (sample) => sample.relative_error / errors.at(-1) || 0 },
    { title: "Class in A", width: 110, value: (sample) => sample.class_a, format: classText },
    { title: "Class in B", width: 110, value: (sample) => sample.class_b, format: classText },
    { title: "Flipped", width: 90, value: (sample) => Number(isFlipped(sample)), format: (flipped) => (flipped ? "yes" : "") },
  ];
  const sortBy = samples.some(isFlipped) ? "Flipped" : "Error";
  new Table("samples", columns, samples, { sortBy, attributes: (sample) => ({ class: isFlipped(sample) ? "bad" : "" }) });
}

function choosePair(pair) {
  chosenPair = pair;
  showDetails(pair);
  pairTable.mark(pair);
  drawDepth();
  drawHistogram();
}

showHeader();
showVerdict();
showSamples();
const pairTable = makePairTable();
const histogram = new Chart("histogram", drawHistogram);
byId("logarithmic").addEventListener("change", drawHistogram);
const depth = new Chart("depth", drawDepth);
depth.listen(
  (x) => nearest(pairs, (pair) => Math.abs(depth.x(pair.place) - x)),
  (pair) => [pair.a.tensor, `${typeOf(pair) || pair.role}: error ${figure(pair.relative_error)}, its own ${figure(pair.own_error)}`],
  choosePair,
);
if (pairs.length) choosePair(pairs[divergence?.pair ?? report.ranking[0] ?? 0]);
else [drawDepth, drawHistogram].forEach((draw) => draw());
