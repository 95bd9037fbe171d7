// What changed, line by line.

import { asText, badge, clip, fieldName, h, some } from "./dom.js";
import { thingLink } from "./place.js";

const CONTEXT = 2;
const MOST_COMPARISONS = 1_000_000;

/** Each line with "-", "+" or " ". Where the changed part is too long to compare, it counts as replaced. */
function compare(before, after) {
  let [start, end] = [0, 0];
  const shorter = Math.min(before.length, after.length);
  while (start < shorter && before[start] === after[start]) start++;
  while (end < shorter - start && before.at(-1 - end) === after.at(-1 - end)) end++;
  const [old, now] = [before, after].map((lines) => lines.slice(start, lines.length - end));
  const common = old.length * now.length <= MOST_COMPARISONS ? old.map(() => new Uint16Array(now.length)) : [];
  const from = (i, j) => common[i]?.[j] ?? 0;
  for (let i = common.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i][j] = old[i] === now[j] ? from(i + 1, j + 1) + 1 : Math.max(from(i + 1, j), from(i, j + 1));
    }
  }
  const lines = before.slice(0, start).map((line) => [" ", line]);
  for (let [i, j] = [0, 0]; i < old.length || j < now.length; ) {
    if (old[i] === now[j]) lines.push([" ", old[i++]]), j++;
    else if (i < old.length && from(i + 1, j) >= from(i, j + 1)) lines.push(["-", old[i++]]);
    else lines.push(["+", now[j++]]);
  }
  return lines.concat(before.slice(before.length - end).map((line) => [" ", line]));
}

function edit({ field, before, after }) {
  const lines = compare(...[before, after].map((value) => (value == null ? [] : asText(value).split("\n"))));
  const isNear = (_, at) => lines.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(([mark]) => mark !== " ");
  const draw = ([mark, line]) => h({ "-": "del", "+": "ins", " ": "span" }[mark], clip(line, 2000));
  return [h("span.field", fieldName(field)), h("div.lines", some(lines.filter(isNear), 300, draw))];
}

export const edits = (changes) => changes.length > 0 && h("div.diff", some(changes, 50, edit));

/** Things, each with an `action` and its changes. */
export function differences(things) {
  const tone = (action) => ({ added: "good", "brought back": "good", removed: "bad" })[action];
  return some(things, 30, (it) => h("div.difference", h("p", badge(it.action, tone(it.action)), " ", thingLink(it.id)), edits(it.changes)));
}
