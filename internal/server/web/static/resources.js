/** @import { App, Live, Pod, Resource, SyncRequest } from "./types.js" */
import { count, keyID, keyName } from "./format.js";
import { ObjectPanel } from "./object.js";
import { Empty, inputOf, Notice, Status, Table, toneOf, When } from "./parts.js";
import { adjust, chosenObject, objectLink, param } from "./route.js";
import { useState } from "./vendor/hooks.js";
import { Fragment, h } from "./vendor/preact.js";

const firstPods = 5;

/** What is broken comes first, then what is under way or differs. @param {Resource} r */
const urgency = (r) => (toneOf(r.health ?? "") === "bad" ? 0 : r.status === "OutOfSync" || r.status === "Unknown" || (r.health && r.health !== "Healthy") ? 1 : r.health ? 2 : 3);

/** @param {{app: App, resources?: Resource[] | null, live?: Live, sync: (request: SyncRequest) => void}} props */
export function ResourcesTab({ app, resources, live, sync }) {
  const [ticked, setTicked] = useState(/** @type {string[]} */ ([]));
  if (!resources) return h("p", { class: "muted" }, app.noStatus ? "" : "Loading…");
  const words = param("q").toLowerCase().split(/\s+/);
  const found = resources
    .filter((r) => words.every((word) => [keyName(r), r.namespace, r.status, r.health].join(" ").toLowerCase().includes(word)))
    .sort((a, b) => urgency(a) - urgency(b) || keyName(a).localeCompare(keyName(b), "en", { numeric: true }));
  const chosen = resources.filter((r) => ticked.includes(keyID(r)));
  const differing = resources.filter((r) => r.status === "OutOfSync");
  const tick = (/** @type {string} */ id) => setTicked(ticked.includes(id) ? ticked.filter((other) => other !== id) : [...ticked, id]);
  const syncChosen = () => sync({ resources: chosen.map(({ group, kind, namespace, name }) => ({ group, kind, namespace, name })) });
  const pods = Map.groupBy(live?.pods ?? [], (pod) => keyID(pod.owner));
  const object = chosenObject();
  return h(Fragment, null,
    live?.unread && h(Notice, { of: "warning" }, `Pods, events and logs cannot be shown: ${live.unread}`),
    h("div", { class: "tools" },
      h("input", { type: "search", "aria-label": "Search objects", placeholder: `Search ${count(resources.length, "object")}  ( / )`, value: param("q"), onInput: (/** @type {Event} */ e) => adjust({ q: inputOf(e).value }) }),
      h("span", { class: "grow" }),
      app.mayOperate && differing.length > 0 && h("button", { onClick: () => setTicked(differing.map(keyID)) }, `Select the ${differing.length} out of sync`),
      app.mayOperate && h("button", { id: "sync-selected", disabled: chosen.length === 0, onClick: syncChosen }, `Sync ${chosen.length || "the"} selected…`)),
    h("div", { class: object ? "split even" : "" },
      h("div", { class: "card scroll" }, found.length === 0 ? h(Empty, { title: "No object matches" })
        : h(Table, { class: "resources", label: "Objects", columns: ["Object", "Namespace", "Sync", "Health", "Detail"] },
          found.map((r) => h(Rows, { key: keyID(r), r, own: pods.get(keyID(r)), ticked: ticked.includes(keyID(r)), tick: app.mayOperate ? () => tick(keyID(r)) : undefined })))),
      object && h(ObjectPanel, { key: keyID(object), app, chosen: object, live })));
}

/** @param {{r: Resource, own?: Pod[], ticked: boolean, tick?: () => void}} props */
function Rows({ r, own = [], ticked, tick }) {
  const [all, setAll] = useState(false);
  const pods = own.toSorted((a, b) => Number(a.health === "Healthy") - Number(b.health === "Healthy"));
  return h(Fragment, null,
    h("tr", { class: param("object") === keyID(r) ? "chosen" : "" },
      h("td", null, h("div", { class: "pick" },
        tick && h("label", null, h("input", { type: "checkbox", "aria-label": `Select ${keyName(r)}`, checked: ticked, disabled: !r.status, onChange: tick })),
        h("a", { class: "name wrap", href: objectLink(r), title: keyName(r) }, h("span", { class: "muted" }, `${r.kind}/`), r.name), r.hook && h("span", { class: "tag hook" }, "hook"))),
      h("td", { class: "muted clip" }, r.namespace),
      h("td", null, h(Status, { of: r.status })),
      h("td", null, h(Status, { of: r.health })),
      h("td", { class: "muted wrap" }, r.extra ? r.kept ?? "no longer in the source" : r.message)),
    (all ? pods : pods.slice(0, firstPods)).map((pod) => h(PodRow, { key: pod.name, pod })),
    !all && pods.length > firstPods && h("tr", { class: "pod" }, h("td", { colSpan: 5 }, h("button", { class: "link", onClick: () => setAll(true) }, `and ${pods.length - firstPods} more pods`))));
}

/** @param {{pod: Pod}} props */
function PodRow({ pod }) {
  return h("tr", { class: param("object") === keyID(pod) ? "pod chosen" : "pod" },
    h("td", { class: "wrap", colSpan: 3 }, h("a", { class: "name", href: objectLink(pod) }, h("span", { class: "muted" }, "Pod/"), pod.name)),
    h("td", null, h(Status, { of: pod.health })),
    h("td", { class: "muted" }, `${pod.state} · ${pod.ready}/${pod.containers} ready · ${count(pod.restarts, "restart")} · `, h(When, { at: pod.createdAt })));
}
