// Scales, axes and marks in SVG. All the marks of one colour make one path, which keeps it quick.

/** A scale takes a value to a share of its axis, and back. `count` is about how many ticks fit. */
function linearScale(low, high, smallestStep = 0) {
  if (!(high > low)) [low, high] = [low - 1, low + 1];
  return {
    share: (value) => (value - low) / (high - low),
    value: (share) => low + share * (high - low),
    ticks(count) {
      const rough = Math.max(smallestStep, (high - low) / count);
      const power = 10 ** Math.floor(Math.log10(rough));
      const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
      const first = Math.ceil(low / step);
      return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
    },
  };
}

/** Over the powers of ten around the positive, finite values. Any other value lies at an end. */
function logScale(values, mostDecades = Infinity) {
  const powers = values.map(Math.log10).filter(Number.isFinite);
  const high = powers.length ? Math.ceil(most(powers) + 0.05) : 0;
  const low = powers.length ? Math.max(high - mostDecades, Math.floor(least(powers) - 0.05)) : -6;
  return {
    low: 10 ** low,
    high: 10 ** high,
    share: (value) => (isNaN(value) ? 1 : Math.min(1, Math.max(0, (Math.log10(value) - low) / (high - low)))),
    ticks(count) {
      const step = Math.ceil((high - low) / count);
      return Array.from({ length: Math.floor((high - low) / step) + 1 }, (_, i) => 10 ** (low + i * step));
    },
  };
}

class Chart {
  /** Calls `draw()` whenever the page's width changes. `draw` starts with begin(). */
  constructor(id, draw) {
    this.svg = byId(id);
    new ResizeObserver(() => this.svg.clientWidth !== this.width && draw()).observe(this.svg.parentNode);
  }

  /** Clears it and draws the axes. Each has a `scale`, and may have a `title` and a `format`. */
  begin(height, horizontal, vertical = null, left = 62) {
    Object.assign(this, { horizontal, vertical, left, top: 8, width: this.svg.clientWidth });
    this.right = Math.max(left + 1, this.width - 20);
    this.bottom = height - (horizontal.title ? 38 : 22);
    this.svg.style.height = `${height}px`;
    this.svg.replaceChildren();
    for (const tick of horizontal.scale.ticks(Math.max(2, (this.right - left) / 70))) {
      this.path("grid", `M${this.x(tick)},${this.top}V${this.bottom}`);
      this.text(this.x(tick), this.bottom + 15, (horizontal.format ?? figure)(tick), "middle");
    }
    if (horizontal.title) this.text((left + this.right) / 2, height - 5, horizontal.title, "middle");
    if (!vertical) return;
    for (const tick of vertical.scale.ticks((this.bottom - this.top) / 28)) {
      this.path("grid", `M${left},${this.y(tick)}H${this.right}`);
      this.text(left - 6, this.y(tick) + 4, (vertical.format ?? figure)(tick), "end");
    }
    this.text(-(this.top + this.bottom) / 2, 10, vertical.title, "middle", { transform: "rotate(-90)" });
  }

  x(value) {
    return this.left + this.horizontal.scale.share(value) * (this.right - this.left);
  }

  y(value) {
    return this.bottom - this.vertical.scale.share(value) * (this.bottom - this.top);
  }

  add(tag, attributes, children = []) {
    return this.svg.appendChild(filled(document.createElementNS(this.svg.namespaceURI, tag), attributes, children));
  }

  text(x, y, words, anchor = "start", attributes = {}) {
    return this.add("text", { x, y, "text-anchor": anchor, ...attributes }, [words]);
  }

  path(kind, outline, color = "none", attributes = {}) {
    return this.add("path", { class: kind, d: outline, "--color": color, ...attributes });
  }

  /** These two take [x, y] pairs of values. */
  line(points, color, kind = "line") {
    this.path(kind, points.map(([x, y], i) => `${i ? "L" : "M"}${this.x(x)},${this.y(y)}`).join(""), color);
  }

  dots(points, color, size = 7) {
    this.path("dots", points.map(([x, y]) => `M${this.x(x)},${this.y(y)}h0`).join(""), color, { "--size": `${size}px` });
  }

  ring([x, y]) {
    this.add("circle", { class: "ring", cx: this.x(x), cy: this.y(y), r: 8 });
  }

  pointer(event) {
    const box = this.svg.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  /** `find(x, y)` gives the item under the pointer, if any, and `describe(item)` a tooltip's lines. */
  listen(find, describe, choose) {
    this.svg.addEventListener("pointermove", (event) => {
      const item = find(...this.pointer(event));
      showTooltip(event, item && describe(item));
    });
    this.svg.addEventListener("pointerleave", (event) => showTooltip(event, null));
    this.svg.addEventListener("click", (event) => {
      const item = find(...this.pointer(event));
      if (item) choose(item);
    });
  }
}

function nearest(items, distanceOf, reach = Infinity) {
  const distances = items.map(distanceOf);
  const shortest = least(distances);
  return shortest <= reach ? items[distances.indexOf(shortest)] : undefined;
}
