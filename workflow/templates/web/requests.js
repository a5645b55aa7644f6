// The review's requests to its server.
export const address = (path) => `${document.body.dataset.root}/${path}`;

export async function reach(path, options) {
  const response = await fetch(address(path), options).catch(() => null);
  if (!response || response.status === 403) {
    throw new Error("The review has ended, so that was not saved. Your earlier marks are safe: start bakeoff review again to go on.");
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const get = async (path) => (await reach(path)).json();

export async function post(path, body, options = {}) {
  const headers = { "content-type": "application/json" };
  return (await reach(path, { method: "POST", headers, body: JSON.stringify(body), ...options })).json();
}
