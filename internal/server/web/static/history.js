/** @import { App, Operation, Step, Try } from "./types.js" */
/** @import { GraphProps } from "./graph.js" */
import { count, duration, elapsed, headline, shortRevision } from "./format.js";
import { Icon, inputOf, Status, Table, toneOf, When } from "./parts.js";
import { link, moveFocus } from "./route.js";
import { isActive, nameOf, stageOf, stateOf, verbOf } from "./steps.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** A timeline with more steps than this shows only the critical ones, the failed ones and the longest. */
const crowd = 16;

/** @param {{app: App, chosen: Operation, rollBack: (release: number) => void}} props */
export function History({ app, chosen, rollBack }) {
  const busy = app.operation?.outcome === "Running";
  // After a sync that failed halfway, the way back is the last release itself.
  const current = app.history.find((op) => op.kind !== "test" && !op.selection);
  return h("div", { class: "card scroll history", onKeyDown: moveFocus },
    h(Table, { class: "operations", label: "Operations", columns: ["Operation", "Release", "Revision", "Started", "Took", "By", h("span", { class: "unseen" }, "Actions")] },
      app.history.map((op) => h("tr", { key: op.id, class: op === chosen ? "chosen" : "" },
        h("td", null, h("a", { class: "name", href: link({ operation: op.id, step: "" }), "aria-current": op === chosen, "data-item": true }, h(Status, { of: op.outcome }, headline(op)))),
        h("td", null, op.release ?? h(Status, null)),
        h("td", null, h("code", { title: op.revision }, shortRevision(op.revision))),
        h("td", null, h(When, { at: op.startedAt })),
        h("td", null, op.finishedAt && duration(elapsed(op))),
        h("td", { class: "muted clip", title: op.by }, op.by),
        h("td", { class: "end" }, op.release && (op === current ? h("span", { class: "muted" }, "current")
          : app.mayOperate && h("button", { class: "small", disabled: busy, "aria-label": `Roll back to release ${op.release}`, onClick: () => rollBack(op.release ?? 0) }, "Roll back…")))))));
}

/** Round times for the axis. @param {number} span */
function ticks(span) {
  const power = 10 ** Math.floor(Math.log10(span / 5));
  const interval = [1, 2, 5, 10].map((factor) => factor * power).find((size) => span / size <= 6) ?? span;
  return Array.from({ length: Math.ceil((span * 0.94) / interval) }, (_, i) => i * interval);
}

/** @param {GraphProps & {op: Operation, critical: string[]}} props */
export function Timeline({ plan, op, critical, chosen, choose }) {
  const [all, setAll] = useState(false);
  const start = Date.parse(op.startedAt);
  const offset = (/** @type {Step | Try} */ step) => Date.parse(step.startedAt ?? "") - start;
  const length = (/** @type {Step | Try} */ step) => (step.finishedAt || (isActive(step) && op.outcome === "Running") ? elapsed(step) : 0);
  const tries = (/** @type {Step} */ step) => [...(step.earlier ?? []), step].filter((one) => one.startedAt);
  const ran = plan.work.filter((step) => tries(step).length > 0).sort((a, b) => offset(tries(a)[0]) - offset(tries(b)[0]));
  const span = Math.max(10, ...ran.flatMap(tries).map((one) => offset(one) + length(one)));
  const longest = new Set(ran.toSorted((a, b) => length(b) - length(a)).slice(0, Math.max(4, crowd - critical.length)));
  const shown = all || ran.length <= crowd ? ran : ran.filter((step) => critical.includes(step.id) || longest.has(step) || tries(step).some((one) => one.status === "failed") || step.id === chosen);
  const percent = (/** @type {number} */ millis) => `${(100 * millis) / span}%`;
  return h("div", { class: "timeline", style: { "--tick": percent(ticks(span)[1]) }, onKeyDown: moveFocus },
    h("div", { class: "row axis", "aria-hidden": "true" }, h("span", null), h("span", null),
      h("span", { class: "track" }, ticks(span).map((at) => h("span", { class: "tick", style: { left: percent(at) } }, at ? duration(at) : "0")))),
    shown.map((step) => h("button", { key: step.id, class: `row ${critical.includes(step.id) ? "critical" : ""}`, "aria-pressed": step.id === chosen, "data-item": true, onClick: () => choose(step.id) },
      h("span", { class: "label", title: `${nameOf(step)}: ${verbOf(step)}` }, h(Icon, { of: step.status }), h("span", { class: "wrap" }, nameOf(step), h("span", { class: "muted" },
        step.phase === "Cleanup" && ` ${step.action === "restore" ? stateOf(step) : verbOf(step)}`, step.earlier && ` tried before`))),
      h("span", { class: "muted clip stage-name" }, stageOf(step)),
      h("span", { class: "track" }, tries(step).map((one) => h("span", { class: `span ${toneOf(one.status)}`, style: { left: percent(offset(one)), width: percent(length(one)) } }))),
      h("span", { class: "muted end" }, critical.includes(step.id) && h("span", { class: "unseen" }, "on the critical path, "), length(step) >= 1 && duration(length(step))))),
    h("footer", null,
      h("span", { class: "key" }, h("span", { class: "swatch" }), "Critical path: the steps that set its length"),
      ran.length > crowd && h("label", null, h("input", { type: "checkbox", checked: all, onChange: (/** @type {Event} */ e) => setAll(inputOf(e).checked) }), `Show all ${count(ran.length, "step")}`),
      h("a", { href: link({ tab: "" }) }, "Show as a graph")));
}
