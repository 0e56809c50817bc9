/** @import { ListUpdate, Summary } from "./types.js" */
import { pathOf, useStream } from "./api.js";
import { RefreshMany, SyncMany } from "./bulk.js";
import { CreateDialog } from "./define.js";
import { count, headline, isWarning, shortRevision } from "./format.js";
import { Empty, Icon, inputOf, Notice, Stale, Status, Table, useClock, useTitle, When } from "./parts.js";
import { adjust, go, moveFocus, param } from "./route.js";
import { useMemo, useState } from "./vendor/hooks.js";
import { Fragment, h } from "./vendor/preact.js";

/** The rows that are drawn until more are asked for. Searching and filtering always cover every app. */
const firstRows = 50, moreRows = 500;

/** Each filter is a parameter of the address. @type {Record<string, (app: Summary) => string | undefined>} */
const filters = {
  health: (app) => app.health ?? "Unknown",
  sync: (app) => app.sync ?? "Unknown",
  operation: (app) => app.operation?.outcome,
  conditions: (app) => app.conditions && (app.conditions.every(isWarning) ? "Warnings" : "Errors"),
  namespace: (app) => app.target,
  project: (app) => app.project,
  cluster: (app) => app.cluster ?? "this cluster",
  kind: (app) => (app.kind === "cli" ? "Command line" : "Application"),
};

const chips = {
  health: ["Healthy", "Progressing", "Degraded", "Missing", "Suspended", "Unknown"],
  sync: ["Synced", "OutOfSync", "Unknown"],
  operation: ["Running", "Failed", "Interrupted"],
  conditions: ["Errors", "Warnings"],
};

/** @typedef {{app: Summary, path: string, text: string}} Entry An app, with what a search needs of it. */

const { compare } = new Intl.Collator("en", { numeric: true });

function useApps() {
  const [list, setList] = useState(/** @type {{byPath: Map<string, Entry>, notices?: string[], home?: string} | null} */ (null));
  const fault = useStream("/apps", (/** @type {ListUpdate} */ update, first) => setList((old) => {
    const byPath = new Map(first ? [] : old?.byPath);
    for (const app of update.apps ?? []) {
      const text = [app.name, app.namespace, app.target, app.project, app.cluster, app.source, app.revision, app.applicationSet].join(" ").toLowerCase();
      byPath.set(pathOf(app), { app, path: pathOf(app), text });
    }
    update.removed?.forEach((id) => byPath.delete(pathOf(id)));
    return { byPath, notices: update.notices, home: update.home };
  }));
  const entries = useMemo(() => list && [...list.byPath.values()].sort((a, b) => compare(a.app.name, b.app.name) || compare(a.path, b.path)), [list]);
  return { entries, notices: list?.notices, home: list?.home ?? "", fault };
}

/** Returns the apps that match, and for each filter those that match all the others. @param {Entry[]} entries */
function narrow(entries) {
  const words = param("q").toLowerCase().split(/\s+/);
  const searched = entries.filter(({ text }) => words.every((word) => text.includes(word)));
  const chosen = Object.keys(filters).map((name) => ({ name, value: param(name) })).filter(({ value }) => value);
  const without = (/** @type {string} */ except) => searched.filter(({ app }) => chosen.every(({ name, value }) => name === except || filters[name](app) === value));
  return { found: without(""), without };
}

export function ListPage() {
  const { entries, notices, home, fault } = useApps();
  const [more, setMore] = useState({ search: "", rows: 0 });
  const [ticked, setTicked] = useState(/** @type {Set<string>} */ (new Set()));
  const [dialog, setDialog] = useState(/** @type {{is: string, apps: Summary[]} | null} */ (null));
  useTitle("Apps");
  useClock(30000);
  const { found, without } = narrow(entries ?? []);
  const rows = firstRows + (more.search === location.search ? more.rows : 0);
  // An app that a filter hides is never acted on.
  const chosen = found.filter(({ path }) => ticked.has(path)).map(({ app }) => app);
  const tick = (/** @type {string} */ path) => setTicked(new Set(ticked.delete(path) ? ticked : ticked.add(path)));
  const open = (/** @type {string} */ is) => () => setDialog({ is, apps: chosen });
  const close = () => setDialog(null);
  return h(Fragment, null,
    h("div", { class: "heading" },
      h("h1", null, "Apps"),
      h("span", { class: "muted grow", id: "count", role: "status" }, entries && (found.length === entries.length ? count(entries.length, "app") : `${found.length} of ${count(entries.length, "app")}`)),
      h("div", { class: "actions" }, h("a", { class: "button", id: "sets", href: "/sets" }, "ApplicationSets"), h("button", { id: "create", disabled: !entries, onClick: open("create") }, "New app…"))),
    h(Stale, { fault }),
    notices?.map((text) => h(Notice, { of: "note" }, text)),
    entries && (entries.length === 0
      ? h(Empty, { title: "There are no apps that you may see" }, "One appears here after foresail sync NAME SOURCE, or once an Application exists.")
      : h("div", { onKeyDown: moveFocus },
        h(Filters, { entries, without, first: found[0]?.app }),
        found.length > 0 && h("div", { class: "tools selection" },
          h("label", null,
            h("input", { type: "checkbox", id: "select-all", checked: chosen.length === found.length, indeterminate: chosen.length > 0 && chosen.length < found.length, onChange: () => setTicked(new Set(chosen.length === found.length ? [] : found.map(({ path }) => path))) }),
            chosen.length > 0 ? `${count(chosen.length, "app")} selected` : `Select ${count(found.length, "app")}`),
          chosen.length > 0 && [h("button", { class: "small", id: "refresh-many", onClick: open("refresh") }, "Refresh…"), h("button", { class: "small primary", id: "sync-many", onClick: open("sync") }, "Sync…")]),
        h("div", { class: "card scroll" }, found.length === 0
          ? h(Empty, { title: "No app matches" }, h("a", { href: "/" }, "Clear the search and the filters"))
          : h(Table, { class: "apps", label: "Apps", columns: ["App", "Health", "Sync", "Last operation", "Revision", "Source"] },
            found.slice(0, rows).map(({ app, path }) => h(Row, { key: path, app, ticked: ticked.has(path), tick: () => tick(path) })))),
        found.length > rows && h("button", { class: "more", onClick: () => setMore({ search: location.search, rows: rows - firstRows + moreRows }) },
          `Show ${Math.min(moreRows, found.length - rows)} more of ${count(found.length, "app")}`))),
    dialog && (dialog.is === "create" ? h(CreateDialog, { home, close }) : h(dialog.is === "sync" ? SyncMany : RefreshMany, { apps: dialog.apps, close })));
}

