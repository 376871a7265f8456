const MOST_BOXES = 2000;  // Any more are drawn as one shape, with no label.
const FEW_IN_VIEW = 15;  // With no more than this many in view, boxes show their values and lines,
const SOME_IN_VIEW = 80;  // and up to this many, their numbers.
const LEAST_FOCUS = 96;  // Pixels across the view of one small object.

const boxArea = ({ xyxy }) => (xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1]);
const boxPath = ([left, top, right, bottom]) => `M${left} ${top}H${right}V${bottom}H${left}Z`;
const placed = ([x, y, right, bottom]) => ({ x, y, width: right - x, height: bottom - y });

/** A picture that zooms and pans, with a heat map, shapes and boxes on it, in the picture's own pixels. */
class Stage {
  constructor(root) {
    this.root = root;
    this.svg = root.querySelector("svg");
    this.image = make("svg:image", { preserveAspectRatio: "none" });
    this.heat = make("svg:image", { preserveAspectRatio: "none", class: "heat" });
    [this.sharp, this.shapes, this.boxes] = ["sharp", "shapes", "boxes"].map((name) => make("svg:g", { class: name }));
    this.svg.append(this.image, this.sharp, this.heat, this.shapes, this.boxes);
    this.size = [4, 3];
    this.drawn = [];
    this.pointers = new Map();
    this.onselect = () => {};  // Given the id of a box that was clicked,
    this.onclick = null;  // unless this is set, which is given the point and the event.
    this.ondraw = null;  // If set, a drag draws a box and does not move the view.
    this.onlook = () => {};
    for (const button of root.querySelectorAll("[data-zoom]")) {
      button.onclick = () => (+button.dataset.zoom ? this.zoom(+button.dataset.zoom) : this.fit());
    }
    this.svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), this.at(event));
    }, { passive: false });
    this.svg.onpointerdown = (event) => {
      this.pointers.set(event.pointerId, event);
      this.svg.setPointerCapture(event.pointerId);
      this.start = this.at(event);
      this.pressed = this.pointers.size === 1 ? event : null;  // It is forgotten once it has become a drag.
    };
    this.svg.onpointermove = (event) => this.drag(event);
    this.svg.onpointerup = (event) => this.release(event);
    this.svg.onpointercancel = (event) => this.pointers.delete(event.pointerId);
    new ResizeObserver(() => this.look()).observe(this.svg);
    this.fit();
  }

  at(event) {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [point.x, point.y];
  }

  span(event) {
    const ends = [this.start, this.at(event)].map((point) => point.map((v, i) => Math.max(0, Math.min(v, this.size[i]))));
    return [Math.min, Math.max].flatMap((pick) => [0, 1].map((i) => pick(ends[0][i], ends[1][i])));
  }

  release(event) {
    if (!this.pointers.delete(event.pointerId) || event.button) return;
    if (!this.pressed) return this.sketching && this.ondraw?.(this.span(event), true);
    const point = this.at(event);
    if (point.some((v, i) => v < 0 || v >= this.size[i])) return;
    this.onclick ? this.onclick(point, event) : this.onselect(this.boxAt(point)?.id);
  }

  drag(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before || (this.pressed && Math.hypot(event.x - this.pressed.x, event.y - this.pressed.y) < 5)) return;
    this.pressed = null;
    this.pointers.set(event.pointerId, event);
    const other = [...this.pointers.values()].find((each) => each !== event);
    const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
    this.sketching = !other && this.ondraw;
    if (other) return this.zoom(apart(event) / apart(before), this.at(other));
    if (this.ondraw) return this.ondraw(this.span(event), false);
    const [from, to] = [this.at(before), this.at(event)];
    this.look([this.view[0] + from[0] - to[0], this.view[1] + from[1] - to[1], this.view[2], this.view[3]]);
  }

  zoom(factor, [x, y] = [this.view[0] + this.view[2] / 2, this.view[1] + this.view[3] / 2]) {
    const [left, top, width, height] = this.view;
    factor = Math.min(Math.max(factor, width / this.size[0]), width / 12);
    this.look([x - (x - left) / factor, y - (y - top) / factor, width / factor, height / factor]);
  }

  /** The whole pixels of the picture that can be seen, which in a frame of another shape is more than the view. */
  visible() {
    const { left, top, right, bottom } = this.svg.getBoundingClientRect();
    const edges = [...this.at({ clientX: left, clientY: top }).map(Math.floor), ...this.at({ clientX: right, clientY: bottom }).map(Math.ceil)];
    return edges.map((edge, i) => Math.max(0, Math.min(edge, this.size[i % 2])));
  }

  fit() { this.look([0, 0, ...this.size]); }

  /** Fill the view with a box and its surroundings. */
  focus([left, top, right, bottom]) {
    const share = Math.min(1, 4 * Math.max((right - left) / this.size[0], (bottom - top) / this.size[1], LEAST_FOCUS / 4 / Math.min(...this.size)));
    const [width, height] = this.size.map((side) => side * share);
    this.look([(left + right - width) / 2, (top + bottom - height) / 2, width, height]);
  }

  look(view = this.view) {
    for (const i of [0, 1]) view[i] = Math.max(0, Math.min(view[i], this.size[i] - view[i + 2]));
    this.view = view;
    this.svg.setAttribute("viewBox", view.join(" "));
    this.scale = this.svg.getScreenCTM()?.a || 1;
    this.svg.style.setProperty("--type", `${13 / this.scale}px`);
    const seen = this.drawn.filter(({ xyxy }) => [0, 1].every((i) => xyxy[i + 2] > view[i] && xyxy[i] < view[i] + view[i + 2]));
    const chosen = seen.filter(({ look }) => look === "chosen").length;
    this.svg.classList.toggle("several", seen.length > FEW_IN_VIEW);
    this.svg.classList.toggle("crowded", seen.length > SOME_IN_VIEW);
    this.svg.classList.toggle("many-chosen", chosen > FEW_IN_VIEW);
    this.onlook();
  }

  show(source, size) {
    const same = size.every((side, i) => side === this.size[i]);
    this.size = size;
    for (const layer of [this.image, this.heat]) {
      layer.setAttribute("width", size[0]);
      layer.setAttribute("height", size[1]);
    }
    source ? this.image.setAttribute("href", source) : this.image.removeAttribute("href");
    if (!same) this.fit();
  }

  /** Sharper pieces of the picture, each {xyxy, source}, over the reduced whole. */
  sharpen(pieces) {
    this.sharp.replaceChildren(...pieces.map(({ xyxy, source }) => (
      make("svg:image", { ...placed(xyxy), href: source, preserveAspectRatio: "none" }))));
  }

  /** Tint the picture from dark violet to yellow by a grid of two hex digits a cell. It is square by default. */
  glow(cells, columns = Math.sqrt(cells?.length / 2)) {
    if (!cells) return this.heat.removeAttribute("href");
    const values = cells.match(/../g).map((digits) => parseInt(digits, 16) / 255);
    const canvas = make("canvas", { width: columns, height: values.length / columns });
    const colours = values.flatMap((v) => [40 + 213 * v ** 1.5, 230 * v, 90 - 70 * v, 95 + 70 * v]);
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(colours), columns), 0, 0);
    this.heat.setAttribute("href", canvas.toDataURL());
  }

  /** Draw shapes, given as lists of path data by their look, such as {mask: [...], truth: [...]}. */
  trace(shapes) {
    this.shapes.replaceChildren(...Object.entries(shapes).flatMap(([look, paths]) => [true, false].flatMap((closed) => {
      const d = paths.filter((path) => path && path.endsWith("Z") === closed).join("");
      return d ? make("svg:path", { d, class: closed ? look : `${look} open` }) : [];
    })));
  }

  /**
   * Each box is {id, xyxy, look}, and perhaps a `text` above it, a `value` below it, a measuring `line` and an outline's
   * `path`. Large ones go underneath, so that small ones can be pointed at.
   */
  draw(boxes) {
    this.drawn = boxes;
    const some = boxes.slice(0, MOST_BOXES).sort((a, b) => boxArea(b) - boxArea(a));
    const rest = Map.groupBy(boxes.slice(MOST_BOXES), (box) => box.look || "");
    this.boxes.replaceChildren(...[...rest].map(([look, all]) => (
      make("svg:g", { class: `box ${look}` }, make("svg:path", { d: all.map((box) => boxPath(box.xyxy)).join("") })))),
    ...some.map(({ id, xyxy, text, value, line, look }) => make("svg:g", { class: `box ${look || ""}`, ...linked("id", id) },
      line && make("svg:path", { class: "line", d: `M${line.join(" ")}` }),
      make("svg:rect", placed(xyxy)),
      text && make("svg:text", { x: (xyxy[0] + xyxy[2]) / 2, y: xyxy[1], dy: xyxy[1] < this.size[1] / 20 ? "1.1em" : "-.3em" }, text),
      value && make("svg:text", {
        class: "value", x: (xyxy[0] + xyxy[2]) / 2, y: xyxy[3], dy: xyxy[3] > 0.95 * this.size[1] ? "-.4em" : "1.15em",
      }, value))));
    this.look();
  }

  /** The box that a click means: one whose outline holds the point, or else the smallest that does itself. */
  boxAt([x, y], among = this.drawn) {
    const slack = 4 / this.scale;
    const near = among.filter(({ xyxy }) => x >= xyxy[0] - slack && x <= xyxy[2] + slack && y >= xyxy[1] - slack && y <= xyxy[3] + slack);
    const context = make("canvas").getContext("2d");
    const inside = near.filter(({ path }) => path && context.isPointInPath(new Path2D(path), x, y, "evenodd"));
    return (inside.length ? inside : near).sort((a, b) => boxArea(a) - boxArea(b))[0];
  }
}
