// One video's labels against its events. It zooms and pans, and plays the moment that is chosen.
const timeline = byId("timeline");
const [AXIS, LABEL, EVENT] = [20, 8, 13]; // heights
const SCORE = 31; // the width of one
let video, bars, rows, extent; // what is shown
let from, to, left, across, cursor; // how
let chosen, pressed;

function showTimeline(shown) {
  video = shown;
  bars = [...video.actions, ...video.events].map(([start, end, label, kind, score]) => {
    kind = data.kinds[kind];
    const isEvent = score !== undefined;
    const colour = kind === "unchecked" ? kind : isEvent ? (kind === "hit" ? kind : "false") : kind === "hit" ? "label" : "miss";
    return { start, end, label, kind, score, isEvent, colour };
  });
  bars.sort((a, b) => a.start - b.start || a.isEvent - b.isEvent);
  const following = new Map();
  for (const bar of bars.filter((one) => one.isEvent).reverse()) {
    bar.next = following.get(bar.label) ?? Infinity;
    following.set(bar.label, bar.start);
  }
  rows = [...new Set(bars.map((bar) => bar.label))].sort((a, b) => a - b);
  extent = bars.reduce((last, bar) => Math.max(last, bar.end), video.duration);
  for (const key of document.querySelectorAll("[data-shaded]")) key.hidden = !video.shaded.length;
  byId("hint").textContent =
    `Click a bar for its details${video.link ? ", and to play it" : ""}. Drag to move, and scroll with Ctrl held to zoom. ` +
    `Keys: the arrows go from bar to bar, + and − zoom, 0 shows all${video.link ? ", Enter plays" : ""}.`;
  chosen = null;
  tell(null);
  view(0, extent);
}

function tell(bar) {
  const about = [video.group && `group ${video.group}`, video.fold && `predicted by ${video.fold}`];
  let text = [video.name, `${clock(Math.round(video.duration))} long`, ...about].filter(Boolean).join(", ");
  if (bar) {
    const verdicts = { label: "found", miss: `missed: ${bar.kind}`, hit: "right", false: `false: ${bar.kind}`, unchecked: "unchecked" };
    const score = bar.isEvent ? `, score ${bar.score.toFixed(2)}` : "";
    text = `${bar.isEvent ? "Event" : "Label"} ${data.classes[bar.label]}, ${clock(bar.start)} to ${clock(bar.end)}${score}, ${verdicts[bar.colour]}`;
  }
  byId("detail").textContent = text;
}

function drawTimeline() {
  const width = timeline.clientWidth;
  const names = rows.map((label) => data.classes[label]);
  const above = width < NARROW ? 15 : 0;
  const pitch = above + LABEL + EVENT + (rows.length > 10 ? 5 : 13);
  const height = AXIS + pitch * Math.max(rows.length, 1);
  const tops = new Map(rows.map((label, row) => [label, AXIS + pitch * row]));
  left = above ? 0 : Math.min(widest(names) + 14, width / 4);
  clear(timeline, height);
  across = drawClock(timeline, from, to, left, width - 1, height);
  const visible = (start, end) => {
    const x = across(Math.max(start, from));
    return { x, width: Math.max(across(Math.min(end, to)) - x, 2) };
  };
  for (const [start, end] of video.shaded) {
    if (end > from && start < to) add(timeline, "rect", { ...visible(start, end), y: AXIS, height: height - AXIS, class: "shade" });
  }
  rows.forEach((label, row) => {
    const y = tops.get(label);
    add(timeline, "line", { x1: 0, x2: width, y1: y, y2: y });
    addName(timeline, { y: y + (above ? 13 : pitch / 2 + 4) }, names[row], above ? width : left - 10);
  });
  if (!rows.length) add(timeline, "text", { x: left + 6, y: AXIS + 21 }, "There are no labels or events in this video.");
  const drawn = new Set(); // hours of short bouts put many on the same pixels
  bars.forEach((bar, index) => {
    if (bar.end < from || bar.start > to) return;
    const box = visible(bar.start, bar.end);
    const place = `${bar.label} ${bar.colour} ${Math.round(box.x / 2)} ${Math.round(box.width)}`;
    if (drawn.has(place) && bar !== chosen) return;
    drawn.add(place);
    const y = tops.get(bar.label) + above + (pitch - above - LABEL - EVENT) / 2 + bar.isEvent * LABEL;
    const kind = bar.colour + (bar === chosen ? " chosen" : "");
    add(timeline, "rect", { ...box, y, height: bar.isEvent ? EVENT : LABEL, rx: 1.5, class: kind, "data-bar": index });
    if (!bar.isEvent) return;
    // The score goes inside the bar, or else after it, where the row's next event leaves room.
    const inside = box.width > SCORE;
    const x = box.x + (inside ? 0 : box.width);
    if (across(Math.min(bar.next, to)) - x < SCORE) return;
    add(timeline, "text", { x: x + 3, y: y + 10.5, "font-size": 11, class: inside ? "inside" : "beside" }, bar.score.toFixed(2));
  });
  cursor = add(timeline, "line", { class: "cursor", y1: 16, y2: height });
  drawCursor();
}

