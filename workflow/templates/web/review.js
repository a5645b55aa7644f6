// The review page. Text from cases and models only ever reaches it through textContent.
import { documents, element, reach } from "./documents.js";

const $ = (id) => document.getElementById(id);
const fields = $("mark").elements;
const FIELDS = ["repair_minutes", "review_minutes", "failure_type", "note"];

let items = [];
let marks = {};
let position = 0; // items.length is the summary
let awaitsReason = false;
let advancing = 0; // actions under way that may put another answer on the screen
const drafts = new Map(); // by item: what is typed but not saved, and the time spent on it
const undoable = [];

const current = () => items[position];
const firstOpen = (from) => [...items.keys()].map((n) => (n + from) % items.length).find((n) => !marks[items[n]]);

async function call(path, body) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  return (await reach(path, body === undefined ? {} : options)).json();
}

function complain(message) {
  $("problem").textContent = message;
  $("problem").hidden = !message;
}

// One action at a time, in the order in which they were asked for.
let queue = Promise.resolve();
function act(action) {
  return (queue = queue.then(action).catch((error) => complain(error.message)));
}

// The clock runs while an unmarked answer is on the screen, until its minutes are corrected by hand.
let tickedAt = performance.now();
function tick(visible = !document.hidden) {
  const draft = drafts.get(current());
  const elapsed = performance.now() - tickedAt;
  tickedAt += elapsed;
  if (!draft?.timed || !visible) return;
  draft.milliseconds += Math.min(elapsed, 5000); // a longer gap between ticks is a computer that slept
  if (document.activeElement !== fields.review_minutes) fields.review_minutes.value = measured(draft);
}
const measured = (draft) => (draft.milliseconds / 60000).toFixed(2);

function typed() {
  return Object.fromEntries(FIELDS.map((name) => [name, fields[name].value.toWellFormed()]));
}

function showMark() {
  const mark = marks[current()];
  const done = Object.keys(marks).length;
  Object.assign($("bar"), { max: items.length, value: done });
  $("tally").textContent = `${done.toLocaleString("en")} of ${items.length.toLocaleString("en")} marked`;
  $("own").hidden = !mark;
  $("own").textContent = mark?.accepted ? "You accepted it" : "You rejected it";
  $("own").className = `badge ${mark?.accepted ? "good" : "bad"}`;
  $("undo").disabled = !mark && !undoable.length;
  $("previous").disabled = position === 0;
  $("next").disabled = $("summary").disabled = !current();
}

function showTask(item) {
  for (const name of ["case", "assignment", "rubric"]) $(name).textContent = item[name];
  $("rubric-part").hidden = $("rubric-link").hidden = !item.rubric;
  $("sources-part").hidden = $("sources-link").hidden = !item.sources.length;
  $("sources").replaceChildren(...documents(item, "sources"));
  $("task").scrollTop = 0;
}

function showItem(item) {
  // Between the answers to one case, the reviewer keeps their place in its sources.
  if ($("case").textContent !== item.case) showTask(item);
  for (const name of ["answer", "checks"]) $(name).textContent = item[name];
  $("position").textContent = `${position + 1} of ${items.length}`;
  $("answer").hidden = !item.answer.trim();
  $("no-answer").hidden = !$("answer").hidden;
  $("deleted").textContent = item.deleted.join("\n");
  $("deleted-part").hidden = !item.deleted.length;
  $("files-part").hidden = $("files-link").hidden = !item.files.length;
  $("files").replaceChildren(...documents(item, "files"));
  $("verdict").textContent = item.passed ? "Checks passed" : "Checks failed";
  $("verdict").className = `badge ${item.passed ? "good" : "bad"}`;
  $("checks-part").open = false;

  if (!drafts.has(item.id)) {
    const values = marks[item.id] ?? { repair_minutes: "0", review_minutes: "0.00", failure_type: "", note: "" };
    drafts.set(item.id, { values, timed: !marks[item.id], milliseconds: 0 });
  }
  const { values } = drafts.get(item.id);
  // A sheet may have brought a failure type of the reviewer's own.
  if (![...fields.failure_type.options].some((option) => option.value === values.failure_type)) {
    fields.failure_type.add(new Option(values.failure_type));
  }
  for (const name of FIELDS) fields[name].value = values[name];
}

function showChecks(open) {
  $("checks-part").open = open;
  $("checks-part").scrollIntoView({ block: "nearest" });
}

async function showSummary() {
  const verdicts = Object.values(marks);
  const accepted = verdicts.filter((mark) => mark.accepted).length;
  const left = items.length - verdicts.length;
  $("end-title").textContent = left ? `${left} ${left === 1 ? "answer has" : "answers have"} no mark yet` : "Every answer is marked";
  $("totals").textContent = `You accepted ${accepted} and rejected ${verdicts.length - accepted}.`;
  const lines = await call("agreement");
  $("agreement").replaceChildren(...lines.map((line) => element("li", { textContent: line })));
  $("agreement-part").hidden = !lines.length;
}

