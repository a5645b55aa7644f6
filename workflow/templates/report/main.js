// Keeps the page in step with its address, and handles the keys, the theme and printing.
let openCell = null;

function choose(changes) {
  Object.assign(view, changes);
  applyFilters();
  history.replaceState(null, "", address({}));
}

function goToCell(cell) {
  history.replaceState(null, "", cellAddress(cell));
  followAddress();
}

function stepCase(by) {
  const task = neighbour(openCell.task, by);
  if (task) goToCell(cellOf(task, openCell.lane, openCell.repeat));
}

function followAddress() {
  if (!location.hash.includes("=")) return dialog.close();
  const given = new URLSearchParams(location.hash.slice(1));
  const filters = () => address({ case: "", lane: "", repeat: "" });
  const before = filters();
  for (const key of Object.keys(view)) view[key] = given.get(key) ?? "";
  if (filters() !== before) applyFilters();
  const task = casesByName.get(view.case);
  if (task) {
    openCell = cellOf(task, view.lane || data.baseline, Number(view.repeat || 1)) ?? task.cells[0];
    showDetail(openCell);
    dialog.scrollTop = 0;
  } else {
    // A link to a case that this report does not have becomes a search for it, which says so.
    if (view.case) choose({ q: view.case, case: "", lane: "", repeat: "" });
    dialog.close();
    byId("results").scrollIntoView();
  }
}

dialog.addEventListener("close", () => {
  if (dialog.open) return;
  Object.assign(view, { case: "", lane: "", repeat: "" });
  if (location.hash.includes("=")) history.replaceState(null, "", address({}));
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
