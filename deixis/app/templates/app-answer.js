// Showing an answer. Its downloads are offered only while the picture shows exactly that answer.

const DOWNLOADS = {
  "mask.png": "Mask", "mask.tif": "GeoTIFF mask", "objects.geojson": "GeoJSON", "objects.gpkg": "GeoPackage",
  "answers.csv": "Zones' table", "zones.gpkg": "Zones' layer", "verdicts.json": "Verdicts",
};

const LONGEST_HEADLINE = 90;
const MOST_LABELS = 30;
const LABEL = [10, 18];  // The width of a digit and the height of a label, in the screen's pixels.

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
  Object.assign(state, { shown: query, screen, previewed: null, typed: typed ?? (query.columns ? "" : query.program ?? result.program ?? "") });
  if (typed === undefined) {
    $("program").value = state.typed;
    showSettings(query);
  }
  const found = result.status === "found" || result.answer !== null;
  const row = (...words) => words.at(-1) && make("span", { class: "row" }, words) || null;
  const listed = screen.zones.length && query.headline.length > LONGEST_HEADLINE;
  $("verdict").replaceChildren(make("b", {}, listed ? `A table of ${counted(screen.zones.length - 1, "row")}` : query.headline), ...[
    make("span", {}, found ? `, with confidence ${result.confidence.toFixed(2)}.` : `: ${result.reason}.`),
    row(screen.estimate && make("b", {}, screen.estimate)),
    row(make("span", { class: "quiet" }, "Read as: "), result.reading),
    row(!query.columns && screen.why),
    row([screen.checked, screen.corrections && `You made ${counted(screen.corrections, "correction")} or ${screen.corrections > 1 ? "checks" : "check"} on this image.`].filter(Boolean).join(" ")),
    ...screen.warnings.map((text) => row(make("b", { class: "bad" }, "Warning: "), text)),
  ].filter(Boolean));
  $("asked").textContent = query.text;
  $("editor").hidden = Boolean(query.columns);
  const zones = screen.zones.slice(1).map((cells, at) => ({ id: `zone${at}`, path: screen.borders[at], cells, key: keyOf(cells) }));
  $("zones").replaceChildren(zones.length ? linkedTable(stage, screen.zones[0], zones) : "");
  listObjects();
  offerCorrections();
  suggestLabel();
  setAddress(query, "replaceState");
  redraw();
}

/** What a row is sorted by in each column. An amount such as "1,250 m²" goes by its number. */
const keyOf = (cells) => (column) => (/^-?[\d,.]+( \S+|[%°])?$/.test(cells[column]) ? parseFloat(cells[column].replaceAll(",", "")) : cells[column]);

function listObjects() {
  const objects = things().filter(({ look }) => look === "chosen");
  const ours = ["area", "change", "checked_by"].filter((name) => objects.some((each) => each[name]));
  const theirs = [...new Set(objects.flatMap(({ columns }) => Object.keys(columns)))];
  const rows = objects.map((each) => {
    const { id, label, xyxy, path } = each;
    const cells = [`${id + 1}`, label, each.score.toFixed(2), ...ours.map((name) => each[name])];
    const own = theirs.map((name) => each.columns[name]);
    const button = make("button", { type: "button", "aria-label": `Drop ${label} ${id + 1}`, onclick: guarded(() => drop(each)) }, "Drop");
    return { id, xyxy, path, cells: [...cells, button, ...own], key: keyOf([...cells, null, ...own]) };
  });
  const headings = ["#", "object", "score", ...ours.map((name) => name.replace("_", " ")), "", ...theirs];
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
    stage.orient(screen?.metres, screen?.north);
    stage.trace({ zone: screen?.borders ?? [], other: candidates ? [] : screen?.others.map(({ path }) => path) ?? [], mask: outlines });
    stage.draw([...(dragged ? [{ id: "new", xyxy: dragged, look: "chosen" }] : []), ...examples, ...boxes]);
    for (const box of stage.boxes.children) {
      const { path, given } = boxes[box.dataset.id] ?? {};
      if (path) box.classList.add(given ? "given" : "outlined");
    }
  }
  refresh();
}

/** A number that would lie on another object, and any in a crowd, shows only while its box is pointed at. */
function keepLabelsOffObjects() {
  const [left, top, width, height] = stage.view;
  const meet = (one, other) => [0, 1].every((i) => one[i] < other[i + 2] && other[i] < one[i + 2]);
  const seen = stage.drawn.filter(({ xyxy }) => meet(xyxy, [left, top, left + width, top + height]));
  const crowded = seen.filter(({ text }) => text).length > MOST_LABELS;
  const clear = new Set(seen.filter(({ id, text, xyxy }) => {
    if (!text || typeof id !== "number" || crowded) return typeof id !== "number";
    const [middle, half] = [(xyxy[0] + xyxy[2]) / 2, (LABEL[0] * text.length) / 2 / stage.scale];
    const spot = [middle - half, xyxy[1] - LABEL[1] / stage.scale, middle + half, xyxy[1]];
    return !seen.some((other) => other.id !== id && other.look !== "faint" && meet(spot, other.xyxy));
  }).map(({ id }) => `${id}`));
  for (const box of stage.boxes.children) box.classList.toggle("muted", !clear.has(box.dataset.id));
}

/** Bring the controls in line with the state. */
function refresh() {
  const { shown, running, previewed } = state;
  const edited = unapplied();
  const stale = edited || running !== null || waitingEdits > 0;
  $("running").hidden = !running;
  $("answer").hidden = !shown;
  $("answer").classList.toggle("stale", stale);
  const wanted = stale || !shown ? "The downloads follow the edit." : shown.state === "done" ? shown.id : "Saving the files…";
  if ($("files").dataset.query !== wanted) $("files").replaceChildren(...(wanted === shown?.id ? downloads(shown) : [wanted]));
  $("files").dataset.query = wanted;
  const [earlier, frame] = state.screen?.earlier ?? [];
  $("dates").hidden = !earlier;
  earlierImage.style.display = earlier && $("earlier").checked ? "" : "none";
  if (shown?.files[earlier]) for (const each of Object.entries({ ...placed(frame), href: shown.files[earlier] })) earlierImage.setAttribute(...each);
  else if (!earlier) earlierImage.removeAttribute("href");
  $("outdated").hidden = stale || shown?.current !== false;
  $("to-review").hidden = !state.screen?.reviewable;
  $("start-review").disabled = edited;
  const failed = edited && previewed instanceof Error;
  $("preview").className = failed ? "bad" : "";
  $("preview").textContent = !edited || !previewed ? "" : failed ? previewed.message : previewWords(previewed);
  $("apply").hidden = !edited;
  $("undo").disabled = $("review-undo").disabled = !shown || !(canUndo() || stale);
  for (const button of $("tools").querySelectorAll("[data-tool]")) button.disabled = !state.screen?.nouns.length || edited;
  $("sure").disabled = edited;
  $("noun").hidden = state.tool !== "add" || $("noun").options.length < 2;
  $("hint").textContent = hint();
}

function downloads({ files }) {
  return [make("a", { href: files["trace.html"], target: "_blank" }, "See why"),
    ...Object.entries(DOWNLOADS).filter(([name]) => files[name]).map(([name, title]) => make("a", { href: files[name], download: "" }, `↓ ${title}`))];
}

function previewWords({ candidates, headline, reason, unsearched }) {
  if (unsearched.length) return `Apply it to search for “${unsearched.join("” and “")}”.`;
  const words = headline ?? `${candidates.filter((each) => each.chosen).length} of ${candidates.length} chosen`;
  return `${words}${reason ? `: ${reason}` : ""}.`;
}
