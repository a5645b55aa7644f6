// The course of a review: moving between cases, marking, undoing and finishing.
import { blanked, complete, earlierOf, edited, enter, field, forgetSaved, isBlank, isCorrected, isField, setEarlier, setEdits, showForm, valuesOf } from "./form.js";
import { hideChecks, loadScreen, showScreen, sides, toggleChecks, toggleView } from "./item.js";
import { byId, count, make } from "./make.js";
import { get, post } from "./requests.js";

const PLACE = `${document.body.dataset.root}/place`;
const otherTabs = new BroadcastChannel(document.body.dataset.root);
const ahead = byId("ahead");

let screens = [];
let marks = {}; // by screen, also for those with no mark yet
let position = -1; // screens.length is the summary
let moving = 0; // actions under way that may put another case on the screen
let shownAt = Infinity; // when the last of them ended, by the clock of events
let typedAhead = []; // for the fields of the case that is on its way: [field, text], the last one still open in `ahead`
let undoable = [];
let warnedOf = null; // the answers that were last held back, since they would replace an earlier mark
let finished = false;

const current = () => screens[position]?.id;
const isMarked = (id) => Boolean(id) && marks[id].answers.every((answer) => answer.accepted !== null);
const verdictsOf = (id) => marks[id].answers.map((answer) => answer.accepted);
// Where only one answer is acceptable, it is the better one.
const isLevel = (verdicts) => verdicts.length === 2 && verdicts[0] === verdicts[1];
const firstOpen = (from) => [...screens.keys()].map((n) => (n + from) % screens.length).find((n) => !isMarked(screens[n].id));
const casesAmong = (some) => new Set(some.map((screen) => screen.case)).size;
const casesLeft = () => casesAmong(screens.filter((screen) => !isMarked(screen.id)));
const cases = (number) => `${count(number)} ${number === 1 ? "case" : "cases"}`;
const say = (text) => (byId("status").textContent = text);
const focusWork = () => byId(current() ? "work" : "end-title").focus({ preventScroll: true });

// The sides whose answers were marked beside another. Until this screen is decided, showing that would tell which is the baseline's.
function unseen(id) {
  if (!isMarked(id)) return verdictsOf(id).flatMap((verdict, n) => (verdict === null ? [] : [n]));
  return isLevel(verdictsOf(id)) && !marks[id].better ? earlierOf(id) : [];
}

const visible = (id) => blanked(marks[id], unseen(id));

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
    if (!moving) handOverTyping();
  });
}

// While a case loads, the fields on the screen are the last one's. What is typed then waits in a box of its own.
function typeAhead(target) {
  closeAhead();
  typedAhead.push([target, null]);
  ahead.value = "";
  byId("ahead-part").hidden = false;
  ahead.focus({ preventScroll: true });
}

function closeAhead() {
  if (typedAhead.at(-1)?.[1] !== null) return;
  typedAhead.at(-1)[1] = ahead.value;
  ahead.value = "";
}

function handOverTyping() {
  if (!typedAhead.length) return;
  const isTyping = document.activeElement === ahead;
  closeAhead();
  const typed = typedAhead.splice(0);
  // With no case left to take it, the text stays in its box, where further letters are no commands.
  if (!current()) return void (ahead.value = typed.map(([, text]) => text).join(" "));
  const onScreen = (target) => (target.closest(".answer").hidden ? field(target.name, 0) : target);
  for (const [target, text] of typed.map(([target, text]) => [onScreen(target), text])) {
    if (text) enter(target, target.name === "note" && target.value ? `${target.value} ${text}` : text);
  }
  const [last, text] = typed.at(-1);
  for (const [target] of isTyping ? typed.slice(0, -1) : typed) complete(onScreen(target));
  if (isTyping) openField(onScreen(last), !text);
  byId("ahead-part").hidden = true;
}

function openField(target, replacing = true) {
  if (moving) return typeAhead(target);
  if (!current()) return;
  target.focus();
  if (replacing && target.name !== "note") target.select();
}

function showMark() {
  const [id, total, left] = [current(), casesAmong(screens), casesLeft()];
  const marked = isMarked(id);
  Object.assign(byId("bar"), { max: total, value: total - left });
  byId("tally").textContent = `${count(left)} of ${cases(total)} to go`;
  byId("outlook").hidden = !id || (position > 0 && undoable.length > 0);
  byId("undo").disabled = !marked && !undoable.length;
  byId("previous").disabled = position === 0;
  byId("next").disabled = byId("summary").disabled = !id;
  showForm(id, id && visible(id));
  if (!id) return;
  const verdicts = marked ? verdictsOf(id) : [];
  sides.forEach((side, n) => {
    const [tone, text] = verdicts[n] ? ["good", "You accepted it"] : ["bad", "You rejected it"];
    Object.assign(side.querySelector(".own"), { hidden: !marked, textContent: text, className: `own badge ${tone}` });
  });
  for (const [name, chosen] of Object.entries(VERDICTS)) {
    byId(name).setAttribute("aria-pressed", marked && verdicts.every((verdict, n) => verdict === chosen[n]));
  }
  for (const better of ["left", "same", "right"]) {
    byId(better).disabled = !isLevel(verdicts);
    byId(better).setAttribute("aria-pressed", marks[id].better === better);
  }
  byId("better").classList.toggle("asked", isLevel(verdicts) && !marks[id].better);
  if (!marked) hideChecks();
}

