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

const linked = (attribute, value) => ({
  [`data-${attribute}`]: value,
  onpointerenter: () => light(attribute, value),
  onpointerleave: () => light(attribute, null),
  onfocus: () => light(attribute, value),
  onblur: () => light(attribute, null),
});

function table(headings, rows) {
  return make("div", { class: "scroll" }, make("table", {},
    make("thead", {}, make("tr", {}, headings.map((heading) => make("th", {}, heading)))), make("tbody", {}, rows)));
}

const ROWS_AT_A_TIME = 300;

/**
 * A table that is linked to a stage's boxes. Each row is {id, xyxy, cells, look}.
 * It is one stop for the Tab key; the arrow keys then move from row to row, and Enter goes to the box.
 */
function linkedTable(stage, headings, rows) {
  const listing = table(headings, []);
  const body = listing.querySelector("tbody");
  const more = make("button", { type: "button", onclick: () => extend(body.rows.length + ROWS_AT_A_TIME) });
  const reach = (index, options) => {
    if (!rows[index]) return;
    extend(index + 1);
    for (const row of body.querySelectorAll("[tabindex='0']")) row.tabIndex = -1;
    body.rows[index].tabIndex = 0;
    body.rows[index].focus(options);
  };

  function extend(count) {
    const start = body.rows.length;
    body.append(...rows.slice(start, count).map(({ id, xyxy, cells, look }, offset) => make("tr", {
      ...linked("id", id),
      class: look,
      tabindex: start + offset ? -1 : 0,
      onclick: (event) => { if (!event.target.closest("button")) stage.focus(xyxy); },
      onkeydown(event) {
        const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
        if (!move && (event.key !== "Enter" || event.target !== this)) return;
        event.preventDefault();
        move ? reach(start + offset + move) : stage.focus(xyxy);
      },
    }, cells.map((cell) => make("td", {}, cell)))));
    more.hidden = body.rows.length === rows.length;
    more.textContent = `Show more (${counted(rows.length - body.rows.length, "row")} left)`;
  }

  extend(ROWS_AT_A_TIME);
  listing.append(more);
  stage.onselect = (id) => {
    const index = rows.findIndex((row) => row.id === id);
    reach(index, { preventScroll: true });
    if (index >= 0) listing.scrollTop = body.rows[index].offsetTop - listing.clientHeight / 2;
  };
  return listing;
}
