// Small parts that several pages share.

/** @import { ComponentChildren } from "./vendor/preact.js" */
/** @import { Fault, Key } from "./types.js" */
import { ago, capital, keyName } from "./format.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** @type {Record<string, string[]>} */
const wordsByTone = {
  good: ["Healthy", "Synced", "Succeeded", "done"],
  busy: ["Progressing", "Running", "running"],
  wait: ["waiting", "Interrupted"],
  warn: ["OutOfSync", "Missing", "warning", "Warnings"],
  bad: ["Degraded", "Failed", "failed", "error", "Errors"],
  stop: ["Terminated", "Superseded", "Suspended", "stopped"],
};

/** Each tone has a shape as well as a colour. @type {Record<string, string>} */
const shapes = {
  good: "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5M5.3 8.2l1.9 1.9l3.5-4",
  busy: "M8 1.75a6.25 6.25 0 1 0 6.25 6.25",
  wait: "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5M8 4.8V8l2.2 1.5",
  warn: "M8 2.2L1.8 13.3h12.4zM8 6.6v2.8M8 11.3v.1",
  bad: "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4",
  stop: "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5M5.4 8h5.2",
  idle: "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5",
};

/** @param {string} word */
export const toneOf = (word) => Object.keys(wordsByTone).find((tone) => wordsByTone[tone].includes(word)) ?? "idle";

/** @param {{of: string}} props */
export function Icon({ of }) {
  return h("svg", { class: `icon ${toneOf(of)}`, viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: shapes[toneOf(of)] }));
}

/** @param {{of?: string, children?: ComponentChildren}} props */
export function Status({ of, children }) {
  if (!of) return h("span", { class: "muted none" }, "–");
  return h("span", { class: `status ${toneOf(of)}` }, h(Icon, { of }), children ?? of);
}

/** @param {{of: "error" | "warning" | "note", children?: ComponentChildren}} props */
export function Notice({ of, children }) {
  return h("div", { class: `notice ${toneOf(of)}`, role: of === "error" ? "alert" : "status" }, of !== "note" && h(Icon, { of }), h("div", null, children));
}

/** @param {{title: string, children?: ComponentChildren}} props */
export function Empty({ title, children }) {
  return h("div", { class: "empty" }, h("h2", null, title), children && h("p", null, children));
}

/** Says that a page is not live. The style sheet then takes the colour out of the rest. @param {{fault: Fault | null}} props */
export function Stale({ fault }) {
  return fault && h("div", { class: "stale" }, h(Notice, { of: "error" },
    h("strong", null, `This page is not up to date, since ${fault.since.toLocaleTimeString()}. `), capital(fault.message)));
}

/** Stands in for a page that has nothing to show. @param {{fault: Fault | null, what: string}} props */
export function Unavailable({ fault, what }) {
  if (!fault) return h("p", { class: "muted" }, "Loading…");
  const title = { 403: `You may not see this ${what}`, 404: `There is no such ${what}` }[fault.code] ?? `This ${what} cannot be shown now`;
  return h("div", { class: "empty" }, h("h1", null, title), h("p", null, capital(fault.message)), h("p", null, h("a", { href: "/" }, "All apps")));
}

/** @param {{keys: Key[]}} props */
export function Objects({ keys }) {
  return h("ul", { class: "objects", tabIndex: 0 }, keys.map((key) => h("li", null, keyName(key), " ", h("span", { class: "muted" }, key.namespace))));
}

// eslint-disable-next-line no-control-regex -- A terminal's colour codes would show as noise.
const colours = /\x1b\[[0-9;]*m/g;

/** It stays at the end as lines arrive, unless the reader has scrolled up. @param {{lines: string[]}} props */
export function LogText({ lines }) {
  const ref = useRef(/** @type {HTMLPreElement | null} */ (null));
  const box = ref.current;
  const atEnd = !box || box.scrollHeight - box.scrollTop - box.clientHeight < 24;
  const text = lines.join("\n").replace(colours, "");
  useLayoutEffect(() => void (atEnd && ref.current?.scrollTo(0, ref.current.scrollHeight)), [text]);
  return h("pre", { class: "log", tabIndex: 0, ref }, text);
}

/** @param {{at: string}} props */
export function When({ at }) {
  return h("time", { dateTime: at, title: new Date(at).toLocaleString() }, ago(at));
}

/** @param {{columns: ComponentChildren[], label: string, class: string, children?: ComponentChildren}} props */
export function Table({ columns, label, class: name, children }) {
  return h("table", { class: name, "aria-label": label },
    h("thead", null, h("tr", null, columns.map((column) => h("th", { scope: "col" }, column)))),
    h("tbody", null, children));
}

/** @param {{pairs: [string, ComponentChildren][]}} props */
export function Facts({ pairs }) {
  return h("dl", { class: "facts" }, pairs.map(([name, value]) => !!value && h("div", { key: name }, h("dt", null, name), h("dd", null, value))));
}

/** Draws the component again at an interval, for the times that it shows. @param {number} millis */
export function useClock(millis) {
  const [, setNow] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), millis);
    return () => clearInterval(timer);
  }, [millis]);
}

/** @param {string} title */
export function useTitle(title) {
  useEffect(() => void (document.title = `${title} · Foresail`), [title]);
}

/** @param {Event} event */
export const inputOf = (event) => /** @type {HTMLInputElement} */ (event.currentTarget);
