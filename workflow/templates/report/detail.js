// One case in full: the chosen cell, the cell that it is compared with, and then the other lanes.
const dialog = byId("detail");
const ALIKE = 0.5; // below this nearly every word would be marked, so the marks start switched off
const comparing = { lane: null, repeat: null, marked: null };
const CHECK_OUTCOMES = { pass: ["good", "✓ pass"], fail: ["bad", "✗ fail"], error: ["warn", "! error"] };

const cellName = (cell) => (data.repeats > 1 ? `${cell.lane}, repeat ${cell.repeat}` : cell.lane);
const block = (title, ...content) => make("div.block", null, title, content);
const heading = (title, ...rest) => make("div.line", null, make("h4", null, title), rest);

function faultNotice(fault, cell, lead = "") {
  if (!fault || (fault.layer === "model" && fault.detail === "wrong")) return null;
  const nextStep = data.next_steps[fault.next_step];
  const own = fault.layer === "model";
  return make(
    own ? "div.notice.bad" : "div.notice.warn",
    null,
    make("strong", null, `${lead}${fault.layer} ${own ? "failure" : "error"}: ${spaced(fault.detail)}`),
    passage(fault.message, recordLink(cell, "run"), "p"),
    nextStep && make("p", null, `Next: ${nextStep}`),
  );
}

function checkLines(attempt, cell) {
  return attempt.checks.map(([name, verdict, output]) => [
    make("div.line", null, badge(...CHECK_OUTCOMES[verdict]), `check: ${name}`),
    passage(output, recordLink(cell, "check"), "pre.output"),
  ]);
}

function patchLines(text) {
  const tags = { "+": "span.added", "-": "span.removed" };
  return (text.match(LINES) ?? []).map((line) => (tags[line[0]] ? make(tags[line[0]], null, line) : line));
}

function fileLines(attempt, cell) {
  const files = attempt.files.map(([number, size, path, content]) => {
    const [name, whole] = [textOf(number), evidenceLink(path)];
    const shown = passage(content, whole) ?? make("p.muted", null, "This file cannot be shown as text.");
    const stored = make("p", null, link(whole, "Stored file", name.split("/").at(-1)));
    return folded([`File ${name} `, aside(`${count(size)} bytes`)], false, shown, stored);
  });
  const patch = attempt.diff && passage(attempt.diff[1], evidenceLink(attempt.diff[0]), "pre", patchLines);
  return [
    files,
    attempt.more_files &&
      make("p", null, link(recordLink(cell, "run"), `Files not shown here: ${count(attempt.more_files)}`)),
    attempt.deleted !== null && folded("Deleted files", false, passage(attempt.deleted, recordLink(cell, "run"))),
    patch && folded("Changes to the repository", false, patch),
  ];
}

function markLines(attempt, cell) {
  const minutes = (amount, work) => amount !== null && `${Number(amount.toFixed(1))} min ${work}`;
  return attempt.marks.map(([reviewer, accepted, review, repair, type, note, blind]) => [
    make(
      "div.line",
      null,
      accepted ? badge("good", "✓ accepted") : badge("bad", "✗ rejected"),
      `by ${reviewer}`,
      aside(
        [blind ? "blind" : "not blind", minutes(review, "review"), minutes(repair, "repair"), textOf(type)]
          .filter(Boolean)
          .join(" · "),
      ),
    ),
    passage(note, evidenceLink("marks"), "blockquote"),
  ]);
}

function receiptLines(attempt, cell) {
  const receipt = attempt.receipt ? { ...data.receipts[attempt.receipt[0]], ...attempt.receipt[1] } : {};
  const identity = receipt.Identity?.split(":")[0];
  const log = attempt.log && link(evidenceLink(attempt.log), `results/evidence/${attempt.log}`);
  const rows = [
    ...Object.entries(receipt),
    ["Started", `${attempt.time.replace("T", " ")} UTC`],
    ["Evidence", cell.evidence],
    ["Raw log", log],
  ];
  return folded(
    [`Receipt${log ? " and raw log" : ""} `, aside(identity && `identity: ${identity}`)],
    identity === "mismatch",
    facts(rows),
  );
}

function tryBlock(attempt, title, cell, marked) {
  const run = recordLink(cell, "run");
  const unanswered = attempt.fault && attempt.fault.layer !== "model" && !textOf(attempt.answer);
  return block(
    heading(title, aside(attempt.usage)),
    faultNotice(attempt.fault, cell),
    !unanswered && passage(attempt.answer, run, "pre.answer", marked),
    checkLines(attempt, cell),
    markLines(attempt, cell),
    fileLines(attempt, cell),
    attempt.feedback !== null && folded("What the retry was told", false, passage(attempt.feedback, run)),
    receiptLines(attempt, cell),
  );
}

