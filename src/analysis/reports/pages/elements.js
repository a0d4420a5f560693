// What every page shares. Names come from model files, so they reach the page only as text nodes.

// A number that is not finite is a string here, such as "Infinity", which arithmetic converts.
const report = JSON.parse(document.getElementById("report").textContent);

const byId = (id) => document.getElementById(id);

/** Spells out control characters, and those that would turn the text's direction. */
function visible(text) {
  const escape = (letter) => "\\u" + letter.charCodeAt(0).toString(16).padStart(4, "0");
  return String(text).replace(/[\p{Cc}\p{Bidi_Control}]/gu, escape);
}

/** Children are nodes or text. An attribute such as "--color" is a property of the style. */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children) node.append(child instanceof Node ? child : visible(child));
  return node;
}

function element(tag, attributes = {}, children = []) {
  return filled(document.createElement(tag), attributes, children);
}

function setChildren(id, children) {
  byId(id).replaceChildren();
  filled(byId(id), {}, children);
}

/** Fills a description list from [name, value] pairs, less those without a value. */
function setFacts(id, facts) {
  const given = facts.filter(([, value]) => value);
  setChildren(id, given.flatMap(([name, value]) => [element("dt", {}, [name]), element("dd", {}, [value])]));
}

/** The large figures at the top of the page, from [name, value] pairs. */
function setFigures(figures) {
  const figure = ([name, value]) => element("div", {}, [element("dt", {}, [name]), element("dd", {}, [value])]);
  setChildren("figures", figures.map(figure));
}

function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines;
  if (!lines) return;
  setChildren("tooltip", lines.map((line) => element("div", {}, [line])));
  const { clientWidth, clientHeight } = document.documentElement;
  const beside = (pointer, size, room) => Math.max(0, pointer + 14 + size > room ? pointer - 14 - size : pointer + 14);
  tooltip.style.left = tooltip.style.top = "0";
  const { offsetWidth, offsetHeight } = tooltip;
  tooltip.style.left = `${beside(event.clientX, offsetWidth, clientWidth)}px`;
  tooltip.style.top = `${beside(event.clientY, offsetHeight, clientHeight)}px`;
}

/** To three significant digits. */
function figure(value) {
  if (value === null) return "–";
  const number = Number(value);
  if (!Number.isFinite(number)) return String(number).replace("Infinity", "∞");
  const size = Math.abs(number);
  return size === 0 || (size >= 1e-3 && size < 1e5) ? String(Number(number.toPrecision(3))) : number.toExponential(1);
}

const fixed = (value, digits) => (Number.isFinite(value) ? value.toFixed(digits) : figure(value));
const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${fixed(100 * share, 1)}%`);
const whole = (count) => count.toLocaleString("en");
const typeText = ({ dtype, shape }) => `${dtype}[${shape.join(",")}]`;

function duration(milliseconds) {
  if (milliseconds >= 1000) return `${figure(milliseconds / 1000)} s`;
  return milliseconds >= 1 ? `${figure(milliseconds)} ms` : `${figure(milliseconds * 1000)} µs`;
}

const least = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
