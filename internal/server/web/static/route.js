// All that a page shows is in its address, so that a link shows the same to someone else.

/** @import { Key } from "./types.js" */
import { keyID } from "./format.js";

/** @param {string} name */
export const param = (name) => new URLSearchParams(location.search).get(name) ?? "";

/**
 * Returns the current address with some parameters changed. An empty value removes one.
 * @param {Record<string, string>} changes
 */
export function link(changes) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url.pathname + url.search;
}

/** Leads to an object of the app whose page is open. @param {Key} key */
export const objectLink = (key, container = "") => link({ tab: "resources", object: keyID(key), container, previous: "", step: "", operation: "" });

/** @returns {Key | undefined} */
export function chosenObject() {
  const [group, kind, namespace, name] = param("object").split("/");
  return name ? { group, kind, namespace, name } : undefined;
}

/** @param {string} address @param {{replace?: boolean}} [options] */
export function go(address, { replace } = {}) {
  const leaves = new URL(address, location.href).pathname !== location.pathname;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  if (leaves) scrollTo(0, 0);
  dispatchEvent(new Event("popstate"));
}

/** Changes parameters without adding to the browser's history. @param {Record<string, string>} changes */
export const adjust = (changes) => go(link(changes), { replace: true });

/** @param {MouseEvent} event */
export function followLink(event) {
  const anchor = event.target instanceof Element ? event.target.closest("a[href]:not([data-leaves])") : null;
  if (anchor instanceof HTMLAnchorElement && !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(anchor.href);
  }
}

/**
 * Moves the focus to the nearest item in an arrow key's direction.
 * @param {KeyboardEvent} event
 */
export function moveFocus(event) {
  const [dx, dy] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [0, 0];
  const { target, currentTarget } = event;
  if (dx === dy || event.altKey || event.metaKey || !(target instanceof HTMLElement && currentTarget instanceof Element && target.matches("[data-item]"))) return;
  const from = target.getBoundingClientRect();
  let best = { item: target, cost: Infinity };
  for (const item of /** @type {NodeListOf<HTMLElement>} */ (currentTarget.querySelectorAll("[data-item]"))) {
    const { left, top } = item.getBoundingClientRect();
    const [x, y] = [left - from.left, top - from.top];
    const ahead = x * dx + y * dy;
    // Sideways, an item of another row is far away. Up and down, the next row comes first.
    const cost = ahead + Math.abs(x * dy) / 4 + Math.abs(y * dx) * 2;
    if (ahead > 4 && cost < best.cost) best = { item, cost };
  }
  event.preventDefault();
  best.item.focus();
}
