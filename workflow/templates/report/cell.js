// One cell as a column: its attempts with their checks, marks, files and receipts, and the judge's verdict.
const CHECK_OUTCOMES = { pass: ["good", "✓ pass"], fail: ["bad", "✗ fail"], error: ["warn", "! error"] };

const cellName = (cell) => data.titles[cell.lane] + (data.repeats > 1 ? `, repeat ${cell.repeat}` : "");
const block = (title, ...content) => make("div.block", null, title, content);
const heading = (title, ...rest) => make("div.line", null, make("h4", null, title), rest);

function faultNotice(fault, cell) {
  if (!fault || (fault.layer === "model" && fault.detail === "wrong")) return null;
  const nextStep = data.next_steps[fault.next_step];
  const named = `${fault.layer} ${fault.kind}: ${spaced(fault.detail)}`;
  const [title, ofRetry] =
    fault.kind === "left" ? ["Left by the search", "The search left the retry"] : [named, `The retry is held up by a ${named}`];
  return make(
    { failure: "div.notice.bad", error: "div.notice.warn", left: "div.notice" }[fault.kind],
    null,
    make("strong", null, fault === cell.hold ? ofRetry : title),
    passage(fault.message, recordLink(cell, "run"), "p"),
    nextStep && make("p", null, `Next: ${nextStep}`),
  );
}

const touchedNotice = (names, whole) =>
  make("div.notice.warn", null, make("strong", null, "It changes tests or their settings"), passage(names, whole, "p"));

function checkLines(attempt, cell) {
  return attempt.checks.map(([name, verdict, output, figures]) => [
    make("div.line", null, badge(...CHECK_OUTCOMES[verdict]), `check: ${name}`, aside(figures)),
    passage(output, recordLink(cell, "check"), "pre.output"),
  ]);
}

function fileLines(attempt, cell) {
  const files = attempt.files.map(([number, size, path, content]) => {
    const [name, whole] = [textOf(number), evidenceLink(path)];
    const shown = passage(content, whole) ?? make("p.muted", null, "This file cannot be shown as text.");
    const stored = make("p", null, link(whole, "Stored file", name.split("/").at(-1)));
    return folded([`File ${name} `, aside(`${count(size)} bytes`)], false, shown, stored);
  });
  const patch = attempt.diff && passage(attempt.diff[1], evidenceLink(attempt.diff[0]), "pre", patchLines);
  const size = attempt.lines_changed !== null && `${count(attempt.lines_changed)} ${attempt.lines_changed === 1 ? "line" : "lines"}`;
  return [
    patch && folded(["Changes to the repository ", aside(size)], true, patch),
    files,
    attempt.more_files &&
      make("p", null, link(recordLink(cell, "run"), `Files not shown here: ${count(attempt.more_files)}`)),
    attempt.deleted !== null && folded("Deleted files", false, passage(attempt.deleted, recordLink(cell, "run"))),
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
  const rows = [
    ...Object.entries(receipt),
    ["Started", `${attempt.time.replace("T", " ")} UTC`],
    ["Evidence", cell.evidence],
    ["Raw log", attempt.log && `results/evidence/${attempt.log}`],
  ];
  return folded(
    ["Receipt ", aside(identity && `identity: ${identity}`)],
    identity === "mismatch",
    facts(rows),
  );
}

// Where one reply is all the work, its calls are what the reader came for.
function exchange({ turns, wrong_arguments: wrong }, whole) {
  return turnsOf(turns, whole, turns.length === 1 || wrong !== null, wrong === null ? undefined : wrongMarked(textOf(wrong)));
}

function tryBlock(attempt, title, cell, marked) {
  const run = recordLink(cell, "run");
  const unanswered = attempt.fault && attempt.fault.layer !== "model" && !textOf(attempt.answer);
  return block(
    heading(title, aside(attempt.usage), attempt.log && make("span.small", null, link(evidenceLink(attempt.log), "Raw log"))),
    faultNotice(attempt.fault, cell),
    attempt.turns.length ? exchange(attempt, run) : !unanswered && passage(attempt.answer, run, "pre.answer", marked),
    attempt.touched_tests.map((names) => touchedNotice(names, run)),
    checkLines(attempt, cell),
    markLines(attempt, cell),
    fileLines(attempt, cell),
    attempt.feedback !== null && folded("What the retry was told", false, passage(attempt.feedback, run)),
    receiptLines(attempt, cell),
  );
}

function judgeBlock(cell) {
  const { status, by, reason, scores, head_to_head: pairwise } = cell.judge;
  const whole = recordLink(cell, "judge");
  const winner = pairwise && { candidate: `${cell.lane} wins`, baseline: `${data.baseline} wins`, tie: "a tie" }[pairwise[0]];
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
    pairwise && make("strong", null, `Head to head: ${winner}${pairwise[1] ? " (the verdict flipped with the order)" : ""}`),
    pairwise && pairwise[2].map((why) => passage(why, whole, "p.muted")),
  );
}

function column(cell, chosen, marked) {
  const titles = cell.tries.length > 1 ? ["First try", "Retry"] : ["First try"];
  const tries = cell.tries.map((attempt, n) =>
    tryBlock(attempt, titles[n], cell, n === cell.delivered ? marked : undefined),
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
    faultNotice(cell.hold, cell),
    tries[cell.delivered],
    tries.slice(0, cell.delivered),
    tries.length > cell.delivered + 1 && folded("A retry that production could not have made, and that counts nowhere", false, tries.at(-1)),
    cell.judge && judgeBlock(cell),
    errors.length && block(folded("Latest calls that ended in an error", false, errors)),
    data.with_text && make(
      "p.line.small",
      null,
      ["run", "check", "receipt", "judge"].map((step) => link(recordLink(cell, step), `${step}.json`)),
    ),
  );
}
