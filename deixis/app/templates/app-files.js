// Uploads, layers, and keeping a large image sharp.

const PLACING = /\.(..w|(jpe?g|tiff?|png|bmp|gif|jp2)w|wld|aux\.xml)$/i;
const VECTOR = /\.(geojson|json|gpkg|shp|fgb|kml|zip|csv|tsv)$|(?<!\.aux|\.shp)\.xml$/i;
const VERDICTS = /verdicts\.json$/i;
const PART = /\.(shx|dbf|prj|cpg|qix|sbn|sbx|qmd|qpj|shp\.xml)$/i;
const ROLES = { layer: "objects", zones: "zones", aoi: "the area of interest" };

const send = (path, file, more) => call(`${path}?${new URLSearchParams({ name: file.name, ...more })}`, file);

/** Take what was dropped or chosen: perhaps an image, and the files that go with it or with the one that is open. */
async function take(files, role = "layer") {
  const others = files.filter(({ name }) => [PLACING, PART, VERDICTS].some((kind) => kind.test(name)));
  const vectors = files.filter((file) => VECTOR.test(file.name) && !others.includes(file));
  const images = files.filter((file) => !vectors.includes(file) && !others.includes(file));
  if (images.length > 1) throw new Error("Drop one image at a time, with its world file and layers if it has any.");
  if (!files.length) return;
  if (!images.length && !state.image) throw new Error("Drop the image first, or together with these files.");
  $("about").textContent = `Reading ${(images[0] ?? files[0]).name}…`;
  try {
    if (images.length) {
      openImage(await send("images", images[0]));
      setAddress(null, "pushState");
      $("text").focus();
    }
    const { id } = state.image;
    for (const file of [...vectors, ...others]) update(await send(`images/${id}/files`, file));
    if (state.image.id !== id || files.length === images.length) return;
    const replaced = (layer) => vectors.some(({ name }) => name === layer.file) || (vectors.length && role !== "layer" && layer.role === role);
    const layers = [...state.image.layers.filter((layer) => !replaced(layer)), ...vectors.map(({ name }) => ({ file: name, role }))];
    await useLayers(layers);
  } finally {
    describeImage();
    listWork();
  }
}

/** Take an earlier image of the open one's place, with any files that place it. */
async function takeEarlier(files) {
  const [{ id }, images] = [state.image, files.filter(({ name }) => !PLACING.test(name) && !PART.test(name))];
  if (images.length !== 1) throw new Error("Choose one earlier image, with its world file if it has one.");
  $("about").textContent = `Reading ${images[0].name}…`;
  try {
    for (const file of files) await send(`images/${id}/files`, file, { earlier: true });
    if (state.image?.id !== id) return;
    await useLayers([...state.image.layers.filter(({ role }) => role !== "before"), { file: images[0].name, role: "before" }]);
  } finally {
    describeImage();
  }
}

function update(image) {
  if (state.image?.id === image.id) state.image = image;
  describeImage();
}

/** An answer that is on screen is asked again with the new layers. */
async function useLayers(layers) {
  try {
    update(await call(`images/${state.image.id}/layers`, { layers }));
  } finally {
    describeImage();
  }
  if (lastAsked()) await askAgain();
}

/** Start afresh with an image, or with none. Nothing of the last one stays: not its zoom, its tool or its examples. */
function openImage(image) {
  Object.assign(state, { image, examples: [], labelTyped: false });
  $("label").value = $("columns").value = "";
  showSettings(image?.options);
  $("drop").classList.toggle("used", image !== null);
  $("viewer").hidden = $("settings").hidden = $("aids").hidden = $("find").disabled = image === null;
  leave();
  takeUp(null);
  listExamples();
  stage.sharpen([]);
  stage.fit();
  describeImage();
}

function describeImage() {
  const { image } = state;
  $("about").replaceChildren(image ? make("span", {},
    `${image.name}, ${image.size.join(" × ")} pixels${image.georeferenced ? ", georeferenced" : ""}. Scroll to zoom, drag to move.`,
    image.warnings.map((text) => [make("br"), make("b", { class: "bad" }, "Warning: "), text])) : "");
  $("table").hidden = !image?.layers.some(({ role }) => role === "zones") && !$("columns").value;
  $("gsd-control").hidden = Boolean(image?.georeferenced) && !$("gsd").value;
  $("layers").replaceChildren(...(image?.layers ?? []).map((layer) => {
    const change = guarded((changes) => useLayers(image.layers.flatMap((each) => (each !== layer ? each : changes ? { ...layer, ...changes } : []))));
    return make("div", { class: "line" }, make("span", { class: "name" }, layer.file),
      layer.role === "before" ? "the earlier image" : make("select", { "aria-label": `What ${layer.file} holds`, onchange: ({ target }) => change({ role: target.value }) },
        Object.entries(ROLES).map(([value, title]) => make("option", { value, selected: value === layer.role ? "" : null }, title))),
      layer.role === "layer" && make("input", {
        value: layer.noun, placeholder: "noun (optional)", "aria-label": `The noun for ${layer.file}`, maxlength: 120,
        onchange: ({ target }) => change({ noun: target.value.trim() || null }),
      }),
      make("button", { type: "button", "aria-label": `Remove ${layer.file}`, onclick: () => change(null) }, "×"));
  }));
}

let sharpening = false;
let sharpened = null;

/** Once the view rests and shows more detail than the preview has, fetch that window at its own resolution. */
async function sharpen() {
  if (sharpening) return;
  sharpening = true;
  const wanted = () => {
    const [{ image }, side] = [state, +$("viewer").dataset.previewSide];
    const longest = image ? Math.max(...image.size) : 0;
    if (longest <= side || stage.scale * devicePixelRatio * longest <= 1.1 * side) return null;
    const [left, top, right, bottom] = stage.visible();
    return `api/images/${image.id}/view.jpg?${new URLSearchParams({ left, top, right, bottom })}`;
  };
  for (let source = wanted(); source && source !== sharpened; source = wanted()) {
    await pause(150);
    if (source !== wanted()) continue;
    const [piece, { id }, xyxy] = [new Image(), state.image, stage.visible()];
    piece.src = sharpened = source;
    const loaded = await piece.decode().then(() => true, () => false);
    if (loaded && id === state.image?.id) stage.sharpen([{ xyxy, source }]);
  }
  sharpening = false;
}
