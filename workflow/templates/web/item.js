// Puts one case on the screen: the assignment once, and under it one answer or two.
import { conversation } from "./conversation.js";
import { difference } from "./diff.js";
import { documents, shownText } from "./documents.js";
import { byId, count, folded, make } from "./make.js";
import { get } from "./requests.js";

export const sides = [...document.querySelectorAll(".answer")];
const VERDICTS = { passed: ["good", "Checks passed"], failed: ["bad", "Checks failed"], unchecked: ["", "Not checked"] };

const turns = (list, open) => conversation(list, shownText, (shown) => shown.text, open);
const all = (parent, selector) => [...parent.querySelectorAll(selector)];

// Fills an element, and hides the part that it lies in where there is nothing to show.
function fill(element, ...content) {
  const shown = content.flat().filter(Boolean);
  element.replaceChildren(...shown);
  (element.closest(".part") ?? element).hidden = !shown.length;
}

// All of it is fetched first, so that no half of an answer is ever on the screen to be marked.
export async function loadScreen(id) {
  const screen = await get(`screens/${id}`);
  const [sources, ...files] = await Promise.all([
    documents(screen.answers[0].id, "sources", screen.sources),
    ...screen.answers.map((answer) => documents(answer.id, "files", answer.files)),
  ]);
  return { ...screen, sources, files };
}

// What came before the user's last words is folded, and the turn that is being answered is open.
function history(list) {
  const start = Math.max(0, list.findLastIndex((turn) => turn.role === "user"));
  const earlier = start > 0 && folded(`${count(start)} earlier ${start === 1 ? "turn" : "turns"}`, false, turns(list.slice(0, start)));
  const latest = turns(list.slice(start));
  for (const details of all(latest, "li:last-child > details")) details.open = true;
  for (const result of all(latest, "details[open] pre")) result.tabIndex = 0; // it scrolls
  return [earlier, list.length > 0 && latest];
}

function showTask(screen) {
  byId("case").textContent = screen.case;
  fill(byId("assignment"), screen.assignment ? shownText(screen.assignment) : history(screen.history));
  fill(byId("user"), screen.user && shownText(screen.user));
  fill(byId("tools"), screen.tools.map(([tool, described]) => folded(make("code", null, tool), false, make("pre", null, described))));
  fill(byId("rubric"), screen.rubric && shownText(screen.rubric));
  fill(byId("sources"), screen.sources.list, screen.sources.parts);
  const [pane, last] = [byId("assignment"), byId("assignment").querySelector(":scope > .conversation > li:last-child")];
  pane.scrollTop = 0;
  if (last && last.offsetTop + last.offsetHeight > pane.clientHeight) {
    pane.scrollTop = Math.max(0, last.offsetTop - pane.clientHeight / 3);
  }
}

function showAnswer(side, answer, files) {
  const part = (name) => side.querySelector(`.${name}`);
  // Where one reply is all the work, a reviewer should not have to open each of its calls.
  fill(part("said"), answer.text ? answer.text.text.trim() && shownText(answer.text) : turns(answer.added, answer.added.length === 1));
  part("no-text").hidden = !part("said").hidden;
  fill(part("file-names"), files.list);
  fill(part("files"), files.parts);
  fill(part("deleted"), answer.deleted.join("\n"));
  fill(part("touched"), answer.touched_tests.join(", "));
  // The server sends the checks' verdict only with a marked answer, so that it cannot sway the mark.
  const [tone, verdict] = VERDICTS[answer.verdict] ?? [];
  fill(part("checks"), answer.checks);
  Object.assign(part("verdict"), { textContent: verdict ?? "", className: `verdict badge ${tone}` });
}

// Each side is a list of elements that hold only text.
function markDifferences(...elements) {
  const runs = difference(...elements.map((side) => side.map((one) => one.textContent))).sides.flat();
  elements.flat().forEach((element, n) => {
    element.replaceChildren();
    for (const [text, shared] of runs[n]) element.append(shared ? text : make("mark", null, text));
  });
}

function compareSides() {
  if (sides[1].hidden) return;
  markDifferences(...sides.map((side) => all(side, ".said :is(.written, .what code)")));
  const [left, right] = sides.map((side) => new Map(all(side, ".files .written").map((one) => [one.closest("[data-name]").dataset.name, one])));
  for (const [name, file] of left) if (right.has(name)) markDifferences([file], [right.get(name)]);
}

export function showScreen(screen) {
  document.body.classList.toggle("pair", screen.answers.length === 2);
  showTask(screen);
  sides.forEach((side, n) => {
    side.hidden = !screen.answers[n];
    if (screen.answers[n]) showAnswer(side, screen.answers[n], screen.files[n]);
    else for (const part of all(side, ".said, .files")) part.replaceChildren();
  });
  compareSides();
}

export function hideChecks() {
  for (const side of sides) fill(side.querySelector(".checks"));
}

export function toggleChecks() {
  for (const details of all(document, ".answer details.part")) details.open = !details.open;
}

export function toggleView(name) {
  byId(name).setAttribute("aria-pressed", document.body.classList.toggle(`shows-${name}`));
}

byId("work").addEventListener("loaded", compareSides);
document.body.classList.add("shows-differences");
