// The frame around the three jobs: files, names, keys, and the order of requests.

import { byId, html } from "./elements.js";
import { masks } from "./masks.js";
import { ranges } from "./ranges.js";
import * as server from "./server.js";
import * as stage from "./stage.js";
import { targets } from "./targets.js";

const COLOURS = ["#4dd9a0", "#ffb454", "#6cb6ff", "#ff7eb6", "#e3e04d", "#b99aff", "#4dd9e3", "#ff8070", "#a3d96c"];
let queue = Promise.resolve();
let waiting = 0;

/** What the jobs see of the page. */
const page = {
  job: null,
  item: null,
  detail: null, // null if the item cannot be read
  colour: (name) => COLOURS[Math.max(page.job.names.indexOf(name), 0) % COLOURS.length],
  complain,
  render,
  open,
  edit,
  /** The chosen name, or a request for one. */
  named() {
    if (page.job.name) return page.job.name;
    byId("name").focus();
    complain(`First add a name for the ${page.job.noun}.`);
    return null;
  },
};
const jobs = [masks, ranges, targets].map((make) => Object.assign(make(page), { names: [], name: null }));

function complain(message) {
  byId("error").textContent = message ?? "";
  byId("error").hidden = !message;
}

/** Edits are made in the order given, however fast they come. */
function inTurn(work) {
  waiting += 1;
  document.body.ariaBusy = "true";
  complain(null);
  queue = queue
    .then(work)
    .catch((error) => complain(error.message))
    .finally(() => (document.body.ariaBusy = String((waiting -= 1) > 0)));
}

function edit(action, content) {
  const { job, item } = page;
  inTurn(async () => {
    byId("status").textContent = "Saving…";
    const answer = await server.post(`/${job.id}/${action}`, item, content).catch((error) => {
      byId("status").textContent = "Not saved";
      throw error;
    });
    byId("status").textContent = "Saved";
    if (action === "rename") rename(job, content.name, content.to);
    if (job !== page.job || answer.item !== page.item) return load(job, answer.item);
    [job.overview, page.detail] = [answer.overview, answer.detail];
    render();
  });
}

async function load(job, item) {
  let detail = null;
  let image = null;
  try {
    const answer = await server.get(`/${job.id}`, item);
    image = await stage.decoded(await server.picture(job.id, item, 0));
    [job.overview, detail] = [answer.overview, answer.detail];
  } finally {
    Object.assign(page, { job, item, detail });
    job.item = item;
    sessionStorage.place = JSON.stringify([job.id, item]);
    stage.setSize(detail?.size ?? [1, 1]);
    stage.show(image);
    stage.mark([]);
    byId("below").replaceChildren();
    if (detail) job.opened();
    render();
    byId("items").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }
}

/** Opens the item this many places on. */
function open(step) {
  inTurn(() => {
    const { items } = page.job.overview;
    const index = items.findIndex(([item]) => item === page.item) + step;
    const [item] = items[Math.min(Math.max(index, 0), items.length - 1)];
    return item === page.item ? null : load(page.job, item);
  });
}

/** Where work stopped: the last item that has labels. */
function resumed(job) {
  return job.item ?? (job.overview.items.findLast(([, count]) => count) ?? job.overview.items[0])[0];
}

const tidy = (text) => text.trim().replace(/\s+/g, " ");
const known = (job, name) => job.names.find((each) => each.toLowerCase() === name.toLowerCase());

function rename(job, old, text) {
  const name = tidy(text);
  job.names = [...new Set(job.names.map((each) => (each === old ? name : each)))];
  if (job.name === old) job.name = name;
}

function choose(name) {
  page.job.name = name;
  complain(null);
  render();
}

function row(isCurrent, style, ...buttons) {
  return html("li", { "aria-current": isCurrent, style }, ...buttons);
}

function renderItems({ overview: { items }, files }) {
  const done = items.filter(([, count]) => count).length;
  byId("progress").textContent = `${done} of ${items.length} ${files}`;
  const list = byId("items");
  if (list.job !== page.job) {
    const job = (list.job = page.job);
    const button = (item) => html("button", { title: item, onclick: () => inTurn(() => load(job, item)) },
      html("span", { class: "text" }, html("bdi", {}, item)), html("small"));
    list.replaceChildren(...items.map(([item]) => row(false, {}, button(item))));
  }
  // Updated in place, since a folder may hold thousands.
  items.forEach(([item, count], index) => {
    const [line, shown] = [list.children[index], count ? String(count) : ""];
    if (line.ariaCurrent !== String(item === page.item)) line.ariaCurrent = item === page.item;
    if (line.firstChild.lastChild.textContent !== shown) line.firstChild.lastChild.textContent = shown;
  });
}

