// The charts with two axes: predicted against labelled time, and the training curves.
const MOST_DOTS = 3000;

// Axes from zero to a round number at or past each `top`. Returns the two scales.
function drawAxes(svg, height, [xTop, xTitle], [yTop, yTitle], width = svg.clientWidth) {
  clear(svg, height);
  const marks = (top) => multiples(roundStep(top, 6), 0, (top || 1) + 0.999 * roundStep(top, 6));
  const [xs, ys] = [marks(xTop), marks(yTop)];
  const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
  const [left, right, top, bottom] = [44, width - 18, 26, height - 38];
  const x = (value) => left + ((right - left) * value) / xs.at(-1);
  const y = (value) => bottom - ((bottom - top) * value) / ys.at(-1);
  for (const value of ys) {
    add(svg, "line", { x1: left, x2: right, y1: y(value), y2: y(value) });
    add(svg, "text", { x: left - 6, y: y(value) + 4, "text-anchor": "end", class: "y" }, short(value));
  }
  for (const value of xs) {
    add(svg, "line", { x1: x(value), x2: x(value), y1: top, y2: bottom });
    add(svg, "text", { x: x(value), y: bottom + 16, "text-anchor": "middle", class: "x" }, short(value));
  }
  add(svg, "text", { y: 14, class: "name" }, yTitle);
  add(svg, "text", { x: right, y: height - 4, "text-anchor": "end", class: "name" }, xTitle);
  return [x, y, xs.at(-1)];
}

const dots = data.videos.flatMap((one) => one.times.map(([label, labelled, predicted]) => ({ one, label, labelled, predicted })));

function classTotals() {
  const totals = new Map();
  for (const { label, labelled, predicted } of dots) {
    if (!totals.has(label)) totals.set(label, { label, labelled: 0, predicted: 0 });
    totals.get(label).labelled += labelled;
    totals.get(label).predicted += predicted;
  }
  return [...totals.values()].sort((a, b) => a.label - b.label);
}

function drawTimes() {
  const [svg, wanted] = [byId("times"), byId("dots").value];
  const shown = wanted === "all" ? dots : wanted === "totals" ? classTotals() : dots.filter((dot) => dot.label === +wanted);
  const most = shown.reduce((top, dot) => Math.max(top, dot.labelled, dot.predicted), 0);
  const [unit, name] = most > 18000 ? [3600, "hours"] : most > 300 ? [60, "minutes"] : [1, "seconds"];
  const side = Math.min(svg.clientWidth, 480);
  const [x, y, corner] = drawAxes(svg, side, [most / unit, `labelled, ${name}`], [most / unit, `predicted, ${name}`], side);
  add(svg, "line", { x1: x(0), y1: y(0), x2: x(corner), y2: y(corner), class: "strong" });
  for (const { one, label, labelled, predicted } of shown) {
    const dot = add(svg, "circle", { cx: x(labelled / unit), cy: y(predicted / unit), r: shown.length > 300 ? 3 : 5, class: "hit" });
    const where = one ? ` in ${one.name}` : "";
    add(dot, "title", {}, `${data.classes[label]}${where}: labelled ${lasting(labelled)}, predicted ${lasting(predicted)}`);
    dot.onclick = () => (one ? jumpTo(one) : ((byId("dots").value = label), drawTimes()));
  }
}

const foldColour = (fold) => `--colour: ${data.curves.length > 1 ? `oklch(0.66 0.14 ${245 + (360 * fold) / data.curves.length})` : "var(--hit)"}`;

function drawCurves(svg, key, title, scale) {
  const lines = data.curves.map((model) => model[key].map(([step, value]) => [step, scale * value]));
  const top = (axis) => lines.flat().reduce((most, point) => Math.max(most, point[axis]), 0);
  const [x, y] = drawAxes(svg, 210, [top(0), "step"], [scale === 100 ? 100 : top(1), title]);
  lines.forEach((line, fold) => {
    const d = `M${line.map(([step, value]) => `${x(step)},${y(value)}`).join("L")}h0`;
    if (line.length) add(svg, "path", { d, style: foldColour(fold), "stroke-linecap": "round" });
  });
}

if (dots.length <= MOST_DOTS) byId("dots").add(new Option("A dot for each class in each video", "all"));
byId("dots").add(new Option("A dot for each class, over all videos", "totals"));
byId("dots").append(...classTotals().map(({ label }) => new Option(`${data.classes[label]}, in each video`, label)));
byId("dots").onchange = drawTimes;
keepDrawn(byId("times"), drawTimes);
keepDrawn(byId("loss"), () => drawCurves(byId("loss"), "loss", "loss", 1));
if (byId("validation")) keepDrawn(byId("validation"), () => drawCurves(byId("validation"), "validation_mAP", "validation mAP, %", 100));
if (data.curves.length > 1) {
  data.curves.forEach(({ name }, fold) => {
    byId("fold-keys").append(Object.assign(document.createElement("i"), { className: "key", textContent: name, style: foldColour(fold) }));
  });
}
