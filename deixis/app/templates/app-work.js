// Earlier work: its list, and the address that opens each image and query.

const STATES = { queued: "waiting", running: "running", failed: "failed", cancelled: "cancelled" };
let listing = 0;

const addressOf = (image, query, review) => `#${new URLSearchParams({ ...(image && { image }), ...(review && { review }), ...(query && { query }) })}`;

function setAddress(query, how) {
  history[how](null, "", addressOf(state.image?.id, query?.id, review.on));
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
  $("text").value = query.columns ? "" : query.text;
  if (query.columns) $("columns").value = Object.entries(query.columns).map((column) => column.join("=")).join("\n");
  showSettings(query);
  state.examples = query.examples;
  listExamples();
  describeImage();
  await follow(query);
  if (address.has("review") && visit === state.visit && state.shown) await beginReview();
}

/** It asks twice, since what it deletes is gone. The second button is in a line of its own, never where the first was. */
function deleteButton(what, loses, path, isOpen, instead) {
  const remove = guarded(async () => {
    await call(path, null, "DELETE");
    if (!isOpen()) return listWork();
    history.replaceState(null, "", instead);
    return openAddress();
  });
  const question = make("p", { class: "confirm bad", role: "alert" }, `${loses} `,
    make("button", { type: "button", onclick: remove }, "Delete for good"), " ",
    make("button", { type: "button", onclick: () => question.remove() }, "Keep it"));
  return make("button", {
    type: "button",
    "aria-label": `Delete ${what}`,
    onclick({ target }) {
      const open = question.isConnected;
      question.remove();
      if (!open) target.parentNode.after(question);
    },
  }, "Delete");
}

const shortened = (text) => (text?.length > LONGEST_HEADLINE ? `${text.slice(0, LONGEST_HEADLINE)}…` : text);
const when = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

/** What a query was asked with, beside its phrase. */
function circumstances(query) {
  const uses = { layer: "layer", zones: "zones", aoi: "area of interest", before: "earlier image" };
  return [
    ...query.layers.map(({ file, role, noun }) => `${uses[role]} ${file}${noun ? ` as ${noun}` : ""}`),
    query.examples.length && counted(query.examples.length, "example"),
    ...OPTIONS.map(({ id, dataset }) => query[id] && `${dataset.option.toLowerCase()}${query[id] === true ? "" : ` ${query[id]}`}`),
    query.program && `program ${query.program}`,
    query.parent && !query.program && "edited",
    query.headline && !query.current && "the corrections have changed since",
  ].filter(Boolean);
}

/** List each image with its queries. A query is listed once, as its latest edit that still stands. */
async function listWork() {
  const mine = ++listing;
  if (review.on) return;
  const [images, queries] = await Promise.all([call("images"), call("queries")]).catch(() => []);
  if (!images || mine !== listing) return;
  const standing = queries.filter((each) => !each.undone && (!each.parent || each.headline));
  const latest = [...Map.groupBy(standing, (each) => each.first).values()].map(([newest]) => newest);
  const byImage = Map.groupBy(latest, (each) => each.image);
  const entry = (text, href, result, about, open, remove) => make("div", { class: "line" }, make("span", { class: "name" },
    make("a", { href, "aria-current": open() ? "true" : null }, text), result && ` ${result}`, make("br"),
    make("span", { class: "quiet" }, about.join(" · "))), remove);
  const ofQuery = (query) => {
    const open = () => (state.running ?? state.shown)?.first === query.first || location.hash.endsWith(`query=${query.id}`);
    return make("li", {}, entry(query.text, addressOf(query.image, query.id),
      query.state === "failed" ? STATES.failed : shortened(query.headline ?? STATES[query.state]), [when(query.created), ...circumstances(query)], open,
      deleteButton(query.text, "This deletes the query and its edits. The image keeps your corrections.", `queries/${query.first}`, open, addressOf(query.image))));
  };
  const ofImage = (image) => {
    const open = () => state.image?.id === image.id;
    return make("li", {}, entry(image.name, addressOf(image.id), null, [when(image.created), `${image.size.join(" × ")} pixels`], open,
      deleteButton(image.name, "This deletes the image with its layers, corrections and queries.", `images/${image.id}`, open, "#")),
    make("ul", {}, (byImage.get(image.id) ?? []).map(ofQuery)));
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
