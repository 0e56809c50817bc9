// The dialogs that create, edit and delete an app.

/** @import { App, AppID, Definition, Held } from "./types.js" */
import { call, pathOf, useAnswer } from "./api.js";
import { Dialog, Field, Tick } from "./dialog.js";
import { count } from "./format.js";
import { inputOf, Notice, Objects } from "./parts.js";
import { go } from "./route.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** @param {{text: string, set: (text: string) => void}} props */
function Editor({ text, set }) {
  return h("textarea", { id: "manifest", "aria-label": "The Application, as YAML", rows: 22, spellcheck: false, autocapitalize: "off", value: text, onInput: (/** @type {Event} */ e) => set(inputOf(e).value) });
}

/** The form's fields, each with its label and a hint. */
const fields = {
  name: ["Name"], project: ["Project"],
  repository: ["Repository", "https://example.com/apps.git"], revision: ["Revision or chart version"],
  path: ["Path", "for a Git repository"], chart: ["Chart", "for a Helm repository"],
  cluster: ["Cluster: name or address"], namespace: ["Namespace of its objects"],
};

/** @param {Record<string, string>} form @param {string} home @param {boolean} automated */
function manifestOf(form, home, automated) {
  const quoted = (/** @type {string} */ name) => JSON.stringify((form[name] ?? "").trim());
  return [
    "apiVersion: argoproj.io/v1alpha1", "kind: Application",
    "metadata:", `  name: ${quoted("name")}`, `  namespace: ${JSON.stringify(home)}`,
    "spec:", `  project: ${quoted("project")}`,
    "  source:", `    repoURL: ${quoted("repository")}`, `    targetRevision: ${quoted("revision")}`,
    form.chart ? `    chart: ${quoted("chart")}` : `    path: ${form.path ? quoted("path") : "."}`,
    "  destination:", `    ${form.cluster.includes("://") ? "server" : "name"}: ${quoted("cluster")}`, `    namespace: ${quoted("namespace")}`,
    ...(automated ? ["  syncPolicy:", "    automated: {}"] : []), "",
  ].join("\n");
}

/** @param {{home: string, close: () => void}} props */
export function CreateDialog({ home, close }) {
  const [form, setForm] = useState(/** @type {Record<string, string>} */ ({ project: "default", revision: "HEAD", cluster: "in-cluster" }));
  const [automated, setAutomated] = useState(false);
  const [edited, setEdited] = useState(/** @type {string | null} */ (null));
  const text = edited ?? manifestOf(form, home, automated);
  return h(Dialog, {
    title: "New Application", action: "Create", tone: "primary", size: "medium", close, ready: edited !== null || !!(form.name && form.repository),
    act: async () => go(pathOf(/** @type {AppID} */ (await call("POST", "/apps", { text })))),
    options: edited === null && h("button", { id: "as-yaml", onClick: () => setEdited(text) }, "Edit as YAML"),
  }, edited !== null ? h(Editor, { text, set: setEdited })
    : h("div", { class: "fields" },
      Object.entries(fields).map(([id, [label, hint]]) => h(Field, { id, label, hint, value: form[id] ?? "", set: (value) => setForm((old) => ({ ...old, [id]: value })) })),
      h(Tick, { id: "automated", checked: automated, set: setAutomated }, "Sync automatically")));
}

/** @param {{app: App}} props */
const Owned = ({ app }) => app.applicationSet && h(Notice, { of: "warning" }, `The ApplicationSet ${app.applicationSet} owns this app, and may undo this.`);

/** @param {{app: App, close: () => void}} props */
export function EditDialog({ app, close }) {
  const path = `${pathOf(app)}/definition`;
  const [round, setRound] = useState(0);
  const { value: stored, error, busy } = useAnswer(() => /** @type {Promise<Definition>} */ (call("GET", path)), [round]);
  const [edited, setEdited] = useState(/** @type {string | null} */ (null));
  const [refused, setRefused] = useState("");
  const renew = () => {
    setRefused(edited ?? "");
    setEdited(null);
    setRound(round + 1);
  };
  return h(Dialog, {
    title: `Edit ${app.name}`, action: "Save", tone: "primary", size: "medium", close, renew, ready: !busy && edited !== null && edited !== stored?.text,
    act: () => call("PUT", path, { text: edited, version: stored?.version }),
  },
  h(Owned, { app }),
  error ? h(Notice, { of: "error" }, error) : busy ? h("p", { class: "muted" }, "Loading…") : h(Editor, { text: edited ?? stored?.text ?? "", set: setEdited }),
  refused && h("details", null, h("summary", null, "Your edit, which was not saved"), h("pre", { class: "log", tabIndex: 0 }, refused)));
}

/** @param {{app: App, close: () => void}} props */
export function DeleteDialog({ app, close }) {
  const path = `${pathOf(app)}/deletion`;
  const [round, setRound] = useState(0);
  const { value: shown, error, busy } = useAnswer(() => /** @type {Promise<Held>} */ (call("GET", path)), [round]);
  const [orphan, setOrphan] = useState(false);
  const [approve, setApprove] = useState(false);
  const [typed, setTyped] = useState("");
  return h(Dialog, {
    title: `Delete ${app.name}?`, action: "Delete", tone: "danger", close, ready: !busy && !!shown && typed.trim() === app.name,
    act: () => call("POST", path, { digest: shown?.digest, orphan, approve }), renew: () => setRound(round + 1),
  },
  h(Owned, { app }),
  error && h(Notice, { of: "error" }, error),
  shown && h("div", { class: "stack" },
    h("p", null, orphan ? `This leaves its ${count(shown.objects.length, "object")} in the cluster.` : `This also deletes ${count(shown.objects.length, "object")}. Any that is marked to be kept stays.`),
    !orphan && h(Objects, { keys: shown.objects }),
    h(Tick, { id: "orphan", checked: orphan, set: setOrphan }, "Keep its objects"),
    app.kind === "cli" && !orphan && h(Tick, { id: "approve", checked: approve, set: setApprove }, "Also delete those marked confirm"),
    h(Field, { id: "typed", label: `Type ${app.name} to confirm`, value: typed, set: setTyped })));
}
