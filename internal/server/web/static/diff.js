/** @import { App, DiffView, Resource } from "./types.js" */
import { count, keyID, keyName, shortRevision } from "./format.js";
import { Empty, Notice } from "./parts.js";
import { useState } from "./vendor/hooks.js";
import { Fragment, h } from "./vendor/preact.js";

/** With more objects than this, each diff is closed until it is asked for. */
const openDiffs = 12;

/** The objects that differ. In a sync's dialog, it knows whether that prunes. @param {{app: App, diff?: DiffView | null, prune?: boolean}} props */
export function Diffs({ app, diff, prune = true }) {
  if (!diff) return h("p", { class: "muted" }, app.noStatus ? "" : "Comparing…");
  const { objects, compared, revision } = diff;
  if (!compared) {
    return h("div", { class: "card" }, h(Empty, { title: "There is no diff" },
      app.outdated ? "The Application has changed, and the controller has yet to compare it." : "The controller has not been able to compare this app."));
  }
  const against = app.kind === "cli" ? "the manifests that were last synced" : `the source${revision ? ` at ${shortRevision(revision)}` : ""}`;
  return h(Fragment, null,
    h("p", { class: "tools muted" }, `The cluster against ${against}${objects.length ? `: ${count(objects.length, "object")}` : ""}. Secrets' values are masked.`),
    objects.length === 0 && h("div", { class: "card" }, h(Empty, { title: "Nothing differs" })),
    h("div", { class: "stack" }, objects.map((item) => h(Diff, { key: keyID(item), item, prune, opened: objects.length <= openDiffs }))));
}

/** @param {{item: Resource, prune: boolean, opened: boolean}} props */
function Diff({ item, prune, opened }) {
  const [open, setOpen] = useState(opened);
  const left = item.kept ?? (item.extra && !prune ? "It is no longer in the source, and pruning is off." : "");
  const lines = (!left && item.diff?.trimEnd().split("\n").slice(2)) || [];
  const tally = (/** @type {string} */ sign) => lines.filter((line) => line.startsWith(sign)).length;
  return h("details", { class: "card diff", open, onToggle: (/** @type {ToggleEvent} */ event) => setOpen(event.newState === "open") },
    h("summary", null, h("span", { class: "name" }, keyName(item)), h("span", { class: "tag" }, left ? "left in place" : item.extra ? "prune" : item.change ?? "differs"),
      h("span", { class: "muted" }, item.namespace), lines.length > 0 && h("span", { class: "tally" }, h("ins", null, `+${tally("+")}`), " ", h("del", null, `−${tally("-")}`))),
    item.refusal && h(Notice, { of: "warning" }, `The server would refuse it: ${item.refusal}`),
    open && (lines.length === 0 ? h("p", { class: "muted" }, left || "There is no diff of this object yet. The controller works it out while no operation runs.")
      : h("pre", { tabIndex: 0 }, lines.map((line) => h({ "+": "ins", "-": "del", "@": "em" }[line[0]] ?? "span", null, line + "\n")))));
}
