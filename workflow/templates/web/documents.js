// Texts, and an item's sources and files: text as text, a picture as one, the rest to download.
import { aside, byId, count, make, patchLines } from "./make.js";
import { address, get } from "./requests.js";

const OPEN_AT_FIRST = 5;

// The style sheet shows one of the two forms. `html` comes from web/rendering.py, which escapes all that it is given.
export function shownText({ text, html }) {
  const isAligned = /^[ \t|]|\t|```|[{};]$/m.test(text);
  const written = make(isAligned ? "pre.written" : "pre.written.prose", null, text);
  if (!html) return written;
  return make("div.two-forms", null, written, Object.assign(make("div.markdown"), { innerHTML: html }));
}

function zoom(source, name) {
  const picture = make("img", { src: source, alt: name, click: () => picture.classList.toggle("enlarged") });
  byId("zoomed").replaceChildren(picture);
  byId("zoom").showModal();
}

async function picture(path, name) {
  const image = make("img", { src: address(path), alt: name });
  await image.decode().catch(() => {}); // a broken one shows its name
  return make("button.picture", { type: "button", title: "Zoom", click: () => zoom(image.src, name) }, image);
}

async function content(path, name) {
  const link = (text) => make("p", null, make("a", { href: address(path), target: "_blank" }, text));
  try {
    const { kind, text, whole } = await get(`${path}/view`);
    if (kind === "picture") return [await picture(path, name)];
    if (kind === "other") return [link("Download it. It is not text.")];
    const isPatch = /\.(diff|patch)$/.test(name);
    const shown = !text.text ? aside("(empty)") : isPatch ? make("pre", null, patchLines(text.text)) : shownText(text);
    return whole ? [shown] : [link("Only its beginning is shown here. Open all of it."), shown];
  } catch (error) {
    return [make("p.notice.bad", null, error.message)];
  }
}

// A list of the names, and the documents. The first few are loaded by the time that this returns.
export async function documents(item, section, names) {
  const parts = await Promise.all(
    names.map(async (name, number) => {
      const details = make("details", { open: number < OPEN_AT_FIRST, "data-name": name }, make("summary", null, make("code", null, name)));
      const load = async () => {
        details.append(...(await content(`items/${item}/${section}/${number}`, name)));
        details.dispatchEvent(new Event("loaded", { bubbles: true }));
      };
      if (details.open) await load();
      else details.addEventListener("toggle", load, { once: true });
      return details;
    }),
  );
  const entries = parts.map((details, number) => {
    const click = () => Object.assign(details, { open: true }).scrollIntoView();
    return make("li", null, make("button", { type: "button", click }, names[number]));
  });
  const list = parts.length > 1 && make("ul.file-list", { "aria-label": `${count(parts.length)} ${section}` }, entries);
  return { list, parts };
}
