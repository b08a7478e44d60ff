// Requests to `showonce label`. The key stays in the link's fragment, which is never sent or logged.

async function ask(path, item, options = {}) {
  const headers = { "X-Showonce-Key": location.hash.slice(1), "Content-Type": "application/json" };
  const query = item === undefined ? "" : `?${new URLSearchParams({ item })}`;
  const response = await fetch(`/api${path}${query}`, { headers, ...options }).catch(() => {
    throw new Error("showonce label does not answer. Start it again, and open its new link.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `showonce label failed (${response.status}). See its terminal.`);
}

export async function get(path, item) {
  return (await ask(path, item)).json();
}

export async function post(path, item, content = {}) {
  return (await ask(path, item, { method: "POST", body: JSON.stringify(content) })).json();
}

export async function picture(job, item, index) {
  return (await ask(`/${job}/picture/${index}`, item)).blob();
}
