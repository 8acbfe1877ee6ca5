// What the drawings share. Users' text only ever goes in through textContent.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const NARROW = 600; // pixels, below which names go above their rows

function add(parent, tag, attributes = {}, text = null) {
  const node = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== null) node.textContent = text;
  return node;
}

function clear(svg, height) {
  svg.replaceChildren();
  svg.setAttribute("height", height);
}

// Draws now, and again whenever the drawing's width changes.
function keepDrawn(svg, draw) {
  let width = svg.clientWidth;
  draw();
  window.addEventListener("resize", () => {
    if (width !== (width = svg.clientWidth)) draw();
  });
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
const textWidth = (text) => ruler.measureText(text).width;
const widest = (texts) => texts.reduce((most, text) => Math.max(most, textWidth(text)), 0);

// A name that does not fit loses its middle, since names often differ only at their ends.
function addName(svg, attributes, name, room) {
  const letters = [...name];
  let shown = name;
  for (let kept = Math.min(letters.length >> 1, 80); kept > 0 && textWidth(shown) > room; kept--) {
    shown = `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
  }
  add(add(svg, "text", { class: "name", ...attributes }, shown), "title", {}, name);
}

// The least round step that covers `span` in `count` or fewer.
function roundStep(span, count) {
  const rough = (span || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough * 0.999);
}

function clockStep(span, count) {
  if (span / count > 3600) return 3600 * Math.ceil(roundStep(span / 3600, count));
  const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
  return steps.find((step) => step >= span / count);
}

function multiples(step, low, high) {
  const found = [];
  for (let n = Math.ceil(low / step); n * step <= high + step / 1e6; n++) found.push(+(n * step).toPrecision(10));
  return found;
}

function clock(time) {
  const tenths = Math.round(Math.max(time, 0) * 10);
  const [hours, minutes, seconds] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60, (tenths % 600) / 10];
  const padded = (number) => (number < 10 ? "0" : "") + number;
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds)}`;
}

const lasting = (time) =>
  time < 120 ? `${+time.toFixed(1)}\u00a0s` : time < 7200 ? `${+(time / 60).toFixed(1)}\u00a0min` : `${+(time / 3600).toFixed(1)}\u00a0h`;

// Lines and times along the top of rows that run from `left` to `right`. Returns the scale.
function drawClock(svg, from, to, left, right, height) {
  const across = (time) => left + ((time - from) / (to - from)) * (right - left);
  const room = textWidth(clock(Math.floor(to) + 0.5)) + 12;
  for (const time of multiples(clockStep(to - from, Math.min((right - left) / room, 16)), from, to)) {
    const x = across(time);
    const anchor = x < room / 2 ? "start" : x > svg.clientWidth - room / 2 ? "end" : "middle";
    add(svg, "line", { x1: x, x2: x, y1: 16, y2: height });
    add(svg, "text", { x, y: 12, "text-anchor": anchor, class: "tick" }, clock(time));
  }
  return across;
}
