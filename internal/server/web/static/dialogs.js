/** @import { App, Held, Progress, SyncRequest } from "./types.js" */
import { call, pathOf, useAnswer } from "./api.js";
import { Dialog, stay, Tick } from "./dialog.js";
import { Diffs } from "./diff.js";
import { count, headline, shortRevision } from "./format.js";
import { Graph } from "./graph.js";
import { Attempt, review, tooLate } from "./operate.js";
import { Panel } from "./panel.js";
import { Empty, Notice, Objects, When } from "./parts.js";
import { Plan } from "./steps.js";
import { useEffect, useMemo, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/**
 * Keeps a value as it was first shown, until it is renewed. A refusal may come before the stream tells of its cause,
 * so the next change counts too.
 * @template T @param {T} now @param {string | undefined} identity @returns {[T, () => void]}
 */
function useShown(now, identity) {
  const [refused, setRefused] = useState(/** @type {{identity?: string} | null} */ (null));
  const shown = useRef({ now, identity });
  if (refused && refused.identity === shown.current.identity) shown.current = { now, identity };
  return [shown.current.now, () => setRefused({ identity: shown.current.identity })];
}

/** @param {{app: App, close: () => void}} props */
export function TerminateDialog({ app, close }) {
  const [{ unfinished, operation: op, pending }, renew] = useShown(app, app.unfinished);
  const begun = op && (op.outcome === "Running" || op.outcome === "Interrupted");
  return h(Dialog, {
    title: `Terminate the operation on ${app.name}?`, action: "Terminate", tone: "danger", ready: true, over: !unfinished, close, renew,
    act: () => call("POST", `${pathOf(app)}/terminate`, { operation: unfinished }),
  },
  h("p", { class: "name" }, !unfinished ? "No operation is under way."
    : begun ? [[headline(op), shortRevision(op.revision), op.by && `by ${op.by}`].filter(Boolean).join(" · "), " · ", h(When, { at: op.startedAt })]
      : `The ${pending} that the controller has yet to begin.`),
  unfinished && h("p", null, "Its running hooks are stopped, except those marked to be kept, and the objects that were updated early for them are put back. Nothing else is changed or deleted."));
}

/** @param {{path: string, held?: Held, close: () => void}} props */
export function ApproveDialog({ path, held, close }) {
  const [shown, renew] = useShown(held, held?.digest);
  const objects = shown?.objects ?? [];
  return h(Dialog, {
    title: `Delete ${count(objects.length, "object")}?`, action: "Approve and delete", tone: "danger", ready: true, over: objects.length === 0, close, renew,
    act: () => call("POST", `${path}/approve`, { digest: shown?.digest }),
  }, objects.length === 0 ? h("p", null, "No deletion waits for an approval.") : h(Objects, { keys: objects }));
}

/** @param {App} app @param {SyncRequest} request @param {boolean} planned */
function explain(app, { release, resources }, planned) {
  if (release) return `It applies the stored manifests of release ${release}.${app.autoSync ? " The app stays there until its own files change, or someone syncs it." : ""}`;
  if (resources) return "A selective sync runs no hooks and makes no release.";
  if (app.kind === "cli") return "It repeats the last sync, with its stored manifests and their hooks. New manifests come from foresail sync.";
  return planned ? "The controller worked out this plan in a dry run." : "It applies the revision that the controller last compared, and runs its hooks. Refresh looks for a newer one.";
}

const dryRunCost = "A dry run shows every step, but takes the place of the last operation in the Application's status.";

/**
 * Shows what a sync or rollback will do, and holds it to that. An Application's plan takes an operation, so it is made only on request.
 * @param {{app: App, request: SyncRequest, close: () => void, started: () => void}} props
 */
export function SyncDialog({ app, request: asked, close, started }) {
  const [choices, setChoices] = useState({ prune: false, force: false, approve: false });
  const [planned, setPlanned] = useState(app.kind === "cli");
  const [round, setRound] = useState(0);
  const [late, setLate] = useState(false);
  const attempt = useRef(/** @type {Attempt | null} */ (null));
  const request = { ...asked, ...choices, byDiff: !planned };
  const needsPlan = !planned && (!!asked.release || choices.force);
  const { value: shown, error, busy } = useAnswer(async () => (needsPlan ? undefined : review(app, request)), [planned, choices, round]);
  const renew = () => setRound((n) => n + 1);
  // The controller stores a diff a moment after it reports the difference.
  useEffect(() => {
    const timer = shown && !shown.confirmed ? setTimeout(renew, 1000) : undefined;
    return () => clearTimeout(timer);
  }, [shown]);
  const act = async () => {
    attempt.current = new Attempt(app);
    const outcome = shown && await attempt.current.run(request, shown);
    if (outcome === "started") started();
    setLate(outcome === "late");
    return outcome === "late" && stay;
  };
  const tick = (/** @type {keyof choices} */ id, /** @type {string} */ label) =>
    h(Tick, { id, checked: choices[id], disabled: planned && busy, set: (on) => setChoices({ ...choices, [id]: on }) }, label);
  const title = asked.release ? `Roll ${app.name} back to release ${asked.release}`
    : `Sync ${asked.resources ? `${count(asked.resources.length, "object")} of ` : ""}${app.name}${shown?.revision ? ` to ${shortRevision(shown.revision)}` : ""}`;
  return h(Dialog, {
    title, close, act, renew, over: late, size: "wide", action: asked.release ? "Roll back" : "Sync", tone: "primary", ready: !busy && !!shown?.confirmed,
    cancel: () => attempt.current?.cancel(),
    options: [
      tick("prune", "Prune: delete what is no longer wanted"),
      tick("force", "Force: recreate what cannot be updated in place"),
      app.kind === "cli" && (choices.approve || shown?.plan?.steps?.some((step) => step.confirm)) && tick("approve", "Approve the deletions marked confirm"),
    ],
  },
  late && h(Notice, { of: "warning" }, tooLate),
  h("p", { class: "muted" }, explain(app, asked, planned)),
  !planned && h("p", { class: "tools" }, h("button", { id: "dry-run", class: needsPlan ? "primary" : "", onClick: () => setPlanned(true) }, "Dry run"), h("span", { class: "muted grow" }, dryRunCost)),
  error ? [h(Notice, { of: "error" }, error), h("button", { onClick: renew }, "Try again")]
    : needsPlan ? h(Empty, { title: "No plan yet" }, "Make a dry run first, to see what this would change and delete.")
      : planned && (busy || !shown?.plan) ? h(Empty, { title: "Working out the plan…" })
        : shown?.plan ? h(Preview, { progress: shown.plan })
          : h(Diffs, { app, diff: shown?.diff, prune: choices.prune }));
}

/** @param {{progress: Progress}} props */
function Preview({ progress }) {
  const [chosen, choose] = useState("");
  const [unfolded, setUnfolded] = useState(/** @type {Set<string>} */ (new Set()));
  const plan = useMemo(() => new Plan(progress.steps), [progress]);
  const toggle = (/** @type {string} */ group) => setUnfolded(new Set(unfolded.delete(group) ? unfolded : unfolded.add(group)));
  const view = { plan, chosen, choose, unfolded };
  const doomed = plan.work.filter((step) => step.action === "delete" || step.change === "recreate").flatMap((step) => step.object ?? []);
  return [
    doomed.length > 0 && h(Notice, { of: "warning" }, `It deletes or recreates ${count(doomed.length, "object")}:`, h(Objects, { keys: doomed })),
    h("div", { class: "split" }, h("div", { class: "card" }, h(Graph, view)), h(Panel, { ...view, progress, toggle })),
  ];
}
