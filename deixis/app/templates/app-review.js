// The screen on which a person is the judge: one sheet at a time, and the cells of a sample.

const review = {
  on: false,
  sheet: null,
  sample: null,
  busy: false,  // A reply is on its way, so that the sheet on the screen takes no other.
  gaps: [],  // On a sheet of gaps, each click [x, y] and box [left, top, right, bottom] so far, in the image's pixels.
};

const MOVING = "Arrow keys move. Space, a digit or a click";
const KINDS = {
  objects: { question: (noun) => `Which of these are “${noun}”?`, words: ["✓ yes", "✗ no"], keys: `${MOVING} changes yes and no. A says yes to all, and N no.` },
  points: { question: (noun) => `Which of these spots lie on “${noun}”?`, words: ["✓ yes", "✗ no"], keys: `${MOVING} changes yes and no. A says yes to all, and N no.` },
  outlines: { question: (noun) => `Which is the best outline of each “${noun}”?`, words: ["✓ best", ""], keys: "↑ and ↓ go from row to row, and ← and → or a click choose the outline." },
  gaps: { question: (noun, { outlined }) => (outlined ? `Is any “${noun}” not outlined here?` : `Mark each “${noun}” in this view.`),
    keys: "Click each one, or drag a box around it. A click on a mark, or Backspace, takes it away." },
};

const panels = () => [...$("sheet").querySelectorAll(".panel")];
const isChosen = (panel) => panel.ariaPressed === "true";

function showReview(on) {
  Object.assign(review, { on, sheet: null, sample: null });
  document.body.classList.toggle("reviewing", on);
}

function beginReview() {
  takeUp(null);
  showReview(true);
  setAddress(state.shown, "replaceState");
  showSheet({ sheet: null, sample: null }, "Choosing what to ask…");
  scrollTo(0, 0);
  return thenSheet(() => inTurn(() => {}).then(() => !state.shown.current && edit("replay", {})));
}

function endReview() {
  showReview(false);
  setAddress(state.shown, "replaceState");
  redraw();
  listWork();
  $("start-review").focus();
}

/** Do one thing, and then show the sheet that comes next. A sheet that is still the same keeps what was marked on it. */
async function thenSheet(action) {
  if (review.busy) return;
  const { visit } = state;
  review.busy = true;
  $("sheet").classList.add("waiting");
  try {
    const failure = await action().then(() => null, (error) => error);
    if (visit !== state.visit || !review.on) return;
    const next = await call(`queries/${state.shown.id}/sheet`);
    if (visit === state.visit && review.on && !(failure && next.sheet && next.sheet.id === review.sheet?.id)) showSheet(next);
    if (failure) throw failure;
  } finally {
    review.busy = false;
    $("sheet").classList.remove("waiting");
  }
}

function showSheet({ sheet, sample }, otherwise = "Nothing is left that is worth asking.") {
  Object.assign(review, { sheet, sample, gaps: [] });
  const kind = KINDS[sheet?.kind];
  $("question").textContent = sheet ? kind.question(sheet.noun, sheet) : otherwise;
  $("prompt").textContent = sheet?.prompt ?? "";
  $("keys").textContent = kind?.keys ?? "";
  $("send").hidden = $("pass").hidden = !sheet;
  $("sampling").hidden = !state.screen.sampleable;
  $("begin-sample").hidden = Boolean(sample);
  $("in-sample").hidden = !sample;
  if (sample) {
    Object.assign($("sampled"), { max: sample.cells, value: sample.cells - sample.left });
    $("cell").textContent = `Cell ${sample.cells - sample.left + 1} of ${sample.cells}.`;
  }
  Object.assign($("sheet"), { className: sheet?.kind ?? "", tabIndex: -1 });
  $("sheet").style.maxWidth = sheet ? `calc((100vh - 10.5rem) * ${sheet.size[0] / sheet.size[1]})` : "";
  $("sheet").replaceChildren(...(sheet ? [make("img", { src: sheet.image, alt: "", width: sheet.size[0], style: `aspect-ratio: ${sheet.size.join("/")}` })] : []),
    ...(sheet?.panels ?? []).map(({ xyxy, object }, index) => make("button", {
      type: "button", class: "panel repeats", "aria-label": `Close-up ${index}`, "data-object": object, tabindex: -1,
      style: over(xyxy, [0, 0, ...sheet.size]), onclick: ({ target }) => choose(target),
    })));
  for (const [index, panel] of panels().entries()) mark(panel, sheet.panels[index].chosen);
  if (panels().length) panels()[0].tabIndex = 0;
  (panels()[0] ?? $("sheet")).focus({ preventScroll: true });
  describeReply();
  refresh();
}

/** The style that lays a box, or a point, over a picture that shows the `view`. */
function over(place, view) {
  const [left, top, right, bottom] = place.map((edge, i) => (100 * (edge - view[i % 2])) / (view[2 + (i % 2)] - view[i % 2]));
  return `left: ${left}%; top: ${top}%;${place.length > 2 ? ` width: ${right - left}%; height: ${bottom - top}%` : ""}`;
}

function mark(panel, chosen) {
  panel.ariaPressed = `${chosen}`;
  panel.textContent = KINDS[review.sheet.kind].words[chosen ? 0 : 1];
}

/** An object has one best outline, and anything else is yes or no by itself. */
function choose(panel) {
  if (review.sheet.kind !== "outlines") mark(panel, !isChosen(panel));
  else for (const other of panels()) if (other.dataset.object === panel.dataset.object) mark(other, other === panel);
  panel.focus({ preventScroll: true });
  describeReply();
}

