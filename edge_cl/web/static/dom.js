// Small builders. Strings only ever become text nodes, so a class's name cannot be markup.

import { explain } from "./api.js";

export const BACKGROUND = "background";
export const $ = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** `make("p.quiet", {title: "…"}, "text", child)`. Children that are false or null are left out. */
export function make(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

/** Rewriting the same text would make a screen reader say it again. */
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

export function clock(seconds) {
  const whole = Math.floor(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

let toastTimer;

export function toast(text, tone = "good") {
  Object.assign($("toast"), { textContent: text, className: tone, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), tone === "good" ? 3000 : 9000);
}

/** An event handler that does `work`, once at a time, and shows what went wrong. */
export function action(work) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    $("toast").hidden = true;
    try {
      await work();
    } catch (error) {
      toast(explain(error), "bad");
    } finally {
      busy = false;
    }
  };
}

/** Resolves to whether the user agreed. With no `verb` there is only a button to close it. */
export function ask(title, body, verb, tone = "primary") {
  const dialog = $("dialog");
  const onclick = () => dialog.close();
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  const buttons = make("div.row", {},
    make("button", { type: "button", onclick }, verb ? "Cancel" : "Close"),
    verb && make(`button.${tone}`, {}, verb));
  dialog.replaceChildren(
    make("form", { onsubmit }, make("h3", { id: "dialog-title" }, title), ...body, buttons));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