/** @param {{entries: Entry[], without: (filter: string) => Entry[], first?: Summary}} props */
function Filters({ entries, without, first }) {
  const onKeyDown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && first) go(pathOf(first));
    if (event.key === "ArrowDown") {
      event.preventDefault();
      /** @type {HTMLElement | null} */ (document.querySelector("[data-item]"))?.focus();
    }
  };
  return h(Fragment, null,
    h("div", { class: "tools" },
      h("input", { type: "search", "aria-label": "Search", placeholder: "Search names, sources and revisions  ( / )", value: param("q"), onKeyDown, onInput: (/** @type {Event} */ e) => adjust({ q: inputOf(e).value }) }),
      ["namespace", "project", "cluster", "kind"].map((name) => h(Choice, { name, entries }))),
    h("div", { class: "tools" }, Object.entries(chips).map(([name, values]) => h(Chips, { name, values, entries: without(name) }))));
}

/** There may be thousands of values, so a key press does not draw them again. @param {{name: string, entries: Entry[]}} props */
function Choice({ name, entries }) {
  const chosen = param(name);
  return useMemo(() => {
    const values = [...new Set([chosen, ...entries.map(({ app }) => filters[name](app))])].filter(Boolean).sort();
    if (values.length < 2 && !chosen) return null;
    return h("select", { "aria-label": name, value: chosen, onChange: (/** @type {Event} */ e) => adjust({ [name]: inputOf(e).value }) },
      h("option", { value: "" }, `All ${name}s`),
      values.map((value) => h("option", { key: value, value }, value)));
  }, [entries, chosen]);
}

/** @param {{name: string, values: string[], entries: Entry[]}} props */
function Chips({ name, values, entries }) {
  const counts = Map.groupBy(entries, ({ app }) => filters[name](app));
  return h("div", { class: "chips", role: "group", "aria-label": name }, values.map((value) => {
    const pressed = param(name) === value;
    return (pressed || counts.has(value)) && h("button", { key: value, value, "aria-pressed": pressed, onClick: () => adjust({ [name]: pressed ? "" : value }) },
      h(Icon, { of: value }), value === "Unknown" ? `Unknown ${name}` : value, h("span", { class: "muted" }, counts.get(value)?.length ?? 0));
  }));
}

/** @param {{app: Summary, ticked: boolean, tick: () => void}} props */
function Row({ app, ticked, tick }) {
  const op = app.operation;
  const problem = app.conditions?.find((text) => !isWarning(text)) ?? app.conditions?.[0] ?? (op?.outcome === "Succeeded" ? "" : op?.message);
  const [repository, ...path] = (app.source ?? "").replace(/^https:\/\//, "").split(" ");
  return h("tr", null,
    h("td", null, h("div", { class: "pick" },
      h("label", null, h("input", { type: "checkbox", "aria-label": `Select ${app.name}`, checked: ticked, onChange: tick })),
      h("div", null,
        h("a", { class: "name wrap", href: pathOf(app), "data-item": true }, app.name),
        h("div", { class: "sub clip" }, [app.target, app.cluster, app.kind === "cli" ? "command line" : app.autoSync ? "auto-sync" : "manual sync"].filter(Boolean).join(" · "))))),
    h("td", null, h(Status, { of: app.health })),
    h("td", null, h(Status, { of: app.sync })),
    h("td", null,
      op ? h("div", { class: "clip" }, h(Status, { of: op.outcome }, headline(op)), h("span", { class: "muted" }, " ", h(When, { at: op.finishedAt ?? op.startedAt })))
        : !app.deployedRevision && h("div", { class: "muted" }, "Not synced yet"),
      h("div", { class: "sub clip", title: problem }, problem)),
    h("td", { class: "clip" }, h("code", null, shortRevision(app.revision))),
    h("td", { title: app.source }, h("div", { class: "muted clip" }, path.join(" ") || repository), path.length > 0 && h("div", { class: "sub clip" }, repository)));
}
