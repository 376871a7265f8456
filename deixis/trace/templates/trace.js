const data = JSON.parse($("data").textContent);
const stage = new Stage($("stage"));
const map = new AnswerMap(stage, data.map);
const pages = data.result ? [{ kind: "answer", title: "Answer", program: data.result.program }, ...data.steps] : data.steps;
const FEW_RANKED = 60;  // The answer opens with its rivals drawn if there are no more candidates than this.
let current = 0;

const heading = (text) => make("h2", {}, text);
const quiet = (text) => make("p", { class: "quiet" }, text);
const share = (value) => (value === null || value === undefined ? "" : [bar(value, 2.5), value.toFixed(2)]);
const paint = (boxes, shapes, ...notes) => map.paint(boxes, shapes, notes, pages[current].kind === "answer");
const unlisted = (count) => count > 0 && quiet(`${count.toLocaleString("en")} more are not listed.`);

function candidate(id) {
  const [label, score, ...xyxy] = data.candidates[id];
  return { id, label, score, xyxy };
}

/** A linked table from columns, each [heading, a function that gives a row's cell, and one that gives its sort key]. */
function tabled(columns, boxes) {
  return linkedTable(stage, columns.map(([name]) => name), boxes.map((box) => ({
    ...box, cells: columns.map(([, cell]) => cell(box)), key: (at) => (columns[at][2] ?? columns[at][1])(box),
  })));
}

const SCORE = [data.scoreName, ({ score }) => share(score), ({ score }) => score];
const OBJECT = ["candidate", ({ label, id }) => `${label} #${id}`];

/** Draw candidates and list them. `looks` gives the look of each id, and `columns` are as for `tabled`. */
function listed(ids, looks, columns, shapes = {}, ...notes) {
  const boxes = [...new Set(ids)].map((id) => ({ ...candidate(id), text: `#${id}`, look: looks(id) }));
  paint(boxes, shapes, ...notes);
  return boxes.length > 0 && tabled([OBJECT, ...columns], boxes);
}

/** The anchors of some standings, as boxes and as shapes. */
function anchorsOf({ anchors, guide }) {
  const boxes = anchors.map(([id, drawn]) => ({ ...candidate(id), look: drawn === null ? "anchor" : "anchor shaped", value: candidate(id).label }));
  return [boxes, { guide: [data.drawings[guide]], anchor: anchors.map(([, drawn]) => data.drawings[drawn]) }];
}

/** Draw and list candidates in the order of their ranks. Those that are `marked` are either "picked" or "kept". */
function ranked(standings, marked, { ordered, outside = [], note } = {}) {
  const { rows, quantities } = standings;
  const [anchors, shapes] = anchorsOf(standings);
  const [anchored, equals] = [new Map(anchors.map((box) => [box.id, box])), Map.groupBy(rows, (row) => `${row.zone} ${row.rank}`)];
  const place = ({ rank, zone }) => (rank ? `${equals.get(`${zone} ${rank}`).length > 1 ? "=" : ""}${rank}` : "");
  const measured = quantities.length > 0 && quantities[0] !== data.scoreName;
  const figure = (text) => (/^(≥ )?-?[\d,.]+( |%|°|$)/.test(text) ? parseFloat(text.replace(/[≥,]/g, "")) : text);
  const columns = [
    ["rank", (row) => [place(row) || "–", row[marked] ? " ✓" : ""], (row) => row.rank],
    rows.some((row) => "zone" in row) && ["zone", ({ zone }) => map.zones?.columns[0].values[zone] ?? zone + 1],
    ...quantities.map((name, at) => [name, (row) => row.texts[at] ?? "", (row) => figure(row.texts[at] ?? "")]),
    rows.some((row) => "fit" in row) && ["fit, against the best", (row) => share(row.fit), (row) => row.fit],
    !quantities.includes(data.scoreName) && rows.some((row) => candidate(row.id).score < 1) && SCORE,
    OBJECT,
  ].filter(Boolean);
  const boxes = rows.map((row) => ({
    ...candidate(row.id), ...row, text: place(row), value: row.rank && measured && row.texts[0], line: row.rank && row.line,
    look: row[marked] ? "chosen" : !row.rank || (!row.kept && !ordered) ? "faint" : "",
  }));
  const drawn = boxes.map((box) => (anchored.has(box.id) && !box[marked] ? { ...box, look: anchored.get(box.id).look, value: box.value || "anchor" } : box));
  const inRows = new Set(rows.map((row) => row.id));
  paint([...drawn, ...anchors.filter(({ id }) => !inRows.has(id)), ...leftOut(outside)], shapes, rows.length > 0 && "Numbers are ranks.", note);
  if (!rows.length) return quiet("There was nothing for this operator to rank.");
  const listing = tabled(columns, boxes);
  if (pages[current].kind === "answer") map.link(listing);
  return [listing, unlisted(standings.unlisted)];
}

