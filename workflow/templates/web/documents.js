// An item's sources and files, each fetched when it is opened: text as text, a picture as one, the rest to download.
const OPEN_AT_FIRST = 5;
const SHOWN_CHARACTERS = 200_000;

const address = (path) => `${document.body.dataset.root}/${path}`;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export async function reach(path, options) {
  const response = await fetch(address(path), options).catch(() => null);
  if (!response || response.status === 403) {
    throw new Error("The review has ended, so that was not saved. Your earlier marks are safe: start bakeoff review again to go on.");
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function content(path, name) {
  const response = await reach(path);
  const type = response.headers.get("content-type");
  const link = (text) => element("p", {}, element("a", { href: address(path), target: "_blank" }, text));
  if (!type.startsWith("text/")) {
    await response.body.cancel();
    return [type.startsWith("image/") ? element("img", { src: address(path), alt: name }) : link("Download it. It is not text.")];
  }
  const text = await response.text();
  const shown = element("pre", { textContent: text.slice(0, SHOWN_CHARACTERS) || "(empty)" });
  return text.length > SHOWN_CHARACTERS ? [link("Only its beginning is shown here. Open all of it."), shown] : [shown];
}

export function documents(item, section) {
  return item[section].map((name, number) => {
    const details = element("details", {}, element("summary", {}, element("code", {}, name)));
    const load = () => content(`items/${item.id}/${section}/${number}`, name).catch((error) => [element("p", {}, error.message)]);
    details.addEventListener("toggle", async () => details.append(...(await load())), { once: true });
    details.open = number < OPEN_AT_FIRST;
    return details;
  });
}
