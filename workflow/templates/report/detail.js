// One case in full: the chosen cell, the cell that it is compared with, and then the other lanes.
const dialog = byId("detail");
const ALIKE = 0.5; // below this nearly every word would be marked, so the marks start switched off
const LAST_TURNS = 3;

function counterpart(cell) {
  const others = cell.task.cells.filter((other) => other !== cell);
  const inRepeat = others.filter((other) => other.repeat === cell.repeat);
  return (
    others.find((other) => other.lane === view.beside && other.repeat === Number(view.beside_repeat || cell.repeat)) ??
    inRepeat.find((other) => other.lane === data.baseline) ??
    inRepeat.find((other) => other.status !== cell.status) ??
    inRepeat[0] ??
    others[0]
  );
}

// What to say of two answers, and for each a way to render its parts with the differences marked.
function compared(cell, other) {
  const numbers = [cell, other].map((one) => (one ? finalAnswer(one) : null));
  if (numbers.some((number) => !texts[number])) return {};
  if (cell.variant === other.variant) return { remark: "These two answers are the same." };
  if ([cell, other].some((one) => deliveredTry(one).turns.length)) return {};
  if (numbers[0] === numbers[1]) return { remark: "These two answers have the same text, but differ in their files or in how they ended." };
  const parts = numbers.map((number) => [texts[number]].flat());
  const ends = [0, -1].map((at) => difference([parts[0].at(at)], [parts[1].at(at)]));
  const on = view.diff ? view.diff === "on" : ends[0].likeness >= ALIKE;
  const renderers = ["ins", "del"].map((tag, side) => (text) => {
    const [runs] = ends[text === parts[side][0] ? 0 : 1].sides[side];
    return runs.map(([run, shared]) => (shared ? run : make(tag, null, run)));
  });
  return { on, renderers: on ? renderers : undefined };
}

function cellChooser(id, label, cells, chosen, choose) {
  const options = cells.map((cell) =>
    make("option", { selected: cell === chosen }, `${outcome(cell)[1]} ${cellName(cell)}`),
  );
  return make(
    "select",
    { id, "aria-label": label, change: (event) => choose(cells[event.target.selectedIndex]) },
    options,
  );
}

function comparisonControls(cell, other, { on, remark }) {
  const change = (changes) => (remember(changes), showDetail(cell));
  const others = cell.task.cells.filter((one) => one !== cell);
  return make(
    "div.controls",
    null,
    cellChooser("chosen-cell", "Cell", cell.task.cells, cell, goToCell),
    make("span.muted", null, "beside"),
    cellChooser("other-cell", "Compared with", others, other, (one) =>
      change({ beside: one.lane, beside_repeat: one.repeat === cell.repeat ? "" : one.repeat }),
    ),
    on !== undefined &&
      make(
        "button",
        { id: "mark", type: "button", "aria-pressed": String(on), click: () => change({ diff: on ? "off" : "on" }) },
        "Mark differences",
      ),
    aside(view.beside && !data.lanes.includes(view.beside) ? `The link names the lane ${view.beside}, which this report does not have.` : remark),
  );
}

// Of a long conversation only the end is shown at first, so that the answers stay on the screen.
function opening({ history, source }) {
  const cut = history.length > LAST_TURNS + 1 ? history.length - LAST_TURNS : 0;
  const earlier = cut && folded(`Earlier messages: ${cut}`, false, turnsOf(history.slice(0, cut), source));
  return [earlier, turnsOf(history.slice(cut), source)];
}

function assignment(task) {
  if (!data.with_text) return null;
  const expected = task.expected.map((number) => passage(number, task.source, "pre.output"));
  const rows = [
    ["The simulated user was told", passage(task.user, task.source)],
    ["Tools", textOf(task.tools)],
    ["Input files", textOf(task.inputs)],
    [task.agreement ? "To agree with" : "Expected", expected.length && expected],
    ["A pass shows", textOf(task.verified)],
  ];
  const content = [
    task.history ? opening(task) : passage(task.prompt, task.source),
    rows.some((row) => row[1]) && facts(rows),
  ];
  return make("div.card.column.assignment", null, folded(task.history ? "Conversation so far" : "Prompt", true, content));
}

async function copyLink({ target }) {
  try {
    await navigator.clipboard.writeText(location.href);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Copy it from the address bar";
  }
}

function detailHead(cell) {
  const task = cell.task;
  const step = (id, text, by) =>
    make("button", { id, type: "button", disabled: !neighbour(task, by), click: () => stepCase(by) }, text);
  return make(
    "div.detail-head",
    null,
    make("div.line", null, make("h2", { id: "detail-title", tabindex: "-1" }, task.name), aside(caseTags(task))),
    step("previous-case", "← Previous", -1),
    step("next-case", "Next →", 1),
    make("button", { type: "button", click: copyLink }, "Copy link"),
    make("button", { type: "button", click: () => dialog.close() }, "Close"),
  );
}

function showDetail(cell) {
  const other = counterpart(cell);
  const comparison = compared(cell, other);
  const rest = cell.task.cells.filter((one) => one.repeat === cell.repeat && one !== cell && one !== other);
  const columns = [cell, other, ...rest].map((one, n) => one && column(one, n === 0, comparison.renderers?.[n]));
  const focused = dialog.open && document.activeElement.id;
  dialog.replaceChildren(
    detailHead(cell),
    make(
      "div.detail-body.stack",
      null,
      assignment(cell.task),
      other && comparisonControls(cell, other, comparison),
      make("div.columns", null, columns),
    ),
  );
  if (!dialog.open) dialog.showModal();
  const again = focused && byId(focused);
  (again && !again.disabled ? again : byId("detail-title")).focus();
}