const leftOut = (ids) => ids.map((id) => ({ ...candidate(id), look: "faint", value: "outside" }));

/** What a step shows of one operator: how it ranked the candidates, or what it measured. */
function operator(step, index, plain) {
  if (step.kind === "measure") {
    stage.glow(null);
    return [make("pre", {}, step.summary), step.standings ? ranked(step.standings, "picked") : listed(step.chosen, () => "chosen", [])];
  }
  const [node, op] = [step.nodes[index], data.programs[step.program].nodes[index]?.op];
  const field = plain ? null : node?.field;
  stage.glow(field);
  if (!node?.standings) return listed([], () => "", []);
  const options = { ordered: op === "nth" || op === "first", outside: step.outside, note: field && "Yellow: where an object would fit best." };
  return ranked(node.standings, index === step.decider || !index ? "picked" : "kept", options);
}

/** The program as a tree. With `choose`, a click on an operator, or on its words, selects it. */
function programTree(text, choose) {
  const { nodes, words } = data.programs[text] || { nodes: [], words: [[data.text, null]] };
  const quoted = (index) => words.filter((word) => word[1] === index).map((word) => word[0]).join(" ").replace(/.+/, "“$&”");
  const click = (index) => (choose ? { onclick: () => choose(index) } : {});
  $("phrase").replaceChildren(...words.map(([piece, index]) => (
    index === null ? piece : make("span", { ...linked("node", index), ...click(index) }, piece))));
  return make("div", { id: "tree" }, nodes.map((node, index) => make("button", {
    type: "button", class: "node", title: node.meaning, style: `margin-left: ${node.depth * 1.1}em`,
    ...linked("node", index), ...click(index),
  }, node.role === "of" ? "" : `${node.role}: `, make("code", {}, make("b", {}, node.op), ` ${node.arguments}`),
  make("small", {}, quoted(index)))));
}

/**
 * A place for one operator's table, and the program whose operators fill it. `placeOf` gives an operator's step and
 * its number there. It opens on the operator `first`, if there is one.
 */
function explorer(text, placeOf, first) {
  const standings = make("div", { id: "standings" });
  const choose = (index, opening) => {
    for (const button of tree.children) button.setAttribute("aria-pressed", button.dataset.node === String(index));
    const [step, number] = placeOf(index) ?? [];
    if (!step) paint([]);
    const shown = step ? operator(step, number, opening && pages[current].kind === "answer") : quiet("This part was only run within another.");
    standings.replaceChildren(make("div", {}, shown));
    if (!opening) standings.scrollIntoView({ block: "nearest" });
  };
  const tree = programTree(text, choose);
  if (first >= 0) choose(first, true);
  return [standings, make("div", { class: "working" }, heading("Program"), quiet("Click an operator to see how it ranked or measured the candidates."), tree)];
}

const ladder = (lines) => make("ul", {}, lines.map((line) => make("li", {}, line)));

/** What a model was shown. It has its own shape, so it stands beside the picture, which keeps its zoom. */
function seen(name) {
  if (!data.images[name]) return null;
  const [canvas, image] = [make("canvas", { role: "img", "aria-label": "What the model was shown" }), new Image()];
  image.onload = () => {
    Object.assign(canvas, { width: image.width, height: image.height });
    canvas.getContext("2d").drawImage(image, 0, 0);
  };
  image.src = data.images[name];
  return canvas;
}

