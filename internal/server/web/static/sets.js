/** @import { Member, SetRow, SetView, Stage } from "./types.js" */
import { pathOf, setPath, useParts } from "./api.js";
import { ApproveDialog } from "./dialogs.js";
import { count } from "./format.js";
import { Empty, Icon, Notice, Stale, Status, Table, Unavailable, useTitle } from "./parts.js";
import { useState } from "./vendor/hooks.js";
import { Fragment, h } from "./vendor/preact.js";

export function SetsPage() {
  const { page: { sets }, fault } = /** @type {ReturnType<typeof useParts<{sets: SetRow[]}>>} */ (useParts("/sets"));
  useTitle("ApplicationSets");
  return h(Fragment, null,
    h("div", { class: "heading" }, h("a", { class: "muted", href: "/" }, "Apps"), h("span", { class: "muted", "aria-hidden": "true" }, "/"), h("h1", null, "ApplicationSets")),
    h(Stale, { fault }),
    sets && (sets.length === 0 ? h(Empty, { title: "There are no ApplicationSets that you may see" })
      : h("div", { class: "card scroll" }, h(Table, { class: "members", label: "ApplicationSets", columns: ["Set", "Health", "Apps", "Detail"] },
        sets.map((set) => h("tr", { key: setPath(set) },
          h("td", null, h("a", { class: "name wrap", href: setPath(set) }, set.name), h("div", { class: "sub" }, set.namespace)),
          h("td", null, h(Status, { of: set.health })),
          h("td", null, count(set.count, "app")),
          h("td", { class: "muted wrap" }, set.message)))))));
}

/** @param {{namespace: string, name: string}} id */
export function SetPage(id) {
  const { page: { set }, fault } = /** @type {ReturnType<typeof useParts<{set: SetView}>>} */ (useParts(setPath(id)));
  const [approving, setApproving] = useState(false);
  useTitle(id.name);
  if (!set || fault?.final) return h(Unavailable, { fault, what: "ApplicationSet" });
  const { namespace, stages = [], others = [] } = set;
  const current = stages.findIndex((stage) => stage.members?.some((member) => member.phase !== "Healthy"));
  const held = { digest: set.digest, objects: (set.held ?? []).map((name) => ({ kind: "Application", namespace, name })) };
  return h(Fragment, null,
    h("div", { class: "heading" },
      h("a", { class: "muted", href: "/sets" }, "ApplicationSets"), h("span", { class: "muted", "aria-hidden": "true" }, "/"),
      h("h1", { class: "wrap" }, set.name), h("span", { class: "pills grow" }, h(Status, { of: set.health }), h("span", { class: "muted" }, count(set.count, "app")))),
    h(Stale, { fault }),
    !set.health && h(Notice, { of: "note" }, "No controller has served this set yet."),
    set.health !== "Healthy" && set.message && h(Notice, { of: set.health === "Degraded" ? "error" : "note" }, set.message),
    set.rollout && h(Notice, { of: "note" }, set.rollout),
    set.held && h(Notice, { of: "warning" }, `The deletion of ${count(set.held.length, "Application")} waits for an approval. `,
      h("button", { class: "link", id: "approve", onClick: () => setApproving(true) }, "Review…")),
    h("div", { class: "stack" },
      stages.map((stage, i) => h(StageCard, { namespace, stage, number: i + 1, standing: current < 0 || i < current ? "passed" : i === current ? "current" : "later" })),
      others.length > 0 && h("section", { class: "card scroll" },
        h("header", { class: "banner" }, h("h2", null, stages.length > 0 ? "In no step" : "Applications")), h(Members, { namespace, members: others }))),
    approving && h(ApproveDialog, { path: setPath(id), held, close: () => setApproving(false) }));
}

/** @param {string} namespace @param {Member} member */
const appLink = (namespace, { name }) => h("a", { href: pathOf({ kind: "application", namespace, name }) }, name);

/** @param {{namespace: string, stage: Stage, number: number, standing: "passed" | "current" | "later"}} props */
function StageCard({ namespace, stage: { selector, maxUpdate, members = [] }, number, standing }) {
  const unfinished = members.filter((member) => member.phase !== "Healthy");
  const busy = unfinished.filter((member) => member.phase !== "Waiting");
  const awaited = busy.length > 0 ? busy : unfinished;
  return h("section", { class: `card scroll step ${standing}` },
    h("header", { class: "banner" },
      h("div", { class: "line" },
        h("h2", { class: "status" }, h(Icon, { of: members.length === 0 ? "" : { passed: "done", current: "waiting", later: "" }[standing] }), `Step ${number}`),
        h("span", { class: "muted grow wrap" }, [selector, maxUpdate && `${maxUpdate} at a time`].filter(Boolean).join(" · ")),
        h("span", { class: "muted" }, `${members.length - unfinished.length} of ${count(members.length, "app")} done`)),
      standing === "current" && h("p", { class: "message" }, "The rollout waits for ",
        awaited.slice(0, 5).map((member, i) => [i > 0 && ", ", appLink(namespace, member)]), awaited.length > 5 && ` and ${awaited.length - 5} more`, ".")),
    members.length > 0 && h(Members, { namespace, members }));
}

/** @param {{namespace: string, members: Member[]}} props */
function Members({ namespace, members }) {
  return h(Table, { class: "members", label: "Applications", columns: ["App", "Health", "Sync", "Detail"] },
    members.map((member) => h("tr", { key: member.name },
      h("td", { class: "wrap" }, appLink(namespace, member)),
      h("td", null, h(Status, { of: member.health })),
      h("td", null, h(Status, { of: member.sync })),
      h("td", { class: "muted wrap" }, member.message))));
}