function judgeBlock(cell) {
  const { status, by, reason, scores, head_to_head: duel } = cell.judge;
  const whole = recordLink(cell, "judge");
  const winner = duel && { candidate: `${cell.lane} wins`, baseline: `${data.baseline} wins`, tie: "a tie" }[duel[0]];
  return block(
    heading("Judge", status !== "judged" && badge("warn", `! ${spaced(status)}`), aside(by)),
    passage(reason, whole, "p"),
    scores.map(([criterion, score, maximum, quote, why]) =>
      make(
        "div",
        null,
        make("strong", null, `${spaced(criterion)}: ${score} of ${maximum}`),
        passage(quote, whole, "blockquote"),
        passage(why, whole, "p.muted"),
      ),
    ),
    duel && make("strong", null, `Head to head: ${winner}${duel[1] ? " (the verdict flipped with the order)" : ""}`),
    duel && duel[2].map((why) => passage(why, whole, "p.muted")),
  );
}

function column(cell, chosen, marked) {
  const titles = cell.tries.length > 1 ? ["First try", "Retry"] : ["First try"];
  const tries = cell.tries.map((attempt, n) =>
    tryBlock(attempt, titles[n], cell, n === titles.length - 1 ? marked : undefined),
  );
  const told = cell.tries.some((attempt) => attempt.fault?.detail === cell.fault?.detail);
  const errors = cell.errors.map((attempt) => tryBlock(attempt, "Call", cell));
  return make(
    `article.card.stack.column${chosen ? ".chosen" : ""}`,
    { "aria-label": cellName(cell) },
    make(
      "div.line",
      null,
      make("h3", null, cellName(cell)),
      cell.lane === data.baseline && data.lanes.length > 1 && aside("baseline"),
      outcomeBadge(cell),
      cell.evidence === "simulated" && badge("warn", "! simulated"),
    ),
    !told && faultNotice(cell.fault, cell),
    faultNotice(cell.hold, cell, "The retry is held up by a "),
    tries.reverse(),
    cell.judge && judgeBlock(cell),
    errors.length && block(folded("Latest calls that ended in an error", false, errors)),
    make(
      "p.line.small",
      null,
      ["run", "check", "receipt", "judge"].map((step) => link(recordLink(cell, step), `${step}.json`)),
    ),
  );
}

function counterpart(cell) {
  const others = cell.task.cells.filter((other) => other !== cell);
  const inRepeat = others.filter((other) => other.repeat === cell.repeat);
  return (
    others.find((other) => other.lane === comparing.lane && other.repeat === (comparing.repeat ?? cell.repeat)) ??
    inRepeat.find((other) => other.lane === data.baseline) ??
    inRepeat.find((other) => other.accepted !== cell.accepted) ??
    inRepeat[0] ??
    others[0]
  );
}

// What to say of two answers, and for each a way to render its parts with the differences marked.
function compared(cell, other) {
  const numbers = [cell, other].map((one) => (one ? finalAnswer(one) : null));
  if (numbers.some((number) => !texts[number])) return {};
  if (numbers[0] === numbers[1]) return { remark: "These two answers are the same." };
  const parts = numbers.map((number) => [texts[number]].flat());
  const ends = [0, -1].map((at) => difference(parts[0].at(at), parts[1].at(at)));
  const on = comparing.marked ?? ends[0].likeness >= ALIKE;
  const renderers = ["ins", "del"].map((tag, side) => (text) => {
    const runs = ends[text === parts[side][0] ? 0 : 1].sides[side];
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
  const change = (changes) => (Object.assign(comparing, changes), showDetail(cell));
  const others = cell.task.cells.filter((one) => one !== cell);
  return make(
    "div.controls",
    null,
    cellChooser("chosen-cell", "Cell", cell.task.cells, cell, goToCell),
    make("span.muted", null, "beside"),
    cellChooser("other-cell", "Compared with", others, other, (one) =>
      change({ lane: one.lane, repeat: one.repeat === cell.repeat ? null : one.repeat }),
    ),
    on !== undefined &&
      make(
        "button",
        { id: "mark", type: "button", "aria-pressed": String(on), click: () => change({ marked: !on }) },
        "Mark differences",
      ),
    aside(remark),
  );
}

function assignment(task) {
  if (!data.with_text) return null;
  const expected = task.expected.map((number) => passage(number, task.source, "pre.output"));
  const rows = [
    ["Input files", textOf(task.inputs)],
    ["Expected", expected.length && expected],
    ["A pass shows", textOf(task.verified)],
  ];
  const earlier = task.earlier.map(([role, number]) => [role, passage(number, task.source)]);
  const content = [
    earlier.length && folded(`Messages before it: ${earlier.length}`, false, facts(earlier)),
    passage(task.prompt, task.source),
    rows.some((row) => row[1]) && facts(rows),
  ];
  return make("div.card.column.assignment", null, folded("Prompt", true, content));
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