/** The map and its tables. A choice among a few candidates opens with their ranks, too. */
function answerOnPicture() {
  const [step, text] = [data.steps[data.deciding], data.result.program];
  const places = (data.programs[text]?.nodes ?? []).map(({ place }, index) => (
    step?.kind === "execute" && step.program === text ? [step, index] : place && [data.steps[place[0]], place[1]]));
  const table = step?.kind === "execute" ? step.nodes[step.decider]?.standings : step?.standings;
  const telling = table?.rows.length <= FEW_RANKED && table.rows.some((row) => !row.picked || row.line);
  const first = telling && (!map.zones || step.program === text && step.kind === "execute")
    ? places.findIndex((place) => place?.[0] === step && (step.kind === "measure" || place[1] === step.decider)) : -1;
  const [zones, objects] = map.tables();
  const [anchors, shapes] = table ? anchorsOf(table) : [[], {}];
  paint([...anchors.filter(({ look }) => look === "anchor"), ...leftOut(step?.outside ?? [])], shapes);
  map.link();
  if (!text) return [zones, objects];
  const [standings, program] = explorer(text, (index) => places[index], first);
  return first >= 0 ? [zones, make("div", { class: "working" }, heading("How it was chosen")), standings, objects, program] : [zones, objects, program, standings];
}

/** The candidates that some verdicts brought in or took out, among any others that were `shown`. */
function changed({ candidates = [], replaces = [] }, shown, shapes) {
  const [added, gone] = [new Set(candidates), new Set(replaces)];
  const fate = ({ id }) => (added.has(id) ? "brought in" : gone.has(id) ? "taken out" : "left as it was");
  return listed([...shown, ...candidates, ...replaces], (id) => (added.has(id) ? "chosen" : gone.has(id) ? "faint" : ""), [["outcome", fate]], shapes);
}

const panels = {
  answer() {
    const { seconds } = data.result;
    const working = data.steps.filter((step) => step.kind === "measure");
    const stages = Object.entries(seconds).filter(([name, took]) => name !== "total" && name !== "load" && took >= 0.01);
    return [answerOnPicture(), make("div", { class: "working" },
      working.length > 0 && [heading("Working"), working.map((step) => make("pre", {}, step.summary))],
      heading("What was tried"), ladder(data.steps.flatMap((step) => step.tried || [])),
      heading(`Time: ${seconds.total.toFixed(1)} s, and ${seconds.load.toFixed(1)} s to load models`),
      make("table", {}, stages.map(([name, took]) => make("tr", {}, make("td", {}, name),
        make("td", {}, bar(took / (seconds.total || 1), 10), `${took.toFixed(2)} s`)))),
      data.usage.calls > 0 && paragraph(`${counted(data.usage.calls, "call")} to a language model: `,
        `${counted(data.usage.tokens_in, "token")} in, ${data.usage.tokens_out} out.`))];
  },
  compile: (step) => [
    paragraph(`Compiled by ${step.by}. Point at an operator to see its words.`), programTree(step.program),
    make("pre", {}, step.program),
    step.unused.length > 0 && paragraph(make("b", { class: "bad" }, "Not used: "), step.unused.join(" ")),
    step.descriptive.length > 0 && paragraph("Taken as description only: ", step.descriptive.join(" ")),
  ],
  detect(step) {
    stage.glow(step.heat?.cells, step.heat?.columns);
    const note = step.heat && `Yellow: where the detector saw “${step.noun}”.`;
    const looks = (id) => (candidate(id).score < 0.3 ? "faint" : "");
    return [paragraph(step.summary), listed(step.candidates, looks, [SCORE], {}, note), unlisted(step.unlisted)];
  },
  correct(step) {
    const dots = (on) => step.points.filter((point) => point[2] === on).map(([x, y]) => `M${x} ${y}h0`);
    return [paragraph(step.summary), changed(step, [], { point: dots(true), outside: dots(false) })];
  },
  review: (step) => [
    paragraph(`${step.judge} was asked about “${step.noun}”:`), make("pre", {}, step.prompt),
    seen(step.image), paragraph("The outcome: ", make("b", {}, step.outcome), "."),
    changed(step, step.shown, { window: [boxPath(step.window)] }),
  ],
  sample(step) {
    const cells = step.cells.map(([xyxy, , outcome], at) => ({ id: `cell${at}`, xyxy, text: `${at + 1}`, look: "anchor", outcome }));
    paint(cells);
    return [paragraph(`${step.judge} checked cells that were drawn at random, for the estimate.`),
      tabled([["sheet", ({ text }) => text], ["outcome", ({ outcome }) => outcome]], cells)];
  },
  execute: (step) => [paragraph(step.why || step.summary), explorer(step.program, (index) => [step, index], step.decider),
    step.unmeasured.length > 0 && paragraph("Could not be measured: ", step.unmeasured.join(", "))],
  measure: (step) => [step.why && paragraph(step.why), operator(step)],
  mark(step) {
    const boxes = Object.entries(step.marks).map(([text, id]) => ({ ...candidate(id), text }));
    paint(boxes);
    return [paragraph("The numbers by which a model would choose."), tabled([["mark", ({ text }) => text], OBJECT], boxes)];
  },
  ask: (step) => [
    paragraph(`${step.model} was asked${step.image ? ", with the image below" : ""}:`), make("pre", {}, step.prompt),
    paragraph("It said:"), make("pre", {}, step.reply), paragraph(`${counted(step.tokens_in, "token")} in, ${step.tokens_out} out.`),
  ],
  verify(step) {
    const judged = Object.keys(step.beliefs).map(Number);
    const belief = ["the model's belief", ({ id }) => share(step.beliefs[id]), ({ id }) => step.beliefs[id]];
    return [paragraph(step.summary), listed([...judged, ...step.chosen], (id) => (step.chosen.includes(id) ? "chosen" : ""), judged.length ? [belief] : [])];
  },
  revise: (step) => [
    paragraph(step.change),
    make("pre", {}, step.difference.map(([change, text]) => make({ same: "span", added: "ins", removed: "del" }[change], {}, text))),
    programTree(step.program),
  ],
  call: (step) => [make("pre", {}, `${step.tool} ${step.arguments}`), paragraph(step.refused ? "Refused:" : "Result:"), make("pre", {}, step.result)],
  rung: (step) => [ladder(step.tried)],
  segment(step) {
    map.paint([], {}, [], true);
    stage.onselect = () => {};
    return [paragraph(step.summary)];
  },
};

