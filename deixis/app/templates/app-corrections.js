// The tools that act on the picture: drop an object, add or confirm one, fix an outline, and draw an example.

const LEAST_BOX = 3;
const named = ({ label, xyxy }) => ({ label, xyxy });
const correct = (correction) => edit("correct", correction);
const drop = (thing) => correct({ action: "drop", ...named(thing) });
const add = (place) => correct({ action: "add", noun: $("noun").value, ...place });

function holds({ path, xyxy }, [x, y]) {
  return make("canvas").getContext("2d").isPointInPath(new Path2D(path ?? boxPath(xyxy)), x, y, "evenodd");
}

/** What each tool does with a click and with a dragged box. */
const TOOLS = {
  drop: {
    click(point) {
      const thing = stage.boxAt(point, things().filter(({ look }) => look !== "faint")) ?? stage.boxAt(point, things());
      if (!thing) throw new Error("There is no object there to drop.");
      return drop(thing);
    },
  },
  keep: {
    click(point) {
      const thing = stage.boxAt(point, things());
      if (!thing) throw new Error("Nothing was found there; use “Add one”.");
      return correct({ action: "keep", ...named(thing) });
    },
  },
  add: { click: (xy) => add({ xy }), box: (xyxy) => add({ xyxy }) },
  outline: {
    click(xy) {
      const { fixing } = state;
      const objects = things().filter(({ look }) => look === "chosen");
      const other = fixing ? objects.find((each) => each.id !== fixing.id && holds(each, xy)) : stage.boxAt(xy, objects);
      if (fixing && !other) return correct({ action: "outline", ...named(fixing), xy, on: !holds(fixing, xy) });
      state.fixing = other ?? null;
      return redraw();
    },
  },
  example: {
    box(xyxy) {
      const label = $("label").value.trim() || "object";
      state.examples = [...state.examples, { label, xyxy }];
      takeUp(null);
      listExamples();
      if (lastAsked()) return askAgain();
      if ($("text").value.trim()) return $("text").focus();
      $("text").value = `every ${label}`;
      return ask();
    },
  },
};

function hint() {
  return {
    drop: "Click an object to drop it.",
    keep: "Click an object, or a doubtful find, to say that it is real.",
    add: `Click a missed ${$("noun").value}, or drag a box around it.`,
    outline: state.fixing ? "Click a part that the outline misses, or a part that should not be in it." : "Click the object whose outline is wrong.",
    example: "Drag a box around one object.",
  }[state.tool] ?? (state.screen?.others.length ? "Orange and yellow: the answer. Violet: found, but not chosen. Dashed: too doubtful to count." : "");
}

/** Take up a tool by its name, or with null put it down. */
function takeUp(name) {
  const tool = TOOLS[name] ?? {};
  const objects = things().filter(({ look }) => look === "chosen");
  Object.assign(state, { tool: name, fixing: name === "outline" && objects.length === 1 ? objects[0] : null });
  for (const button of document.querySelectorAll("[data-tool]")) button.setAttribute("aria-pressed", button.dataset.tool === name);
  const usable = () => name === "example" || (state.shown && !unapplied());
  stage.root.classList.toggle("drawing", name !== null);
  stage.onclick = tool.click && guarded((point) => !state.doubled && usable() && tool.click(point));
  stage.ondraw = tool.box && guarded((xyxy, done) => {
    redraw(!done && xyxy);
    return done && usable() && Math.min(xyxy[2] - xyxy[0], xyxy[3] - xyxy[1]) >= LEAST_BOX && tool.box(xyxy);
  });
  redraw();
}

function chooseTool({ currentTarget: { dataset } }) {
  if (dataset.tool === "example" && !$("label").value.trim()) {
    $("label").focus();
    throw new Error("First say what the example is, in the word that your phrase uses.");
  }
  takeUp(state.tool === dataset.tool ? null : dataset.tool);
}

/** Set the tools for a new answer. The object whose outline is being fixed has a new box in it. */
function offerCorrections() {
  const { screen, shown, fixing } = state;
  const noun = $("noun").value;
  $("noun").replaceChildren(...screen.nouns.map((each) => make("option", { selected: each === noun ? "" : null }, each)));
  const threshold = shown.corrections.findLast(({ action }) => action === "threshold");
  $("sureness").hidden = screen.least_score === null;
  $("sure").value = threshold?.score ?? Math.floor(100 * screen.least_score) / 100;
  showSureness();
  if (!fixing) return;
  const overlap = ({ xyxy }) => [0, 1].reduce((area, i) => (
    area * Math.max(0, Math.min(xyxy[i + 2], fixing.xyxy[i + 2]) - Math.max(xyxy[i], fixing.xyxy[i]))), 1) ** 2 / boxArea({ xyxy });
  const same = things().filter((each) => each.look === "chosen" && each.label === fixing.label && overlap(each) > 0);
  state.fixing = same.sort((a, b) => overlap(b) - overlap(a))[0] ?? null;
}

function showSureness() {
  $("sure-value").value = (+$("sure").value).toFixed(2);
}

/** An example is of the phrase's target, unless the user says otherwise. */
function suggestLabel() {
  if (!state.labelTyped) $("label").value = state.shown?.text === $("text").value ? state.screen.nouns[0] ?? "" : "";
}

function listExamples() {
  $("examples").replaceChildren(...state.examples.map((example) => make("button", {
    type: "button",
    onclick: guarded(() => {
      state.examples = state.examples.filter((each) => each !== example);
      listExamples();
      return lastAsked() && askAgain();
    }),
  }, `Remove ${example.label} ×`)));
  redraw();
}
