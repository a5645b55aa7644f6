// The fields of a mark: what is typed but not saved, and the time spent on each answer. Both outlast a reload.
import { byId } from "./make.js";

export const FIELDS = ["repair_minutes", "review_minutes", "failure_type", "note"];
export const fields = byId("mark").elements;
const BLANK = { repair_minutes: "0", failure_type: "", note: "" };
const LONGEST_TICK_MS = 5000; // a longer gap between ticks is a computer that slept

let shown = null; // the id of the item in the form, and its mark

// Only the fields that were edited are kept, so a tab that was left open never writes old values over newer ones.
const key = (id) => `${document.body.dataset.root}/${id}`;
const draftOf = (id) => JSON.parse(sessionStorage.getItem(key(id))) ?? { edits: {}, milliseconds: 0 };
const keep = (id, draft) => sessionStorage.setItem(key(id), JSON.stringify(draft));

export function valuesOf(id, mark) {
  const { edits, milliseconds } = draftOf(id);
  const values = { ...BLANK, review_minutes: (milliseconds / 60000).toFixed(2), ...mark, ...edits };
  return Object.fromEntries(FIELDS.map((name) => [name, values[name]]));
}

export const isCorrected = (id, mark) => Object.entries(draftOf(id).edits).some(([name, value]) => mark[name] !== value);

export function setEdits(id, edits) {
  keep(id, { ...draftOf(id), edits });
}

// What was typed while `values` were on their way is still an edit.
export function forgetSaved(id, values) {
  setEdits(id, Object.fromEntries(Object.entries(draftOf(id).edits).filter(([name, value]) => values[name] !== value)));
}

export function showForm(id, mark) {
  tick();
  shown = id ? { id, mark } : null;
  if (!shown) return;
  if (mark) forgetSaved(id, mark);
  const values = valuesOf(id, mark);
  // A sheet may have brought a failure type of the reviewer's own.
  if (![...fields.failure_type.options].some((option) => option.value === values.failure_type)) {
    fields.failure_type.add(new Option(values.failure_type));
  }
  for (const name of FIELDS) if (fields[name].value !== values[name]) fields[name].value = values[name];
}

// The clock runs while an unmarked answer is on the screen.
let tickedAt = performance.now();
export function tick(visible = !document.hidden) {
  const elapsed = performance.now() - tickedAt;
  tickedAt += elapsed;
  if (!shown || shown.mark || !visible) return;
  const draft = draftOf(shown.id);
  keep(shown.id, { ...draft, milliseconds: draft.milliseconds + Math.min(elapsed, LONGEST_TICK_MS) });
  if (document.activeElement !== fields.review_minutes) fields.review_minutes.value = valuesOf(shown.id).review_minutes;
}

byId("mark").addEventListener("input", ({ target }) => {
  setEdits(shown.id, { ...draftOf(shown.id).edits, [target.name]: target.value.toWellFormed() });
});
byId("mark").addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("visibilitychange", () => tick(document.hidden));
setInterval(tick, 500);
