/** @import { App, AppID, Operation, Page, Progress, SyncRequest } from "./types.js" */
import { call, messageOf, pathOf, setPath, useParts } from "./api.js";
import { DeleteDialog, EditDialog } from "./define.js";
import { ApproveDialog, SyncDialog, TerminateDialog } from "./dialogs.js";
import { Diffs } from "./diff.js";
import { count, duration, elapsed, headline, isWarning, shortRevision } from "./format.js";
import { Graph } from "./graph.js";
import { History, Timeline } from "./history.js";
import { Causes } from "./object.js";
import { Panel } from "./panel.js";
import { Empty, Facts, Notice, Stale, Status, toneOf, Unavailable, useClock, useTitle, When } from "./parts.js";
import { ResourcesTab } from "./resources.js";
import { adjust, chosenObject, go, param } from "./route.js";
import { nameOf, Plan } from "./steps.js";
import { useMemo, useState } from "./vendor/hooks.js";
import { Fragment, h } from "./vendor/preact.js";

const tabs = { "": "Sync", resources: "Resources", diff: "Diff", history: "History" };

/** @typedef {SyncRequest | "terminate" | "approve" | "edit" | "delete"} Question */

/** @param {AppID} id @returns {ReturnType<typeof useParts<Page>>} */
function usePage(id) {
  const query = new URLSearchParams({ operation: param("operation"), step: param("step"), container: param("container"), ...chosenObject() });
  if (param("tab") in tabs) query.set(param("tab") || "sync", "");
  if (param("previous")) query.set("previous", "");
  return useParts(`${pathOf(id)}?${query}`, ["live"]);
}

/** @param {{id: AppID}} props */
export function AppPage({ id }) {
  const { page, fault } = usePage(id);
  const [dialog, setDialog] = useState(/** @type {Question | null} */ (null));
  const { app } = page;
  useTitle(id.name);
  useClock(app?.operation?.outcome === "Running" ? 1000 : 30000);
  if (!app || fault?.final) return h(Unavailable, { fault, what: "app" });
  const tab = param("tab");
  return h(Fragment, null,
    h(Head, { app, open: setDialog }),
    h(Stale, { fault }),
    [...(app.conditions ?? []), app.noStatus].map((text) => text && h(Notice, { of: isWarning(text) ? "warning" : "error" }, text)),
    app.held && h(Notice, { of: "warning" }, `The deletion of ${count(app.held.objects.length, "object")} waits for an approval. `,
      app.mayEdit && h("button", { class: "link", id: "approve", onClick: () => setDialog("approve") }, "Review…")),
    app.health !== "Healthy" && tab !== "diff" && !param("object") && h(Causes, { causes: page.live?.causes }),
    h("nav", { class: "tabs", "aria-label": "Views" }, Object.entries(tabs).map(([name, title]) =>
      h("a", { href: pathOf(app) + (name && `?tab=${name}`), "aria-current": name === tab ? "page" : undefined }, title))),
    tab === "resources" ? h(ResourcesTab, { app, resources: page.resources, live: page.live, sync: setDialog })
      : tab === "diff" ? h(Diffs, { app, diff: page.diff })
        : h(OperationTab, { app, page, rollBack: (release) => setDialog({ release }) }),
    dialog && h(Asking, { app, question: dialog, close: () => setDialog(null) }));
}

/** @param {{app: App, question: Question, close: () => void}} props */
function Asking({ app, question, close }) {
  if (typeof question === "object") return h(SyncDialog, { app, request: question, close, started: () => go(pathOf(app)) });
  if (question === "approve") return h(ApproveDialog, { path: pathOf(app), held: app.held, close });
  return h({ terminate: TerminateDialog, edit: EditDialog, delete: DeleteDialog }[question], { app, close });
}

/** Both of an app's statuses can be unknown. @param {string} what @param {string} [status] */
const named = (what, status) => (status === "Unknown" ? `${what} unknown` : status);

/** @param {{app: App, open: (dialog: Question) => void}} props */
function Head({ app, open }) {
  const [error, setError] = useState("");
  const outcome = app.operation?.outcome;
  const asked = !!app.pending && app.pending !== "refresh" && app.pending !== "delete";
  const refresh = () => call("POST", `${pathOf(app)}/refresh`).then(() => setError(""), (refusal) => setError(messageOf(refusal)));
  return h(Fragment, null,
    h("div", { class: "heading" },
      h("a", { class: "muted", href: "/" }, "Apps"), h("span", { class: "muted", "aria-hidden": "true" }, "/"),
      h("h1", { class: "wrap" }, app.name),
      h("span", { class: "pills grow" },
        h(Status, { of: app.health }, named("Health", app.health)),
        app.outdated ? h(Status, { of: "waiting" }, "Changed, not compared yet") : h(Status, { of: app.sync }, named("Sync", app.sync)),
        app.pending && h(Status, { of: "waiting" }, `${app.pending} asked for`)),
      h("div", { class: "actions" },
        !app.mayOperate && !app.mayEdit && !app.mayDelete && h("span", { class: "muted" }, "You may look, but not change"),
        app.mayEdit && h("button", { id: "edit", onClick: () => open("edit") }, "Edit…"),
        app.mayDelete && h("button", { id: "delete", onClick: () => open("delete") }, "Delete…"),
        app.mayOperate && [
          app.unfinished && h("button", { class: "danger", id: "terminate", onClick: () => open("terminate") }, "Terminate"),
          app.kind !== "cli" && h("button", { id: "refresh", onClick: refresh }, "Refresh"),
          h("button", { class: "primary", id: "sync", disabled: asked || outcome === "Running" || app.pending === "delete", onClick: () => open({}) }, "Sync…"),
        ])),
    h(Facts, { pairs: [
      ["Source", app.source], ["Revision", app.revision && h("code", { title: app.revision }, shortRevision(app.revision))], ["Release", app.release],
      ["Namespace", app.target], ["Cluster", app.cluster], ["Project", app.project],
      ["Set", app.applicationSet && h("a", { href: setPath({ namespace: app.namespace, name: app.applicationSet }) }, app.applicationSet)],
      ["Syncs", app.kind === "cli" ? "from the command line" : app.autoSync ? "automatically" : "on request"],
    ] }),
    error && h(Notice, { of: "error" }, error));
}