async function showSummary() {
  const left = casesLeft();
  const { agreement, verdict, advice, more } = await get("outcome");
  byId("end-title").textContent = left ? `${cases(left)} ${left === 1 ? "has" : "have"} no mark yet` : `Every case is marked${verdict && `. ${verdict}`}`;
  byId("verdict").textContent = left ? "The results stay hidden until every case is marked." : advice;
  Object.assign(byId("more"), { hidden: !more, textContent: `Review ${cases(more)} more` });
  byId("more").classList.toggle("primary", more > 0);
  byId("finish").classList.toggle("primary", !more);
  byId("agreement").replaceChildren(...agreement.map((line) => make("li", null, line)));
  byId("agreement-part").hidden = !agreement.length;
}

async function go(to) {
  if (to < 0 || to > screens.length) return;
  const screen = screens[to] && (await loadScreen(screens[to].id));
  await saveCorrection();
  sessionStorage.setItem(PLACE, (position = to));
  warnedOf = null;
  complain("");
  byId("item").hidden = byId("verdicts").hidden = !screen;
  byId("end").hidden = Boolean(screen);
  byId("position").textContent = screen ? `Case ${screens[to].case}` : "";
  if (screen) showScreen(screen);
  showMark();
  if (document.activeElement !== ahead) focusWork();
  for (const pane of [byId("work"), byId("materials"), document.querySelector("main"), document.documentElement]) pane.scrollTop = 0;
  if (!screen) await showSummary();
}

async function store(id, entry) {
  const reply = await post(`screens/${id}/mark`, entry);
  if (reply.problem) throw new Error(`${entry.answers.length === 2 ? `Answer ${Number(reply.field.at(-1)) + 1}: ` : ""}${reply.problem}`);
  complain("");
  Object.assign(marks, reply.marks);
  otherTabs.postMessage("marked");
}

// An unseen mark stays whole, unless the verdict differs or something was typed. Then the form replaces it.
function proposal(id, verdicts) {
  const [typed, stored] = [edited(id, visible(id)), marks[id].answers];
  const kept = unseen(id).filter((n) => verdicts[n] === stored[n].accepted && isBlank(typed.answers[n]));
  const answers = typed.answers.map((answer, n) => (kept.includes(n) ? stored[n] : { ...answer, accepted: verdicts[n] }));
  return { typed, answers, kept, replaces: kept.length < unseen(id).length };
}

async function save(verdicts, better, isVerdict = true) {
  const [id, before, earlier] = [current(), marks[current()], earlierOf(current())];
  const { typed, answers, kept, replaces } = proposal(id, verdicts);
  if (replaces && !(isVerdict && warnedOf === JSON.stringify(answers))) {
    if (isVerdict) warnedOf = JSON.stringify(answers);
    say("");
    throw new Error("Not saved yet. You marked one of these answers before, and this differs. To replace that mark, with its note and minutes, give your verdict again.");
  }
  const wasOpen = !isMarked(id) || replaces;
  await store(id, { ...typed, answers, better });
  warnedOf = null;
  forgetSaved(id, typed);
  if (wasOpen) setEarlier(id, kept);
  // A verdict and the preference that completes it are undone together.
  const completes = better && !before.better && undoable.at(-1)?.position === position;
  if (!completes) undoable.push({ position, before, earlier, typed: valuesOf(typed) });
  const asks = isLevel(verdicts) && !better;
  say(`Saved case ${screens[position].case}.${replaces ? " Your earlier mark is replaced." : ""}${asks ? " Which answer is better?" : ""}`);
  showMark();
}

const hasCorrection = () => isMarked(current()) && isCorrected(current(), visible(current()));

async function saveCorrection() {
  if (hasCorrection()) await save(verdictsOf(current()), marks[current()].better, false);
}

const goOn = () => go(firstOpen(position) ?? screens.length);

function decide(chosen) {
  const verdicts = chosen.slice(0, marks[current()].answers.length);
  if (verdicts.length === 1 && !isLevel(chosen)) return;
  if (isLevel(verdicts)) return act(() => save(verdicts, isLevel(verdictsOf(current())) ? marks[current()].better : null));
  move(() => save(verdicts, verdicts.length === 1 ? null : verdicts[0] ? "left" : "right").then(goOn));
}

function prefer(better) {
  move(async () => {
    if (marks[current()].answers.length === 1) return;
    if (!isMarked(current())) say("Say first which answers are acceptable.");
    else if (isLevel(verdictsOf(current()))) await save(verdictsOf(current()), better).then(goOn);
  });
}

