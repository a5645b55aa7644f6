// Every element is made here. Strings become text nodes, so nothing that a model wrote is ever read as HTML.
function make(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const count = (number) => number.toLocaleString("en-US");
const spaced = (word) => word.replaceAll("_", " ");
const badge = (tone, text) => make(tone ? `span.badge.${tone}` : "span.badge", null, text);
const aside = (text) => text && make("span.muted.small", null, text);
const link = (href, text, download) => make("a", { href, download }, text);
const folded = (title, open, ...content) => make("details", { open }, make("summary", null, title), content);
const facts = (pairs) =>
  make(
    "dl.facts",
    null,
    pairs.map(([label, value]) => value && [make("dt", null, label), make("dd", null, value)]),
  );

// A tone, a sign and words: colour alone never carries the outcome.
function outcome(cell) {
  if (cell.status === "error") return ["warn", "!", `${cell.fault?.layer ?? ""} error`];
  if (cell.human !== null && cell.human !== (cell.status === "pass")) {
    return cell.human ? ["good", "✓", "accepted on review"] : ["bad", "✗", "rejected on review"];
  }
  if (cell.status === "pass" && !cell.task.checked && !cell.human) return ["", "•", "answered"];
  if (cell.status === "pass") return cell.first_try ? ["good", "✓", "pass"] : ["info", "↻", "pass on retry"];
  return ["bad", "✗", cell.fault && cell.fault.detail !== "wrong" ? `fail: ${spaced(cell.fault.detail)}` : "fail"];
}

function outcomeBadge(cell) {
  const [tone, sign, words] = outcome(cell);
  return badge(tone, `${sign} ${words}`);
}

// A text from the data, with a link to `whole` where its middle was left out.
function passage(number, whole, selector = "pre", render = (text) => text) {
  const text = texts[number];
  if (text == null) return null;
  const gap = () => make("span.gap", null, "Shortened here. ", link(whole, "Open the whole text"));
  const content = isShortened(number) ? [render(text[0]), gap(), render(text[1])] : render(text);
  return make(selector, { tabindex: selector.startsWith("pre") && "0" }, text ? content : aside("(empty)"));
}
