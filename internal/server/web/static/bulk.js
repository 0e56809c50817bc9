// Syncs or refreshes many apps, each as if by itself.

/** @import { Key, Review, Summary } from "./types.js" */
import { call, hasChanged, messageOf, pathOf } from "./api.js";
import { Dialog, stay, Tick } from "./dialog.js";
import { count, keyName, shortRevision } from "./format.js";
import { Attempt, review, tooLate } from "./operate.js";
import { Status, Table } from "./parts.js";
import { useEffect, useMemo, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** A browser opens six connections to a host, and the list and a cancellation need theirs. */
const atOnce = 3;

/** @typedef {{app: Summary, shown?: Review, status?: string, note?: string, waits?: boolean, done?: boolean, attempt?: Attempt}} Item */

/** @param {Item[]} items @param {() => boolean} stopped @param {(item: Item) => Promise<void>} work */
async function eachOf(items, stopped, work) {
  const queue = items.values();
  await Promise.all(Array.from({ length: atOnce }, async () => {
    for (const item of queue) if (!stopped()) await work(item);
  }));
}

/** @param {Review} shown @param {boolean} prune */
function describe({ plan, diff, revision }, prune) {
  /** @type {{key?: Key, verb?: string}[]} */
  const changes = diff?.objects.map((o) => ({ key: o, verb: o.extra ? (prune && !o.kept ? "prune" : "") : o.change ?? "update" }))
    ?? plan?.steps?.map((step) => ({ key: step.object, verb: step.action === "delete" ? "prune" : step.action === "apply" ? step.change : "" })) ?? [];
  const byVerb = Map.groupBy(changes.filter(({ verb }) => verb && verb !== "unchanged"), ({ verb }) => verb);
  const parts = [...byVerb].map(([verb, all]) =>
    (verb === "prune" || verb === "recreate" ? `${verb} ${all.map(({ key }) => key && keyName(key)).join(", ")}` : `${verb} ${count(all.length, "object")}`));
  return [shortRevision(revision), parts.join("; ") || "no object changes"].filter(Boolean).join(": ");
}

/** Its items change in place. @param {Summary[]} apps @param {unknown[]} dependencies */
function useItems(apps, dependencies) {
  const [, setDrawn] = useState(0);
  const batch = useMemo(() => ({ items: apps.map((app) => /** @type {Item} */ ({ app })), stopped: false, closed: false, timer: 0 }), dependencies);
  useEffect(() => () => void (batch.closed = true), [batch]);
  const update = (/** @type {Item} */ item, /** @type {Partial<Item>} */ change) => {
    Object.assign(item, change);
    batch.timer ||= setTimeout(() => {
      batch.timer = 0;
      setDrawn((n) => n + 1);
    }, 100);
  };
  return { batch, update };
}

/** @param {{items: Item[], detail: (item: Item) => string}} props */
function Items({ items, detail }) {
  return h("div", { class: "card scroll" }, h(Table, { class: "bulk", label: "The chosen apps", columns: ["App", "What happens"] },
    items.map((item) => h("tr", { key: pathOf(item.app) },
      h("td", { class: "name wrap" }, item.app.name),
      h("td", { class: "wrap" }, item.note && h("div", null, h(Status, { of: item.status }, item.note)), detail(item))))));
}

/** @param {{apps: Summary[], close: () => void}} props */
export function RefreshMany({ apps, close }) {
  const { batch, update } = useItems(apps, []);
  const left = batch.items.filter((item) => !item.done);
  const act = async () => {
    batch.stopped = false;
    await eachOf(left, () => batch.stopped, (item) => call("POST", `${pathOf(item.app)}/refresh`).then(
      () => update(item, { done: true, status: "done", note: "Asked for" }),
      (refusal) => update(item, { status: "failed", note: messageOf(refusal) })));
    return left.some((item) => !item.done) && stay;
  };
  return h(Dialog, { title: `Refresh ${count(batch.items.length, "app")}`, action: "Refresh", tone: "primary", size: "medium", ready: true, close, act, cancel: () => void (batch.stopped = true) },
    h(Items, { items: batch.items, detail: (item) => (item.note ? "" : "It looks for a new revision.") }));
}

/** @param {{apps: Summary[], close: () => void}} props */
export function SyncMany({ apps, close }) {
  const [prune, setPrune] = useState(false);
  const [begun, setBegun] = useState(false);
  const { batch, update } = useItems(apps, [prune]);
  const requestOf = (/** @type {Item} */ item) => ({ prune, byDiff: item.app.kind !== "cli" });
  const look = (/** @type {Item} */ item) => review(item.app, requestOf(item)).then(
    (shown) => update(item, shown.confirmed ? { shown, waits: false, note: item.waits ? "" : item.note }
      : { waits: true, status: "waiting", note: "Left out until the controller has a diff of it." }),
    (refusal) => update(item, { waits: false, status: "failed", note: `Left out: ${messageOf(refusal)}` }));
  // The controller stores a diff a moment after it reports the difference.
  const lookAt = async (/** @type {Item[]} */ items) => {
    await eachOf(items, () => batch.closed, look);
    if (!batch.closed) setTimeout(() => lookAt(batch.items.filter((item) => item.waits)), 2000);
  };
  useEffect(() => void lookAt(batch.items), [batch]);
  const left = batch.items.filter((item) => item.shown && !item.done);
  const start = async (/** @type {Item} */ item) => {
    item.attempt = new Attempt(item.app);
    try {
      const outcome = item.shown && await item.attempt.run(requestOf(item), item.shown);
      update(item, outcome === "started" ? { done: true, status: "done", note: "Started" } : { status: "stopped", note: outcome === "late" ? tooLate : "Cancelled" });
    } catch (refusal) {
      update(item, { status: "failed", note: `Not synced: ${messageOf(refusal)}`, shown: hasChanged(refusal) ? undefined : item.shown });
      if (hasChanged(refusal)) await look(item);
    }
    item.attempt = undefined;
  };
  const act = async () => {
    batch.stopped = false;
    setBegun(true);
    await eachOf(left, () => batch.stopped, start);
    return batch.items.some((item) => !item.done) && stay;
  };
  const cancel = () => {
    batch.stopped = true;
    batch.items.forEach((item) => item.attempt?.cancel());
  };
  const known = batch.items.every((item) => item.shown || item.note);
  return h(Dialog, {
    title: `Sync ${count(batch.items.length, "app")}`, action: `Sync ${count(left.length, "app")}`, tone: "primary", size: "medium", close, act, cancel,
    ready: known && left.length > 0, over: begun && left.length === 0,
    options: h(Tick, { id: "prune", checked: prune, disabled: begun, set: setPrune }, "Prune: delete what is no longer wanted"),
  },
  h("p", { class: "muted" }, "Each sync runs its hooks. One that would do anything else than is listed here is refused."),
  h(Items, { items: batch.items, detail: (item) => (item.shown ? describe(item.shown, prune) : item.note ? "" : "Comparing…") }));
}
