const data = JSON.parse($("data").textContent);
const stage = new Stage($("stage"));
const candidates = new Map(data.steps.flatMap((step) => step.candidates || []).map((each) => [each.id, each]));
const size = data.size || [4, 3];
const pages = data.result ? [{ kind: "answer", title: "Answer", program: data.result.program }, ...data.steps] : data.steps;
const MOST_ROWS = 300;
let current = 0;

function light(attribute, value) {
  for (const element of document.querySelectorAll(`[data-${attribute}]`)) {
    element.classList.toggle("lit", value !== null && element.dataset[attribute] === String(value));
  }
}
stage.onhover = (id) => light("id", id);

const linked = (attribute, value) => ({
  [`data-${attribute}`]: value,
  onpointerenter: () => light(attribute, value),
  onpointerleave: () => light(attribute, null),
});

function table(headings, rows) {
  return make("div", { class: "scroll" }, make("table", {},
    make("thead", {}, make("tr", {}, headings.map((heading) => make("th", {}, heading)))), make("tbody", {}, rows)));
}

/** Draw candidates on the picture and list them. Each row is [id, ...values from 0 to 1]. */
function listed(headings, rows, chosen = [], among = candidates) {
  const picked = new Set(chosen);
  rows = rows.filter(([id]) => among.has(id));
  stage.draw(rows.map(([id, ...values]) => ({
    id,
    xyxy: among.get(id).xyxy,
    text: values.length && values.at(-1) < 0.05 ? "" : `#${id}`,
    look: picked.has(id) ? "chosen" : values[0] < 0.3 ? "faint" : "",
  })));
  $("key").textContent = "Thick orange: chosen. Dashed: unlikely. Scroll to zoom, drag to move, click a row to go to its box.";
  if (!rows.length) return make("p", { class: "quiet" }, "No candidates.");
  return make("div", {}, table(["", "label", ...headings], rows.slice(0, MOST_ROWS).map(([id, ...values]) => make(
    "tr", { ...linked("id", id), onclick: () => stage.focus(among.get(id).xyxy) },
    make("td", {}, `#${id}${picked.has(id) ? " ✓" : ""}`), make("td", {}, among.get(id).label),
    values.map((value) => make("td", {}, bar(value), value.toFixed(2))),
  ))), rows.length > MOST_ROWS && make("p", { class: "quiet" }, `and ${rows.length - MOST_ROWS} more, in trace.json`));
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

function ladder() {
  const rungs = data.steps.filter((step) => step.kind === "rung");
  return make("ul", {}, rungs.map((step) => make("li", {}, make("b", {}, step.rung),
    step.answered ? " answered" : " did not answer", step.reason && `: ${step.reason}`)));
}

const paragraph = (...text) => make("p", {}, ...text);
const heading = (text) => make("h2", {}, text);

const panels = {
  answer() {
    stage.show(data.images.overlay, size);
    const { objects, seconds, program } = data.result;
    const placed = objects.map((each) => ({ ...each, xyxy: each.xyxy.map((edge, i) => edge - data.origin[i % 2]) }));
    const ids = data.steps.findLast((step) => step.kind === "segment")?.chosen || [];
    const found = listed(["score"], ids.map((id, i) => [id, placed[i].score]), [], new Map(ids.map((id, i) => [id, placed[i]])));
    $("key").textContent = "The mask is tinted. Scroll to zoom, drag to move.";
    const working = data.steps.filter((step) => step.kind === "measure");
    const stages = Object.entries(seconds).filter(([name, took]) => name !== "total" && name !== "load" && took >= 0.01);
    return [
      program && [heading("Program"), programTree(program)],
      working.length > 0 && [heading("Working"), working.map((step) => make("pre", {}, step.summary))],
      ids.length > 0 && [heading("Objects"), found],
      heading("Ladder"), ladder(),
      heading(`Time: ${seconds.total.toFixed(1)} s, and ${seconds.load.toFixed(1)} s to load models`),
      make("table", {}, stages.map(([name, took]) => make("tr", {}, make("td", {}, name),
        make("td", {}, bar(took / (seconds.total || 1), 10), `${took.toFixed(2)} s`)))),
      paragraph(`${data.usage.calls} language-model calls: ${data.usage.tokens_in} tokens in, ${data.usage.tokens_out} out.`),
    ];
  },
  compile: (step) => [
    paragraph(`Compiled by ${step.by}. Point at an operator to see its words.`), programTree(step.program),
    make("pre", {}, step.program),
    step.unused.length > 0 && paragraph(make("b", { class: "bad" }, "Not used: "), step.unused.join(" ")),
    step.descriptive.length > 0 && paragraph("Taken as description only: ", step.descriptive.join(" ")),
  ],
  detect: (step) => [paragraph(step.summary), listed(["score"], step.candidates.map((each) => [each.id, each.score]))],
  execute(step) {
    const scores = make("div");
    const choose = (index) => {
      const node = step.nodes[index];
      for (const button of tree.children) button.setAttribute("aria-pressed", button.dataset.node === String(index));
      stage.glow(node?.field);
      const chosen = index ? [] : step.chosen;
      scores.replaceChildren(node ? listed(["in the set", "score"], node.scores, chosen) : listed(["chance"], step.ranking, chosen));
      if (node?.field) $("key").prepend("The field is yellow where an object would fit best. ");
    };
    const tree = programTree(step.program, choose);
    choose(0);
    return [paragraph(step.summary, ". Click an operator for its field and scores."), tree, scores,
      step.unmeasured.length > 0 && paragraph("Could not be measured: ", step.unmeasured.join(", "))];
  },
  measure: (step) => [make("pre", {}, step.summary), listed([], step.chosen.map((id) => [id]), step.chosen)],
  mark: (step) => [
    paragraph("The overlay from which a model would choose."),
    table(["mark", "candidate"], Object.entries(step.marks).map(([number, id]) => (
      make("tr", {}, make("td", {}, number), make("td", {}, `#${id} ${candidates.get(id)?.label ?? ""}`))))),
  ],
  ask: (step) => [
    paragraph(`${step.model} was asked${step.image ? ", with this image" : ""}:`), make("pre", {}, step.prompt),
    paragraph("It said:"), make("pre", {}, step.reply), paragraph(`${step.tokens_in} tokens in, ${step.tokens_out} out.`),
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
  rung: (step) => [paragraph(step.summary), ladder()],
  segment(step) {
    stage.show(data.images.overlay, size);
    return [paragraph(step.summary)];
  },
};

function open(index) {
  current = Math.max(0, Math.min(index, pages.length - 1));
  const step = pages[current];
  stage.show(data.images[data.picture], size);
  stage.draw([]);
  stage.glow(null);
  $("key").textContent = "";
  if (step.image) {  // What a model saw has its own shape, known once it is decoded.
    const image = make("img", { src: data.images[step.image] });
    image.onload = () => pages[current] === step && stage.show(image.src, [image.naturalWidth, image.naturalHeight]);
  }
  programTree(step.program);
  const panel = (panels[step.kind] || (() => [paragraph(step.summary)]))(step);
  const took = step.seconds >= 0.01 ? make("span", { class: "quiet" }, ` ${step.seconds.toFixed(2)} s`) : "";
  $("detail").replaceChildren(make("div", {}, current || !data.result ? make("h2", {}, step.title, took) : "", panel.flat(2)));
  $("steps").querySelectorAll("button").forEach((button, i) => button.setAttribute("aria-pressed", i === current));
  $("back").disabled = current === 0;
  $("on").disabled = current === pages.length - 1;
}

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
