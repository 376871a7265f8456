// An answer as a map: its zones and objects, shaded by a column, with a legend and with tables that are linked to it.

const RAMP = ["#ffffb2", "#fed976", "#fd8d3c", "#e31a1c", "#800026"];  // It darkens, so it also reads in grey.
const HUES = ["#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7", "#7b3294"];
const [OTHER, UNKNOWN] = ["#ffffff", "#777777"];
const [PRINTED_ROWS, PRINTED_COLUMNS] = [45, 8];  // As in map.css.
const MOST_OUTLINED = 2000;  // More objects than this would hide the zones' shades, so they are shown only if asked for.
const LOOKS = {
  mask: ["the answer's objects", "border-color: #fff000; background: #d935b8"],
  outline: ["the answer's objects", "border-color: #fff000"],
  chosen: ["chosen", "border-color: #ffb000"],
  "": ["candidate", "border-color: #b48cff"],
  faint: ["doubtful, or left out", "border: 2px dashed #b48cff"],
  anchor: ["measured from", "border-color: #00d09a"],
  guide: ["what the operator marks out", "border: 2px dashed #00d09a"],
  truth: ["the truth", "border-color: #00e6ff"],
  aoi: ["area of interest", "border: 2px dashed #ff3b30"],
  zone: ["zone", "border: 2px dotted white"],
  tile: ["image", "border-color: #555; background: white"],
  window: ["what the sheet showed", "border: 2px dashed white"],
  point: ["on the object", "border-radius: 1em; background: #00d09a"],
  outside: ["not on it", "border-radius: 1em; background: #ff5030"],
};

const titled = ({ name, unit }) => (unit ? `${name} (${unit})` : name);

