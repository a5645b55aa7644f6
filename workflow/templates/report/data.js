// The cases and cells, as reports/html/grid.py wrote them. The report's scripts are joined into one module.
const data = JSON.parse(byId("grid-data").textContent);
const texts = JSON.parse(byId("text-data").textContent);

function named(kind, values) {
  if (!values) return null;
  const row = {};
  data.fields[kind].forEach((name, n) => (row[name] = values[n]));
  return row;
}

function readTry(values) {
  const attempt = named("Try", values);
  attempt.fault = named("Fault", attempt.fault);
  return attempt;
}

function readCell(values, position, task) {
  const cell = named("GridCell", values);
  return Object.assign(cell, {
    task,
    lane: data.lanes[position % data.lanes.length],
    repeat: Math.floor(position / data.lanes.length) + 1,
    fault: named("Fault", cell.fault),
    hold: named("Fault", cell.hold),
    judge: named("Judged", cell.judge),
    tries: cell.tries.map(readTry),
    errors: cell.errors.map(readTry),
  });
}

// `case` is a reserved word, so one case is a `task` here.
const cases = data.cases.map((values) => {
  const task = named("GridCase", values);
  task.cells = task.cells.map((cell, position) => readCell(cell, position, task));
  return task;
});
const casesByName = new Map(cases.map((task) => [task.name, task]));
// By title, the places of the cases that a part of a picture opens.
const subsets = new Map(Object.entries(JSON.parse(byId("subset-data").textContent)));

const cellOf = (task, lane, repeat) => task.cells.find((cell) => cell.lane === lane && cell.repeat === repeat);
const deliveredTry = (cell) => cell.tries[cell.delivered];
const finalAnswer = (cell) => deliveredTry(cell)?.answer ?? null;
const isShortened = (number) => Array.isArray(texts[number]);
const textOf = (number) => (isShortened(number) ? texts[number].join(" … ") : (texts[number] ?? ""));
const pathOf = (path) => path.split("/").map(encodeURIComponent).join("/");
const recordLink = (cell, step) => `cells/${pathOf(`${cell.task.folder}/${cell.folder}`)}/${step}.json`;
const evidenceLink = (path) => `${data.evidence}/${pathOf(path)}`;

// All that the reader has chosen is in the address, so that any view can be linked to.
const NO_FILTER = { q: "", show: "", only: "", task_type: "", kind: "", group: "", set: "" };
const NO_CELL = { case: "", lane: "", repeat: "", beside: "", beside_repeat: "", diff: "" };
const view = { ...NO_FILTER, page: "", ...NO_CELL, at: "" };

function address(changes) {
  const chosen = Object.entries({ ...view, ...changes }).filter(([, value]) => value);
  return chosen.length ? `#${new URLSearchParams(chosen).toString().replaceAll("%2F", "/")}` : "#results";
}

function remember(changes) {
  Object.assign(view, { at: "" }, changes);
  history.replaceState(null, "", address({}));
}

const cellAddress = (cell) => address({ at: "", case: cell.task.name, lane: cell.lane, repeat: cell.repeat });
