// Tables that sort by any heading, and fold up when they are long.
const FOLDED_ROWS = 25; // as in the style sheet

function sortTable(table, column) {
  const headings = [...table.tHead.rows[0].cells];
  const sign = headings[column].ariaSort === "ascending" ? -1 : 1;
  headings.forEach((heading, index) => (heading.ariaSort = index !== column ? null : sign > 0 ? "ascending" : "descending"));
  const compare = (a, b) => {
    if (a.dataset.value === undefined) return sign * byName(a.textContent, b.textContent);
    const [x, y] = [a.dataset.value, b.dataset.value];
    return !x - !y || sign * (x - y); // empty cells go last either way
  };
  const body = table.tBodies[0];
  const sorted = [...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column]));
  body.replaceChildren(); // moving rows one by one would restyle the rest each time
  body.append(...sorted);
}

for (const table of document.querySelectorAll(".sortable")) {
  table.tHead.querySelectorAll("button").forEach((button, column) => (button.onclick = () => sortTable(table, column)));
  sortTable(table, 1);
  const count = table.tBodies[0].rows.length;
  if (count <= FOLDED_ROWS) continue;
  const more = Object.assign(document.createElement("button"), { textContent: `Show all ${count} rows` });
  more.onclick = () => {
    table.classList.remove("folded");
    more.remove();
  };
  table.after(more);
}
