// Every element is made here. Strings become text nodes, so nothing that a model wrote is ever read as HTML.
export function make(selector, attributes, ...children) {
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

export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en-US");
export const badge = (tone, text) => make(tone ? `span.badge.${tone}` : "span.badge", null, text);
export const aside = (text) => text && make("span.muted.small", null, text);
export const folded = (title, open, ...content) => make("details", { open }, make("summary", null, title), content);

export function patchLines(patch) {
  const tags = { "+": "span.added", "-": "span.removed" };
  return patch.split(/(?<=\n)/).map((line) => (tags[line[0]] ? make(tags[line[0]], null, line) : line));
}
