// The list of videos. The address names the chosen one, so Back, a reload and a link all agree.
const [chooser, order] = [byId("video"), byId("order")];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const named = new Map(data.videos.map((one) => [one.name, one]));
let listed;

for (const one of data.videos) {
  const wrong = (rows) => rows.filter((row) => !["hit", "unchecked"].includes(data.kinds[row[3]])).length;
  const [missed, invented] = [wrong(one.actions), wrong(one.events)];
  one.mistakes = one.scored ? missed + invented : -1;
  one.title = one.scored
    ? `${one.name}: ${missed} of ${one.actions.length} missed, ${invented} false`
    : `${one.name}: unlabelled, ${one.events.length} event${one.events.length === 1 ? "" : "s"}`;
}

function listVideos() {
  const byMistakes = order.value === "mistakes";
  listed = data.videos.toSorted((a, b) => (byMistakes && b.mistakes - a.mistakes) || byName(a.name, b.name));
  const options = new DocumentFragment();
  for (const one of listed) options.append(new Option(one.title, one.name));
  chooser.replaceChildren(options);
}

function show(one) {
  const place = (chooser.selectedIndex = listed.indexOf(one));
  byId("previous").disabled = place === 0;
  byId("next").disabled = place === listed.length - 1;
  closePlayer();
  showTimeline(one);
  drawGraph();
}

function go(one) {
  show(one);
  history.replaceState(null, "", `#${new URLSearchParams({ video: one.name, order: order.value })}`);
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  order.value = wanted.get("order") === "name" ? "name" : "mistakes";
  listVideos();
  show(named.get(wanted.get("video")) ?? listed[0]);
}

// From elsewhere on the page.
function jumpTo(one, start = 0, end = Infinity) {
  go(one);
  view(start, end - start);
  byId("viewer").scrollIntoView();
  timeline.focus({ preventScroll: true });
}

chooser.onchange = () => go(listed[chooser.selectedIndex]);
byId("previous").onclick = () => go(listed[chooser.selectedIndex - 1]);
byId("next").onclick = () => go(listed[chooser.selectedIndex + 1]);
order.onchange = () => {
  listVideos();
  go(listed[0]);
};
for (const button of document.querySelectorAll("#unsure button")) {
  button.onclick = () => jumpTo(named.get(button.dataset.video), +button.dataset.start, +button.dataset.end);
}
window.onhashchange = followAddress;
followAddress();
keepDrawn(timeline, drawTimeline);
keepDrawn(byId("graph"), drawGraph);