function describeReply() {
  const { sheet, gaps, sample } = review;
  const words = { gaps: gaps.length ? `${sample ? "There are" : "Add"} ${gaps.length}` : sample ? "There is none" : "None is missed", outlines: "Take these" };
  $("send").replaceChildren(`${words[sheet?.kind] ?? `Yes to ${panels().filter(isChosen).length} of ${panels().length}`} `, make("kbd", {}, "Enter"));
}

function drawGaps(dragged) {
  const marks = [...review.gaps, ...(dragged ? [dragged] : [])];
  $("sheet").replaceChildren($("sheet").firstChild, ...marks.map((place, index) => (
    make("span", { class: place.length > 2 ? "gap" : "gap spot", "data-gap": index, style: over(place, review.sheet.view) }))));
  describeReply();
}

/** A press that stays put is a click, and one that moves draws a box. */
function pressOnGaps(press) {
  if (review.sheet?.kind !== "gaps" || press.button) return;
  const [{ view, window }, frame, hit] = [review.sheet, $("sheet").getBoundingClientRect(), press.target.dataset.gap];
  const at = ({ x, y }) => [(x - frame.x) / frame.width, (y - frame.y) / frame.height]
    .map((share, i) => view[i] + Math.max(0, Math.min(share, 1)) * (view[i + 2] - view[i]));
  const box = (event) => [Math.min, Math.max].flatMap((pick) => [0, 1].map((i) => pick(at(press)[i], at(event)[i])));
  const moved = (event) => Math.min(Math.abs(event.x - press.x), Math.abs(event.y - press.y)) >= LEAST_BOX + 2;
  $("sheet").setPointerCapture(press.pointerId);
  $("sheet").onpointermove = (event) => moved(event) && drawGaps(box(event));
  $("sheet").onpointerup = $("sheet").onpointercancel = guarded((event) => {
    $("sheet").onpointermove = $("sheet").onpointerup = $("sheet").onpointercancel = null;
    const place = moved(event) ? box(event) : at(press);
    const inside = [0, 1].every((i) => ((centre) => centre >= window[i] && centre < window[i + 2])((place[i] + (place[i + 2] ?? place[i])) / 2));
    const counts = event.type === "pointerup" && (moved(event) || !state.doubled);
    if (counts && hit && !moved(event)) review.gaps.splice(+hit, 1);
    else if (counts && inside) review.gaps.push(place);
    drawGaps();
    if (counts && !inside) throw new Error("That lies in the dimmed edge, which this sheet does not ask about.");
  });
}

function sendReply(known) {
  const { sheet, gaps } = review;
  if (!sheet) return null;
  const chosen = panels().flatMap((panel, index) => (isChosen(panel) ? [index] : []));
  const said = sheet.kind === "gaps" ? { reply: gaps.filter(({ length }) => length > 2), clicks: gaps.filter(({ length }) => length === 2) } : { reply: chosen };
  return thenSheet(() => edit("sheet", { sheet: sheet.id, ...(known ? said : { reply: null }) }));
}

/** The close-up that an arrow key leads to. Among outlines, ↑ and ↓ lead to the one that is chosen in the next row. */
function neighbour(from, key) {
  const [all, boxes] = [panels(), review.sheet.panels.map(({ xyxy }) => xyxy)];
  const [at, outlines] = [Math.max(0, all.indexOf(from)), review.sheet.kind === "outlines"];
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const next = all[at + (key === "ArrowLeft" ? -1 : 1)];
    return outlines && next?.dataset.object !== all[at].dataset.object ? null : next;
  }
  const inRow = (box) => (key === "ArrowUp" ? box[3] === boxes[at][1] : box[1] === boxes[at][3]);
  return all.find((panel, index) => inRow(boxes[index]) && (outlines ? isChosen(panel) : boxes[index][0] === boxes[at][0]));
}

function reviewKey(event) {
  const [key, { sheet, busy }] = [event.key.length > 1 ? event.key : event.key.toLowerCase(), review];
  const onSheet = event.target === document.body || $("sheet").contains(event.target);
  const button = { Escape: "end-review", x: "pass", u: "review-undo", Enter: onSheet && "send" }[key];
  const yesOrNo = sheet?.panels && sheet.kind !== "outlines";
  if (button) {
    if (!event.repeat) $(button).click();
  } else if (!sheet || busy) {
    return;
  } else if (key.startsWith("Arrow") && sheet.panels) {
    const next = neighbour(event.target, key);
    if (next) sheet.kind === "outlines" ? choose(next) : next.focus({ preventScroll: true });
  } else if (/^\d$/.test(key) && panels()[key]) {
    choose(panels()[key]);
  } else if (yesOrNo && (key === "a" || key === "n")) {
    for (const panel of panels()) mark(panel, key === "a");
    describeReply();
  } else if (key === "Backspace" && sheet.kind === "gaps") {
    review.gaps.pop();
    drawGaps();
  } else {
    return;
  }
  event.preventDefault();
}

function wireReview() {
  $("start-review").onclick = guarded(beginReview);
  $("end-review").onclick = endReview;
  $("send").onclick = guarded(() => sendReply(true));
  $("pass").onclick = guarded(() => sendReply(false));
  $("review-undo").onclick = guarded(() => thenSheet(async () => undo()));
  $("sheet").onpointerdown = pressOnGaps;
  $("begin-sample").onsubmit = guarded((event) => {
    event.preventDefault();
    return thenSheet(() => call(`queries/${state.shown.id}/sample`, { cells: +$("cells").value }));
  });
  $("end-sample").onclick = guarded(() => thenSheet(() => call(`queries/${state.shown.id}/sample`, null, "DELETE")));
}