function open(index) {
  current = Math.max(0, Math.min(index, pages.length - 1));
  const step = pages[current];
  paint([]);
  stage.glow(null);
  programTree(step.program);
  const panel = (panels[step.kind] || (() => [paragraph(step.summary)]))(step);
  const took = step.seconds >= 0.01 ? make("span", { class: "quiet" }, ` ${step.seconds.toFixed(2)} s`) : "";
  $("detail").replaceChildren(make("div", {}, step.kind !== "answer" && make("h2", {}, step.title, took),
    panel.flat(3).filter(Boolean), step.kind !== "review" && seen(step.image)));
  if ($("checks")) $("checks").hidden = step.kind !== "answer";
  const buttons = [...$("steps").querySelectorAll("button")];  // Together they are one stop for the Tab key.
  buttons.forEach((button, i) => Object.assign(button, { ariaPressed: i === current, tabIndex: i === current ? 0 : -1 }));
  if (buttons.includes(document.activeElement)) buttons[current].focus();
  $("steps").scrollTop = buttons[current].offsetTop - $("steps").clientHeight / 2;
  $("back").disabled = current === 0;
  $("on").disabled = current === pages.length - 1;
}

/** Show the earlier image of a query with two dates, or the later one, under the same outlines. */
function showDate(earlier) {
  stage.show(data.images[earlier ? data.earlier_picture : data.picture], data.size || [4, 3]);
  stage.sharpen(earlier ? [] : data.closeUps);
  [...$("dates").children].forEach((button, at) => Object.assign(button, { ariaPressed: earlier === !at, onclick: () => showDate(!at) }));
}

$("dates").hidden = !data.images[data.earlier_picture];
showDate(data.gone && !$("dates").hidden);
if ($("run")) $("run").href += location.hash;  // The run's page passes its filters along, to have them back.
$("steps").append(...pages.map((step, index) => make("li", {}, make(
  "button", { type: "button", title: step.summary, "data-kind": step.kind, onclick: () => open(index) },
  step.kind === "answer" ? step.title : `${index + !data.result}. ${step.title}`,
))));
$("back").onclick = () => open(current - 1);
$("on").onclick = () => open(current + 1);
document.onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1, Home: -pages.length, End: pages.length }[event.key];
  if (!move || event.altKey || event.metaKey || event.ctrlKey || event.target.matches("select")) return;
  event.preventDefault();
  open(current + move);
};
open(data.result ? 0 : pages.length - 1);
