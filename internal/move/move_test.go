package move_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/cli"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testcontroller"
	. "foresail.dev/foresail/internal/testing/testsync"
)

const syncedStatus = "status: {sync: {status: Synced}, health: {status: Healthy}}"

// deploy leaves an app's ConfigMap as Argo CD does, with a value that may differ from the 1 in Git.
func (i *installation) deploy(app *testcontroller.App, value string) {
	i.t.Helper()
	app.Commit(ConfigMap(app.Name, "V=1"), Job("migrate").Hook("PreSync"))
	live := ConfigMap(app.Name, "V="+value).
		With(fmt.Sprintf("argocd.argoproj.io/tracking-id=%[1]s:/ConfigMap:%[2]s/%[1]s", app.Name, app.NS))
	i.Cluster.Apply(i.t, app.NS, string(live))
}

func (i *installation) synced(app *testcontroller.App, value string, patches ...string) {
	i.t.Helper()
	i.deploy(app, value)
	resources := fmt.Sprintf("status: {resources: [{version: v1, kind: ConfigMap, namespace: %s, name: %s}]}",
		app.NS, app.Name)
	app.Create(append([]string{automated, syncedStatus, resources}, patches...)...)
}

func TestCheckSaysWhatTheFirstSyncWouldWrite(t *testing.T) {
	i := newInstallation(t)
	same := i.App("same")
	i.synced(same, "1", "metadata: {labels: {team: web}}",
		"metadata: {annotations: {argocd-image-updater.argoproj.io/image-list: a}}")
	i.synced(same.Sibling("drifted"), "2")
	i.run("check --diff", 0, "differs    Application/drifted",
		"starts by itself, and would update ConfigMap/drifted; run Job/migrate", `-  V: "2"`,
		"moves      Application/same", "Image Updater (same)", "1 can move unchanged, 1 with differences")
	i.run("check -l team=web", 0, "1 can move unchanged, 0 with differences")
	i.run("check sane", 2, `no Application or ApplicationSet "sane"`)

	i.Cluster.Apply(t, i.NS, fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, name: default, namespace: %[1]s}]`, i.NS))
	reader := *i
	_, reader.kubeconfig = i.Cluster.As(t, i.NS, "default")
	reader.run("check", 0, "unchecked  Application/drifted", "[needs-dry-run]", "moves      Application/same")

	i.synced(same.Sibling("lost"), "1", "spec: {source: {path: nowhere}}")
	i.run("check", 1, "blocked    Application/lost", "[render-fails]")
	i.wantNoWrites()
}

func TestMoveStopsBeforeAnAppThatWouldChange(t *testing.T) {
	i := newInstallation(t)
	a := i.App("a")
	b, c := a.Sibling("b"), a.Sibling("c")
	i.synced(a, "1")
	i.synced(b, "2")
	i.synced(c, "1")
	i.run("move", 2, "--all")
	i.run("move a", 2, "no controller of Foresail's runs")
	i.run("move --all --dry-run", 1, "would-move  Application/a", "refused     Application/b",
		"2 would move, 1 refused")
	i.wantNoWrites()

	i.serve()
	i.run("move --all", 1, "Synced and Healthy under Foresail", "[first-sync]", "1 moved, 1 refused, 1 not tried")
	i.wantMarked(true, a)
	i.wantMarked(false, b, c)
	if a.Object("ConfigMap", "a").GetLabels()[manifest.AppLabel] == "" || a.Runs("") > 0 || a.Value("b") != "2" {
		t.Errorf("want a taken over, no hook, and b untouched; the writes were %+v", a.Writes("", ""))
	}

	i.run("move --all --force", 1, "unchanged   Application/a", "failed      Application/b", "a sync has started",
		"1 not tried", "foresail move application/b -n "+i.NS+" --back")
	i.wantMarked(false, c)

	// No Argo CD runs here, which the way back notices.
	i.run("move a --back --timeout 3s", 1, "--timeout has passed")
	i.wantMarked(false, a)
	for _, again := range []string{"--timeout 1s", "--dry-run"} {
		i.run("move a --back "+again, 1, "failed", "Argo CD has not compared it since")
	}
	i.run("move c --back", 0, "unchanged")
}

func TestMoveTakesNoBlankSelectorForAll(t *testing.T) {
	i := newInstallation(t)
	i.synced(i.App("a"), "1")
	var out strings.Builder
	args := []string{"move", "-l", " ", "--dry-run", "--kubeconfig", i.kubeconfig, "-n", i.NS}
	if code := cli.Run(t.Context(), args, nil, &out, &out); code != 2 || !strings.Contains(out.String(), "--all") {
		t.Errorf("exit code %d:\n%s", code, &out)
	}
}

// lastSync is the status of a sync by Argo CD, at the app's present commit.
func lastSync(app *testcontroller.App, phase string) string {
	source, _ := json.Marshal(app.Get().Spec.Source)
	at := fmt.Sprintf("revision: '%s', source: %s", app.Repo.Run("rev-parse", "HEAD"), source)
	const now = "'2026-01-01T00:00:00Z'"
	history := ""
	if phase == "Succeeded" {
		history = fmt.Sprintf("history: [{id: 0, deployedAt: %s, %s}], ", now, at)
	}
	return fmt.Sprintf("status: {%soperationState: {phase: %s, startedAt: %s, finishedAt: %[3]s, "+
		"operation: {sync: {}}, syncResult: {%s}}}", history, phase, now, at)
}

// Each app is idle under Argo CD. The move with --force shows that the controller does what the check foretells.
func TestCheckForetellsWhatTheControllerDoes(t *testing.T) {
	i := newInstallation(t)
	hooks := i.App("hooks")
	hooks.Commit(Job("seed").Hook("PreSync"))
	hooks.Create(automated, syncedStatus)

	labelled := hooks.Sibling("labelled")
	i.synced(labelled, "1",
		"spec: {syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {a: b}}}}")

	failed, patched := hooks.Sibling("failed"), hooks.Sibling("patched")
	i.synced(failed, "1")
	i.synced(patched, "1", "metadata: {annotations: {"+argo.PatchesAnnotation+
		`: '[{target: {kind: ConfigMap}, patch: "[{op: add, path: /data/V, value: patched}]"}]'}}`)
	failed.Patch("%s", lastSync(failed, "Failed"))
	patched.Patch("%s", lastSync(patched, "Succeeded"))

	i.serve()
	for _, c := range []struct{ app, foretold, seen string }{
		{"hooks", "starts by itself, and would run Job/seed", "a sync has started"},
		{"labelled", "starts by itself, and would set managedNamespaceMetadata", "a sync has started"},
		{"patched", "starts by itself, and would update ConfigMap/patched", "a sync has started"},
		{"failed", "its last sync failed", "SyncError"},
	} {
		i.run("move "+c.app, 1, "refused", c.foretold)
		i.run("move --force "+c.app, 1, "failed  ", c.seen)
	}
	patched.AwaitSynced()
	i.run("move patched --back", 1, "refused", "automatic sync would undo")
	i.wantMarked(true, patched)
}

func TestMoveLeavesWhatIsBusyPausedOrMarkedInGit(t *testing.T) {
	i := newInstallation(t)
	i.serve()
	busy := i.App("busy")
	i.synced(busy, "1", "operation: {sync: {}}")
	i.run("move busy --timeout 1s", 1, "refused", "--timeout has passed")
	i.synced(busy.Sibling("paused"), "1", "metadata: {annotations: {"+argo.SkipAnnotation+": 'true'}}")
	i.run("move paused", 1, "refused", "it is paused")

	child, parent := busy.Sibling("child"), busy.Sibling("parent")
	child.Write(ConfigMap("child"))
	marks := fmt.Sprintf("metadata: {annotations: {%s: 'true', %s: 'true'}}",
		argo.SkipAnnotation, argo.ManagedAnnotation)
	parent.Commit(child.Doc(automated, marks))
	parent.Create(automated, marks)
	parent.AwaitSynced()
	i.run("move child --back", 1, "refused", "Application/parent writes its annotation", "in Git")
	i.wantNoWrites()
}

func TestMoveOfASet(t *testing.T) {
	i := newInstallation(t)
	set := i.Set()
	one, two := set.Base.Sibling("one"), set.Base.Sibling("two")
	i.deploy(one, "1")
	i.deploy(two, "1")
	stop := i.Start("--applications=marked", "--applicationsets=all") // which makes the members, in Argo CD's place
	set.Define(testcontroller.List("one", "two"))
	set.AwaitMembers("one two")
	stop()
	i.serve()

	rival := Deployment("argocd-applicationset-controller")
	i.Apply(rival)
	i.run("move one", 0, "ApplicationSet/fleet gets the marks in its preservedFields", "1 moved")
	i.wantMarked(false, two)
	i.run("move applicationset/fleet", 1, "Application/two", "refused     ApplicationSet/fleet", "--replicas=0")

	i.Cluster.Delete(t, "apps/v1", "Deployment", i.NS, "argocd-applicationset-controller")
	testcluster.Eventually(t, "the rival to go", func() bool {
		return i.Cluster.Get(t, "apps/v1", "Deployment", i.NS, "argocd-applicationset-controller") == nil
	})
	generators := func(names ...string) {
		i.Cluster.Patch(t, "argoproj.io/v1alpha1", "ApplicationSet", i.NS, "fleet",
			"spec: {generators: ["+testcontroller.List(names...)+"]}")
	}
	generators("one")
	i.run("move --all", 1, "Foresail would delete: Application/two [set-changes]")
	generators("one", "two")
	if out := i.run("move --all -o json", 0); strings.Count(out, `"outcome": "moved"`) != 1 {
		t.Errorf("want the set alone to move:\n%s", out)
	}
	set.Refresh()
	i.wantMarked(true, one, two)
}
