// The course of a review: moving between answers, marking, undoing and finishing.
import { FIELDS, fields, forgetSaved, isCorrected, setEdits, showForm, tick, valuesOf } from "./form.js";
import { loadItem, showChecks, showItem, toggleChecks, toggleRaw } from "./item.js";
import { byId, count, make } from "./make.js";
import { get, post } from "./requests.js";

const PLACE = `${document.body.dataset.root}/place`;
const otherTabs = new BroadcastChannel(document.body.dataset.root);

let items = [];
let marks = {};
let position = -1; // items.length is the summary
let moving = 0; // actions under way that may put another answer on the screen
let shownAt = Infinity; // when the last of them ended, by the clock of events
let undoable = [];
let finished = false;

const current = () => items[position];
const firstOpen = (from) => [...items.keys()].map((n) => (n + from) % items.length).find((n) => !marks[items[n]]);
const say = (text) => (byId("status").textContent = text);

function complain(message) {
  byId("problem").textContent = message;
  byId("problem").hidden = !message;
}

// One action at a time, in the order in which they were asked for.
let queue = Promise.resolve();
function act(action) {
  return (queue = queue.then(() => finished || action()).catch((error) => complain(error.message)));
}

function move(action) {
  moving += 1;
  act(action).then(() => {
    moving -= 1;
    shownAt = new Event("now").timeStamp;
  });
}

function showMark() {
  const mark = marks[current()];
  const done = Object.keys(marks).length;
  Object.assign(byId("bar"), { max: items.length, value: done });
  byId("tally").textContent = `${count(done)} of ${count(items.length)} marked`;
  byId("own").hidden = !mark;
  byId("own").textContent = mark?.accepted ? "You accepted it" : "You rejected it";
  byId("own").className = `badge ${mark?.accepted ? "good" : "bad"}`;
  if (!mark) showChecks({ passed: null, checks: null });
  byId("undo").disabled = !mark && !undoable.length;
  byId("previous").disabled = position === 0;
  byId("next").disabled = byId("summary").disabled = !current();
  showForm(current(), mark);
}

async function showSummary() {
  const lines = await get("agreement");
  const verdicts = Object.values(marks);
  const accepted = verdicts.filter((mark) => mark.accepted).length;
  const left = items.length - verdicts.length;
  byId("end-title").textContent = left ? `${left} ${left === 1 ? "answer has" : "answers have"} no mark yet` : "Every answer is marked";
  byId("totals").textContent = `You accepted ${accepted} and rejected ${verdicts.length - accepted}.`;
  byId("agreement").replaceChildren(...lines.map((line) => make("li", null, line)));
  byId("agreement-part").hidden = !lines.length;
}

async function go(to) {
  if (to < 0 || to > items.length) return;
  const item = items[to] && (await loadItem(items[to]));
  await saveCorrection();
  sessionStorage.setItem(PLACE, (position = to));
  complain("");
  byId("item").hidden = byId("mark").hidden = !item;
  byId("end").hidden = Boolean(item);
  byId("position").textContent = item ? `${position + 1} of ${items.length}` : "";
  if (item) showItem(item);
  showMark();
  byId(item ? "work" : "end-title").focus({ preventScroll: true });
  for (const pane of [byId("work"), document.querySelector("main"), document.documentElement]) pane.scrollTop = 0;
  if (!item) await showSummary();
}

async function store(id, entry) {
  const reply = await post(`items/${id}/mark`, entry);
  if (reply.problem) {
    fields[reply.field].focus();
    throw new Error(reply.problem);
  }
  complain("");
  if (reply.mark) marks[id] = reply.mark;
  else delete marks[id];
  otherTabs.postMessage("marked");
}

async function save(accepted) {
  const [id, before] = [current(), marks[current()]];
  tick();
  const values = valuesOf(id, before);
  await store(id, { accepted, ...values });
  forgetSaved(id, values);
  undoable.push({ position, before, values });
  say(`Saved: answer ${position + 1} is ${accepted ? "accepted" : "rejected"}.`);
  showMark();
}

const hasCorrection = () => marks[current()] && isCorrected(current(), marks[current()]);

async function saveCorrection() {
  if (hasCorrection()) await save(marks[current()].accepted);
}

async function decide(accepted) {
  if (!current()) return;
  await save(accepted);
  await go(firstOpen(position) ?? items.length);
}

