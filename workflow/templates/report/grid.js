// The case × lane grid, with its search and filters. Only one page of it is in the document at a time.
const PAGE = Math.max(5, Math.min(50, Math.floor(1500 / (data.lanes.length * data.repeats))));
const ROOMY = cases.length === 1; // a race has room for much more of each answer
const SNIPPET = ROOMY ? 2000 : 200;
const MOST_SNIPPETS = ROOMY ? 10 : 3; // with more repeats than this, each is only a sign
const leadOf = (cell) => cell.task.leads[data.lanes.indexOf(cell.lane)];
const isOverruled = (cell) => cell.overruled;
const FILTERS = {
  "": ["All cases", () => true],
  failures: ["Failures", (cell) => cell.status === "fail"],
  errors: ["Errors", (cell) => [cell.fault, cell.hold].some((fault) => fault?.kind === "error")],
  rescued: ["Rescued by retry", (cell) => cell.rescued],
  ...(cases.some((task) => task.cells.some(isOverruled)) && { overruled: ["Overruled on review", isOverruled] }),
  ...(data.lanes.length > 1 && {
    disagree: ["Lanes disagree", (cell) => cell.task.disagree],
    lost: ["Lost to the baseline", (cell) => leadOf(cell) < 0],
    won: ["Won against it", (cell) => leadOf(cell) > 0],
  }),
};
const SELECTS = { only: byId("lane"), task_type: byId("task_type"), kind: byId("kind-filter") };
const gridBody = byId("grid").tBodies[0];
let matching = cases;

const valuesOf = (key) => [...new Set(cases.map((task) => task[key]))];
const varying = ["task_type", "kind"].filter((key) => valuesOf(key).length > 1);
const caseTags = (task) =>
  [...varying.map((key) => task[key]), task.critical && "critical"].filter(Boolean).join(" · ");
const chosenCells = (task) => task.cells.filter((cell) => !view.only || cell.lane === view.only);
const lastPage = () => Math.max(1, Math.ceil(matching.length / PAGE));
const pageNumber = () => Math.max(1, Math.min(Number.parseInt(view.page) || 1, lastPage()));
const neighbour = (task, by) => matching.includes(task) && matching[matching.indexOf(task) + by];

function searchPattern() {
  const words = view.q
    .trim()
    .split(/\s+/)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return words[0] ? new RegExp(words.join("\\s+"), "i") : null;
}

function mentions(task, pattern) {
  const has = (number) => number !== null && pattern.test(textOf(number));
  const inTurn = ({ text = null, calls = [] }) => has(text) || calls.some(([name, given]) => pattern.test(name) || has(given));
  const inTry = (attempt) =>
    has(attempt.answer) ||
    attempt.turns.some(inTurn) ||
    attempt.checks.some((check) => has(check[2])) ||
    attempt.marks.some((mark) => has(mark[5]));
  return (
    pattern.test(task.name) ||
    has(task.prompt) ||
    task.history?.some(inTurn) ||
    chosenCells(task).some((cell) => cell.tries.some(inTry) || has(cell.fault?.message ?? null))
  );
}

// The start of a text, or the place where the search found something.
function snippet(text, pattern) {
  if (!text) return null;
  const found = pattern?.exec(text);
  if (!found) return make("span.snippet", null, text.slice(0, SNIPPET));
  const [start, end] = [Math.max(0, found.index - 15), found.index + found[0].length];
  return make(
    "span.snippet",
    null,
    start && "…",
    text.slice(start, found.index),
    make("mark", null, found[0]),
    text.slice(end, end + SNIPPET),
  );
}

// An answer that is only tool calls is stored as JSON, which reads badly.
function answerLine(cell) {
  const last = deliveredTry(cell)?.turns.at(-1);
  if (!last?.calls?.length || textOf(last.text ?? null)) return textOf(finalAnswer(cell));
  return last.calls.map(([name, given]) => `${name}(${textOf(given).replace(/\n\s*/g, " ")})`).join("; ");
}

function cellLink(cell, pattern) {
  const [tone, sign, words] = outcome(cell);
  const href = cellAddress(cell);
  if (data.repeats > MOST_SNIPPETS) {
    const label = `Repeat ${cell.repeat}: ${words}`;
    return make("a.cell", { href, title: label, "aria-label": label }, badge(tone, sign));
  }
  const complaint = textOf(deliveredTry(cell)?.checks.find((check) => check[1] === "fail")?.[2]).slice(0, SNIPPET);
  const text = cell.status === "error" ? textOf(cell.fault?.message) : answerLine(cell);
  return make(
    "a.cell",
    { href },
    make("span.line", null, outcomeBadge(cell), aside(cell.figures)),
    snippet(text, pattern),
    complaint && make("span.snippet.complaint", null, complaint),
  );
}

function caseRow(task, pattern) {
  const lanes = data.lanes.map((lane) => {
    const links = task.cells.filter((cell) => cell.lane === lane).map((cell) => cellLink(cell, pattern));
    return make("td", { "data-lane": data.titles[lane] }, data.repeats > MOST_SNIPPETS ? make("div.repeats", null, links) : links);
  });
  const tags = make("span.under", null, caseTags(task));
  return make("tr", null, make("th", { scope: "row" }, task.name, tags, snippet(textOf(task.prompt), pattern)), lanes);
}

