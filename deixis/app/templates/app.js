const stage = new Stage($("stage"));
const DOWNLOADS = { "mask.png": "Mask", "mask.tif": "GeoTIFF mask", "objects.geojson": "GeoJSON", "objects.gpkg": "GeoPackage" };
let image = null;
let examples = [];
let answered = null;  // The query whose candidates an edited program runs on.
let turn = 0;  // Counts what the user asks for, so that a late reply to an earlier request is dropped.
$("stage").hidden = true;

async function call(path, body) {
  const json = body && !(body instanceof Blob);
  const headers = { Prefer: "errors-in-body", ...(json && { "Content-Type": "application/json" }) };
  const reply = await fetch(`api/${path}`, { method: body ? "POST" : "GET", headers, body: json ? JSON.stringify(body) : body })
    .catch(() => { throw new Error("The server does not answer. Is deixis serve still running?"); });
  const data = await reply.json();
  if (data.error && !data.state) throw new Error(data.error);
  return data;
}

const guarded = (action) => async (event) => {
  $("message").textContent = "";
  try {
    await action(event);
  } catch (error) {
    $("message").textContent = error.message;
    $("progress").hidden = true;
  }
};

const exampleBoxes = () => examples.map(({ label, xyxy }, id) => ({ id, xyxy, text: `example: ${label}` }));

function showPicture(boxes = []) {
  stage.show(`api/images/${image.id}/preview.jpg`, image.size);
  stage.draw([...boxes, ...exampleBoxes()]);
}

function listExamples() {
  $("examples").replaceChildren(...examples.map((example) => make("button", {
    type: "button",
    onclick() {
      examples = examples.filter((each) => each !== example);
      listExamples();
    },
  }, `Remove ${example.label} ×`)));
  if (image) showPicture();
}

async function upload(file) {
  if (!file) return;
  const mine = ++turn;
  $("about").textContent = `Reading ${file.name}…`;
  const uploaded = await call("images", file).finally(() => { $("about").textContent = ""; });
  if (mine !== turn) return;
  [image, examples, answered] = [uploaded, [], null];
  $("about").textContent = `${file.name}, ${image.size.join(" × ")} pixels${image.georeferenced ? ", georeferenced" : ""}. Scroll to zoom, drag to move.`;
  $("drop").classList.add("used");
  $("stage").hidden = $("find").disabled = $("draw").disabled = false;
  $("answer").hidden = $("progress").hidden = true;
  $("scale").hidden = image.georeferenced;
  $("gsd").value = "";
  $("steps").replaceChildren();
  listExamples();
  $("text").focus();
}

function verdict(result) {
  const sure = ` (confidence ${result.confidence.toFixed(2)})`;
  if (result.answer !== null) return [make("b", {}, `${result.answer} ${result.unit === "count" ? "" : result.unit ?? ""}`), sure];
  if (result.status !== "found") return [make("b", {}, "Not found"), `: ${result.reason}.`];
  return [make("b", {}, `Found ${result.objects.length === 1 ? `one ${result.objects[0].label}` : `${result.objects.length} objects`}`), sure];
}

async function follow(path, body) {
  const mine = ++turn;
  let query = await call(path, body);
  $("answer").hidden = true;
  $("progress").hidden = false;
  while (mine === turn) {
    $("steps").replaceChildren(...query.steps.map((step) => make("li", {}, make("b", {}, `${step.kind} `), step.summary)));
    $("progress").textContent = { queued: "Waiting for another query…", running: `${query.doing || "Working"}…` }[query.state] || "Steps";
    if (query.state === "failed") throw new Error(query.error);
    if (query.state === "done") return finish(query);
    await new Promise((resume) => { setTimeout(resume, 250); });
    query = await call(`queries/${query.id}`);
  }
}

function finish(query) {
  const { result, files } = (answered = query);
  const warnings = result.warnings.flatMap((text) => [make("br"), make("b", { class: "bad" }, "Warning: "), text]);
  stage.show(files["overlay.png"], image.size);
  stage.draw(exampleBoxes());
  $("verdict").replaceChildren(...verdict(result), ...warnings);
  $("files").replaceChildren(make("a", { href: files["trace.html"], target: "_blank" }, "See why"),
    ...Object.entries(DOWNLOADS).filter(([name]) => files[name]).map(([name, title]) => make("a", { href: files[name], download: name }, `↓ ${title}`)));
  $("program").value = result.program ?? "";
  $("preview").textContent = "";
  $("apply").disabled = true;
  $("answer").hidden = false;
}

let typing;
async function preview() {
  const mine = ++turn;
  $("apply").disabled = true;
  const found = await call(`queries/${answered.id}/select`, { program: $("program").value }).catch((error) => error);
  if (mine !== turn) return;
  $("preview").className = found instanceof Error ? "bad" : "";
  if (found instanceof Error) return $("preview").replaceChildren(found.message);
  showPicture(found.candidates.map((each, id) => ({ id, xyxy: each.xyxy, look: each.chosen ? "chosen" : "faint" })));
  const chosen = found.candidates.filter((each) => each.chosen).length;
  $("preview").textContent = found.answer === null ? `${chosen} of ${found.candidates.length} chosen.` : `${found.answer} ${found.unit ?? ""}`;
  if (found.reason) $("preview").append(` ${found.reason}`);
  $("apply").disabled = false;
}

function drawing(on) {
  $("draw").setAttribute("aria-pressed", on);
  $("draw").textContent = on ? "Drag around one object" : "Draw a box";
  stage.root.classList.toggle("drawing", on);
  stage.ondraw = !on ? null : (xyxy, done) => {
    if (!done) return showPicture([{ id: "new", xyxy, look: "chosen" }]);
    if (Math.min(xyxy[2] - xyxy[0], xyxy[3] - xyxy[1]) < 3) return showPicture();
    examples.push({ label: $("label").value.trim() || "object", xyxy });
    drawing(false);
    listExamples();
    if (!$("text").value.trim()) $("text").value = `every ${examples.at(-1).label}`;
    $("ask").requestSubmit();
  };
}

$("file").onchange = guarded(() => upload($("file").files[0]).finally(() => { $("file").value = ""; }));
document.ondragover = (event) => event.preventDefault();
document.ondrop = guarded((event) => {
  event.preventDefault();
  return upload(event.dataTransfer.files[0]);
});
$("ask").onsubmit = guarded((event) => {
  event.preventDefault();
  showPicture();
  return follow("queries", { image: image.id, text: $("text").value, examples, gsd: +$("gsd").value || null });
});
$("program").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(preview, 150);
};
$("apply").onclick = guarded(() => follow(`queries/${answered.id}/replay`, { program: $("program").value }));
$("draw").onclick = guarded(() => {
  $("label").value ||= answered?.result.program?.match(/select\("([^"]*)"/)?.[1] ?? "";
  if (!$("label").value.trim()) {
    $("label").focus();
    throw new Error("First say what the example is, in the word that your phrase uses.");
  }
  drawing(!stage.ondraw);
});
