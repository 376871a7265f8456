// Earlier work: its list, and the address that opens each image and query.

const STATES = { queued: "waiting", running: "running", failed: "failed", cancelled: "cancelled" };
let listing = 0;

const addressOf = (image, query) => `#${new URLSearchParams({ ...(image && { image }), ...(query && { query }) })}`;

function setAddress(query, how) {
  history[how](null, "", addressOf(state.image?.id, query?.id));
}

/** Open what the address names. */
async function openAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  leave();
  listWork();
  const { visit } = state;
  const read = (kind, id) => (id ? call(`${kind}/${encodeURIComponent(id)}`) : null);
  const query = await read("queries", address.get("query"));
  const image = await read("images", query?.image ?? address.get("image"));
  if (visit !== state.visit) return;
  image && image.id === state.image?.id ? update(image) : openImage(image);
  if (!query) return;
  $("text").value = query.text;
  $("gsd").value = query.gsd ?? "";
  $("view").value = query.view ?? "";
  state.examples = query.examples;
  listExamples();
  describeImage();
  await follow(query);
}

/** It asks twice, since what it deletes is gone. */
function deleteButton(what, path, isOpen, instead) {
  const button = make("button", { type: "button", "aria-label": `Delete ${what}` }, "Delete");
  button.onblur = () => { button.textContent = "Delete"; };
  button.onclick = guarded(async () => {
    if (button.textContent === "Delete") {
      button.textContent = "Delete for good?";
      return button.focus();
    }
    await call(path, null, "DELETE");
    button.blur();
    if (!isOpen()) return listWork();
    history.replaceState(null, "", instead);
    return openAddress();
  });
  return button;
}

/** List each image with its queries. A query is listed once, as its latest edit that still stands. */
async function listWork() {
  const mine = ++listing;
  const [images, queries] = await Promise.all([call("images"), call("queries")]).catch(() => []);
  if (!images || mine !== listing) return;
  const standing = queries.filter((each) => !each.undone && (!each.parent || each.state === "done"));
  const latest = [...Map.groupBy(standing, (each) => each.first).values()].map(([newest]) => newest);
  const byImage = Map.groupBy(latest, (each) => each.image);
  const entry = (text, href, about, open, remove) => make("div", { class: "line" }, make("span", { class: "name" },
    make("a", { href, "aria-current": open() ? "true" : null }, text), make("span", { class: "quiet" }, ` ${about}`)), remove);
  const ofQuery = (query) => {
    const open = () => (state.running ?? state.shown)?.first === query.first || location.hash.endsWith(`query=${query.id}`);
    return make("li", {}, entry(query.text, addressOf(query.image, query.id),
      `${STATES[query.state] ?? query.headline}${query.parent ? ", edited" : ""}`, open,
      deleteButton(query.text, `queries/${query.first}`, open, addressOf(query.image))));
  };
  const ofImage = (image) => {
    const open = () => state.image?.id === image.id;
    return make("li", {}, entry(image.name, addressOf(image.id), new Date(1000 * image.created).toLocaleDateString(), open,
      deleteButton(image.name, `images/${image.id}`, open, "#")), make("ul", {}, (byImage.get(image.id) ?? []).map(ofQuery)));
  };
  const list = make("div", {}, images.length > 0 && [make("h2", {}, "Your work"), make("ul", {}, images.map(ofImage))]);
  if (list.outerHTML !== $("work").dataset.drawn) {  // Drawing it again would take the focus away.
    $("work").dataset.drawn = list.outerHTML;
    $("work").replaceChildren(list);
  }
  if (!latest.some((each) => each.state === "queued" || each.state === "running")) return;
  await pause(2000);
  if (mine === listing) listWork();
}
