// The page's state, and what each control does. The other scripts of the page come before this one.

const stage = new Stage($("stage"));
const earlierImage = make("svg:image", { preserveAspectRatio: "none", class: "earlier" });
stage.sharp.after(earlierImage);
const state = {
  image: null,
  examples: [],
  labelTyped: false,  // Whether the example's label is the user's own, and not taken from the phrase.
  visit: 0,  // Counts the queries that have been left, so that a late reply about one of them is dropped.
  running: null,  // The query or edit that is being followed, and `asked` the last request for a new one.
  asked: "",
  failed: null,  // The query that was asked last, if it gave no answer.
  shown: null,  // The finished query on the picture, `screen` its objects, and `typed` its program in the editor.
  screen: null,
  typed: "",
  previewed: null,  // What the program in the editor would choose, or the error in it.
  tool: null,
  doubled: false,  // Whether the last press of the mouse was the second of a double-click.
  fixing: null,  // The object whose outline the next click corrects.
};

for (const [id, role] of [["file", "layer"], ["layer-file", "layer"], ["zones-file", "zones"]]) {
  $(id).onchange = guarded(() => {
    const files = [...$(id).files];
    $(id).value = "";
    const stranger = id !== "file" && files.find(({ name }) => !VECTOR.test(name) && !PART.test(name));
    if (stranger) throw new Error(`${stranger.name} is not a layer; choose GeoJSON, a GeoPackage, a Shapefile with its parts, FlatGeobuf, KML or CSV.`);
    return take(files, role);
  });
}
$("earlier-file").onchange = guarded(() => {
  const files = [...$("earlier-file").files];
  $("earlier-file").value = "";
  return files.length && takeEarlier(files);
});
$("earlier").onchange = refresh;
document.ondragover = (event) => event.preventDefault();
document.ondrop = guarded((event) => {
  event.preventDefault();
  return take([...event.dataTransfer.files]);
});
$("ask").onsubmit = guarded((event) => {
  event.preventDefault();
  return ask();
});
$("table").onsubmit = guarded((event) => {
  event.preventDefault();
  return askColumns();
});
// What the first click of a double-click does may put another button, or another object, under the second.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button:not(.repeats, [data-zoom])")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
document.addEventListener("mousedown", (event) => { state.doubled = event.detail > 1; }, true);
document.addEventListener("keydown", (event) => {  // A key that is held down would do the same.
  if (!event.repeat || event.key !== "Enter") return;
  event.preventDefault();
  event.stopPropagation();
}, true);
$("text").oninput = () => {
  state.labelTyped &&= state.shown === null;
  suggestLabel();
};
$("label").oninput = () => { state.labelTyped = $("label").value !== ""; };
$("cancel").onclick = guarded(cancel);
$("undo").onclick = guarded(undo);
$("apply").onclick = guarded(apply);
$("program").oninput = guarded(() => {
  state.previewed = null;
  redraw();
  return preview();
});
for (const control of OPTIONS) {
  control.oninput = guarded(rememberOptions);
  control.onchange = guarded(() => (state.shown ? apply() : state.failed && askAgain()));
}
$("update").onclick = guarded(() => edit("replay", {}));
$("marks").onchange = () => $("viewer").classList.toggle("bare", !$("marks").checked);
$("sure").oninput = showSureness;
$("sure").onchange = guarded(async () => {
  const score = $("sure").value;
  await pause(250);  // An arrow key that is held down changes it many times.
  if (score === $("sure").value) await correct({ action: "threshold", score: +score });
});
$("noun").onchange = () => refresh();
for (const button of document.querySelectorAll("[data-tool]")) button.onclick = guarded(chooseTool);
document.onkeydown = (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=range], [type=checkbox])");
  const plain = !typing && !event.ctrlKey && !event.metaKey && !event.altKey;
  if (event.key === "z" && (event.ctrlKey || event.metaKey) && !typing) $(review.on ? "review-undo" : "undo").click();
  else if (review.on) (plain || event.key === "Escape") && reviewKey(event);
  else if (event.key === "Escape") takeUp(null);
  else if (plain && event.key === "m") $("marks").click();
  else if (plain && event.key === "e" && state.screen?.earlier) $("earlier").click();
  else if (plain && event.key === "r" && state.screen?.reviewable) $("start-review").click();
};
stage.onlook = () => {
  keepLabelsOffObjects();
  sharpen();
};
wireReview();
window.onhashchange = guarded(openAddress);
guarded(openAddress)();
