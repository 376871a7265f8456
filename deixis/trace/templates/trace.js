const data = JSON.parse($("data").textContent);
const stage = new Stage($("stage"));
const candidates = new Map(data.steps.flatMap((step) => step.candidates || []).map((each) => [each.id, each]));
const pages = data.result ? [{ kind: "answer", title: "Answer", program: data.result.program }, ...data.steps] : data.steps;
const outlined = data.steps.findLast((step) => step.kind === "segment")?.chosen || [];
const paths = new Map(outlined.map((id, index) => [id, data.outlines[index]]));
const KEY = {
  chosen: "Thick orange: chosen.", faint: "Dashed: doubtful, or left out.", anchor: "Green: measured from.", guide: "Dashed green: what the operator marks out.",
  mask: "Tinted: the mask.", truth: "Light blue outline: the truth.", point: "Green dot: on the object.", outside: "Red dot: not on it.",
};
let current = 0;

const heading = (text) => make("h2", {}, text);
const share = (value) => (value === null || value === undefined ? "" : [bar(value, 2.5), value.toFixed(2)]);

/** Draw boxes and shapes on the picture, and say in the key what each look means. */
function paint(boxes, shapes = {}, ...notes) {
  stage.draw(boxes);
  stage.trace(shapes);
  const looks = new Set([...boxes.map((box) => box.look), ...Object.keys(shapes).filter((look) => shapes[look].some(Boolean))]);
  const meanings = Object.entries(KEY).filter(([look]) => looks.has(look)).map(([, meaning]) => meaning);
  $("key").textContent = [...notes, ...meanings, boxes.length && "Click a row to go to its box."].filter(Boolean).join(" ");
}

const boxOf = (id, more) => ({ id, xyxy: candidates.get(id).xyxy, path: paths.get(id), ...more });
const masks = () => ({ mask: data.outlines, truth: [data.truth] });

/** Draw candidates and list them. Each row is [id, ...values from 0 to 1]. */
function listed(headings, rows, chosen = [], shapes = {}, ...notes) {
  const picked = new Set(chosen);
  const boxes = rows.map(([id, ...values]) => boxOf(id, {
    text: `#${id}`,
    look: picked.has(id) ? "chosen" : values[0] < 0.3 ? "faint" : "",
    cells: [`#${id}`, candidates.get(id).label, ...values.map(share)],
  }));
  paint(boxes, shapes, ...notes);
  return boxes.length > 0 && linkedTable(stage, ["id", "label", ...headings], boxes);
}

