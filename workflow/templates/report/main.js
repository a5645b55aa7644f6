// Keeps the page in step with its address, and handles the keys, the theme and printing.
let openCell = null;

function choose(changes) {
  remember({ ...changes, page: "" });
  byId("gone").hidden = true;
  applyFilters();
}

function goToCell(cell) {
  history.replaceState(null, "", cellAddress(cell));
  followAddress();
}

function stepCase(by) {
  const task = neighbour(openCell.task, by);
  if (task) goToCell(cellOf(task, openCell.lane, openCell.repeat));
}

function whyGone(task) {
  if (!task) return `This report has no case ${view.case}. ${data.left_out ? "It may be one of those left out." : "It was renamed or removed."}`;
  const lacking = view.lane && !data.lanes.includes(view.lane) ? `lane ${view.lane}` : `repeat ${view.repeat}`;
  return [`This report has no ${lacking}. `, link(address({ ...NO_CELL, case: task.name }), `Open the other cells of ${task.name}`)];
}

function followAddress() {
  const hash = location.hash.slice(1);
  const given = new URLSearchParams(hash.includes("=") ? hash : { at: hash || "answer" });
  const before = address(NO_CELL);
  for (const key of Object.keys(view)) view[key] = given.get(key) ?? "";
  if (address(NO_CELL) !== before) applyFilters();
  const task = casesByName.get(view.case);
  const cell = task && cellOf(task, view.lane || data.baseline, Number(view.repeat || 1));
  byId("gone").hidden = Boolean(cell) || !view.case;
  if (cell) {
    showDetail((openCell = cell));
    dialog.scrollTop = 0;
  } else {
    if (view.case) byId("gone").replaceChildren(...[whyGone(task)].flat());
    dialog.close();
    if (hash) (byId(view.at) ?? byId("results")).scrollIntoView();
  }
}

// A link to a section keeps the filters, so that the address still tells all that is on the screen.
addEventListener("click", ({ target }) => {
  const anchor = target.closest("a[href^='#']");
  const at = anchor?.dataset.at ?? anchor?.getAttribute("href").slice(1);
  if (!at || at.includes("=")) return;
  anchor.dataset.at = at;
  anchor.href = address({ ...NO_CELL, at: "" }) === "#results" ? `#${at}` : address({ ...NO_CELL, at });
});

dialog.addEventListener("close", () => {
  if (dialog.open || !byId("gone").hidden || !view.case) return;
  remember(NO_CELL);
  focusCell(openCell);
});
dialog.addEventListener("mousedown", (event) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const outside = event.clientX < left || event.clientX > right || event.clientY < top || event.clientY > bottom;
  if (event.target === dialog && outside) dialog.close();
});

addEventListener("keydown", (event) => {
  if (
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    (event.shiftKey && event.key !== "/") ||
    event.target.matches("input, select")
  )
    return;
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (dialog.open && by) stepCase(by);
  else if (!dialog.open && event.key === "/") byId("search").focus();
  else return;
  event.preventDefault();
});

byId("theme").hidden = false;
byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
});

let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const details of unfolded) details.open = true;
});
addEventListener("afterprint", () => unfolded.forEach((details) => (details.open = false)));

addEventListener("hashchange", followAddress);
setUpGrid(choose);
followAddress();