function drawPage() {
  const [first, pattern] = [(pageNumber() - 1) * PAGE, searchPattern()];
  const rows = matching.slice(first, first + PAGE).map((task) => caseRow(task, pattern));
  const nothing = make(
    "td.nothing",
    { colspan: data.lanes.length + 1 },
    "No case matches. ",
    link("#show=", "Show all cases"),
  );
  gridBody.replaceChildren(...(rows.length ? rows : [make("tr", null, nothing)]));
  gridBody.querySelectorAll("a.cell").forEach((cell, n) => (cell.tabIndex = n ? -1 : 0));
  const paged = matching.length > PAGE;
  const all = `${count(cases.length)} ${cases.length === 1 ? "case" : "cases"}`;
  const total = matching.length < cases.length ? `${count(matching.length)} matching, of ${all}` : all;
  byId("shown").textContent = paged ? `${count(first + 1)} to ${count(first + rows.length)} of ${total}` : total;
  Object.assign(byId("previous-page"), { hidden: !paged, disabled: !first });
  Object.assign(byId("next-page"), { hidden: !paged, disabled: first + PAGE >= matching.length });
}

function applyFilters() {
  const pattern = searchPattern();
  const among = view.set ? (subsets.get(view.set) ?? []).map((place) => cases[place]) : cases;
  const found = among.filter(
    (task) =>
      ["task_type", "kind"].every((key) => !view[key] || task[key] === view[key]) &&
      (!view.group || (task.group ?? task.name) === view.group) &&
      (!pattern || mentions(task, pattern)),
  );
  matching = found;
  for (const button of byId("filters").children) {
    const [label, wanted] = FILTERS[button.value];
    const passing = found.filter((task) => chosenCells(task).some(wanted));
    button.textContent = `${label} ${count(passing.length)}`;
    button.setAttribute("aria-pressed", button.value === view.show);
    if (button.value === view.show) matching = passing;
  }
  for (const [key, select] of Object.entries(SELECTS)) select.value = view[key];
  if (byId("search").value !== view.q) byId("search").value = view.q;
  Object.assign(byId("group"), { hidden: !view.group, textContent: `Only ${view.group} ✕` });
  Object.assign(byId("set"), { hidden: !view.set, textContent: `Only: ${view.set} ✕` });
  drawPage();
}

function turnTo(number) {
  remember({ page: number > 1 ? String(number) : "" });
  drawPage();
}

function focusLink(target) {
  if (!target) return;
  gridBody.querySelector("a[tabindex='0']").tabIndex = -1;
  target.tabIndex = 0;
  target.focus();
}

function focusCell(cell) {
  const position = matching.indexOf(cell.task);
  if (position < 0) return;
  turnTo(Math.floor(position / PAGE) + 1);
  focusLink(
    gridBody.rows[position % PAGE].cells[data.lanes.indexOf(cell.lane) + 1].querySelectorAll("a")[cell.repeat - 1],
  );
}

// The grid is one stop for Tab, and the arrow keys move within it.
function moveFocus(event) {
  const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!move || event.altKey || event.metaKey || !event.target.matches("a.cell")) return;
  event.preventDefault();
  const column = (n) => [...gridBody.querySelectorAll(`td:nth-child(${n}) a`)];
  const own = event.target.closest("td").cellIndex + 1;
  focusLink(column(own + move[0])[column(own).indexOf(event.target) + move[1]]);
}

function setUpGrid(choose) {
  for (const [key, select] of Object.entries(SELECTS)) {
    const options = key === "only" ? data.lanes : valuesOf(key);
    for (const value of options) select.append(make("option", { value }, key === "only" ? data.titles[value] : value));
    select.hidden = options.length < 2;
    select.addEventListener("change", () => choose({ [key]: select.value }));
  }
  for (const value of Object.keys(FILTERS)) {
    byId("filters").append(
      make("button", { type: "button", value, click: () => choose({ show: value === view.show ? "" : value }) }),
    );
  }
  byId("group").addEventListener("click", () => choose({ group: "" }));
  byId("set").addEventListener("click", () => choose({ set: "" }));
  byId("search").addEventListener("input", (event) => choose({ q: event.target.value }));
  for (const [id, by] of [
    ["previous-page", -1],
    ["next-page", 1],
  ]) {
    byId(id).addEventListener("click", () => {
      turnTo(pageNumber() + by);
      byId("results").scrollIntoView();
      focusLink(gridBody.querySelector("a.cell"));
    });
  }
  gridBody.addEventListener("keydown", moveFocus);
  byId("grid").style.setProperty("--lanes", data.lanes.length);
  byId("grid").classList.toggle("roomy", ROOMY);
  byId("explorer").hidden = false;
  // The lanes' names can only stay in view while the frame does not scroll sideways.
  const frame = byId("grid").parentElement;
  new ResizeObserver(() => frame.classList.toggle("fits", byId("grid").offsetWidth <= frame.clientWidth)).observe(
    frame,
  );
  applyFilters();
}
