// Asks for the page again every second, and changes only what differs, so that focus, scrolling and selections stay.
const EVERY_MS = 1000;

function update(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName || node.nodeType !== Node.ELEMENT_NODE) return node.replaceWith(fresh);
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const [children, freshChildren] = [[...node.childNodes], [...fresh.childNodes]];
  freshChildren.forEach((child, n) => (children[n] ? update(children[n], child) : node.append(child)));
  for (const surplus of children.slice(freshChildren.length)) surplus.remove();
}

async function refresh() {
  try {
    const response = await fetch(location.href);
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    document.title = fresh.title;
    update(document.querySelector("main"), fresh.querySelector("main"));
    document.getElementById("lost").hidden = true;
  } catch {
    document.getElementById("lost").hidden = false;
  }
  setTimeout(refresh, document.hidden ? 3 * EVERY_MS : EVERY_MS);
}

setTimeout(refresh, EVERY_MS);
