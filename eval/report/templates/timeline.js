// One video's labels against its events. It zooms and pans, and a click plays that moment.
const [WIDTH, LEFT, ROW, AXIS] = [1120, 150, 30, 22];
const [timeline, player, chooser] = ["timeline", "player", "video"].map(byId);
let video, from, to, cursor, pressed;

const across = (time) => LEFT + ((time - from) / (to - from)) * (WIDTH - LEFT);

function timeAt(event) {
  const box = timeline.getBoundingClientRect();
  return from + ((((event.clientX - box.left) / box.width) * WIDTH - LEFT) / (WIDTH - LEFT)) * (to - from);
}

function clock(time) {
  const seconds = +(time % 60).toFixed(2);
  return `${Math.floor(time / 60)}:${seconds < 10 ? "0" : ""}${seconds}`;
}

function drawTimeline() {
  const labels = [...new Set([...video.actions, ...video.events].map((one) => one[2]))].sort();
  const height = AXIS + ROW * Math.max(labels.length, 1);
  timeline.replaceChildren();
  timeline.setAttribute("viewBox", `0 0 ${WIDTH} ${height}`);
  const unit = to - from > 400 ? 60 : 1;
  for (const time of ticks(from / unit, to / unit, 12).map((tick) => tick * unit)) {
    add(timeline, "line", { x1: across(time), x2: across(time), y1: 16, y2: height });
    add(timeline, "text", { x: across(time), y: 12, "text-anchor": "end" }, clock(time));
  }
  labels.forEach((label, row) => {
    add(timeline, "line", { x1: 0, x2: WIDTH, y1: AXIS + ROW * row, y2: AXIS + ROW * row });
    add(add(timeline, "text", { y: AXIS + ROW * row + 19 }, shorten(label)), "title", {}, label);
  });
  for (const [start, end, label, kind, score] of [...video.actions, ...video.events]) {
    if (end < from || start > to) continue;
    const isEvent = score !== undefined;
    const left = across(Math.max(start, from));
    const box = add(timeline, "rect", {
      x: left,
      y: AXIS + ROW * labels.indexOf(label) + (isEvent ? 16 : 4),
      width: Math.max(across(Math.min(end, to)) - left, 2),
      height: 11,
      class: isEvent ? (kind === "hit" ? "hit" : "false") : kind === "hit" ? "label" : "miss",
      "data-start": start,
    });
    add(box, "title", {}, `${label}, ${start} to ${end} s${isEvent ? `, score ${score}` : ""}: ${kind}`);
  }
  cursor = add(timeline, "line", { class: "cursor", y1: 16, y2: height });
  drawCursor();
}

function drawCursor() {
  const x = player.hidden || player.currentTime < from ? -9 : across(player.currentTime);
  for (const end of ["x1", "x2"]) cursor.setAttribute(end, x);
}

function view(start, span) {
  span = Math.min(Math.max(span, 0.5), video.duration);
  from = Math.min(Math.max(start, 0), video.duration - span);
  to = from + span;
  drawTimeline();
}

const zoom = (factor, at = (from + to) / 2) => view(at - (at - from) * factor, (to - from) * factor);

function play(time) {
  if (!video.link) return;
  const start = () => {
    player.currentTime = Math.max(time, 0);
    player.play().catch(() => {}); // the player's error handler says why
  };
  if (!player.hidden && player.readyState) return start();
  player.onloadedmetadata = start;
  player.src = video.link;
  player.hidden = false;
}

function choose() {
  video = data.videos[chooser.selectedIndex];
  player.pause();
  player.hidden = true;
  byId("hint").textContent =
    "Scroll with Ctrl held to zoom, and drag to move. " +
    (video.link ? "Click to play that moment." : "This dataset has no video files to play.");
  view(0, video.duration);
  drawGraph(video.graph);
}

for (const one of data.videos) {
  const found = one.actions.filter((action) => action[3] === "hit").length;
  chooser.add(new Option(`${one.name} (${found} of ${one.actions.length} found)`));
}
chooser.onchange = choose;
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("zoom-all").onclick = () => view(0, video.duration);
timeline.onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.25 : 0.8, timeAt(event));
};
timeline.onpointerdown = (event) => {
  pressed = { x: event.clientX, time: timeAt(event), start: event.target.dataset.start };
};
window.onpointermove = (event) => {
  if (!pressed || !(pressed.dragged ||= Math.abs(event.clientX - pressed.x) > 4)) return;
  view(from + pressed.time - timeAt(event), to - from);
};
window.onpointerup = () => {
  if (pressed && !pressed.dragged) play(+(pressed.start ?? pressed.time));
  pressed = null;
};
player.ontimeupdate = drawCursor;
player.onerror = () => {
  player.hidden = true;
  byId("hint").textContent =
    `${decodeURIComponent(video.link)} cannot be played. The report finds videos only from its own ` +
    "folder, and browsers play only some formats, such as H.264 in MP4.";
};
choose();
