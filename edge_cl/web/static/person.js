// Buttons that direct the simulated person.

import { post } from "./api.js";
import { $, action, make } from "./dom.js";

const LASTING_S = 8;

let lesson = null;

export function showMovements({ simulator, classes }) {
  $("person").hidden = $("simulated").hidden = !simulator;
  if (!simulator) return;
  const button = (lasting) => (name) =>
    make(classes.includes(name) ? "button.small" : "button.small.untaught",
      { onclick: action(() => post("perform", { name, ...amount(lasting) })) }, name);
  $("movements").replaceChildren(
    ...simulator.events.map(button(false)), ...simulator.lasting.map(button(true)));
}

/** During a lesson, one press supplies all that it still needs. */
function amount(lasting) {
  const { phase, wanted_s, elapsed_s, wanted_takes, takes } = lesson ?? {};
  if (lasting) return { seconds: phase === "catching" && wanted_s ? wanted_s - elapsed_s + 0.5 : LASTING_S };
  return { times: phase === "catching" && wanted_takes ? wanted_takes - takes.length : 1 };
}

export function followLesson(current) {
  lesson = current;
  for (const button of $("movements").children) button.disabled = lesson?.phase === "countdown";
}
