// A thing's neighbourhood: what points at it on the left, and what it points at on the right.

import { clip, empty, h, number } from "./dom.js";
import { to } from "./place.js";

const [WIDTH, ROW, BOX, MOST] = [640, 54, 156, 10];

function node(x, y, { id, title }, kind = "") {
  const texts = [h("text.name", { x, y: y + (title ? -3 : 4) }, clip(id, 20)), title && h("text.about", { x, y: y + 12 }, clip(title, 25))];
  const box = h("rect", { x: x - BOX / 2, y: y - 21, width: BOX, height: 42, rx: 9 });
  return h(`svg:a.node.${kind}`, { href: to({ thing: id }), "aria-label": id }, h("title", title ? `${id}: ${title}` : id), box, texts);
}

function side(edges, isIncoming, middle) {
  const [x, inward] = isIncoming ? [BOX / 2 + 2, 1] : [WIDTH - BOX / 2 - 2, -1];
  return edges.slice(0, MOST).map((edge, at, shown) => {
    const y = middle + (at - (shown.length - 1) / 2) * ROW;
    const ends = [[x + (inward * BOX) / 2, y], [WIDTH / 2 - (inward * BOX) / 2, middle + (y - middle) / 14]];
    const [[x1, y1], [x2, y2]] = isIncoming ? ends : ends.toReversed();
    const curve = `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2 - 2} ${y2}`;
    const label = h(`text.label.${isIncoming ? "start" : "end"}`, { x: ends[0][0] + inward * 8, y: y + (y > middle ? 14 : -6) }, clip(edge.type, 13));
    return [h("path.edge", { d: curve, "marker-end": "url(#arrow)" }), label, node(x, y, edge)];
  });
}

/** `incoming` and `outgoing` hold `{type, id, title}`. */
export function graph(centre, incoming, outgoing) {
  const rows = Math.min(MOST, Math.max(incoming.length, outgoing.length));
  if (rows === 0) return empty("Nothing is linked to it here.");
  const [height, hidden] = [rows * ROW + 10, Math.max(0, incoming.length - MOST) + Math.max(0, outgoing.length - MOST)];
  const arrow = h("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" }, h("path", { d: "M0 0L8 4L0 8z" }));
  const parts = [arrow, side(incoming, true, height / 2), side(outgoing, false, height / 2), node(WIDTH / 2, height / 2, centre, "centre")];
  // With links on one side alone, it moves over to stay in the middle.
  const shift = (Math.sign(outgoing.length) - Math.sign(incoming.length)) * ((WIDTH - BOX) / 4);
  return [
    h("svg.graph", { viewBox: `${shift} 0 ${WIDTH} ${height}`, role: "group", "aria-label": "Neighbourhood" }, parts),
    hidden > 0 && h("p.more", `and ${number(hidden)} more links`),
  ];
}