function drawCursor() {
  const x = dock.hidden || player.hidden || player.currentTime < from ? -9 : across(player.currentTime);
  for (const end of ["x1", "x2"]) cursor.setAttribute(end, x);
}

function view(start, span) {
  span = Math.min(Math.max(span, 0.5), extent);
  from = Math.min(Math.max(start, 0), extent - span);
  to = from + span;
  drawTimeline();
}

const zoom = (factor, at = (from + to) / 2) => view(at - (at - from) * factor, (to - from) * factor);

function choose(bar) {
  chosen = bar;
  tell(bar);
  const hidden = bar && (bar.end < from || bar.start > to);
  view(hidden ? bar.start - (to - from) / 4 : from, to - from);
}

// Left and right go through the bars in order of time; up and down, to the nearest in the next row.
function step(along, down) {
  let next = chosen ? bars[bars.indexOf(chosen) + along] : bars.find((bar) => bar.end >= from) ?? bars.at(-1);
  if (chosen && down) {
    const label = rows[rows.indexOf(chosen.label) + down];
    const away = (bar) => Math.abs(bar.start - chosen.start);
    next = bars.filter((bar) => bar.label === label).sort((a, b) => away(a) - away(b))[0];
  }
  if (!next) return;
  choose(next);
  timeline.querySelector(".chosen").scrollIntoView({ block: "nearest" });
}

function timeAt(event) {
  const box = timeline.getBoundingClientRect();
  return from + ((event.clientX - box.left - left) / (box.width - 1 - left)) * (to - from);
}

const barAt = (event) => bars[event.target.dataset.bar] ?? null;
const zoomOnChosen = (factor) => zoom(factor, chosen && chosen.start >= from && chosen.start <= to ? chosen.start : undefined);
const KEYS = {
  ArrowLeft: () => step(-1, 0),
  ArrowRight: () => step(1, 0),
  ArrowUp: () => step(0, -1),
  ArrowDown: () => step(0, 1),
  "+": () => zoomOnChosen(0.5),
  "=": () => zoomOnChosen(0.5),
  "-": () => zoomOnChosen(2),
  0: () => view(0, extent),
  Enter: () => play(video, chosen?.start ?? from, (timeline.querySelector(".chosen") ?? timeline).getBoundingClientRect()),
};
timeline.onkeydown = (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
byId("zoom-all").onclick = KEYS[0];
timeline.onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.25 : 0.8, timeAt(event));
};
timeline.onpointerdown = (event) => {
  pressed = event.button ? null : { x: event.clientX, y: event.clientY, time: timeAt(event), bar: barAt(event) };
  if (pressed) timeline.setPointerCapture(event.pointerId); // the bar under it is redrawn as it drags
};
timeline.onpointermove = (event) => {
  if (!pressed || !event.buttons) return tell(barAt(event) ?? chosen);
  pressed.dragged ||= Math.hypot(event.clientX - pressed.x, event.clientY - pressed.y) > 6;
  if (pressed.dragged) view(from + pressed.time - timeAt(event), to - from);
};
timeline.onpointerleave = () => tell(chosen);
// Browsers send no click for another button or for a swipe, but do for a drag of the mouse.
timeline.onclick = (event) => {
  if (!pressed || pressed.dragged || pressed.time < from) return;
  choose(pressed.bar);
  play(video, pressed.bar?.start ?? pressed.time, { x: event.clientX, y: event.clientY });
};
player.ontimeupdate = player.onpause = drawCursor;
