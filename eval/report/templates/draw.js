// The curves and the query graph. Users' text only ever goes in through textContent.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function add(parent, tag, attributes = {}, text = null) {
  const node = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== null) node.textContent = text;
  return node;
}

function ticks(low, high, count) {
  const rough = (high - low || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const found = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) found.push(+(n * step).toPrecision(10));
  return found;
}

const shorten = (text) => (text.length > 22 ? text.slice(0, 21) + "…" : text);

function drawCurve(name, title) {
  const points = data.curves.filter((point) => name in point);
  if (!points.length) return;
  const svg = add(byId("curves"), "svg", { viewBox: "0 0 520 170" });
  const last = points.at(-1).step;
  const top = points.reduce((most, point) => Math.max(most, point[name]), 1e-9);
  const x = (step) => 40 + (465 * step) / last;
  const y = (value) => 148 - (125 * value) / top;
  add(svg, "text", { x: 40, y: 12 }, `${title}, by step`);
  for (const value of ticks(0, top, 4)) {
    add(svg, "line", { x1: 40, x2: 505, y1: y(value), y2: y(value) });
    add(svg, "text", { x: 34, y: y(value) + 4, "text-anchor": "end" }, value);
  }
  for (const step of ticks(0, last, 6)) add(svg, "text", { x: x(step), y: 164, "text-anchor": "middle" }, step);
  const line = points.map((point) => `${x(point.step)},${y(point[name])}`).join("L");
  add(svg, "path", { d: `M${line}`, "stroke-width": 2 });
}

function drawGraph(graph) {
  const svg = byId("graph");
  svg.replaceChildren();
  if (!graph?.edges.length) {
    svg.setAttribute("viewBox", "0 0 1120 24");
    add(svg, "text", { y: 16 }, "There is no query graph for this video.");
    return;
  }
  svg.setAttribute("viewBox", "0 0 1120 290");
  const order = graph.labels.map((_, index) => index).sort((a, b) => graph.segments[a][0] - graph.segments[b][0]);
  const x = (index) => 15 + (990 * (order.indexOf(index) + 0.5)) / order.length;
  const edges = graph.edges.flatMap((row, to) => row.map((weight, from) => ({ to, from, weight })));
  const drawn = edges.filter((edge) => edge.to !== edge.from && edge.weight > 0);
  const strongest = Math.max(...drawn.map((edge) => edge.weight));
  for (const edge of drawn) {
    const [a, b] = [x(edge.from), x(edge.to)];
    edge.share = edge.weight / strongest;
    edge.arc = add(svg, "path", {
      d: `M${a},160Q${(a + b) / 2},${160 - 10 * Math.sqrt(Math.abs(a - b))} ${b},160`,
      "stroke-width": 0.5 + 3 * edge.share,
    });
  }
  const show = (query) => {
    for (const { arc, to, share } of drawn) {
      arc.setAttribute("opacity", query === null ? 0.8 * share : to === query ? Math.sqrt(share) : 0);
    }
  };
  show(null);
  for (const index of order) {
    const [label, [start, end], score] = [graph.labels[index], graph.segments[index], graph.scores[index]];
    const hue = (data.labels.indexOf(label) * 137.5 + 205) % 360;
    const node = add(svg, "circle", { cx: x(index), cy: 160, r: 4 + 8 * score, fill: `hsl(${hue} 60% 45%)` });
    add(node, "title", {}, `${label}, ${start} to ${end} s, score ${score}`);
    add(svg, "text", { transform: `translate(${x(index) - 3},180) rotate(45)` }, `${shorten(label)} ${start.toFixed(0)} s`);
    node.onpointerenter = () => show(index);
    node.onpointerleave = () => show(null);
  }
}

drawCurve("loss", "Loss");
drawCurve("validation_mAP", "Average mAP on the validation split");
