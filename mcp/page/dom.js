// Building elements. Stored text only ever becomes a text node or an attribute's value, and is never parsed.

const SVG = new Set(["svg", "g", "rect", "circle", "line", "text", "path", "title", "marker"]);

/** `h("a.chip", {href, onclick}, ...children)`. The attributes may be left out, and a child that is null or false is. */
export function h(spec, ...rest) {
  const [name, ...classes] = spec.split(".");
  const tag = name.replace("svg:", "");
  const isDrawn = SVG.has(name) || tag !== name;
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(rest[0]?.constructor === Object ? rest.shift() : {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const card = (title, extra, ...body) => h("section.card", h("div.heading", h("h2", title), extra), body);
export const muted = (...children) => h("span.muted", ...children);
export const empty = (text) => h("p.empty", text);
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);
export const number = (value) => value.toLocaleString("en");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const clip = (text, length) => (text.length > length ? `${[...text.slice(0, 2 * length)].slice(0, length - 1).join("")}…` : text);
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const fieldName = (field) => field.replace(/^(properties|memory)\./, "");

export function time(text) {
  const shape = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hour12: false };
  return text && h("time", { datetime: text, title: text }, new Date(text).toLocaleString(undefined, shape));
}

const tones = new Map();

/** Each name keeps the colour that it got when it was first drawn. */
export function tone(name) {
  if (!tones.has(name)) tones.set(name, `tone-${tones.size % 8}`);
  return tones.get(name);
}

export function who({ user, tool, agent }) {
  return h(`span.who.${tone(agent ?? user)}`, { title: `${user}, through ${tool}` }, clip(agent ?? user, 24));
}

/** The first `most` of `items`, drawn, and a line that says how many are not. */
export function some(items, most, draw) {
  return [items.slice(0, most).map(draw), items.length > most && h("p.more", `and ${number(items.length - most)} more`)];
}

export function problem(error) {
  return h("div.problem", h("p", error.message), error.hint && h("p.muted", error.hint));
}
