const MOST_BOXES = 2000;  // Any more are drawn as one shape, with no label.
const FEW_IN_VIEW = 15;  // With no more than this many in view, boxes show their values and lines,
const SOME_IN_VIEW = 80;  // and up to this many, their numbers.
const LEAST_FOCUS = 96;  // Pixels across the view of one small object.

const TYPE = 13;  // The height of a label, in the screen's pixels.
const PRINTED = [700, 510];  // About the most that a printed picture takes, in such pixels.

const boxArea = ({ xyxy }) => (xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1]);
const boxPath = ([left, top, right, bottom]) => `M${left} ${top}H${right}V${bottom}H${left}Z`;
const placed = ([x, y, right, bottom]) => ({ x, y, width: right - x, height: bottom - y });

/** Many paths as at most two, each [data, whether it is closed]. */
const joined = (paths) => [true, false]
  .map((closed) => [paths.filter((path) => path && path.endsWith("Z") === closed).join(""), closed]).filter(([d]) => d);

/** A picture that zooms and pans, with a tint, shapes and boxes on it, in the picture's own pixels. */
class Stage {
  constructor(root) {
    this.root = root;
    this.svg = root.querySelector("svg");
    this.image = make("svg:image", { preserveAspectRatio: "none" });
    this.tint = make("svg:image", { preserveAspectRatio: "none", class: "tint" });
    [this.sharp, this.shades, this.shapes, this.boxes, this.furniture] = ["sharp", "shades", "shapes", "boxes", "furniture"]
      .map((name) => make("svg:g", { class: name }));
    this.singled = make("svg:path", { class: "singled" });
    this.svg.append(this.image, this.sharp, this.tint, this.shades, this.shapes, this.singled, this.boxes, this.furniture);
    this.labels = [];
    this.size = [4, 3];
    this.drawn = [];
    this.pointers = new Map();
    this.onselect = () => {};  // Given the id of the box that was clicked, if any, and the point;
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
    for (const [name, printing] of [["beforeprint", true], ["afterprint", false]]) {
      addEventListener(name, () => { this.printing = printing; this.look(); });
    }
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
    this.onclick ? this.onclick(point, event) : this.onselect(this.boxAt(point)?.id, point);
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
    factor = Math.min(Math.max(factor, Math.min(width / this.size[0], height / this.size[1])), width / 12);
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
  focus(xyxy) {
    if (!xyxy) return;
    const [left, top, right, bottom] = xyxy;
    const [frame, sides] = [[this.svg.clientWidth, this.svg.clientHeight], [right - left, bottom - top]];
    const around = Math.max(...sides) > 2 * LEAST_FOCUS ? 1.6 : 4;
    const unit = Math.max(...sides.map((side, i) => Math.max(around * side, LEAST_FOCUS) / frame[i]));
    const [width, height] = frame.map((side, i) => Math.min(side * unit, this.size[i]));
    this.look([(left + right - width) / 2, (top + bottom - height) / 2, width, height]);
  }

  look(view = this.view) {
    for (const i of [0, 1]) {
      view[i + 2] = Math.min(view[i + 2], this.size[i]);
      view[i] = Math.max(0, Math.min(view[i], this.size[i] - view[i + 2]));
    }
    this.view = view;
    this.svg.setAttribute("viewBox", view.join(" "));
    this.scale = this.printing ? Math.min(PRINTED[0] / view[2], PRINTED[1] / view[3]) : this.svg.getScreenCTM()?.a || 1;
    const inView = ({ xyxy }) => [0, 1].every((i) => xyxy[i + 2] > view[i] && xyxy[i] < view[i] + view[i + 2]);
    const seen = this.drawn.filter((box) => box.look !== "label" && inView(box));
    const chosen = seen.filter(({ look }) => look === "chosen").length;
    this.svg.classList.toggle("several", seen.length > FEW_IN_VIEW);
    this.svg.classList.toggle("many-chosen", chosen > FEW_IN_VIEW);
    this.place(this.labels.filter(({ box }) => inView(box)), seen.length, chosen);
    this.furnish();
    this.onlook();
  }

  /**
   * Set the labels in view so that none overprints another; one with no room shows only while its box is pointed at.
   * They are drawn at the screen's own size and then scaled, since a browser cannot set type of just any size.
   */
  place(labels, boxes, chosen) {
    const [taken, unit, [left, top, width, height]] = [[], 1 / this.scale, this.view];
    for (const { box, element, below } of labels) {
      const [most, { xyxy, look, within }] = [below ? FEW_IN_VIEW : SOME_IN_VIEW, box];
      const half = (element.textContent.length * 0.3 + 0.25) * TYPE * unit;
      const x = Math.max(left + half, Math.min((xyxy[0] + xyxy[2]) / 2, left + width - half));
      const spots = (!below ? [-0.3] : within ? [1] : [1.1, 2.2]).map((lines) => (
        Math.max(top + 1.1 * TYPE * unit, Math.min(xyxy[below ? 3 : 1] + lines * TYPE * unit, top + height - 0.4 * TYPE * unit))));
      const sides = within && [within[2] - within[0], within[3] - within[1]];
      const roomy = () => !element.previousSibling?.classList.contains("crowded") && Math.min(...sides) > Math.max(2.4 * half, 4 * TYPE * unit);
      const wanted = within ? (below ? roomy() : Math.max(...sides) > half) : (look === "chosen" ? chosen : boxes) <= most;
      const y = wanted ? spots.find((y) => taken.every((other) => Math.abs(other.y - y) >= TYPE * unit || Math.abs(other.x - x) >= other.half + half)) : undefined;
      if (y !== undefined) taken.push({ x, y, half });
      element.classList.toggle("crowded", y === undefined);
      element.setAttribute("transform", `translate(${x} ${y ?? spots[0]}) scale(${unit})`);
    }
  }

  /** Give the picture a scale bar and a north arrow. `north` is a step (x, y). Either may be missing. */
  orient(metres, north) {
    Object.assign(this, { metres, north });
    this.furnish();
  }

  /** They are drawn in the picture itself, so that the bar stays true however large that is printed. */
  furnish() {
    const [[left, top, width, height], unit] = [this.view, 1 / this.scale];
    const corner = (x, y, name, ...parts) => make("svg:g", { class: name, transform: `translate(${x} ${y}) scale(${unit})` }, parts);
    this.furniture.replaceChildren();
    if (this.metres) {
      const most = Math.min(150, (0.4 * width) / unit) * unit * this.metres;
      const power = 10 ** Math.floor(Math.log10(most));
      const metres = +(power * [5, 2, 1].find((step) => step * power <= most * 1.001)).toPrecision(1);
      const long = metres / this.metres / unit;
      this.furniture.append(corner(left + 14 * unit, top + height - 12 * unit, "scale-bar",
        make("svg:path", { class: "paper", d: boxPath([-7, -25, Math.max(long, 44) + 7, 6]) }),
        make("svg:path", { class: "rule", d: `M0 -6V0H${long}V-6` }),
        make("svg:text", { x: Math.max(long, 44) / 2, y: -9 }, metres >= 1000 ? `${metres / 1000} km` : `${metres} m`)));
    }
    if (this.north) {
      const turn = `rotate(${(Math.atan2(this.north[0], -this.north[1]) * 180) / Math.PI})`;
      this.furniture.append(corner(left + width - 30 * unit, top + 30 * unit, "north", make("svg:circle", { class: "paper", r: 22 }),
        make("svg:g", { transform: turn }, make("svg:path", { class: "needle", d: "M0 -4L7 16L0 11L-7 16Z" }), make("svg:text", { y: -7 }, "N"))));
    }
  }

  /** Single one outline out. One that is `kept` comes back whenever no other is pointed at. */
  single(path, kept) {
    if (kept) this.kept = path;
    this.singled.setAttribute("d", path || this.kept || "");
  }

  /** Fill shapes by class. Each class is {colour, paths}. */
  shade(classes) {
    this.shades.replaceChildren(...classes.flatMap(({ colour, paths }) => joined(paths).map(([d, closed]) => (
      make("svg:path", { d, class: closed ? "" : "open", style: closed ? `fill: ${colour}` : `stroke: ${colour}` })))));
  }

  show(source, size) {
    const same = size.every((side, i) => side === this.size[i]);
    this.size = size;
    this.svg.style.aspectRatio = size.join(" / ");
    for (const layer of [this.image, this.tint]) {
      layer.setAttribute("width", size[0]);
      layer.setAttribute("height", size[1]);
    }
    source ? this.image.setAttribute("href", source) : this.image.removeAttribute("href");
    if (!same) this.fit();
  }

  /** Sharper pieces of the picture, each {xyxy, source} and perhaps a `matrix` that moves it, over the reduced whole. */
  sharpen(pieces) {
    this.sharp.replaceChildren(...pieces.map(({ xyxy, source, matrix }) => (
      make("svg:image", { ...placed(xyxy), href: source, preserveAspectRatio: "none", transform: matrix && `matrix(${matrix})` }))));
  }

  /** Tint the picture from dark violet to yellow by a grid of two hex digits a cell. It is square by default. */
  glow(cells, columns = Math.sqrt(cells?.length / 2)) {
    if (!cells) return this.tint.removeAttribute("href");
    const values = cells.match(/../g).map((digits) => parseInt(digits, 16) / 255);
    const canvas = make("canvas", { width: columns, height: values.length / columns });
    const colours = values.flatMap((v) => [40 + 213 * v ** 1.5, 230 * v, 90 - 70 * v, 95 + 70 * v]);
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(colours), columns), 0, 0);
    this.tint.setAttribute("href", canvas.toDataURL());
  }

  /** Draw shapes, given as lists of path data by their look, such as {mask: [...], truth: [...]}. */
  trace(shapes) {
    this.shapes.replaceChildren(...Object.entries(shapes).flatMap(([look, paths]) => joined(paths).map(([d, closed]) => (
      make("svg:path", { d, class: closed ? look : `${look} open` })))));
  }

  /**
   * Each box is {id, xyxy, look}, and perhaps a `text` above it, a `value` below it, a measuring `line` and an outline's
   * `path`. One whose look is "label" is only its words, which show if they fit the box that they lie `within`. Large
   * ones go underneath, so that small ones can be pointed at.
   */
  draw(boxes) {
    this.drawn = boxes;
    const some = boxes.slice(0, MOST_BOXES).sort((a, b) => boxArea(b) - boxArea(a));
    const rest = Map.groupBy(boxes.slice(MOST_BOXES), (box) => box.look || "");
    const labels = [];
    const label = (box, words, below) => {
      if (words) labels.push({ box, below, element: make("svg:text", { class: below ? "value" : null }, words) });
      return words ? labels.at(-1).element : null;
    };
    this.boxes.replaceChildren(...[...rest].map(([look, all]) => (
      make("svg:g", { class: `box ${look}` }, make("svg:path", { d: all.map((box) => boxPath(box.xyxy)).join("") })))),
    ...some.map((box) => make("svg:g", { class: `box ${box.look || ""}`, ...hovered("id", box.id) },
      box.line ? make("svg:path", { class: "line", d: `M${box.line.join(" ")}` }) : null,
      box.look !== "label" && make("svg:rect", placed(box.xyxy)), label(box, box.text, false), label(box, box.value, true))));
    const order = new Map(boxes.map((box, at) => [box, box.look === "chosen" ? at - boxes.length : at]));
    this.labels = labels.sort((a, b) => order.get(a.box) - order.get(b.box));  // The first get the room.
    this.single(null, true);
    this.look();
  }

  /** The box that a click means: one whose outline holds the point, or else the smallest that does itself. */
  boxAt([x, y], among = this.drawn) {
    const slack = 4 / this.scale;
    const near = among.filter(({ xyxy, look }) => look !== "label" && x >= xyxy[0] - slack && x <= xyxy[2] + slack && y >= xyxy[1] - slack && y <= xyxy[3] + slack);
    const context = make("canvas").getContext("2d");
    const inside = near.filter(({ path }) => path && context.isPointInPath(new Path2D(path), x, y, "evenodd"));
    return (inside.length ? inside : near).sort((a, b) => boxArea(a) - boxArea(b))[0];
  }
}
