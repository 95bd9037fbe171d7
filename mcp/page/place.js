// Where the reader is. All of it is in the URL, so a link shows a colleague the same.

import { clip, h, some } from "./dom.js";

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function hash(parts) {
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value != null && value !== ""))}`;
}

/** The address of another view, at the same position. */
export const to = (parts) => hash({ at: place().at, ...parts });

/** The address of this view, with some parts changed. */
export const changed = (parts) => hash({ ...place(), ...parts });

/** Changes some parts, and adds nothing to the browser's history. */
export const adjust = (parts) => location.replace(changed(parts));

export const thingLink = (id) => h("a.id", { href: to({ thing: id }), title: id }, clip(id, 48));
export const thingLinks = (ids, most) => some(ids, most, (id, at) => [at > 0 && ", ", thingLink(id)]);
export const seqLink = (seq) => h("a.seq", { href: changed({ at: seq }), title: "Move the page to this position" }, seq);

export function runLink(run, step) {
  return h("a.id", { href: to({ run, step }), title: run }, clip(run, 32), step ? `:${step}` : "");
}
