"use strict";
// Text only ever enters a page through `make`, as text nodes.

const $ = (id) => document.getElementById(id);

function make(tag, attributes = {}, ...children) {
  const element = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return element;
}

const bar = (share, full = 4) => make("span", { class: "bar", style: `width: ${share * full}em` });

/** A picture that zooms and pans, with boxes and a heat map on it, in the picture's own pixels. */
class Stage {
  constructor(root) {
    this.root = root;
    this.svg = root.querySelector("svg");
    this.image = make("svg:image", { preserveAspectRatio: "none" });
    this.heat = make("svg:image", { preserveAspectRatio: "none", class: "heat" });
    this.boxes = make("svg:g");
    this.svg.append(this.image, this.heat, this.boxes);
    this.size = [4, 3];
    this.pointers = new Map();
    this.onhover = () => {};
    this.ondraw = null;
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
    };
    this.svg.onpointermove = (event) => this.drag(event);
    this.svg.onpointerup = this.svg.onpointercancel = (event) => {
      if (this.pointers.delete(event.pointerId) && this.ondraw) this.ondraw(this.span(event), true);
    };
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

  drag(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return;
    this.pointers.set(event.pointerId, event);
    const other = [...this.pointers.values()].find((each) => each !== event);
    const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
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

  fit() { this.look([0, 0, ...this.size]); }

  /** Fill the view with a box and its surroundings. */
  focus([left, top, right, bottom]) {
    const share = Math.min(1, 4 * Math.max((right - left) / this.size[0], (bottom - top) / this.size[1]));
    const [width, height] = this.size.map((side) => side * share);
    this.look([(left + right - width) / 2, (top + bottom - height) / 2, width, height]);
  }

  look(view = this.view) {
    for (const i of [0, 1]) view[i] = Math.max(0, Math.min(view[i], this.size[i] - view[i + 2]));
    this.view = view;
    this.svg.setAttribute("viewBox", view.join(" "));
    this.svg.style.setProperty("--type", `${13 / (this.svg.getScreenCTM()?.a || 1)}px`);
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

  /** `field` is a square grid, two hex digits a cell. It is tinted from dark violet to yellow. */
  glow(field) {
    if (!field) return this.heat.removeAttribute("href");
    const values = field.match(/../g).map((digits) => parseInt(digits, 16) / 255);
    const side = Math.sqrt(values.length);
    const canvas = make("canvas", { width: side, height: side });
    const cells = values.flatMap((v) => [40 + 213 * v ** 1.5, 230 * v, 90 - 50 * v, 105]);
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(cells), side), 0, 0);
    this.heat.setAttribute("href", canvas.toDataURL());
  }

  /** Each box is {id, xyxy, text, look}. Large ones go underneath, so that small ones can be pointed at. */
  draw(boxes) {
    const area = ({ xyxy }) => (xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1]);
    const shown = boxes.slice(0, 2000).sort((a, b) => area(b) - area(a));
    this.boxes.replaceChildren(...shown.map(({ id, xyxy: [x, y, right, bottom], text, look }) => make("svg:g", {
      class: `box ${look || ""} ${boxes.length > 25 ? "crowded" : ""}`,
      "data-id": id,
      onpointerenter: () => this.onhover(id),
      onpointerleave: () => this.onhover(null),
    }, make("svg:rect", { x, y, width: right - x, height: bottom - y }),
    make("svg:text", { x, y, dy: y < this.size[1] / 30 ? "1.1em" : "-.3em" }, text || ""))));
  }
}