async function go(to) {
  if (to < 0 || to > items.length) return;
  const item = items[to] && (await call(`items/${items[to]}`));
  tick();
  if (drafts.has(current()) && !$("mark").hidden) drafts.get(current()).values = typed();
  position = to;
  awaitsReason = false;
  complain("");
  $("item").hidden = $("mark").hidden = !item;
  $("end").hidden = Boolean(item);
  if (item) showItem(item);
  showMark();
  $(item ? "work" : "end-title").focus({ preventScroll: true });
  for (const pane of [$("work"), document.querySelector("main"), document.documentElement]) pane.scrollTop = 0;
  if (!item) await showSummary();
}

async function store(id, entry) {
  const reply = await call(`items/${id}/mark`, entry);
  if (reply.problem) {
    awaitsReason = reply.field === "note" && entry.accepted;
    if (awaitsReason) showChecks(true);
    complain(awaitsReason ? `${reply.problem} Then press Enter.` : reply.problem);
    fields[reply.field].focus();
    return false;
  }
  complain("");
  if (reply.mark) marks[id] = reply.mark;
  else delete marks[id];
  return true;
}

async function save(accepted) {
  const [id, before] = [current(), marks[current()]];
  tick();
  if (!(await store(id, { accepted, ...typed() }))) return false;
  undoable.push({ position, before });
  drafts.get(id).timed = false;
  $("status").textContent = `Saved: answer ${position + 1} is ${accepted ? "accepted" : "rejected"}.`;
  showMark();
  return true;
}

async function decide(accepted) {
  if (current() && (await save(accepted))) await go(firstOpen(position) ?? items.length);
}

async function undo() {
  const last = undoable.at(-1) ?? (marks[current()] && { position });
  if (!last) return;
  const id = items[last.position];
  if (last.position !== position) await go(last.position);
  if (!(await store(id, last.before ?? { accepted: null }))) return;
  undoable.pop();
  if (last.before) for (const name of FIELDS) fields[name].value = last.before[name];
  const draft = drafts.get(id);
  draft.timed = !last.before && fields.review_minutes.value === measured(draft);
  $("status").textContent = `Undone: answer ${position + 1} ${last.before ? "has its earlier mark" : "has no mark"}.`;
  showMark();
}

async function finish() {
  await call("finish", {});
  $("end-title").textContent = "The review is finished";
  $("closing").textContent = "The terminal says where the report is. You can close this page.";
  for (const part of [$("end-buttons"), document.querySelector("nav"), document.querySelector("footer")]) part.hidden = true;
  document.removeEventListener("keydown", onKey);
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
const KEYS = { a: "accept", r: "reject", u: "undo", j: "next", k: "previous", arrowright: "next", arrowleft: "previous" };
const FIELD_KEYS = { m: "repair_minutes", t: "review_minutes", f: "failure_type", n: "note" };

// A key that is held, or a double click, must not mark an answer that was never on the screen.
function perform(name, repeated) {
  if (["accept", "reject"].includes(name) && (repeated || advancing)) return;
  advancing += 1;
  act(ACTIONS[name]).then(() => (advancing -= 1));
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.toLowerCase();
  if (FIELDS.includes(event.target.name)) {
    if (key !== "escape" && (key !== "enter" || event.shiftKey)) return;
    const accepts = awaitsReason && key === "enter" && event.target === fields.note;
    $("work").focus({ preventScroll: true });
    if (accepts) perform("accept");
  } else if (key in KEYS) {
    perform(KEYS[key], event.repeat);
  } else if (key in FIELD_KEYS) {
    fields[FIELD_KEYS[key]].focus();
    if (key === "m" || key === "t") document.activeElement.select();
  } else if (key === "c") {
    showChecks(!$("checks-part").open);
  } else return;
  event.preventDefault();
}

document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => tick(document.hidden));
setInterval(tick, 500);
for (const name of Object.keys(ACTIONS)) {
  $(name).addEventListener("click", (event) => perform(name, event.detail > 1));
}
$("mark").addEventListener("submit", (event) => event.preventDefault());
fields.review_minutes.addEventListener("input", () => (drafts.get(current()).timed = false));
$("mark").addEventListener("change", () => {
  const id = current();
  if (marks[id] && !awaitsReason) act(() => id === current() && save(marks[id].accepted));
});
act(async () => {
  ({ items, marks } = await call("marks"));
  await go(firstOpen(0) ?? items.length);
});