/** The graph and the history show the same operation, with the same panel. @param {{app: App, page: Page, rollBack: (release: number) => void}} props */
function OperationTab({ app, page, rollBack }) {
  const history = param("tab") === "history";
  const op = app.history.find((one) => !param("operation") || one.id === param("operation"));
  const progress = page.progress?.operation === op?.id ? page.progress : undefined;
  const plan = useMemo(() => new Plan(progress?.steps), [progress]);
  const unjournalled = !param("operation") && isUnjournalled(app) && h("div", { class: "card" }, h(Banner, { op: /** @type {Operation} */ (app.operation), plan: new Plan([]) }));
  if (!op) return h(Fragment, null, unjournalled, h(NoSteps, { app }));
  const unfolded = new Set(param("unfold").split(",").filter(Boolean));
  const toggle = (/** @type {string} */ group) => adjust({ unfold: [...(unfolded.delete(group) ? unfolded : unfolded.add(group))].join() });
  // A link to a step must still lead to it after the next sync. Without a step, the page follows the newest operation.
  const newest = op === app.history[0];
  const choose = (/** @type {string} */ step) => adjust({ step, operation: step || !newest ? op.id : "" });
  const view = { plan, unfolded, chosen: param("step"), choose };
  return h("div", { class: "split", onKeyDown: (/** @type {KeyboardEvent} */ event) => event.key === "Escape" && view.choose("") },
    h("div", { class: "stack" },
      unjournalled,
      !newest && !history && h(Notice, { of: "note" }, "This is an earlier operation. ", h("a", { href: pathOf(app), id: "newest" }, "Show the newest")),
      history && h(History, { app, chosen: op, rollBack }),
      h("div", { class: "card" },
        h(Banner, { op, plan, progress }),
        plan.work.length > 0 && (history ? h(Timeline, { ...view, op, critical: progress?.critical ?? [] }) : h(Graph, view)))),
    progress && h(Panel, { ...view, op, progress, detail: page.step, toggle: history ? undefined : toggle }));
}

/** @param {{app: App}} props */
function NoSteps({ app }) {
  if (param("operation")) return h(Empty, { title: "That operation has left the history" });
  if (!app.noState || app.deployedRevision) return h(Empty, { title: "There are no steps to show" }, app.noHistory);
  return h(Empty, { title: "This app has not been synced yet" }, h("a", { href: `${pathOf(app)}?tab=diff` }, "See what a sync would create"));
}

/** Opens a step, and takes the keyboard there. @param {string} step @param {string} operation */
function jumpTo(step, operation) {
  adjust({ step, operation });
  setTimeout(() => /** @type {HTMLElement | null} */ (document.querySelector(".panel"))?.focus());
}

/** An Application's operation that has written nothing, such as one that was refused, is only in its status. @param {App} app */
function isUnjournalled({ operation: last, history: [newest] }) {
  if (!last || last.id || last.dryRun) return false;
  return !newest || (!!newest.finishedAt && Date.parse(last.startedAt) > Date.parse(newest.finishedAt));
}

/** @param {{op: Operation, plan: Plan, progress?: Progress | null}} props */
function Banner({ op, plan, progress }) {
  const done = plan.work.filter((step) => step.status === "done").length;
  const failed = plan.work.filter((step) => step.status === "failed");
  const running = op.outcome === "Running";
  const message = running ? progress?.note ?? op.message : op.outcome !== "Succeeded" && op.message;
  return h("header", { class: `banner ${toneOf(op.outcome)}` },
    h("div", { class: "line" },
      h("h2", { id: "outcome", "aria-live": "polite" }, h(Status, { of: op.outcome }, headline(op))),
      h("span", { class: "muted grow wrap" },
        [op.release && `release ${op.release}`, op.retries && `retry ${op.retries}`, shortRevision(op.revision), op.by && `by ${op.by}`, op.terminatedBy && `terminated by ${op.terminatedBy}`].filter(Boolean).map((text) => `${text} · `),
        h(When, { at: op.startedAt })),
      h("span", { class: "muted" }, plan.work.length > 0 && `${done} of ${plan.work.length} steps`, (running || op.finishedAt) && plan.work.length > 0 && ` in ${duration(elapsed(op))}`)),
    message && h("p", { class: "message", tabIndex: 0 }, message),
    failed.length > 0 && h("p", { class: "failures" }, "Failed: ",
      failed.slice(0, 3).map((step) => h("button", { class: "link", onClick: () => jumpTo(step.id, op.id) }, nameOf(step))), failed.length > 3 && `and ${failed.length - 3} more`),
    running && h("progress", { max: plan.work.length || 1, value: done, "aria-label": "Steps done" }));
}
