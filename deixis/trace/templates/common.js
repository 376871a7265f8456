"use strict";
// Text only ever enters a page through `make`, as text nodes.

const $ = (id) => document.getElementById(id);

function make(tag, attributes = {}, ...children) {
  const element = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  element.append(...children.flat(3).filter((child) => child !== null && child !== undefined && child !== false));
  return element;
}

const bar = (share, full = 4) => make("span", { class: "bar", style: `width: ${share * full}em` });

const paragraph = (...text) => make("p", {}, ...text);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Highlight everything in the page whose `data-` attribute has this value, and nothing else. */
function light(attribute, value) {
  for (const element of document.querySelectorAll(`[data-${attribute}].lit`)) element.classList.remove("lit");
  if (value === null) return;
  for (const element of document.querySelectorAll(`[data-${attribute}="${value}"]`)) element.classList.add("lit");
}

const hovered = (attribute, value) => ({
  [`data-${attribute}`]: value,
  onpointerenter: () => light(attribute, value),
  onpointerleave: () => light(attribute, null),
});

// A shape in an SVG that listens for the focus becomes a stop for the Tab key, so boxes are only `hovered`.
const linked = (attribute, value) => ({
  ...hovered(attribute, value),
  onfocus: () => light(attribute, value),
  onblur: () => light(attribute, null),
});

const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

function table(headings, rows) {
  return make("div", { class: "scroll" }, make("table", {},
    make("thead", {}, make("tr", {}, headings.map((heading) => make("th", {}, heading)))), make("tbody", {}, rows)));
}

const ROWS_AT_A_TIME = 300;

/** Headings that sort. Together they are one stop for the Tab key, and ← and → move among them. */
function sortingHeadings(headings, sort) {
  const buttons = headings.map((heading, column) => make("button", {
    type: "button",
    class: "sort",
    tabindex: column ? -1 : 0,
    onclick() {
      const rising = this.parentNode.ariaSort !== "ascending";
      for (const button of buttons) button.parentNode.ariaSort = null;
      this.parentNode.ariaSort = rising ? "ascending" : "descending";
      sort(column, rising ? 1 : -1);
    },
    onkeydown(event) {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!move) return;
      event.stopPropagation();
      buttons[column + move]?.focus();
    },
  }, heading));
  return buttons;
}

/**
 * A table that is linked to a stage, and opens at its first chosen row. Each row is {id, xyxy, cells, look}, and may
 * have the `path` of its outline. If rows have a `key`, which gives their value in a column, the table can be sorted.
 * The rows are one stop for the Tab key; the arrow keys then move from row to row, and Enter goes to the box.
 */
function linkedTable(stage, headings, rows) {
  const listing = table(rows[0]?.key ? sortingHeadings(headings, sort) : headings, []);
  const body = listing.querySelector("tbody");
  const earlier = make("button", { type: "button", onclick: () => show(start - ROWS_AT_A_TIME, start + body.rows.length) });
  const more = make("button", { type: "button", onclick: () => show(start, start + body.rows.length + ROWS_AT_A_TIME) });
  let start = 0;  // Only some rows are in the page at a time, from this one on.

  function show(from, to) {
    start = Math.max(0, from);
    body.replaceChildren(...rows.slice(start, to).map((row, offset) => make("tr", {
      ...linked("id", row.id),
      class: row.look,
      tabindex: offset ? -1 : 0,
      onmouseenter: () => stage.single(row.path),
      onmouseleave: () => stage.single(null),
      onclick(event) {
        if (event.target.closest("button")) return;
        reach(start + offset, { preventScroll: true });
        stage.focus(row.xyxy);
      },
      onkeydown(event) {
        const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
        if (!move && (event.key !== "Enter" || event.target !== this)) return;
        event.preventDefault();
        move ? reach(start + offset + move) : stage.focus(row.xyxy);
      },
    }, row.cells.map((cell) => make("td", {}, cell)))));
    const left = rows.length - start - body.rows.length;
    Object.assign(earlier, { hidden: !start, textContent: `Show earlier (${counted(start, "row")})` });
    Object.assign(more, { hidden: !left, textContent: `Show more (${counted(left, "row")} left)` });
  }

  /** Put a row in the page, and make it the one that the Tab key reaches. */
  function rowAt(index) {
    if (!body.rows[index - start]) show(index - ROWS_AT_A_TIME / 2, index + ROWS_AT_A_TIME / 2);
    for (const row of body.querySelectorAll("tr[tabindex='0']")) row.tabIndex = -1;
    return Object.assign(body.rows[index - start], { tabIndex: 0 });
  }

  function reach(index, options) {
    if (!rows[index]) return;
    rowAt(index).focus(options);
    stage.single(rows[index].path, true);
  }

  function sort(column, way) {
    const empty = (value) => value === null || value === undefined || value === "";
    const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : alphabetical(a, b));
    rows = rows.map((row) => [row.key(column), row])
      .sort(([a], [b]) => empty(a) - empty(b) || (empty(a) ? 0 : way * compare(a, b))).map(([, row]) => row);
    show(0, ROWS_AT_A_TIME);
    listing.scrollTop = 0;
  }

  const centre = (row) => { listing.scrollTop = row.offsetTop - listing.clientHeight / 2; };

  /** Go to the row with this id, and say whether there is one. */
  listing.reveal = (id) => {
    const index = rows.findIndex((row) => row.id === id);
    if (index < 0) return false;
    reach(index, { preventScroll: true });
    centre(rowAt(index));
    listing.scrollIntoView({ block: "nearest" });
    return true;
  };

  show(0, ROWS_AT_A_TIME);
  listing.prepend(earlier);
  listing.append(more);
  stage.onselect = listing.reveal;
  const chosen = rows.findIndex((row) => row.look === "chosen");
  if (chosen > 0) queueMicrotask(() => centre(rowAt(chosen)));  // By then it is in the page, and has a height.
  return listing;
}
