// The latest event, the recent ones with their corrections, and the rejection threshold.

import { post } from "./api.js";
import { $, BACKGROUND, action, ask, clock, counted, make, percent, toast, write } from "./dom.js";
import { learn, reportLines } from "./report.js";

const KEPT_EVENTS = 50;
const FRESH_S = 3;

export const events = [];
let model = null;
let running = null; // the threshold in force, which the slider leaves while it is dragged

export function addEvents(fresh) {
  for (const event of fresh) {
    events.push(event);
    $("events").prepend(row(event));
  }
  for (const _ of events.splice(0, events.length - KEPT_EVENTS)) $("events").lastChild.remove();
  if (fresh.length) showEffect();
}

function row(event) {
  const { label, confidence, reported } = event;
  const text = label === null ? "no known state" : reported ? label : `not sure (${label})`;
  const button = make("button.small.plain", {}, "Correct…");
  button.onclick = action(async () => {
    if (await correct(event)) Object.assign(button, { disabled: true, textContent: "Taught" });
  });
  return make(reported ? "li" : "li.unsure", {},
    make("span.figure", {}, clock(event.time_s)),
    make("span.name.grow", { title: text }, text),
    event.kind === "state" && make("span.tag.quiet", {}, "state"),
    make("progress", { value: confidence, ariaHidden: "true" }),
    make("span.figure", {}, percent(confidence)),
    button);
}

async function correct({ id, kind, time_s }) {
  const names = model.class_details.filter((c) => c.kind === kind && c.name !== BACKGROUND);
  const choice = make("select", { ariaLabel: "The right class", required: true },
    new Option("Choose…", ""),
    new Option("nothing (background)", BACKGROUND),
    ...names.map(({ name }) => new Option(name, name)));
  const note = make("p.quiet", {}, "This take is taught under the class you choose.");
  if (!(await ask(`What was it at ${clock(time_s)}?`, [note, choice], "Teach it"))) return false;
  const report = await learn("correct", { event: id, label: choice.value });
  if (report) ask("Corrected", reportLines(report));
  return Boolean(report);
}

function ago(seconds) {
  if (seconds < FRESH_S) return "just now";
  return seconds < 60 ? `${Math.floor(seconds)} s ago` : `${Math.floor(seconds / 60)} min ago`;
}

export function showNow({ states, threshold }, now_s) {
  // A stir just after a gesture does not take the gesture's place.
  const gestures = events.filter((event) => event.kind === "event");
  const last = gestures.findLast((e) => e.reported && now_s - e.time_s < FRESH_S) ?? gestures.at(-1);
  const held = Object.values(states).filter((state) => state.label !== null);
  const shown = last ?? held[0];
  const age_s = shown && Math.max(0, now_s - shown.time_s);
  const unsure = last?.reported === false;
  $("now").classList.toggle("fresh", Boolean(shown) && (!last || age_s < FRESH_S));
  $("now").classList.toggle("unsure", unsure);
  if (shown) {
    const when = ago(age_s);
    write("now-label", unsure ? "Not sure" : shown.label);
    write("now-detail", unsure ? `${when}, most like ${last.label}` : last ? when : `began ${when}`);
  } else {
    write("now-label", model.classes.length ? "Watching" : "Nothing taught");
    write("now-detail", model.classes.length ? "Events appear here." : "Teach a class to begin.");
  }
  write("now-confidence", shown ? percent(shown.confidence) : "–");
  $("now-bar").value = shown?.confidence ?? 0;
  $("states").replaceChildren(...(last ? held : []).map(({ label }) => make("span.tag.good.name", {}, label)));
  if (threshold !== running) {
    $("threshold").value = running = threshold;
    showEffect();
  }
  $("save-threshold").disabled = running === model.threshold;
}

export function setModel(newest) {
  model = newest;
}

/** Each recent movement is a dot at its confidence, on the slider's own scale. */
function showEffect() {
  const threshold = $("threshold").valueAsNumber;
  const judged = events.filter((event) => event.kind === "event");
  const piles = new Map();
  $("dots").replaceChildren(...judged.map(({ confidence }) => {
    const pile = Math.round(40 * confidence), below = piles.get(pile) ?? 0;
    piles.set(pile, below + 1);
    const dot = make(confidence < threshold ? "i.unsure" : "i");
    Object.assign(dot.style, { left: percent(confidence), bottom: `${(22 * below) / (below + 3)}px` });
    return dot;
  }));
  const passing = judged.filter((event) => event.confidence >= threshold).length;
  write("threshold-value", percent(threshold));
  write("effect", judged.length
    ? `Would report ${passing} of the last ${counted(judged.length, "movement")}.`
    : "A movement with less confidence is not reported.");
}

$("threshold").oninput = showEffect;
// Unlike an action, no change may be skipped: arrow keys send them in quick succession.
let sending = Promise.resolve();
$("threshold").onchange = (event) => {
  const send = action(() => post("threshold", { value: $("threshold").valueAsNumber }));
  sending = sending.then(() => send(event));
};
$("save-threshold").onclick = action(async () => {
  await sending;
  await post("threshold", { value: $("threshold").valueAsNumber, save: true });
  toast("The model now keeps this threshold.");
});