/** Draw and list candidates in the order of their ranks, with the quantity that decided. */
function ranked(standings, chosen, shapes = {}, ...notes) {
  const { rows, quantity, anchors, anchor_outlines: outlines, guide, unlisted } = standings;
  const [picked, inRows] = [new Set(chosen), new Set(rows.map((row) => row.id))];
  const equals = Map.groupBy(rows, (row) => row.rank);
  const place = ({ rank }) => (rank === null ? "" : `${equals.get(rank).length > 1 ? "=" : ""}${rank}`);
  const scored = quantity !== data.scoreName && rows.some((row) => candidates.get(row.id).score < 1);
  const columns = [
    ["rank", (row) => [place(row) || "–", picked.has(row.id) && " ✓"]],
    quantity && [quantity, (row) => row.text],
    rows.some((row) => row.fit !== null) && ["fit", (row) => share(row.fit)],
    scored && [data.scoreName, (row) => candidates.get(row.id).score.toFixed(2)],
    ["object", (row) => `${candidates.get(row.id).label} #${row.id}`],
  ].filter(Boolean);
  const boxes = rows.map((row) => boxOf(row.id, {
    text: place(row),
    value: row.rank !== null && quantity !== data.scoreName && row.text,
    line: row.rank !== null && row.line,
    look: picked.has(row.id) ? "chosen" : row.rank === null || (!row.kept && !standings.ordered) ? "faint" : "",
    cells: columns.map(([, cell]) => cell(row)),
  }));
  const from = anchors.filter((id) => !inRows.has(id))
    .map((id) => boxOf(id, { look: id in outlines ? "anchor shaped" : "anchor", value: candidates.get(id).label }));
  const others = chosen.filter((id) => !inRows.has(id)).map((id) => boxOf(id, { look: "chosen" }));
  paint([...from, ...boxes, ...others], { guide: [guide], anchor: Object.values(outlines), ...shapes }, rows.length && "Numbers are ranks.", ...notes);
  if (!rows.length) return make("p", { class: "quiet" }, "Nothing was found for this operator to rank.");
  return [linkedTable(stage, columns.map(([name]) => name), boxes),
    unlisted > 0 && make("p", { class: "quiet" }, `${unlisted.toLocaleString("en")} more are not listed. Every chosen object is drawn.`)];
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

/** An executed program. It opens on the operator that decided, and a click shows any other. */
function execution(step, chosen, shapes) {
  const standings = make("div", { id: "standings" });
  const choose = (index, first) => {
    const node = step.nodes[index];
    for (const button of tree.children) button.setAttribute("aria-pressed", button.dataset.node === String(index));
    const field = first && shapes ? null : node?.field;  // The answer opens on the picture as it is.
    stage.glow(field);
    const kept = index === step.decider || !index ? chosen : node?.standings.rows.filter((row) => row.kept).map((row) => row.id);
    const note = field && "Yellow: where an object would fit best.";
    standings.replaceChildren(make("div", {}, node ? ranked(node.standings, kept, shapes, note) : listed([], [], [], shapes)));
  };
  const tree = programTree(step.program, choose);
  choose(step.decider, true);
  return [standings, heading("Program"), make("p", { class: "quiet" }, "Click an operator to see how it ranked the candidates."), tree];
}

const ladder = (lines) => make("ul", {}, lines.map((line) => make("li", {}, line)));

/** What a model was shown. It has its own shape, so it stands beside the picture, which keeps its zoom. */
function seen(name) {
  const [canvas, image] = [make("canvas", { role: "img", "aria-label": "What the model was shown" }), new Image()];
  image.onload = () => {
    Object.assign(canvas, { width: image.width, height: image.height });
    canvas.getContext("2d").drawImage(image, 0, 0);
  };
  image.src = data.images[name];
  return canvas;
}

function answerOnPicture() {
  const step = data.steps[data.deciding];
  if (step?.kind === "execute") return execution(step, outlined, masks());
  const objects = step ? ranked(step.standings, outlined, masks())
    : listed([data.scoreName], outlined.map((id) => [id, candidates.get(id).score]), outlined, masks());
  return [objects, data.result.program && [heading("Program"), programTree(data.result.program)]];
}

const panels = {
  answer() {
    const { seconds } = data.result;
    const [working, corrections] = ["measure", "correct"].map((kind) => data.steps.filter((step) => step.kind === kind));
    const stages = Object.entries(seconds).filter(([name, took]) => name !== "total" && name !== "load" && took >= 0.01);
    return [
      answerOnPicture(),
      corrections.length > 0 && [heading("Changed by hand"), ladder(corrections.map((step) => step.summary))],
      working.length > 0 && [heading("Working"), working.map((step) => make("pre", {}, step.summary))],
      heading("What was tried"), ladder(data.steps.flatMap((step) => step.tried || [])),
      heading(`Time: ${seconds.total.toFixed(1)} s, and ${seconds.load.toFixed(1)} s to load models`),
      make("table", {}, stages.map(([name, took]) => make("tr", {}, make("td", {}, name),
        make("td", {}, bar(took / (seconds.total || 1), 10), `${took.toFixed(2)} s`)))),
      data.usage.calls > 0 && paragraph(`${counted(data.usage.calls, "call")} to a language model: `,
        `${counted(data.usage.tokens_in, "token")} in, ${data.usage.tokens_out} out.`),
    ];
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
    return [paragraph(step.summary), listed([data.scoreName], step.candidates.map((each) => [each.id, each.score]), [], {}, note)];
  },
  correct(step) {
    const added = step.candidates.map((each) => each.id);
    const dots = (on) => step.points.filter((point) => point[2] === on).map(([x, y]) => `M${x} ${y}h0`);
    const rows = [...added.map((id) => [id, 1]), ...step.replaces.map((id) => [id, 0])];
    return [paragraph(step.summary), listed(["in play"], rows, added, { point: dots(true), outside: dots(false) })];
  },
  execute: (step) => [paragraph(step.why || step.summary), execution(step, step.chosen),
    step.unmeasured.length > 0 && paragraph("Could not be measured: ", step.unmeasured.join(", "))],
  measure: (step) => [make("pre", {}, step.summary),
    step.standings ? ranked(step.standings, step.chosen) : listed([], step.chosen.map((id) => [id]), step.chosen)],
  mark(step) {
    const boxes = Object.entries(step.marks).map(([number, id]) => (
      boxOf(id, { text: number, cells: [number, `${candidates.get(id).label} #${id}`] })));
    paint(boxes);
    return [paragraph("The numbers by which a model would choose."), linkedTable(stage, ["mark", "object"], boxes)];
  },
  ask: (step) => [
    paragraph(`${step.model} was asked${step.image ? ", with the image below" : ""}:`), make("pre", {}, step.prompt),
    paragraph("It said:"), make("pre", {}, step.reply), paragraph(`${counted(step.tokens_in, "token")} in, ${step.tokens_out} out.`),
  ],
  verify(step) {
    const beliefs = Object.entries(step.beliefs).map(([id, belief]) => [+id, belief]);
    return [paragraph(step.summary),
      beliefs.length ? listed(["the model's belief"], beliefs, step.chosen) : listed([], step.chosen.map((id) => [id]), step.chosen)];
  },
  revise: (step) => [
    paragraph(step.change),
    make("pre", {}, step.difference.map(([change, text]) => make({ same: "span", added: "ins", removed: "del" }[change], {}, text))),
    programTree(step.program),
  ],
  call: (step) => [make("pre", {}, `${step.tool} ${step.arguments}`), paragraph(step.refused ? "Refused:" : "Result:"), make("pre", {}, step.result)],
  rung: (step) => [ladder(step.tried)],
  segment(step) {
    paint([], masks());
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
    panel.flat(3), step.image ? seen(step.image) : ""));
  $("steps").querySelectorAll("button").forEach((button, i) => button.setAttribute("aria-pressed", i === current));
  $("back").disabled = current === 0;
  $("on").disabled = current === pages.length - 1;
}

stage.show(data.images[data.picture], data.size || [4, 3]);
stage.sharpen(data.closeUps);
if ($("run")) $("run").href += location.hash;  // The run's page passes its filters along, to have them back.
$("steps").append(...pages.map((step, index) => make("li", {}, make(
  "button", { type: "button", title: step.summary, "data-kind": step.kind, onclick: () => open(index) },
  step.kind === "answer" ? step.title : `${index + !data.result}. ${step.title}`,
))));
$("back").onclick = () => open(current - 1);
$("on").onclick = () => open(current + 1);
document.onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1, Home: -pages.length, End: pages.length }[event.key];
  if (!move || event.altKey || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  open(current + move);
};
open(data.result ? 0 : pages.length - 1);
