// A table that sorts and filters. Only the rows in view exist, so thousands cost no more than twenty.

const ROW_HEIGHT = 28;
const ROWS_DRAWN = 40;

class Table {
  /**
   * A column has a `title` and a `value(item)` to sort by. It holds numbers if it has a
   * `format(value)`, and text otherwise. It may have a `width` (names have none), a `hint` and a
   * `share(item)` to draw as a bar, and be `keyed` with the row's colour. The options are `sortBy`
   * (a title), `onChoose(item)`, `attributes(item)` for a row, and `filter` (the id of an input)
   * with the `words(item)` that it searches.
   */
  constructor(id, columns, items, options = {}) {
    Object.assign(this, { columns, items, options, box: byId(id), body: element("tbody") });
    this.headers = columns.map((column) => this.header(column));
    this.box.append(element("table", {}, [element("thead", {}, [element("tr", {}, this.headers)]), this.body]));
    this.box.addEventListener("scroll", () => this.draw());
    if (options.filter) byId(options.filter).addEventListener("input", () => this.arrange());
    if (options.onChoose) {
      this.box.tabIndex = 0;
      this.box.addEventListener("keydown", (event) => this.move(event));
    }
    this.sortBy(columns.find((column) => column.title === options.sortBy) ?? columns[0]);
  }

  header(column) {
    const button = element("button", { title: column.hint ?? "" }, [column.title]);
    button.addEventListener("click", () => this.sortBy(column));
    const header = element("th", { class: column.format ? "number" : "" }, [button]);
    if (column.width) header.style.width = `${column.width}px`;
    return header;
  }

  /** Measures start with the largest; text and places with the first. Asked again, it turns. */
  sortBy(column) {
    this.descending = column === this.sortColumn ? !this.descending : Boolean(column.format) && column.title !== "#";
    this.sortColumn = column;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[this.columns.indexOf(column)].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.arrange();
  }

  arrange() {
    const { filter, words } = this.options;
    const wanted = filter ? byId(filter).value.toLowerCase().split(/\s+/).filter(Boolean) : [];
    const holdsAll = (text) => wanted.every((word) => text.includes(word));
    const kept = this.items.filter((item) => wanted.length === 0 || holdsAll(words(item).join(" ").toLowerCase()));
    const { value, format } = this.sortColumn;
    const rank = (number) => (number === null ? -Infinity : Number.isNaN(Number(number)) ? Infinity : Number(number));
    const order = format ? (a, b) => rank(a) - rank(b) || 0 : new Intl.Collator("en", { numeric: true }).compare;
    this.shown = kept.sort((a, b) => (this.descending ? -1 : 1) * order(value(a), value(b)));
    if (filter) setChildren(`${filter}-count`, [`${whole(kept.length)} of ${whole(this.items.length)}`]);
    this.box.scrollTop = 0;
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.box.scrollTop / ROW_HEIGHT) - 10);
    const items = this.shown.slice(first, first + ROWS_DRAWN);
    const gap = (rows) => element("tr", { style: `height: ${Math.max(0, rows) * ROW_HEIGHT}px` });
    const rest = this.shown.length - first - items.length;
    this.body.replaceChildren(gap(first), ...items.map((item) => this.row(item)), gap(rest));
  }

  row(item) {
    const cells = this.columns.map(({ value, format, share, keyed, width }) => {
      const text = format ? format(value(item)) : value(item);
      if (share) return element("td", { class: "number bar", "--share": `${100 * share(item)}%` }, [text]);
      if (format) return element("td", { class: "number" }, [text]);
      const kind = keyed ? "key" : width ? "" : "name";
      return element("td", { class: kind, title: visible(text) }, [element("bdi", { dir: "ltr" }, [text])]);
    });
    const row = element("tr", { "aria-selected": item === this.chosen, ...this.options.attributes?.(item) }, cells);
    row.classList.add("row");
    row.addEventListener("click", () => this.options.onChoose?.(item));
    return row;
  }

  move(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const next = step && this.shown[this.shown.indexOf(this.chosen) + step];
    if (!next) return;
    event.preventDefault();
    this.options.onChoose(next);
  }

  /** Marks the item's row, and scrolls to it. */
  mark(item) {
    this.chosen = item;
    const top = this.shown.indexOf(item) * ROW_HEIGHT;
    const lowest = top + 2 * ROW_HEIGHT - this.box.clientHeight;
    if (top >= 0) this.box.scrollTop = Math.min(top, Math.max(this.box.scrollTop, lowest));
    this.draw();
  }
}
