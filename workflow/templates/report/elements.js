// The small pieces that the grid and the view of a case are made of.
const spaced = (word) => word.replaceAll("_", " ");
const link = (href, text, download) => make("a", { href, download }, text);
const facts = (pairs) =>
  make(
    "dl.facts",
    null,
    pairs.map(([label, value]) => value && [make("dt", null, label), make("dd", null, value)]),
  );

const passedChecks = (cell) => (cell.uncounted_retry ? cell.first_try : cell.status === "pass");
const automaticVerdict = (cell) => cell.opinion ?? (cell.task.checked ? passedChecks(cell) : null);
const isOverruled = (cell) => cell.status !== "error" && cell.human !== null && automaticVerdict(cell) === !cell.human;

// A tone, a sign and words: colour alone never carries the outcome.
function outcome(cell) {
  if (cell.status === "error") return ["warn", "!", `${cell.fault?.layer ?? ""} error`];
  const passed = passedChecks(cell);
  if (cell.human !== null && (cell.human !== passed || cell.opinion !== null || !cell.task.checked)) {
    return cell.human ? ["good", "✓", "accepted on review"] : ["bad", "✗", "rejected on review"];
  }
  if (cell.opinion !== null) {
    return cell.opinion ? ["good", "✓", "accepted by the judge"] : ["bad", "✗", "rejected by the judge"];
  }
  if (cell.status === "pass" && !cell.task.checked) return ["", "•", "answered"];
  if (cell.differs && cell.human === null) return ["warn", "≠", "differs"];
  if (passed && cell.first_try && cell.task.agreement) return ["good", "=", "agrees"];
  if (cell.status === "pass" && !passed) return ["bad", "✗", "fail; retry not counted"];
  if (cell.status === "pass") return cell.first_try ? ["good", "✓", "pass"] : ["info", "↻", "pass on retry"];
  return ["bad", "✗", cell.fault && cell.fault.detail !== "wrong" ? `fail: ${spaced(cell.fault.detail)}` : "fail"];
}

function outcomeBadge(cell) {
  const [tone, sign, words] = outcome(cell);
  return badge(tone, `${sign} ${words}`);
}

const turnsOf = (turns, whole, open) => conversation(turns, (number) => passage(number, whole), textOf, open);

// A text from the data, with a link to `whole` where its middle was left out.
function passage(number, whole, selector = "pre", render = (text) => text) {
  const text = texts[number];
  if (text == null) return null;
  const gap = () => make("span.gap", null, "Shortened here. ", link(whole, "Open the whole text"));
  const content = isShortened(number) ? [render(text[0]), gap(), render(text[1])] : render(text);
  return make(selector, { tabindex: selector.startsWith("pre") && "0" }, text ? content : aside("(empty)"));
}
