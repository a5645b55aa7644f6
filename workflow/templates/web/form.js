// The fields of a mark: what is typed but not saved, and the time spent on each screen. Both outlast a reload.
import { byId } from "./make.js";

const BLANK = { repair_minutes: "0", failure_type: "", note: "" };
const NAMES = Object.keys(BLANK);
const FAILURE_TYPES = [...byId("failure-types").options].map((option) => option.value);
const IDLE_MS = 120_000; // so long after the last key, click or scroll, nobody is taken to be reading

export const field = (name, side) => byId(`${name}-${side}`);
export const isField = (element) => element.matches(".fields :is(input, textarea)");

let shown = null; // the id of the screen in the form

// Only the fields that were edited are kept, so a tab that was left open never writes old values over newer ones.
const key = (id) => `${document.body.dataset.root}/${id}`;
const draftOf = (id) => JSON.parse(sessionStorage.getItem(key(id))) ?? { edits: {}, milliseconds: 0, earlier: [] };
const keep = (id, changes) => sessionStorage.setItem(key(id), JSON.stringify({ ...draftOf(id), ...changes }));

// An entry's typed values, by the ids of their fields.
export const valuesOf = (entry) =>
  Object.fromEntries(entry.answers.flatMap((answer, side) => NAMES.map((name) => [`${name}-${side}`, answer[name]])));

export const isBlank = (answer) => NAMES.every((name) => answer[name] === BLANK[name]);
export const blanked = (entry, sides) => ({ ...entry, answers: entry.answers.map((answer, n) => (sides.includes(n) ? { ...answer, ...BLANK } : answer)) });

// The sides of a marked screen whose answers still have the mark that they got beside another.
export const earlierOf = (id) => draftOf(id).earlier;
export const setEarlier = (id, earlier) => keep(id, { earlier });

// The entry as it is to be saved.
export function edited(id, entry) {
  tick();
  const { edits, milliseconds } = draftOf(id);
  const own = (side) => NAMES.filter((name) => `${name}-${side}` in edits).map((name) => [name, edits[`${name}-${side}`]]);
  const answers = entry.answers.map((answer, side) => ({ ...answer, ...Object.fromEntries(own(side)) }));
  return { ...entry, answers, seconds: milliseconds / 1000 };
}

export const isCorrected = (id, entry) => Object.entries(draftOf(id).edits).some(([name, value]) => valuesOf(entry)[name] !== value);
export const setEdits = (id, edits) => keep(id, { edits });

// What was typed while the entry was on its way is still an edit.
export function forgetSaved(id, entry) {
  const { edits, milliseconds } = draftOf(id);
  const later = Object.entries(edits).filter(([name, value]) => valuesOf(entry)[name] !== value);
  keep(id, { edits: Object.fromEntries(later), milliseconds: Math.max(0, milliseconds - entry.seconds * 1000) });
}

export function showForm(id, entry) {
  tick();
  shown = id;
  if (!id) return;
  for (const [name, value] of Object.entries(valuesOf(edited(id, entry)))) if (byId(name).value !== value) byId(name).value = value;
}

export function enter(element, text) {
  element.value = text;
  setEdits(shown, { ...draftOf(shown).edits, [element.id]: text.toWellFormed() });
}

// "inc" is enough for "incomplete".
export function complete(element) {
  const typed = element.value.trim().toLowerCase();
  const found = FAILURE_TYPES.filter((type) => typed && type.startsWith(typed));
  if (element.list && found.length === 1 && found[0] !== element.value) enter(element, found[0]);
}

let tickedAt = performance.now();
let activeAt = tickedAt;
function tick(visible = !document.hidden) {
  const counted = Math.min(performance.now(), activeAt + IDLE_MS) - tickedAt;
  tickedAt = performance.now();
  if (shown && visible && counted > 0) keep(shown, { milliseconds: draftOf(shown).milliseconds + counted });
}

function onActivity() {
  if (performance.now() - activeAt < 1000) return;
  tick();
  activeAt = tickedAt;
}

byId("work").addEventListener("input", ({ target }) => setEdits(shown, { ...draftOf(shown).edits, [target.id]: target.value.toWellFormed() }));
for (const type of ["keydown", "pointerdown", "pointermove", "scroll"]) addEventListener(type, onActivity, { capture: true, passive: true });
document.addEventListener("visibilitychange", () => tick(document.hidden));
