// Asking the server. The page reads through the same commands as a terminal does.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => (value ? sessionStorage.setItem("token", value) : sessionStorage.removeItem("token")),
};

function failure({ error, hint }, status) {
  return Object.assign(new Error(error), { hint, status });
}

export async function request(route, body) {
  const headers = token.get() ? { authorization: `Bearer ${token.get()}` } : {};
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(`api/${route}`, options).catch(() => {
    throw failure({ error: "The server does not answer.", hint: "The page goes on when it is back." });
  });
  const json = await response.json().catch(() => ({ error: `The server said ${response.status}.` }));
  if (!response.ok) throw failure(json, response.status);
  return json;
}

/** What `relive NAME --json` prints. A flag that is true stands alone, and one that is empty is left out. */
export async function command(name, flags = {}, ...words) {
  const given = Object.entries(flags).filter(([, value]) => value != null && value !== "" && value !== false);
  const args = given.map(([flag, value]) => (value === true ? `--${flag}` : `--${flag}=${value}`));
  const { ok, stdout, stderr } = await request("query", { args: [name, "--json", ...args, "--", ...words.map(String)] });
  if (!ok && !stdout) throw failure({ error: stderr });
  if (ok && name === "audit") return stdout.split("\n").filter(Boolean).map((line) => JSON.parse(line));
  const json = JSON.parse(stdout);
  if (!ok && json.error) throw failure(json);
  return json;
}