async function undo() {
  const last = undoable.at(-1) ?? (marks[current()] && { position, values: valuesOf(current(), marks[current()]) });
  if (!last) return;
  const id = items[last.position];
  if (last.position !== position) await go(last.position);
  await store(id, last.before ?? { accepted: null });
  undoable = undoable.filter((one) => one !== last);
  // What was typed stays in the form, for the next verdict.
  setEdits(id, {});
  const blank = valuesOf(id);
  if (!last.before) setEdits(id, Object.fromEntries(Object.entries(last.values).filter(([name, value]) => blank[name] !== value)));
  say(`Undone: answer ${position + 1} ${last.before ? "has its earlier mark" : "has no mark"}.`);
  showMark();
}

// Takes in what another tab, or an imported sheet, has changed.
async function catchUp() {
  const [before, now] = [marks, await get("marks").catch(() => null)];
  if (!now || position < 0) return;
  marks = now.marks;
  const changed = (id) => JSON.stringify(before[id]) !== JSON.stringify(marks[id]);
  undoable = undoable.filter((one) => !changed(items[one.position]));
  showMark();
  if (!current()) await showSummary();
  else if (changed(current())) showChecks(await get(`items/${current()}`));
}

async function finish() {
  byId("closing").textContent = "Updating the report…";
  const { stale } = await post("finish", {});
  finished = true;
  byId("end-title").textContent = "The review is finished";
  byId("closing").textContent = stale ?? "The report is up to date, and the terminal says where it is. You can close this page.";
  byId("closing").className = stale ? "notice warn" : "";
  for (const part of [byId("end-buttons"), document.querySelector("nav"), document.querySelector("footer")]) part.hidden = true;
}

const ACTIONS = {
  accept: () => decide(true),
  reject: () => decide(false),
  previous: () => go(position - 1),
  next: () => go(position + 1),
  summary: () => go(items.length),
  resume: () => go(firstOpen(0) ?? 0),
  undo,
  finish,
};
const CHANGES_A_MARK = ["accept", "reject", "undo"];
const KEYS = { a: "accept", r: "reject", u: "undo", j: "next", k: "previous", arrowright: "next", arrowleft: "previous" };
const FIELD_KEYS = { m: "repair_minutes", t: "review_minutes", f: "failure_type", n: "note" };
const VIEW_KEYS = { c: toggleChecks, v: toggleRaw };

// A held key changes one mark. A verdict counts only if it was given while its answer was on the screen.
function perform(name, event) {
  const isVerdict = name === "accept" || name === "reject";
  if (event.repeat && CHANGES_A_MARK.includes(name)) return;
  if (isVerdict && (event.detail > 1 || moving || event.timeStamp < shownAt)) return;
  move(ACTIONS[name]);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || byId("zoom").open) return;
  const key = event.key.toLowerCase();
  if (FIELDS.includes(event.target.name)) {
    if (key !== "escape" && (key !== "enter" || event.shiftKey)) return;
    byId("work").focus({ preventScroll: true });
  } else if (key in KEYS) {
    perform(KEYS[key], event);
  } else if (key in FIELD_KEYS) {
    fields[FIELD_KEYS[key]].focus();
    if (key === "m" || key === "t") fields[FIELD_KEYS[key]].select();
  } else if (key in VIEW_KEYS) {
    VIEW_KEYS[key]();
  } else if (!(key === "enter" && event.repeat)) return; // held on a button, Enter would click it again and again
  event.preventDefault();
}

document.addEventListener("keydown", onKey);
for (const name of Object.keys(ACTIONS)) byId(name).addEventListener("click", (event) => perform(name, event));
byId("raw").addEventListener("click", toggleRaw);
for (const type of ["focusout", "change"]) byId("mark").addEventListener(type, () => act(saveCorrection));
addEventListener("pagehide", () => {
  if (!hasCorrection()) return;
  const mark = marks[current()];
  post(`items/${current()}/mark`, { ...mark, ...valuesOf(current(), mark) }, { keepalive: true }).catch(() => {});
});
addEventListener("focus", () => act(catchUp));
otherTabs.addEventListener("message", () => act(catchUp));
move(async () => {
  ({ items, marks } = await get("marks"));
  await go(Number(sessionStorage.getItem(PLACE) ?? firstOpen(0) ?? items.length));
});
