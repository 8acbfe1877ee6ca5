// The confusion matrix, by time. The last row and column are the background.
const confusion = data.confusion.seconds.flatMap((cells, row) =>
  cells.map((seconds, column) => ({ row, column, seconds, share: seconds / (data.confusion.totals[row] || 1) })),
);
const confusionNames = data.confusion.classes.map((name) => name || "(nothing)");
const confusedAs = ({ row, column, seconds, share }) =>
  `${confusionNames[row]} as ${confusionNames[column]}, ${lasting(seconds)} (${Math.round(100 * share)}%)`;

function drawConfusion() {
  const svg = byId("confusion");
  const count = confusionNames.length;
  // Where the names have no room above the columns, numbers stand for them.
  const numbered = svg.clientWidth < 480 && count > 8;
  const names = confusionNames.map((name, index) => (numbered ? `${name} ${index + 1}` : name));
  const left = Math.min(widest(names) + 8, svg.clientWidth * (numbered ? 0.36 : 0.33));
  const cell = Math.min((svg.clientWidth - left - 1) / count, 56);
  const pitch = Math.max(cell, 15);
  const top = numbered ? 22 : Math.min(widest(names) + 8, 170);
  clear(svg, top + pitch * count + 1);
  names.forEach((name, index) => {
    addName(svg, { x: left - 6, y: top + pitch * (index + 0.5) + 4, "text-anchor": "end" }, name, left - 7);
    const transform = `translate(${left + cell * (index + 0.5) + 4},${top - 5}) rotate(-90)`;
    addName(svg, { transform }, numbered ? `${index + 1}` : name, top - 6);
  });
  for (const one of confusion) {
    const [x, y] = [left + cell * one.column, top + pitch * one.row];
    const right = one.row === one.column;
    // Mistakes are small shares, which a linear scale would leave unseen.
    const strength = right ? one.share : Math.sqrt(one.share);
    const box = add(svg, "rect", { x, y, width: cell, height: pitch, class: right ? "hit" : "false", "fill-opacity": strength });
    add(box, "title", {}, confusedAs(one));
    box.onclick = () => (byId("confused").textContent = confusedAs(one));
    if (cell < 19 || one.share < 0.005) continue;
    const place = { x: x + cell / 2, y: y + pitch / 2 + 4, "text-anchor": "middle", "font-size": cell < 26 ? 11 : 12 };
    add(svg, "text", { ...place, class: strength > 0.68 ? "inside" : "name", style: "pointer-events: none" }, Math.round(100 * one.share));
  }
}

keepDrawn(byId("confusion"), drawConfusion);
const worst = confusion.filter((one) => one.row !== one.column && one.seconds).sort((a, b) => b.seconds - a.seconds);
if (worst.length) byId("confused").textContent = `The longest confusions: ${worst.slice(0, 3).map(confusedAs).join("; ")}.`;
