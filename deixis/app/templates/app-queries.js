// Asking, following a query until it ends, and editing it. Each edit is a new query with its own files.

const POLL = 200;
const RETRY = 1000;
let asking = false;
let edits = Promise.resolve();  // Edits wait for one another, since each is made to the answer of the one before.
let waitingEdits = 0;

const settings = () => ({ gsd: +$("gsd").value || null, view: $("view").value || null });

function checkScale() {
  if (!$("gsd").checkValidity()) throw new Error("The scale must be a number above zero, in metres a pixel.");
}

/** Ask anew. With `carried`, the same phrase keeps its edited program and its corrections. */
async function ask(carried = false) {
  checkScale();
  const [text, { image, shown, running }] = [$("text").value, state];
  const asked = { image: image.id, text, examples: state.examples, ...settings() };
  const again = running && !running.parent && JSON.stringify(asked) === state.asked;
  if (asking || !text.trim() || (again && !carried)) return;
  const kept = carried && shown?.text === text
    && { program: shown.program, corrections: shown.corrections.filter(({ action }) => action !== "threshold") };
  asking = true;
  const query = await call("queries", { ...asked, ...kept }).finally(() => { asking = false; });
  if (state.image.id !== image.id) return;
  leave();
  state.asked = JSON.stringify(asked);
  setAddress(query, "pushState");
  await follow(query);
}

/** Stop showing and following a query. If it is still running, it goes on, and stays in the list of work. */
function leave() {
  state.visit += 1;
  Object.assign(state, { shown: null, screen: null, running: null, previewed: null, fixing: null, failed: false });
  $("taken").hidden = true;
  redraw();
}

/** Follow a query to its end, and show it. A poll that fails is tried again. */
async function follow(query, typed) {
  const { visit } = state;
  const patiently = async (path) => {
    while (visit === state.visit) {
      try {
        return await call(path);
      } catch (error) {
        if (!(error instanceof Unreachable)) throw error;
        $("progress").textContent = "The server does not answer. Trying again…";
        await pause(RETRY);
      }
    }
    return null;
  };
  state.running = query;
  setAddress(query, "replaceState");
  refresh();
  listWork();
  try {
    while (showProgress(query)) {
      await pause(POLL);
      query = await patiently(`queries/${query.id}`);
      if (visit !== state.visit) return;
    }
    const screen = query.state === "done" && await patiently(`queries/${query.id}/screen`);
    if (visit !== state.visit) return;
    if (screen) return showAnswer(query, screen, typed);
    state.failed = true;
    if (state.shown) showAnswer(state.shown, state.screen);
    throw new Error(query.state === "cancelled" ? "Cancelled." : query.message);
  } finally {
    if (visit === state.visit) state.running = null;
    refresh();
    listWork();
  }
}

/** Show how far a query is, and say whether it still has a way to go. */
function showProgress({ steps, doing, state: stage }) {
  $("taken").hidden = !steps.length;
  $("steps").replaceChildren(...steps.map((step) => make("li", {}, make("b", {}, `${step.kind} `), step.summary)));
  $("progress").textContent = stage === "queued" ? "Waiting for another query…" : `${doing || "Working"}…`;
  return stage === "queued" || stage === "running";
}

/** Run an action on the answer once the edits before it are done. */
function inTurn(action) {
  const { visit } = state;
  waitingEdits += 1;
  refresh();
  const mine = edits.then(() => visit === state.visit && state.shown && action(visit));
  edits = mine.catch(() => {}).then(() => {
    waitingEdits -= 1;
    refresh();
  });
  return mine;
}

function edit(route, body, typed) {
  return inTurn(async (visit) => {
    const query = await call(`queries/${state.shown.id}/${route}`, body);
    if (visit === state.visit) await follow(query, typed);
  });
}

/** Whether the program or the settings in the page are no longer those of the answer. */
function unapplied() {
  const { gsd, view } = settings();
  return state.shown !== null && ($("program").value !== state.typed || gsd !== state.shown.gsd || view !== state.shown.view);
}

function editsInPage() {
  const program = $("program").value;
  return { ...(program !== state.typed && { program }), ...settings() };
}

function apply() {
  checkScale();
  return inTurn(async (visit) => {
    if (!unapplied()) return;
    const typed = $("program").value;
    const query = await call(`queries/${state.shown.id}/replay`, editsInPage());
    if (visit === state.visit) await follow(query, typed);
  });
}

/** Light up what the typed program would choose. Unless it names something new to search for, it is then applied. */
async function preview() {
  const [typed, { visit }] = [$("program").value, state];
  const current = () => visit === state.visit && $("program").value === typed && unapplied();
  await pause(150);
  if (!current()) return;
  const found = await call(`queries/${state.shown.id}/select`, editsInPage()).catch((error) => error);
  if (!current()) return;
  state.previewed = found;
  redraw();
  if (found instanceof Error || found.unsearched.length) return;
  await pause(400);
  if (current()) await apply();
}

function undo() {
  if (unapplied() && !waitingEdits) return showAnswer(state.shown, state.screen);
  return inTurn(async (visit) => {
    const parent = state.shown.parent && await call(`queries/${state.shown.id}/undo`, {});
    if (parent && visit === state.visit) await follow(parent);
  });
}

async function cancel() {
  if (state.running) await call(`queries/${state.running.id}/cancel`, {});
}
