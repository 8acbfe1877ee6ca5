// The query graph: a row for each query, and arrows between the rows at the right.
function drawGraph() {
  const [svg, graph] = [byId("graph"), video.graph];
  byId("graph-video").textContent = video.name;
  byId("graph-key").textContent = !graph
    ? "No query graph was kept for this video."
    : !graph.edges.length
      ? "These queries have no edges between them."
      : "An arrow runs from a query to one that consults it. Thicker is stronger: the thickest is " +
        `${Math.round(100 * graph.edges[0][2])}% of that query's attention.`;
  if (!graph) return clear(svg, 0);
  const { queries, edges } = graph;
  const width = svg.clientWidth;
  const above = width < NARROW ? 14 : 0;
  const [pitch, arcs] = [24 + above, Math.min(width / 4, 170)];
  const names = queries.map(([, , label, score]) => `${label}, ${score.toFixed(2)}`);
  const [left, right] = [above ? 0 : Math.min(widest(names) + 14, width / 3), width - arcs];
  const height = AXIS + pitch * queries.length;
  const middle = (row) => AXIS + pitch * row + above + 12;
  clear(svg, height);
  const times = queries.flatMap(([start, end]) => [start, end]);
  const first = Math.min(...times);
  const across = drawClock(svg, first, Math.max(...times, first + 1), left, right - 14, height);
  queries.forEach(([start, end], row) => {
    const y = middle(row);
    add(svg, "line", { x1: left, x2: right, y1: y, y2: y });
    addName(svg, { y: above ? y - 10 : y + 4 }, names[row], above ? right : left - 10);
    add(svg, "rect", { x: across(start), y: y - 5, width: Math.max(across(end) - across(start), 2), height: 10, rx: 2, class: "hit" });
    add(svg, "circle", { cx: right, cy: y, r: 4, class: "hit" });
  });
  const size = { markerWidth: 10, markerHeight: 10, markerUnits: "userSpaceOnUse" };
  add(add(svg, "marker", { id: "head", refX: 4, refY: 5, orient: "auto", ...size }), "path", { d: "M0,0L10,5L0,10Z" });
  for (const [source, reader, weight] of edges) {
    // Arrows leave a query's dot low and arrive high, so that its own do not run together.
    const [a, b] = [middle(source) + 4, middle(reader) - 3];
    const reach = right + 24 + (arcs - 10) * Math.sqrt(Math.abs(source - reader) / queries.length);
    const d = `M${right + 4},${a}C${reach},${a} ${reach},${b} ${right + 12},${b}`;
    const style = `stroke-width: ${0.5 + (3 * weight) / edges[0][2]}`;
    const arrow = add(svg, "path", { d, style, class: "edge", "marker-end": "url(#head)" });
    add(arrow, "title", {}, `${names[reader]} gives ${Math.round(100 * weight)}% of its attention to ${names[source]}`);
  }
}
