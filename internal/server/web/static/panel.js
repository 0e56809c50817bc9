// The side panel: the chosen step or group, or else the operation as a whole.

/** @import { ComponentChildren } from "./vendor/preact.js" */
/** @import { Operation, Progress, Step, StepDetail } from "./types.js" */
/** @import { GraphProps } from "./graph.js" */
import { capital, count, keyName } from "./format.js";
import { groupName } from "./graph.js";
import { groupOf } from "./layout.js";
import { Facts, Icon, LogText, Notice, Status, When } from "./parts.js";
import { objectLink } from "./route.js";
import { byUrgency, endsStage, isActive, isMet, nameOf, stageOf, stateOf, verbOf } from "./steps.js";
import { useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { Fragment, h } from "./vendor/preact.js";

const firstItems = 8;

/**
 * Without an operation, the plan has not run.
 * @typedef {GraphProps & {progress: Progress, op?: Operation, detail?: StepDetail | null, toggle?: (group: string) => void}} PanelProps
 */

/** @param {PanelProps} props */
export function Panel(props) {
  const { plan, chosen, choose } = props;
  const step = plan.byID.get(chosen);
  const group = plan.steps.filter((one) => groupOf(one) === chosen);
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  // A button in here is gone once it has been pressed, so the panel takes the focus from it.
  const hadFocus = ref.current?.contains(document.activeElement);
  useLayoutEffect(() => void (hadFocus && ref.current?.focus({ preventScroll: true })), [chosen]);
  return h("aside", { class: "card panel", "aria-label": "Details", key: chosen, ref, tabIndex: -1 },
    (step || group.length > 0) && h("button", { class: "quiet close", "aria-label": "Close the details", onClick: () => choose("") }, "×"),
    step ? h(StepDetails, { ...props, step }) : group.length > 0 ? h(GroupDetails, { ...props, group }) : h(Overview, props));
}

/** A list that is left out when empty, and cut when long. @param {{title: string, items?: ComponentChildren[], first?: number}} props */
function Section({ title, items = [], first = firstItems }) {
  const [all, setAll] = useState(false);
  if (items.length === 0) return null;
  return h("section", null, h("h3", null, title),
    h("ul", null, (all ? items : items.slice(0, first)).map((item) => h("li", null, item))),
    !all && items.length > first && h("button", { class: "link", onClick: () => setAll(true) }, `and ${items.length - first} more`));
}

/** @param {PanelProps} props @param {Step} step @param {ComponentChildren} note @param {string} [status] */
function stepItem({ choose }, step, note, status = step.status) {
  return h("div", { class: "item" }, h(Icon, { of: status }),
    h("div", null, h("button", { class: "link", onClick: () => choose(step.id) }, nameOf(step)), h("div", { class: "sub" }, note)));
}

/** @param {PanelProps} props */
function Overview(props) {
  const { plan, progress, op } = props;
  const item = (/** @type {Step} */ step) => stepItem(props, step, step.message ?? stateOf(step));
  const hooks = op?.hooks?.flatMap((hook) => {
    const step = plan.byID.get(hook.step);
    const hasOutput = ["Job", "Pod"].includes(step?.object?.kind ?? "") || hook.outcome !== "Succeeded";
    return step && hasOutput ? stepItem(props, step, [hook.phase, hook.exitCode !== undefined && `exit code ${hook.exitCode}`, hook.hasLog && "log saved"].filter(Boolean).join(" · ")) : [];
  });
  const early = plan.work.filter((step) => step.early && step.change !== "unchanged").map((step) => {
    const [use] = plan.users(step).toSorted((a, b) => Number(b.step.hook ?? 0) - Number(a.step.hook ?? 0));
    return stepItem(props, step, use && `before ${nameOf(use.step)}, ${use.edge.reason}`);
  });
  const changes = Map.groupBy(plan.work.filter((step) => !op || (step.effect && !(step.effect === "ran" && isActive(step)))), (step) => (op ? step.effect ?? "" : verbOf(step)));
  return h(Fragment, null,
    h("h2", null, op ? "Summary" : "The plan"),
    h("p", { class: "muted" }, [...changes].map(([word, steps]) => `${steps.length} ${op || word === "unchanged" ? word : `to ${word}`}`).join(", ") || "Nothing has been changed."),
    h(Section, { title: "Failed", items: plan.work.filter((step) => step.status === "failed").map(item) }),
    h(Section, { title: op?.outcome === "Running" ? "Waiting for" : "Was waiting for", items: plan.work.filter((step) => isActive(step) || (step.status === "stopped" && step.message)).map(item) }),
    h(Section, { title: "To be deleted", items: op ? [] : plan.work.filter((step) => step.action === "delete" || step.change === "recreate").map(item) }),
    h(Section, { title: "Warnings", items: progress.warnings }),
    h(Section, { title: "Hooks", items: hooks }),
    h(Section, { title: "Moved early", items: early, first: 5 }),
    h(Section, { title: "Left in place", items: progress.kept?.map(({ object, reason }) => `${keyName(object)}: ${reason}`) }),
    h(Section, { title: "Hints", items: progress.hints }),
    h("p", { class: "muted tip" }, "Choose a step to see why it is there."));
}

/** @param {PanelProps & {group: Step[]}} props */
function GroupDetails(props) {
  const { group, chosen, unfolded, toggle } = props;
  return h(Fragment, null,
    h("h2", null, groupName(group)),
    toggle && h("button", { onClick: () => toggle(chosen) }, unfolded.has(chosen) ? "Fold in the graph" : "Unfold in the graph"),
    h(Section, { title: stageOf(group[0]), first: 40, items: byUrgency(group).map((step) => stepItem(props, step, step.message ?? stateOf(step))) }));
}

/** @param {Step} step @param {Operation} [op] */
function reasonFor(step, op) {
  const open = !op || op.outcome === "Running";
  if (step.early) return `It was moved ahead of its own wave, because a hook needs it.${step.reversible && open ? " If the sync fails before that wave, it is put back." : ""}`;
  if (step.action === "delete") return `${step.phase === "Sync" ? "It is no longer in the source." : "The app is being deleted."}${step.confirm ? " Its deletion needs an approval." : ""}`;
  if (step.action === "hook") return `It is a ${step.phase} hook, so it runs once in this operation.`;
  return {
    apply: { create: "It is not in the cluster yet.", unchanged: "It already matches its manifest, so it is not written.", recreate: "It cannot be updated in place, so it is deleted and created again." }[step.change ?? ""] ?? "It differs from its manifest.",
    "await-secret": "Another object produces this Secret, and a hook must not read its old values.",
    await: "Another step depends on this object, which the operation does not write.",
    barrier: "It holds back what follows until all that it waits for is there.",
    restore: "It was updated early for a hook, and the operation did not succeed.",
    "delete-hook": "The hook's delete policy asks for it. Its result and log were saved first.",
    "stop-hook": "The operation was terminated while this hook ran.",
  }[step.action] ?? "It tidies up after a hook.";
}

/** @param {PanelProps & {step: Step}} props */
function StepDetails(props) {
  const { plan, step, op, unfolded, toggle } = props;
  const detail = props.detail?.id === step.id && props.detail.operation === op?.id ? props.detail : undefined;
  const hook = op?.hooks?.find((run) => run.step === step.id);
  const run = plan.byID.get(step.run ?? "");
  const needs = plan.needs(step).map(({ edge, needed }) => stepItem(props, needed,
    endsStage(needed) ? "an earlier phase or wave" : `${edge.until} before ${nameOf(step)}, ${edge.reason}`, isMet(edge, needed) ? "done" : needed.status));
  return h(Fragment, null,
    h("h2", null, nameOf(step)),
    op && h("p", null, h(Status, { of: step.status }, capital(step.status === "pending" ? "not started" : stateOf(step)))),
    step.message && h(Notice, { of: step.status === "failed" ? "error" : "note" }, step.message),
    h(Facts, { pairs: [
      ["Stage", stageOf(step)], ["Action", verbOf(step)], ["Namespace", step.object?.namespace], ["Exit code", hook?.exitCode?.toString()],
    ] }),
    hook && h(Log, { detail, running: hook.outcome === "Running" }),
    h(Section, { title: "Earlier tries", items: step.earlier?.map((one) => h("div", { class: "item try" }, h(Icon, { of: one.status }),
      h("div", null, `${capital(one.status)}, `, h(When, { at: one.startedAt }), h("div", { class: "sub" }, one.message)))) }),
    h(Section, { title: "Logs of earlier runs", items: detail?.earlier?.map((one) => h("details", { class: "run" },
      h("summary", null, one.outcome, one.exitCode !== undefined && `, exit code ${one.exitCode}`, ", ", h(When, { at: one.startedAt })),
      one.log ? h(LogText, { lines: one.log }) : h("p", { class: "muted" }, "It wrote nothing."))) }),
    op && step.object && h("a", { href: objectLink(step.object) }, "The object now, with its pods, events and logs"),
    h("section", null, h("h3", null, "Why it is here"), h("p", null, reasonFor(step, op)), run && stepItem(props, run, "its run, with the log")),
    h(Section, { title: "Held back by", items: plan.blockers(step).map((blocker) => stepItem(props, blocker, blocker.message ?? stateOf(blocker))) }),
    h(Section, { title: "It comes before", items: plan.users(step).map(({ step: user, edge }) => stepItem(props, user, edge.reason)) }),
    h(Section, { title: "It waits for", items: needs }),
    h(Section, { title: "Running workloads that use it", items: step.readers }),
    h(Section, { title: "Events", items: detail?.events }),
    toggle && unfolded.has(groupOf(step)) && h("button", { onClick: () => toggle(groupOf(step)) }, "Fold its group"));
}

/** @param {{detail?: StepDetail, running: boolean}} props */
function Log({ detail, running }) {
  return h("section", null,
    h("h3", null, running ? "Log" : "Saved log", detail?.log && h("span", { class: "muted" }, ` · ${count(detail.log.length, "line")}`)),
    detail?.log ? h(LogText, { lines: detail.log })
      : h("p", { class: "muted" }, !detail ? "Loading…" : detail.noLog ?? (running ? "Nothing yet. The log is saved when the hook ends." : "It wrote nothing.")));
}
