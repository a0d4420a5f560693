// One run's steps along time, with a track for each thread. Dragging zooms in.

const LANE_HEIGHT = 24;
const TRACK_GAP = 6;
const LETTER_WIDTH = 6.8;
const SHORTEST_DRAG = 5;

class Timeline {
  /** Steps have a `name` and a `color`. */
  constructor(entries, steps, onChoose) {
    this.steps = steps;
    this.runs = groupBy(entries, (entry) => entry.run);
    this.chart = new Chart("timeline", () => this.draw());
    const describe = ({ step, begin, end }) => [step.name, `${step.kernel}, ${duration(end - begin)}`];
    this.chart.listen((x, y) => this.spanAt(x, y), describe, (span) => onChoose(span.step));
    this.listenForDrags();

    const numbers = [...this.runs.keys()].sort((a, b) => a - b);
    setChildren("run", numbers.map((run) => element("option", { value: run }, [`Run ${run + 1}`])));
    byId("run").value = numbers.at(-1);
    byId("run").addEventListener("change", () => this.showRun());
    byId("zoom-out").addEventListener("click", () => this.zoom(0, this.length));
    this.showRun();
  }

  /** Lays the spans out in milliseconds. One that lies within another takes the lane below it. */
  showRun() {
    const entries = this.runs.get(Number(byId("run").value));
    entries.sort((a, b) => a.thread - b.thread || a.begin_ns - b.begin_ns || b.duration_ns - a.duration_ns);
    const start = least(entries.map((entry) => entry.begin_ns));
    this.spans = [];
    this.tracks = [];
    let top = 8;
    for (const [thread, ofThread] of groupBy(entries, (entry) => entry.thread)) {
      const ends = [];
      let lanes = 1;
      for (const { step, begin_ns, duration_ns } of ofThread) {
        const [begin, end] = [(begin_ns - start) / 1e6, (begin_ns - start + duration_ns) / 1e6];
        while (ends.length && ends.at(-1) <= begin) ends.pop();
        this.spans.push({ step: this.steps[step], begin, end, top: top + ends.length * LANE_HEIGHT });
        lanes = Math.max(lanes, ends.push(end));
      }
      this.tracks.push({ name: thread === 0 ? "Caller" : `Worker ${thread}`, top });
      top += lanes * LANE_HEIGHT + TRACK_GAP;
    }
    this.height = top + 18;
    this.length = most(this.spans.map((span) => span.end));
    this.zoom(0, this.length);
  }

  zoom(from, to) {
    Object.assign(this, { from, to: Math.max(to, from + 1e-4) });
    byId("zoom-out").hidden = from <= 0 && to >= this.length;
    this.draw();
  }

  mark(step) {
    this.chosen = step;
    this.draw();
  }

  draw() {
    const { chart } = this;
    const format = (time) => `${Number(time.toPrecision(9))} ms`;
    chart.begin(this.height, { scale: linearScale(this.from, this.to), format });
    for (const { name, top } of this.tracks) chart.text(0, top + 15, name);
    this.boxes = this.spans
      .filter((span) => span.end >= this.from && span.begin <= this.to)
      .map((span) => {
        const left = Math.max(chart.left, chart.x(span.begin));
        const width = Math.min(chart.right, chart.x(span.end)) - left;
        return { ...span, left, width: Math.max(0.2, width > 2 ? width - 0.7 : width) };
      });
    const outline = (boxes) => boxes.map((box) => `M${box.left},${box.top}h${box.width}v${LANE_HEIGHT - 2}h${-box.width}z`).join("");
    for (const [color, boxes] of groupBy(this.boxes, (box) => box.step.color)) chart.path("area", outline(boxes), color);
    for (const { step, left, top, width } of this.boxes) {
      const letters = Math.floor((width - 6) / LETTER_WIDTH);
      if (letters < 6) continue;
      const name = visible(step.name);
      // The inner picture cuts off letters that are wider than reckoned.
      const label = chart.text(3, 15, name.length > letters ? `…${name.slice(1 - letters)}` : name, "start", { class: "inside" });
      chart.add("svg", { x: left, y: top, width, height: LANE_HEIGHT }, [label]);
    }
    chart.path("ring", outline(this.boxes.filter((box) => box.step === this.chosen)));
  }

  spanAt(x, y) {
    if (this.dragged) return undefined;
    const inLane = this.boxes.filter((box) => y >= box.top && y < box.top + LANE_HEIGHT);
    return nearest(inLane, (box) => Math.max(0, box.left - x, x - box.left - box.width), 3);
  }

  listenForDrags() {
    const { chart } = this;
    const xOf = (event) => Math.min(chart.right, Math.max(chart.left, chart.pointer(event)[0]));
    const timeAt = (x) => chart.horizontal.scale.value((x - chart.left) / (chart.right - chart.left));
    let anchor = null;
    let brush = null;
    chart.svg.addEventListener("pointerdown", (event) => {
      chart.svg.setPointerCapture(event.pointerId);
      anchor = xOf(event);
      this.dragged = false;
    });
    chart.svg.addEventListener("pointermove", (event) => {
      this.dragged = anchor !== null && Math.abs(xOf(event) - anchor) >= SHORTEST_DRAG;
      brush?.remove();
      if (this.dragged) brush = chart.path("brush", `M${anchor},${chart.top}H${xOf(event)}V${chart.bottom}H${anchor}z`);
    });
    chart.svg.addEventListener("pointerup", (event) => {
      if (this.dragged) this.zoom(...[anchor, xOf(event)].sort((a, b) => a - b).map(timeAt));
    });
    chart.svg.addEventListener("lostpointercapture", () => (anchor = null));
  }
}