function renderNames(job) {
  const counts = new Map(job.overview.names);
  job.names = [...new Set([...job.names, ...counts.keys()])];
  job.name ??= job.names[0] ?? null;
  const askName = (name) => {
    const to = prompt(`Rename ${name} in every file to`, name);
    if (to && to !== name) edit("rename", { name, to });
  };
  byId("noun").textContent = job.nouns;
  byId("name").placeholder = `New ${job.noun} (N)`;
  byId("names").replaceChildren(...job.names.map((name, index) => row(
    name === job.name,
    { "--colour": page.colour(name) },
    html("button", { title: name, onclick: () => choose(name) },
      html("kbd", { class: "swatch" }, index < 9 ? String(index + 1) : ""),
      html("span", { class: "text" }, name),
      html("small", {}, `${page.detail ? job.badge?.(name) ?? "" : ""} ${counts.get(name) ?? 0}×`)),
    page.detail ? html("button", { class: "rename", title: "Rename", onclick: () => askName(name) }, "✎") : "",
  )));
}

function actions() {
  const browsing = [
    { keys: ["ArrowUp"], shown: "↑", text: "Previous file", run: () => open(-1) },
    { keys: ["ArrowDown"], shown: "↓", text: "Next file", run: () => open(1) },
  ];
  return [...(page.detail ? page.job.actions() : []), ...browsing];
}

function render() {
  const { job } = page;
  byId("tabs").replaceChildren(...jobs.map((each) => Object.assign(
    html("button", { id: `tab-${each.id}`, "aria-current": each === job, onclick: () => inTurn(() => load(each, resumed(each))) }, each.title),
    { disabled: !each.overview.items.length },
  )));
  renderItems(job);
  renderNames(job);
  byId("actions").replaceChildren(...actions().map(({ shown, text, run }) =>
    html(run ? "button" : "p", { onclick: run }, html("span", { class: "text" }, text), html("kbd", {}, shown))));
  byId("advice").replaceChildren(...job.overview.advice.slice(0, 5).map((line) => html("li", {}, line)));
  byId("command").textContent = job.overview.command;
  byId("undo").disabled = !job.overview.canUndo;
  byId("redo").disabled = !job.overview.canRedo;
  byId("item").textContent = page.item;
  byId("hint").textContent = "";
  if (page.detail) job.render();
}

function onKey(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.target === byId("name")) return key === "Escape" && event.target.blur();
  if (!page.job || event.altKey) return;
  let run;
  if (event.ctrlKey || event.metaKey) {
    if (key === "z" || key === "y") run = () => edit(key === "y" || event.shiftKey ? "redo" : "undo");
  } else if (key === "n") run = () => byId("name").focus();
  else if (/^[1-9]$/.test(key) && page.job.names[key - 1]) run = () => choose(page.job.names[key - 1]);
  else if (event.target.matches("button") && (key === "Enter" || key === " ")) return;
  else run = actions().find(({ keys }) => keys?.includes(key))?.run;
  if (!run) return;
  event.preventDefault();
  run(event);
}

byId("add").addEventListener("submit", (event) => {
  event.preventDefault();
  const name = tidy(byId("name").value);
  if (!name || !page.job) return;
  if (/^[=+\-@#]/.test(name)) return complain("A name cannot start with = + - @ or #.");
  if (!known(page.job, name)) page.job.names.push(name);
  byId("name").value = "";
  byId("name").blur();
  choose(known(page.job, name));
});
byId("undo").addEventListener("click", () => edit("undo"));
byId("redo").addEventListener("click", () => edit("redo"));
addEventListener("keydown", onKey);
// A clicked button would keep the focus, and take Enter and the space bar for itself.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("hashchange", () => location.reload());
addEventListener("beforeunload", (event) => byId("status").textContent === "Saving…" && event.preventDefault());
stage.listen((x, y, isPlain) => page.detail && page.job.clicked?.(x, y, isPlain));

inTurn(async () => {
  const answer = await server.get("");
  byId("folder").textContent = answer.folder;
  for (const job of jobs) job.overview = answer.jobs[job.id];
  const [id, item] = JSON.parse(sessionStorage.place ?? "[]");
  const before = jobs.find((job) => job.id === id && job.overview.items.some(([each]) => each === item));
  const usable = jobs.filter((job) => job.overview.items.length);
  const job = before ?? usable.find((each) => each.overview.names.length) ?? usable[0];
  await load(job, before ? item : resumed(job));
});
