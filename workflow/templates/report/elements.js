// The small pieces that the grid and the view of a case are made of.
const spaced = (word) => word.replaceAll("_", " ");
const link = (href, text, download) => make("a", { href, download }, text);
const facts = (pairs) =>
  make(
    "dl.facts",
    null,
    pairs.map(([label, value]) => value && [make("dt", null, label), make("dd", null, value)]),
  );

const outcome = (cell) => data.badges[cell.badge];

function outcomeBadge(cell) {
  const [tone, sign, words] = outcome(cell);
  return badge(tone, `${sign} ${words}`);
}

const turnsOf = (turns, whole, open, render) =>
  conversation(turns, (number) => passage(number, whole, "pre", render), textOf, open);

// A call's arguments as indented JSON, with the lines of those that differ marked. `names` are dotted, one to a line.
function wrongMarked(names) {
  const parts = (name) => name.split(/[.[\]]+/).filter((part) => !/^\d*$/.test(part));
  const wrong = names.split("\n").map(parts);
  return (text) => {
    const path = [];
    return text.split(/(?<=\n)/).map((line) => {
      const [, indent, key] = /^( *)(?:"((?:[^"\\]|\\.)*)":)?/.exec(line);
      const depth = indent.length / 2;
      if (!/^ *[\]}]/.test(line)) path.splice(Math.max(0, depth - 1), path.length, depth ? (key ?? "") : "");
      const here = path.slice(0, depth).flatMap(parts);
      const differs = wrong.some((name) => name.length && name.every((part, n) => part === here[n]));
      return differs ? make("mark", null, line) : line;
    });
  };
}

// A text from the data, with a link to `whole` where its middle was left out.
function passage(number, whole, selector = "pre", render = (text) => text) {
  const text = texts[number];
  if (text == null) return null;
  const gap = () => make("span.gap", null, "Shortened here. ", link(whole, "Open the whole text"));
  const content = isShortened(number) ? [render(text[0]), gap(), render(text[1])] : render(text);
  return make(selector, { tabindex: selector.startsWith("pre") && "0" }, text ? content : aside("(empty)"));
}