// What undoes the mark on the screen, if it was made before the page was loaded. An answer keeps the mark that it got beside another.
function unmarking() {
  const { id, items } = screens[position];
  const stays = [...items.keys()].filter((n) => {
    const others = screens.filter((other) => other.id !== id && other.items.includes(items[n]));
    return others.length ? others.some((other) => isMarked(other.id)) : earlierOf(id).includes(n);
  });
  const answers = marks[id].answers.map((answer, n) => (stays.includes(n) ? answer : { accepted: null }));
  return { position, before: { answers }, earlier: stays, typed: valuesOf(blanked(marks[id], stays)) };
}

async function undo() {
  const last = undoable.at(-1) ?? (isMarked(current()) && unmarking());
  if (!last) return;
  const { id, case: number } = screens[last.position];
  if (last.position !== position) await go(last.position);
  await store(id, last.before);
  undoable = undoable.filter((one) => one !== last);
  setEarlier(id, last.earlier);
  // What was typed stays in the form, for the next verdict.
  const typed = Object.entries(last.typed).filter(([name, value]) => valuesOf(visible(id))[name] !== value);
  setEdits(id, isMarked(id) ? {} : Object.fromEntries(typed));
  say(`Undone: case ${number} ${isMarked(id) ? "has its earlier mark" : "has no mark"}.`);
  showMark();
}

async function load() {
  const now = await get("marks");
  ({ screens, marks } = now);
  byId("outlook").textContent = now.outlook;
}

// Takes in what another tab, or an imported sheet, has changed.
async function catchUp() {
  const [before, atEnd] = [marks, !current()];
  if (position < 0 || !(await load().then(() => true, () => false))) return;
  if (atEnd) position = screens.length;
  undoable = undoable.filter(({ position: n }) => JSON.stringify(before[screens[n].id]) === JSON.stringify(marks[screens[n].id]));
  showMark();
  if (atEnd) await showSummary();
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

const resume = () => go(firstOpen(0) ?? 0);
const VERDICTS = { both: [true, true], first: [true, false], second: [false, true], neither: [false, false] };
const MOVES = {
  previous: () => go(position - 1),
  next: () => go(position + 1),
  summary: () => go(screens.length),
  more: () => post("more", {}).then(load).then(resume),
  resume,
  undo,
  finish,
};
const KEYS = { a: "both", 1: "first", 2: "second", r: "neither", arrowleft: "left", s: "same", arrowright: "right", u: "undo", j: "next", k: "previous" };
const FIELD_KEYS = { m: "repair_minutes", f: "failure_type", n: "note" };
const VIEW_KEYS = { c: toggleChecks, v: () => toggleView("formatted"), d: () => toggleView("differences") };

// A held key changes one mark. A verdict counts only if it was given while its answers were on the screen.
function perform(name, event) {
  if (event.repeat && name !== "next" && name !== "previous") return;
  if (name in MOVES) return move(MOVES[name]);
  if (!current() || event.detail > 1 || moving || event.timeStamp < shownAt) return;
  if (name in VERDICTS) decide(VERDICTS[name]);
  else prefer(name);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || byId("zoom").open) return;
  const key = event.key.toLowerCase();
  if (isField(event.target) || event.target === ahead) {
    if (key !== "escape" && (key !== "enter" || event.shiftKey)) return;
    focusWork();
  } else if (key.startsWith("arrow") && event.target.matches(".scroll")) {
    return; // they scroll a wide table
  } else if (key in KEYS) {
    perform(KEYS[key], event);
  } else if (key in FIELD_KEYS) {
    openField(field(FIELD_KEYS[key], event.shiftKey && (moving || !sides[1].hidden) ? 1 : 0));
  } else if (key in VIEW_KEYS) {
    VIEW_KEYS[key]();
  } else if (!(key === "enter" && event.repeat)) return; // held on a button, Enter would click it again and again
  event.preventDefault();
}

document.addEventListener("keydown", onKey);
for (const name of new Set([...Object.values(KEYS), ...Object.keys(MOVES)])) byId(name).addEventListener("click", (event) => perform(name, event));
for (const name of ["formatted", "differences"]) byId(name).addEventListener("click", () => toggleView(name));
byId("work").addEventListener("focusin", ({ target }) => moving && isField(target) && typeAhead(target));
byId("work").addEventListener("focusout", ({ target }) => {
  if (!isField(target)) return;
  complete(target);
  act(saveCorrection);
});
ahead.addEventListener("blur", () => (byId("ahead-part").hidden = !moving));
addEventListener("pagehide", () => {
  if (!hasCorrection()) return;
  const { typed, answers, replaces } = proposal(current(), verdictsOf(current()));
  if (!replaces) post(`screens/${current()}/mark`, { ...typed, answers }, { keepalive: true }).catch(() => {});
});
addEventListener("focus", () => act(catchUp));
otherTabs.addEventListener("message", () => act(catchUp));
move(async () => {
  await load();
  await go(Math.min(screens.length, Number(sessionStorage.getItem(PLACE) ?? firstOpen(0) ?? screens.length)));
});
