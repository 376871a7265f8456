// The filters, the order and the page live in the address, so that Back, a reload and a link all keep them.
const PAGE_ROWS = 50;
const rows = JSON.parse($("data").textContent).sort((a, b) => a.index - b.index);
const columns = Object.entries({
  id: "id", text: "phrase", outcome: "outcome", iou: "IoU", answer: "answer", expected: "expected", correct: "right",
  strata: "stratum", rung: "rung", confidence: "confidence", stage: "failing stage",
}).filter(([name]) => rows.some((row) => row[name] !== null));
const menus = ["outcome", "strata", "rung", "stage"];
const fields = ["search", "low", "high", ...menus];
let state;

const traceOf = (row) => `./${row.folder}/trace.html${location.hash}`;
const wording = new Intl.Collator("en", { numeric: true });

function cell(row, name) {
  const value = row[name];
  if (name === "id") return row.folder ? make("a", { href: traceOf(row) }, row.id) : row.id;
  if (name === "text") {
    return [value, row.error && make("p", { class: "bad" }, row.error),
      row.warnings.map((text) => paragraph(make("b", { class: "bad" }, "Warning: "), text))];
  }
  if (value === null) return "";
  if (name === "correct") return value ? "yes" : "no";
  if (name === "strata") return value.join(", ");
  if (name === "outcome") return value.includes("false find") ? "false find" : value[0];
  return name === "iou" ? [bar(value, 3), value.toFixed(2)] : name === "confidence" ? value.toFixed(2) : String(value);
}

/** What a row is sorted by. A false find has no IoU, but is worse than any mask of something that is there. */
function sortKey(row, name) {
  if (name === "iou") return row.outcome.includes("false find") ? -1 : row.iou;
  if (name === "answer") return row.number ?? row.answer;
  if (name === "expected" && row.expected?.trim() && !Number.isNaN(+row.expected)) return +row.expected;
  return Array.isArray(row[name]) ? cell(row, name) : row[name];
}

/** Numbers come before words, and rows with no value come last, whichever way the order runs. */
function compare(a, b, sign) {
  const kind = (key) => (key === null ? 2 : +(typeof key === "string"));
  return kind(a) - kind(b) || sign * (typeof a === "string" ? wording.compare(a, b) : a - b);
}

function matching() {
  const [words, low, high] = [$("search").value.toLowerCase(), $("low").value, $("high").value];
  const wanted = menus.map((name) => [name, $(name).value]).filter(([, value]) => value);
  const kept = rows.filter((row) => `${row.id} ${row.text}`.toLowerCase().includes(words)
    && (low + high === "" || (row.iou !== null && row.iou >= +low && (high === "" || row.iou < +high)))
    && wanted.every(([name, value]) => [row[name]].flat().includes(value)));
  return kept.map((row) => [sortKey(row, state.sort), row])
    .sort(([a], [b]) => compare(a, b, state.down ? -1 : 1)).map(([, row]) => row);
}

function show(changes = {}) {
  state = { ...state, page: 1, ...changes };
  const kept = matching();
  state.page = Math.max(1, Math.min(state.page, Math.ceil(kept.length / PAGE_ROWS)));
  const address = [...fields.map((name) => [name, $(name).value]), ["sort", state.sort !== "index" && state.sort],
    ["down", state.down], ["page", state.page > 1 && state.page]];
  history.replaceState(null, "", `#${new URLSearchParams(address.filter(([, value]) => value))}`);
  const first = (state.page - 1) * PAGE_ROWS;
  const some = kept.slice(first, first + PAGE_ROWS);
  for (const heading of $("rows").tHead.querySelectorAll("[data-sort]")) {
    const order = heading.dataset.sort !== state.sort ? "none" : state.down ? "descending" : "ascending";
    heading.parentElement.setAttribute("aria-sort", order);
  }
  $("rows").tBodies[0].replaceChildren(...some.map((row) => make("tr", {},
    make("td", { class: "picture" }, row.folder && !row.error && make("a", { href: traceOf(row) },
      make("img", { src: `./${row.folder}/compare.jpg`, loading: "lazy", alt: "Prediction and truth" }))),
    columns.map(([name, title]) => make("td", { class: name, "data-title": title }, cell(row, name))))));
  $("count").textContent = kept.length ? `${first + 1} to ${first + some.length} of ${kept.length}.` : "No query matches.";
  $("back").disabled = state.page === 1;
  $("on").disabled = first + PAGE_ROWS >= kept.length;
}

function restore() {
  const address = new URLSearchParams(location.hash.slice(1));
  for (const name of fields) $(name).value = address.get(name) ?? "";
  for (const name of menus) if ($(name).selectedIndex < 0) $(name).value = "";
  const sort = columns.some(([name]) => name === address.get("sort")) ? address.get("sort") : "index";
  show({ sort, down: address.has("down"), page: Math.floor(address.get("page")) || 1 });
}

for (const name of menus) {
  const counts = Map.groupBy(rows.flatMap((row) => row[name] ?? []), (value) => value);
  $(name).append(make("option", { value: "" }, "any"),
    ...[...counts.keys()].sort().map((value) => make("option", { value }, `${value} (${counts.get(value).length})`)));
  $(name).parentElement.hidden = !counts.size;
}
$("overlap").hidden = rows.every((row) => row.iou === null);
for (const name of fields) $(name).autocomplete = "off";  // Or the browser would fill them in again by itself.
$("rows").tHead.append(make("tr", {}, make("th"), columns.map(([name, title]) => make("th", {}, make("button", {
  type: "button", "data-sort": name, onclick: () => show({ sort: name, down: state.sort === name && !state.down }),
}, title)))));
$("filters").oninput = () => show();
$("back").onclick = () => show({ page: state.page - 1 });
$("on").onclick = () => show({ page: state.page + 1 });
window.onhashchange = restore;
restore();
