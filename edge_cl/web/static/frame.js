// What the radar sees now: points from above and from the side, a range-Doppler map, or gates.

import { $, write } from "./dom.js";
import { MARGIN, colour, heat, plot, ramp, surface } from "./plot.js";

const SPEEDS = ramp([[74, 168, 255], [143, 161, 179], [255, 138, 76]]);
const FULL_COLOUR_MPS = 0.8;
const TRAIL_FRAMES = 6;
const REACHES_M = [0.5, 1, 2, 3, 4, 6, 8, 12, 20, 50, 100, 500];
const REACH_FRAMES = 100;

const trail = [];
const distances = [];

export function addFrame(frame) {
  trail.push(frame);
  trail.splice(0, trail.length - TRAIL_FRAMES);
  distances.push((frame.points ?? []).map((point) => point[1]));
  distances.splice(0, distances.length - REACH_FRAMES);
}

export function drawFrame() {
  const frame = trail.at(-1), canvas = surface($("frame"));
  if (!frame || !canvas) return;
  write("seen-title", frame.points ? "Point cloud" : frame.map ? "Range-Doppler" : "Range gates");
  $("seen-key").hidden = !frame.points;
  (frame.points ? drawCloud : frame.map ? drawMap : drawGates)(canvas, frame);
}

let reach = 2;

/** Far enough for most recent points. It shrinks only when much too far, so as to hold still. */
function reachFor(zone) {
  const ranked = Float32Array.from(distances.flat()).sort();
  const needed = 1.1 * (zone?.[3] ?? ranked[Math.floor(0.9 * ranked.length)] ?? reach / 2);
  if (needed > reach || needed < reach / 3) {
    reach = REACHES_M.find((metres) => metres >= needed) ?? REACHES_M.at(-1);
  }
  return reach;
}

function drawCloud(canvas, { zone }) {
  const { pen, width, height } = canvas;
  const ahead = { name: "ahead", unit: "m", low: 0, high: reachFor(zone) };
  const pane = 0.49 * width;
  const wide = pane - MARGIN.left - MARGIN.right, tall = height - MARGIN.top - MARGIN.bottom;
  // A metre is as long across as it is up.
  const centred = (name, half) => ({ name, unit: "m", low: -half, high: half });
  const right = centred("right", (ahead.high * wide) / tall / 2);
  const far = { ...ahead, high: ahead.high * Math.max(1, wide / tall) };
  const up = centred("up", (far.high * tall) / wide / 2);

  const view = (title, a, b) => ({ x, y, left, top }) => {
    pen.strokeStyle = colour("line");
    for (let ring = 1; ring <= 4; ring++) {
      pen.beginPath();
      pen.arc(x(0), y(0), ((x(ahead.high) - x(0)) * ring) / 4, 0, 2 * Math.PI);
      pen.stroke();
    }
    if (zone) {
      const [x0, x1] = zone.slice(2 * a).map(x), [y0, y1] = zone.slice(2 * b).map(y);
      pen.strokeStyle = colour("accent");
      pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
    }
    Object.assign(pen, { fillStyle: colour("quiet"), textAlign: "left" });
    pen.fillText(title, left + 8, top + 12);
    pen.fillStyle = colour("accent");
    dot(pen, x(0), y(0), 5);
    trail.forEach(({ points }, index) => {
      pen.globalAlpha = ((index + 1) / trail.length) ** 2;
      for (const point of points ?? []) {
        const share = Math.max(-1, Math.min(1, point[3] / FULL_COLOUR_MPS));
        pen.fillStyle = `rgb(${SPEEDS[Math.round(127.5 * (1 + share))]})`;
        dot(pen, x(point[a]), y(point[b]), 2.5 + 1.5 * Math.abs(share));
      }
    });
  };
  plot(canvas, 0, pane, right, ahead, view("from above", 0, 1));
  plot(canvas, width - pane, width, far, up, view("from the side", 1, 2));
}

function dot(pen, x, y, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function drawMap(canvas, { map, range, speed }) {
  const shades = atob(map);
  const share = (column, row) => shades.charCodeAt(column * speed.cells + row) / 255;
  plot(canvas, 0, canvas.width, range, speed,
    (box) => heat(canvas.pen, range.cells, speed.cells, share, box));
}

function drawGates(canvas, { gates, range }) {
  const { pen } = canvas;
  const energy = { name: "energy", unit: "%", low: 0, high: 100 };
  plot(canvas, 0, canvas.width, range, energy, ({ y, left, top, width }) => {
    const slot = width / range.cells;
    [["moving", "accent"], ["still", "quiet"]].forEach(([name, tone], series) => {
      Object.assign(pen, { fillStyle: colour(tone), textAlign: "right" });
      pen.fillText(name, left + width - 8, top + 12 + 14 * series);
      gates[series].forEach((level, gate) =>
        pen.fillRect(left + slot * (gate + 0.12 + 0.4 * series), y(level), 0.36 * slot, y(0) - y(level)));
    });
  });
}
