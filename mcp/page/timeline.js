// A lane for each agent, and the slider that moves the page.

import { count, fill, h, number, time, tone } from "./dom.js";
import { adjust, to } from "./place.js";

const [section, slider, future, now, track] = ["timeline", "slider", "future", "now", "track"].map((id) => document.getElementById(id));
const HEIGHT = 20;
let timer;

function shade() {
  future.style.left = `${(100 * slider.value) / Math.max(slider.max, 1)}%`;
}

function move(seq) {
  slider.value = seq;
  shade();
  // Browsers limit how often the address may change.
  timer ??= setTimeout(() => {
    timer = null;
    adjust({ at: slider.value === slider.max ? null : slider.value });
  }, 80);
}

slider.addEventListener("input", () => move(slider.value));
now.addEventListener("click", () => adjust({ at: null }));
track.addEventListener("click", (event) => {
  const { left, width } = track.getBoundingClientRect();
  move(Math.round(((event.clientX - left) / width) * slider.max));
});

export const nudge = (events) => move(Number(slider.value) + events);

function bars({ name, reads, writes }, most) {
  const bar = (kind, at, events) => {
    const height = HEIGHT * (0.2 + 0.7 * Math.sqrt(events / most));
    return events > 0 && h(`rect.${kind}`, { x: at + 0.1, width: 0.8, y: HEIGHT - height, height });
  };
  const shape = { viewBox: `0 0 ${reads.length} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true };
  return h(`svg.${tone(name)}`, shape, reads.map((read, at) => [bar("read", at, read + writes[at]), bar("write", at, writes[at])]));
}

export function drawLanes({ lanes, others }) {
  const most = Math.max(1, ...lanes.flatMap((lane) => lane.reads.map((read, at) => read + lane.writes[at])));
  const label = ({ name, is_agent }) => h(`a.who.${tone(name)}`, { href: to({ [is_agent ? "agent" : "user"]: name }), title: name }, name);
  fill(document.getElementById("names"), lanes.map(label));
  fill(document.getElementById("bars"), lanes.map((lane) => bars(lane, most)));
  fill(document.getElementById("others"), others > 0 && `and ${count(others, "other")}`);
}

/** `at` is what the address asks for, and `state` is the end of that commit. */
export function drawPosition(state, at) {
  const isPast = state.seq < state.head;
  slider.max = state.head;
  if (!timer) slider.value = at && /^\d+$/.test(at) ? Math.max(at, state.horizon) : state.seq;
  slider.setAttribute("aria-valuetext", `seq ${state.seq} of ${state.head}`);
  shade();
  section.hidden = false;
  section.classList.toggle("past", isPast);
  now.hidden = !at;
  fill(document.getElementById("position"), isPast ? `As it was at seq ${number(state.seq)}` : at ? "At the head" : "Live");
  fill(document.getElementById("moment"), isPast ? `of ${number(state.head)}` : `seq ${number(state.head)}`, state.time && " · ", time(state.time));
}
