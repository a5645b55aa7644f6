// Puts one item on the screen: the assignment beside the answer.
import { conversation } from "./conversation.js";
import { documents, shownText } from "./documents.js";
import { byId, folded, make } from "./make.js";
import { get } from "./requests.js";

let shownCase = null;

const turns = (list, open) => conversation(list, (text) => shownText(text, "pre.prose"), (text) => text.raw, open);

// Fills an element, and hides its part and the link to it where there is nothing to show.
function fill(id, ...content) {
  const shown = content.flat().filter(Boolean);
  byId(id).replaceChildren(...shown);
  for (const part of [byId(`${id}-part`), byId(`${id}-link`)]) if (part) part.hidden = !shown.length;
}

// All of it is fetched first, so that no half of an answer is ever on the screen to be marked.
export async function loadItem(id) {
  const item = await get(`items/${id}`);
  // Between the answers to one case, the reviewer keeps their place in its sources.
  const [sources, files] = await Promise.all([item.case !== shownCase && documents(item, "sources"), documents(item, "files")]);
  return { ...item, sources, files };
}

function showTask({ case: name, shown, tools, sources }) {
  shownCase = byId("case").textContent = name;
  fill("assignment", shown.assignment ? shownText(shown.assignment, "pre.prose") : turns(shown.history));
  fill("user", shown.user && shownText(shown.user, "pre.prose"));
  fill("tools", tools.map(([tool, described]) => folded(make("code", null, tool), false, make("pre", null, described))));
  fill("rubric", shown.rubric && shownText(shown.rubric, "pre.prose"));
  fill("sources", sources.list, sources.parts);
  byId("task").scrollTop = 0;
}

export function showItem(item) {
  if (item.sources) showTask(item);
  const { answer, added } = item.shown;
  // Where one reply is all the work, a reviewer should not have to open each of its calls.
  fill("answer", added.length ? turns(added, added.length === 1) : answer.raw.trim() && shownText(answer));
  byId("no-answer").hidden = byId("answer").hasChildNodes();
  fill("file-list", item.files.list);
  fill("files", item.files.parts);
  fill("deleted", item.deleted.join("\n"));
  fill("touched", item.touched_tests.join(", "));
  showChecks(item);
}

// The server sends the checks' verdict only with a marked answer, so that it cannot sway the mark.
export function showChecks({ passed, checks }) {
  Object.assign(byId("checks-part"), { hidden: checks === null, open: false });
  byId("checks").textContent = checks;
  byId("verdict").textContent = checks === null ? "" : passed === null ? "Not checked" : passed ? "Checks passed" : "Checks failed";
  byId("verdict").className = `badge ${passed === null ? "" : passed ? "good" : "bad"}`;
}

export function toggleChecks() {
  byId("checks-part").open = !byId("checks-part").open;
  byId("checks-part").scrollIntoView({ block: "nearest" });
}

export function toggleRaw() {
  byId("raw").setAttribute("aria-pressed", document.body.classList.toggle("shows-raw"));
}