/** A cell as text. The user's own numbers, which may be years or ids, stand as they are. */
function written(column, value) {
  if (value === null || value === undefined) return "";
  if (typeof value !== "number" || !column.measured) return String(value);
  return value.toLocaleString("en", Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

/** The classes of a column, each {label, colour, holds}. Numbers are split into up to five that are about equally full. */
function classesOf(column) {
  const known = column.values.filter((value) => value !== null);
  if (known.every((value) => typeof value === "number")) {
    const sorted = Float64Array.from(known).sort();
    const distinct = [...new Set(sorted)];
    const tops = distinct.length <= RAMP.length ? distinct : [];
    for (let left = RAMP.length, from = 0; distinct.length > RAMP.length && from < sorted.length; left--) {
      tops.push(sorted[from + Math.ceil((sorted.length - from) / left) - 1]);
      from = sorted.lastIndexOf(tops.at(-1)) + 1;
    }
    return tops.map((top, at) => {
      const low = at ? distinct.find((value) => value > tops[at - 1]) : distinct[0];
      const label = [...new Set([low, top].map((value) => written(column, value)))].join(" to ");
      const colour = RAMP[tops.length > 1 ? Math.round((at * (RAMP.length - 1)) / (tops.length - 1)) : 2];
      return { label, colour, holds: (value) => typeof value === "number" && value <= top };
    });
  }
  const kinds = [...Map.groupBy(known, String)].sort((a, b) => b[1].length - a[1].length).map(([kind]) => kind);
  return [
    ...kinds.slice(0, HUES.length).sort(alphabetical).map((kind, at) => (
      { label: kind, colour: HUES[at], holds: (value) => value !== null && String(value) === kind })),
    { label: "any other", colour: OTHER, holds: (value) => value !== null },
  ];
}

/** The zones or the objects. Each has a path, and the first `listed` have rows. */
class FeatureLayer {
  constructor(noun, features) {
    Object.assign(this, features, { noun, boxes: [] });
  }

  id(at) { return this.ids?.[at] ?? `${this.noun}${at}`; }

  box(at) {
    if (this.boxes[at] !== undefined) return this.boxes[at];
    const box = [Infinity, Infinity, -Infinity, -Infinity];
    (this.paths[at].replaceAll("h0", "").match(/[-\d.]+/g) ?? []).forEach((number, i) => {
      box[i % 2] = Math.min(box[i % 2], number);
      box[i % 2 + 2] = Math.max(box[i % 2 + 2], number);
    });
    return (this.boxes[at] = this.paths[at] ? box : null);
  }

  /** The listed feature at a point: the smallest that holds it, or whose outline passes within `slack` of it. */
  at([x, y], slack) {
    const context = Object.assign(make("canvas").getContext("2d"), { lineWidth: 2 * slack, lineCap: "round" });
    const near = [...Array(this.listed).keys()].map((at) => ({ at, xyxy: this.box(at) }))
      .filter(({ xyxy }) => xyxy && x >= xyxy[0] - slack && x <= xyxy[2] + slack && y >= xyxy[1] - slack && y <= xyxy[3] + slack)
      .sort((a, b) => boxArea(a) - boxArea(b));
    const shape = ({ at }) => new Path2D(this.paths[at]);
    return (near.find((each) => this.paths[each.at].endsWith("Z") && context.isPointInPath(shape(each), x, y, "evenodd"))
      ?? near.find((each) => context.isPointInStroke(shape(each), x, y) || boxArea(each) === 0))?.at;
  }

  table(stage, file) {
    const [layer, { columns, total, listed }] = [this, this];
    const rows = Array.from({ length: listed }, (_, at) => ({
      id: this.id(at),
      path: this.paths[at],
      get xyxy() { return layer.box(at); },
      get cells() { return columns.map((column) => make("span", { class: column.answer ? "answer" : null }, written(column, column.values[at]))); },
      key: (column) => columns[column].values[at],
    }));
    this.listing = linkedTable(stage, columns.map(titled), rows);
    const left = [total > PRINTED_ROWS && "rows", columns.length > PRINTED_COLUMNS && "columns"].filter(Boolean).join(" and ");
    return make("div", { class: "features", id: `${this.noun}s` }, make("h2", {}, this.title), this.listing,
      listed < total && make("p", { class: "quiet on-screen" }, `Only the first ${listed.toLocaleString("en")} are listed and sorted here. All are drawn, and all are in ${file}.`),
      left && make("p", { class: "quiet printed" }, `Not all ${left} are printed. All are in ${file}.`));
  }
}

class AnswerMap {
  /** `data` has {zones, objects, aoi, truth, tiles, metres, north}, any of which may be missing. */
  constructor(stage, data) {
    Object.assign(this, { stage, data });
    [this.zones, this.objects] = ["zone", "object"].map((noun) => data[`${noun}s`] && new FeatureLayer(noun, data[`${noun}s`]));
    this.layers = [this.zones, this.objects].filter(Boolean);
    this.shades = this.layers.flatMap((layer) => layer.columns.filter(({ name }) => name !== "#").map((column) => ({ layer, column })));
    $("shade").append(make("option", { value: "" }, "nothing"), ...this.layers.map((layer) => make("optgroup", { label: layer.title },
      this.shades.map((shade, at) => shade.layer === layer && make("option", { value: at }, titled(shade.column))))));
    const first = this.shades.findIndex(({ column }) => column.answer);
    $("shade").value = first < 0 ? "" : first;
    $("outlined").checked = !(this.zones && this.objects?.total > MOST_OUTLINED);
    $("shade").onchange = $("outlined").onchange = () => this.paint(...this.painted);
    $("print").onclick = () => print();
    stage.orient(data.metres, data.north);
  }

  tables() {
    return [this.zones?.table(this.stage, "the table of answers"), this.objects?.table(this.stage, "the layer of objects")];
  }

  /** A click on the map goes to the row of a box in the `ranking`, or else to that of an object, or of a zone. */
  link(ranking) {
    this.stage.onselect = (id, point) => {
      if (ranking?.reveal(id)) return;
      for (const layer of this.layers.toReversed()) {
        const at = layer.at(point, 4 / this.stage.scale);
        if (at !== undefined) return layer.listing.reveal(layer.id(at));
      }
    };
  }

  /** Draw boxes and shapes, with the whole answer under them if it is `whole`, and give the legend of what is drawn. */
  paint(boxes, shapes = {}, notes = [], whole = false) {
    this.painted = [boxes, shapes, notes, whole];
    const { stage, data, zones, objects } = this;
    const shade = whole ? this.shades[$("shade").value] : undefined;
    const plain = (layer) => (layer && whole && layer !== shade?.layer ? [...layer.paths, ...layer.rest] : []);
    shapes = { tile: [data.tiles], zone: plain(zones), aoi: [data.aoi], ...shapes, truth: [whole && data.truth] };
    shapes[shade ? "outline" : "mask"] = $("outlined").checked ? plain(objects) : [];  // A fill would falsify the shades.
    const classes = shade ? this.classed(shade) : [];
    stage.trace(shapes);
    stage.shade(classes);
    stage.draw([...boxes, ...(whole ? this.labels(shade, boxes) : [])]);
    $("shading").hidden = !whole || !this.shades.length;
    $("outlining").hidden = !whole || !zones || !objects || shade?.layer === objects;
    const looks = new Set([...boxes.map(({ look = "" }) => look.split(" ")[0]), ...Object.keys(shapes).filter((look) => shapes[look].some(Boolean))]);
    const entry = (label, style) => make("span", {}, make("span", { class: "swatch", style }), label);
    const coarse = whole ? Math.max(0, ...this.layers.map((layer) => layer.simplified)) : 0;
    const detail = data.metres ? `${+(coarse * data.metres).toPrecision(2)} m` : `${coarse} pixels`;
    $("key").replaceChildren(...[
      shade && make("b", {}, `${titled(shade.column)}:`),
      classes.map(({ label, colour }) => entry(label, `background: ${colour}`)),
      shade && make("p"),
      Object.entries(LOOKS).filter(([look]) => looks.has(look)).map(([, [label, style]]) => entry(label, style)),
      make("p", { class: "quiet" }, [...notes, coarse > 1 && `Outlines are drawn to within ${detail}.`].filter(Boolean).join(" ")),
    ].flat().filter(Boolean));
    if (whole && !boxes.length) this.link();
  }

  /** The classes that have members, each with the paths of those. */
  classed({ layer, column }) {
    const classes = [...classesOf(column), { label: "no value", colour: UNKNOWN, holds: (value) => value === null }].map((each) => ({ ...each, paths: [] }));
    column.values.forEach((value, at) => classes.find(({ holds }) => holds(value)).paths.push(layer.paths[at]));
    const rest = [...layer.paths.slice(column.values.length), ...layer.rest].filter(Boolean);
    return [...classes, { label: "not listed", colour: "#000000", paths: rest }].filter(({ paths }) => paths.length);
  }

  /** What ties each feature to its row on paper: its first cell, and the value that it is shaded by. */
  labels(shade, boxes) {
    const layer = shade?.layer ?? this.zones ?? (!boxes.length && this.objects?.total > 1 && this.objects);
    if (!layer || (layer === this.objects && boxes.length)) return [];
    const [first] = layer.columns;
    const said = (column, at) => written(column, column.values[at]).slice(0, 24);
    return layer.points.map(([x, y], at) => ({
      id: layer.id(at), xyxy: [x, y, x, y], look: "label", within: layer.box(at), text: first && said(first, at),
      value: shade && shade.column !== first && said(shade.column, at),
    })).filter(({ xyxy }) => xyxy.every((edge, i) => edge >= 0 && edge <= this.stage.size[i % 2]));
  }
}
