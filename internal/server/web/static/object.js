// One object of an app, as it is in the cluster, and the causes of bad health.

/** @import { Action, App, Cause, Key, Live, LiveObject } from "./types.js" */
import { call, pathOf } from "./api.js";
import { Dialog, Field, Tick } from "./dialog.js";
import { capital, count, keyID, keyName } from "./format.js";
import { Facts, Icon, inputOf, LogText, Notice, Status, When } from "./parts.js";
import { adjust, link, objectLink, param } from "./route.js";
import { useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { Fragment, h } from "./vendor/preact.js";

const firstCauses = 3;

/** @param {{causes?: Cause[]}} props */
export function Causes({ causes = [] }) {
  const [all, setAll] = useState(false);
  const telling = causes.filter((cause) => cause.pod || cause.event || cause.health === "Degraded");
  if (telling.length === 0) return null;
  return h("section", { class: "card causes", "aria-label": "Why it is not healthy" },
    (all ? telling : telling.slice(0, firstCauses)).map((cause) => h(CauseItem, { key: keyID(cause.object) + cause.pod, cause })),
    !all && telling.length > firstCauses && h("button", { class: "link", onClick: () => setAll(true) }, `and ${telling.length - firstCauses} more`));
}

/** @param {{cause: Cause}} props */
function CauseItem({ cause }) {
  const { object, pod, container, exitCode, exitReason } = cause;
  const podLink = pod && objectLink({ kind: "Pod", namespace: object.namespace, name: pod }, container);
  return h("div", { class: "cause" },
    h("div", { class: "line" }, h(Status, { of: exitCode ? "failed" : cause.health }, cause.reason ?? cause.health), h("a", { class: "wrap", href: objectLink(object) }, keyName(object))),
    h(Facts, { pairs: [
      ["Pod", podLink && [h("a", { href: podLink }, pod), cause.otherPods && ` and ${cause.otherPods} more`]], ["Container", container],
      ["Exit code", exitCode !== undefined && `${exitCode}${exitReason && exitReason !== "Error" ? ` (${exitReason})` : ""}`], ["Restarts", cause.restarts],
    ] }),
    [cause.message ?? (pod ? "" : cause.symptom), cause.event && `Last warning: ${cause.event}`].map((text) => text && h("p", { class: "wrap" }, text)),
    cause.log && h(LogText, { lines: cause.log }),
    cause.unread?.map((text) => h("p", { class: "sub wrap" }, `Not read: ${text}`)));
}

/** @param {{app: App, chosen: Key, live?: Live}} props */
export function ObjectPanel({ app, chosen, live }) {
  const [asked, setAsked] = useState(/** @type {{object: LiveObject, action?: Action} | null} */ (null));
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => ref.current?.focus({ preventScroll: true }), []);
  const object = live?.object && keyID(live.object) === keyID(chosen) ? live.object : undefined;
  return h("aside", { class: "card panel", "aria-label": "Object", ref, tabIndex: -1 },
    h("button", { class: "quiet close", "aria-label": "Close the object", onClick: () => adjust({ object: "", container: "", previous: "" }) }, "×"),
    h("h2", null, keyName(chosen)),
    object?.notes?.map((text) => h(Notice, { of: "note" }, text)),
    !object ? h("p", { class: "muted" }, live?.unread ?? "Loading…")
      : !object.uid ? !object.notes && h("p", { class: "muted" }, "It is not in the cluster.")
        : h(Details, { object, ask: (action) => setAsked({ object, action }) }),
    asked && h(ActionDialog, { app, ...asked, close: () => setAsked(null) }));
}

/** @param {Action} action */
const titleOf = (action) => action.displayName ?? capital(action.name.replaceAll("-", " "));

/** @param {{object: LiveObject, ask: (action?: Action) => void}} props */
function Details({ object, ask }) {
  const views = { ...(object.containers && { log: "Log" }), manifest: "Manifest", events: `Events (${object.events?.length ?? 0})` };
  const view = param("view") in views ? param("view") : Object.keys(views)[0];
  return h(Fragment, null,
    h("div", { class: "actions" },
      object.actions?.map((action) => h("button", { class: "small", "data-action": action.name, disabled: action.disabled, onClick: () => ask(action) }, `${titleOf(action)}…`)),
      object.mayDelete && h("button", { class: "small danger", id: "delete-object", onClick: () => ask() }, "Delete…")),
    h("nav", { class: "tabs", "aria-label": "Views of the object" }, Object.entries(views).map(([name, title]) =>
      h("a", { href: link({ view: name }), "aria-current": name === view ? "page" : undefined }, title))),
    view === "log" ? h(Log, { object })
      : view === "events" ? h(Events, { object })
        : h("pre", { class: "manifest", tabIndex: 0 }, object.manifest));
}

/** @param {{object: LiveObject}} props */
function Log({ object: { containers = [], log } }) {
  return h(Fragment, null,
    h("div", { class: "actions" },
      containers.length > 1 && h("select", { "aria-label": "Container", value: param("container"), onChange: (/** @type {Event} */ e) => adjust({ container: inputOf(e).value }) },
        h("option", { value: "" }, "The default container"), containers.map((name) => h("option", { value: name }, name))),
      h(Tick, { id: "previous", checked: !!param("previous"), set: (on) => adjust({ previous: on ? "1" : "" }) }, "Before the last restart")),
    log ? h(LogText, { lines: log }) : h("p", { class: "muted" }, "There are no lines."));
}

/** @param {{object: LiveObject}} props */
function Events({ object: { events } }) {
  if (!events) return h("p", { class: "muted" }, "There are no events.");
  return h("ul", { class: "events" }, events.toReversed().map((event) => h("li", { class: "item" }, h(Icon, { of: event.type.toLowerCase() }),
    h("div", null, `${event.reason}: ${event.message}`, h("div", { class: "sub" }, `${keyName(event.object)} · ${count(event.count, "time")} · `, h(When, { at: event.time }))))));
}

/** Without an action, it deletes the object. @param {{app: App, object: LiveObject, action?: Action, close: () => void}} props */
function ActionDialog({ app, object: { group, kind, namespace, name, uid }, action, close }) {
  const [parameters, setParameters] = useState(/** @type {Record<string, string>} */ ({}));
  const object = { group, kind, namespace, name };
  const verb = action ? titleOf(action) : "Delete";
  return h(Dialog, {
    title: `${verb}: ${keyName(object)}`, action: verb, tone: action ? "primary" : "danger", ready: true, close,
    act: () => call("POST", `${pathOf(app)}/action`, { object, uid, parameters, action: action?.name, delete: !action }),
  },
  h("p", null, `This ${action ? "changes it" : "deletes it and all that it owns"} now, in ${[namespace, app.cluster ?? "this cluster"].filter(Boolean).join(" of ")}. The source stays as it is.`),
  action?.params?.map(({ name: id }) => h(Field, { id: `parameter-${id}`, label: id, value: parameters[id] ?? "", set: (value) => setParameters({ ...parameters, [id]: value }) })));
}
