const PAGE_ROWS = 50;
const rows = JSON.parse($("data").textContent).sort((a, b) => a.index - b.index);
const columns = Object.entries({
  index: "id", text: "phrase", iou: "IoU", answer: "answer", expected: "expected", correct: "right",
  strata: "stratum", rung: "rung", confidence: "confidence", stage: "failing stage",
}).filter(([name]) => rows.some((row) => row[name] !== null));
const menus = ["strata", "rung", "stage"];
let order = { name: "index", sign: 1 };
let page = 0;

function cell(row, name) {
  const value = row[name];
  if (name === "index") return row.folder ? make("a", { href: `./${row.folder}/trace.html` }, row.id) : row.id;
  if (name === "text") return [value, row.error && make("p", { class: "bad" }, row.error)];
  if (value === null) return "";
  if (name === "correct") return value ? "yes" : "no";
  if (name === "strata") return value.join(", ");
  return name === "iou" ? [bar(value, 3), value.toFixed(2)] : name === "confidence" ? value.toFixed(2) : String(value);
}

function matching() {
  const [words, low, high] = [$("search").value.toLowerCase(), $("low").value, $("high").value];
  const wanted = menus.map((name) => [name, $(name).value]).filter(([, value]) => value);
  const kept = rows.filter((row) => `${row.id} ${row.text}`.toLowerCase().includes(words)
    && (low + high === "" || (row.iou !== null && row.iou >= +low && row.iou <= +(high || 1)))
    && wanted.every(([name, value]) => [row[name]].flat().includes(value)));
  const { name, sign } = order;
  return kept.sort((a, b) => (a[name] === null) - (b[name] === null) || sign * ((a[name] > b[name]) - (a[name] < b[name])));
}

function show(wanted = 0) {
  const kept = matching();
  page = wanted;
  const some = kept.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
  $("rows").tHead.replaceChildren(make("tr", {}, make("th"), columns.map(([name, title]) => make("th", {}, make("button", {
    type: "button",
    "data-sort": name,
    onclick() {
      order = { name, sign: order.name === name ? -order.sign : 1 };
      show();
    },
  }, title, order.name === name ? (order.sign > 0 ? " ▲" : " ▼") : "")))));
  $("rows").tBodies[0].replaceChildren(...some.map((row) => make("tr", {},
    make("td", {}, row.folder && !row.error && make("a", { href: `./${row.folder}/trace.html` },
      make("img", { src: `./${row.folder}/compare.jpg`, loading: "lazy", alt: "Prediction and truth" }))),
    columns.map(([name]) => make("td", { class: name }, cell(row, name))))));
  const first = page * PAGE_ROWS;
  $("count").textContent = kept.length ? `${first + 1} to ${first + some.length} of ${kept.length}.` : "No query matches.";
  $("back").disabled = page === 0;
  $("on").disabled = first + PAGE_ROWS >= kept.length;
}

for (const name of menus) {
  const values = [...new Set(rows.flatMap((row) => row[name] ?? []))].sort();
  $(name).append(make("option", { value: "" }, "any"), ...values.map((value) => make("option", { value }, value)));
}
$("filters").oninput = () => show();
$("back").onclick = () => show(page - 1);
$("on").onclick = () => show(page + 1);
show();
