// Showing an answer. Its downloads are offered only while the picture shows exactly that answer.

const DOWNLOADS = {
  "mask.png": "Mask", "mask.tif": "GeoTIFF mask", "objects.geojson": "GeoJSON", "objects.gpkg": "GeoPackage",
  "answers.csv": "Zones' table", "zones.gpkg": "Zones' layer",
};

/** The answer's objects and then the other candidates, as the stage's boxes. */
function things() {
  const { objects, others } = state.screen ?? { objects: [], others: [] };
  return [
    ...objects.map((each, id) => ({ ...each, id, text: objects.length > 1 && `${id + 1}`, look: "chosen" })),
    ...others.map((each, at) => ({ ...each, id: objects.length + at, look: each.real ? "" : "faint" })),
  ];
}

/** `typed` is the program as the user wrote it, if this is the answer to that. They may be typing still. */
function showAnswer(query, screen, typed) {
  const { result } = query;
  Object.assign(state, { shown: query, screen, previewed: null, typed: typed ?? query.program ?? result.program ?? "" });
  if (typed === undefined) {
    $("program").value = state.typed;
    $("gsd").value = query.gsd ?? "";
    $("view").value = query.view ?? "";
  }
  const [found, changes] = [result.status === "found" || result.answer !== null, query.corrections.length];
  $("verdict").replaceChildren(make("b", {}, query.headline), make("span", {},
    found ? `, with confidence ${result.confidence.toFixed(2)}.` : `: ${result.reason}.`,
    changes > 0 && ` You made ${counted(changes, "correction")}.`, screen.why && [make("br"), screen.why],
    screen.warnings.map((text) => [make("br"), make("b", { class: "bad" }, "Warning: "), text])));
  $("zones").replaceChildren(screen.zones.length ? table(screen.zones[0], screen.zones.slice(1).map(
    (cells) => make("tr", {}, cells.map((cell) => make("td", {}, cell))))) : "");
  listObjects();
  offerCorrections();
  suggestLabel();
  setAddress(query, "replaceState");
  redraw();
}

function listObjects() {
  const objects = things().filter(({ look }) => look === "chosen");
  const measured = objects.some(({ area }) => area);
  const rows = objects.map((each) => ({
    id: each.id,
    xyxy: each.xyxy,
    cells: [`${each.id + 1}`, each.label, each.score.toFixed(2), ...(measured ? [each.area] : []),
      make("button", { type: "button", "aria-label": `Drop ${each.label} ${each.id + 1}`, onclick: guarded(() => drop(each)) }, "Drop")],
  }));
  const headings = ["", "object", "score", ...(measured ? ["area"] : []), ""];
  const scrolled = $("objects").firstChild?.scrollTop ?? 0;
  $("objects").replaceChildren(...(rows.length ? [linkedTable(stage, headings, rows)] : []));
  if (rows.length) $("objects").firstChild.scrollTop = scrolled;
}

/** Draw the answer, or the preview of an edit, with the examples and any box that is being dragged. */
function redraw(dragged) {
  const { image, shown, screen, previewed, fixing } = state;
  if (image) {
    const candidates = unapplied() && previewed?.candidates;
    const boxes = candidates ? candidates.map((each, at) => ({ id: `next${at}`, xyxy: each.xyxy, look: each.chosen ? "chosen" : "faint" }))
      : things().map((each) => (each.id === fixing?.id ? { ...each, look: "anchor" } : each));
    const examples = state.examples.map(({ label, xyxy }, at) => ({ id: `example${at}`, xyxy, text: `example: ${label}`, look: "anchor" }));
    const outlines = candidates || !screen ? [] : screen.objects.map(({ path }) => path);
    const drawnIn = outlines.includes(null);  // The first release kept no outlines, only a picture of them.
    stage.show(drawnIn ? shown.files["overlay.png"] : `api/images/${image.id}/preview.jpg`, image.size);
    stage.sharp.style.display = drawnIn ? "none" : "";
    stage.trace({ zone: screen?.borders ?? [], mask: outlines });
    stage.draw([...(dragged ? [{ id: "new", xyxy: dragged, look: "chosen" }] : []), ...examples, ...boxes]);
  }
  refresh();
}

/** Bring the controls in line with the state. */
function refresh() {
  const { shown, running, previewed } = state;
  const edited = unapplied();
  const stale = edited || running !== null || waitingEdits > 0;
  $("running").hidden = !running;
  $("answer").hidden = !shown;
  $("answer").classList.toggle("stale", stale);
  const wanted = shown && !stale ? shown.id : "";
  if ($("files").dataset.query !== wanted) $("files").replaceChildren(...(wanted ? downloads(shown.files) : ["The downloads follow the edit."]));
  $("files").dataset.query = wanted;
  const failed = edited && previewed instanceof Error;
  $("preview").className = failed ? "bad" : "";
  $("preview").textContent = !edited || !previewed ? "" : failed ? previewed.message : previewWords(previewed);
  $("apply").hidden = !edited;
  $("undo").disabled = !shown || !(shown.parent || stale);
  for (const button of $("tools").querySelectorAll("[data-tool]")) button.disabled = !state.screen?.nouns.length || edited;
  $("sure").disabled = edited;
  $("noun").hidden = state.tool !== "add" || $("noun").options.length < 2;
  $("hint").textContent = hint();
}

function downloads(files) {
  return [make("a", { href: files["trace.html"], target: "_blank" }, "See why"),
    ...Object.entries(DOWNLOADS).filter(([name]) => files[name]).map(([name, title]) => make("a", { href: files[name], download: "" }, `↓ ${title}`))];
}

function previewWords({ candidates, headline, reason, unsearched }) {
  if (unsearched.length) return `Apply it to search for “${unsearched.join("” and “")}”.`;
  const words = headline ?? `${candidates.filter((each) => each.chosen).length} of ${candidates.length} chosen`;
  return `${words}${reason ? `: ${reason}` : ""}.`;
}
