// Asking, following a query until it ends, and editing it. Each edit is a new query with its own files.

const FIRST_POLL = 25;  // Most edits are answered at once, so polls start soon and then slow down.
const POLL = 200;
const RETRY = 1000;
let asking = false;
let edits = Promise.resolve();  // Edits wait for one another, since each is made to the answer of the one before.
let waitingEdits = 0;

const OPTIONS = [...document.querySelectorAll("[data-option]")];
const valueOf = ({ type, value, checked }) => (type === "checkbox" ? checked || null : value === "" ? null : type === "number" ? +value : value);
const settings = () => Object.fromEntries(OPTIONS.map((control) => [control.id, valueOf(control)]));

function showSettings(values) {
  for (const control of OPTIONS) control[control.type === "checkbox" ? "checked" : "value"] = values?.[control.id] ?? "";
}

function checkSettings() {
  const wrong = OPTIONS.find((control) => !control.checkValidity());
  if (wrong) throw new Error(`${wrong.dataset.option} must be a number from ${+wrong.min} to ${+wrong.max}.`);
}

/** The image keeps its scale and its view, for the next time that it is opened. */
async function rememberOptions() {
  refresh();
  if (OPTIONS.every((control) => control.checkValidity())) update(await call(`images/${state.image.id}/options`, settings()));
}

/** Ask what is typed. */
function ask() {
  if ($("text").value.trim()) return start({ text: $("text").value });
  $("text").value = "";
  $("text").focus();
  throw new Error("Type what should be found, such as “the second tennis court from the left”.");
}

function askColumns() {
  const columns = $("columns").value.split("\n").filter((line) => line.trim());
  if (!columns.length || columns.some((line) => !/\S\s*=\s*\S/.test(line))) {
    throw new Error("Give each column a line with its name and its question, as in “cars=how many cars are there?”.");
  }
  scrollTo(0, 0);
  return start({ columns });
}

const lastAsked = () => state.running ?? state.shown ?? state.failed;

/** Ask the last query again, with the layers and examples as they are now. What has been typed since is not sent. */
function askAgain() {
  const { text, program, columns } = lastAsked();
  return start(columns ? { columns } : { text, program }, true);
}

async function start(question, again = false) {
  checkSettings();
  const { image, running } = state;
  const asked = { image: image.id, ...question, examples: state.examples, ...settings() };
  if (asking || (!again && running && !running.parent && JSON.stringify(asked) === state.asked)) return;
  asking = true;
  const query = await call("queries", asked).finally(() => { asking = false; });
  if (state.image.id !== image.id) return;
  leave();
  state.asked = JSON.stringify(asked);
  setAddress(query, "pushState");
  await follow(query);
}

/** Stop showing and following a query. If it is still running, it goes on, and stays in the list of work. */
function leave() {
  state.visit += 1;
  Object.assign(state, { shown: null, screen: null, running: null, previewed: null, fixing: null, failed: null });
  showReview(false);
  $("taken").hidden = true;
  redraw();
}

/** Follow a query until it has its answer, and show that. A poll that fails is tried again. */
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
    for (let wait = FIRST_POLL; showProgress(query); wait = Math.min(1.3 * wait, POLL)) {
      await pause(wait);
      query = await patiently(`queries/${query.id}`);
      if (visit !== state.visit) return;
    }
    const screen = query.result && await patiently(`queries/${query.id}/screen`);
    if (visit !== state.visit) return;
    if (screen) {
      showAnswer(query, screen, typed);
      awaitFiles(query, patiently).catch((error) => { $("message").textContent = error.message; });
      return;
    }
    state.failed = query;
    // A program or a setting that failed stays in the page, to be mended.
    if (state.shown) showAnswer(state.shown, state.screen, typed === undefined ? typed : state.typed);
    throw new Error(query.state === "cancelled" ? "Cancelled." : query.message);
  } finally {
    if (visit === state.visit) state.running = null;
    refresh();
    listWork();
  }
}

/** An answer is shown before its files are written. */
async function awaitFiles(query, patiently) {
  const { id } = query;
  while (query?.state === "running" && state.shown?.id === id) {
    await pause(POLL);
    query = await patiently(`queries/${id}`);
  }
  if (!query || state.shown?.id !== id) return;
  if (query.state !== "done") throw new Error(query.message);
  state.shown = query;
  refresh();
}

/** Show how far a query is, and say whether it still has a way to go. */
function showProgress({ steps, doing, result, state: stage }) {
  $("taken").hidden = !steps.length;
  $("steps").replaceChildren(...steps.map((step) => make("li", {}, make("b", {}, `${step.kind} `), step.summary)));
  $("progress").textContent = stage === "queued" ? "Waiting for another query…" : `${doing || "Working"}…`;
  return !result && (stage === "queued" || stage === "running");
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
  const { shown, typed } = state;
  return shown !== null && ($("program").value !== typed || Object.entries(settings()).some(([name, value]) => value !== (shown[name] || null)));
}

function editsInPage() {
  const program = $("program").value;
  return { ...(program !== state.typed && { program }), ...settings() };
}

function apply() {
  checkSettings();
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

/** The query that an edit was made to may be older than other corrections, and is then answered again. */
function undo() {
  if (unapplied() && !waitingEdits) return showAnswer(state.shown, state.screen);
  return inTurn(async (visit) => {
    if (!canUndo()) return;
    let query = await call(`queries/${state.shown.id}/undo?wait=false`, {});
    if (query.result && !query.current) query = await call(`queries/${query.id}/replay`, {});
    if (visit === state.visit) await follow(query);
  });
}

const canUndo = () => Boolean(state.shown?.parent || state.screen?.undoable || review.sample);

async function cancel() {
  if (state.running) await call(`queries/${state.running.id}/cancel`, {});
}
