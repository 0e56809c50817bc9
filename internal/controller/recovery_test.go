package controller_test

import (
	"testing"
	"time"

	"foresail.dev/foresail/internal/argo"
	. "foresail.dev/foresail/internal/testsync"
)

func TestSelfHealBringsBackACreatedNamespace(t *testing.T) {
	site, app := started(t)
	app.NS += "-new"
	app.Commit(settings("1"), migrate())
	app.Create(automated, "spec: {syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {team: a}}}}")
	app.AwaitSynced()
	before := app.Object("ConfigMap", "settings").GetUID()
	site.Cluster.Delete(t, "v1", "Namespace", "", app.NS)
	eventually(t, "the heal", func() bool {
		live := app.Object("ConfigMap", "settings")
		return live != nil && live.GetUID() != before
	})
	equal(t, "the label", site.Cluster.Get(t, "v1", "Namespace", "", app.NS).GetLabels()["team"], "a")
	equal(t, "runs", app.Runs("migrate"), 1)
}

func TestSelfHealLeavesAnObjectThatMovedToAnotherApp(t *testing.T) {
	_, old := started(t)
	follow(old, settings("1"), ConfigMap("own", "V=1"))
	uid, heir := old.Object("ConfigMap", "settings").GetUID(), old.Sibling("heir")
	heir.Commit(settings("2"))
	heir.Create(automated)
	old.AwaitCondition(argo.SharedResourceWarning, "belongs to the app heir")
	heir.AwaitSynced()
	equal(t, "the old app's last operation is partial", len(old.Refresh().Status.OperationState.Operation.Sync.Resources) > 0, false)
	dependent := old.Sibling("dependent")
	dependent.Commit(ConfigMap("last", "V=1"))
	dependent.Create(automated, "metadata: {annotations: {foresail.dev/depends-on: Application/shop}}")
	dependent.AwaitSynced()
	old.Push(ConfigMap("own", "V=1"))
	old.AwaitSynced()
	equal(t, "the object", old.Object("ConfigMap", "settings").GetUID(), uid)
	equal(t, "the value", old.Value("settings"), "2")
}

// The waits below must last longer than the timeout.
const shortTimeout, outlasting = "--sync-timeout=5s", 6 * time.Second

func TestTimeoutDoesNotCountTheWaitForAnApproval(t *testing.T) {
	_, app := started(t, shortTimeout)
	follow(app, settings("1"), ConfigMap("old", "V=1").Options("Prune=confirm"))
	app.Push(settings("2"))
	app.AwaitMessage("must be confirmed")
	time.Sleep(outlasting)
	app.Patch("metadata: {annotations: {%s: %q}}", argo.DeletionApprovedAnnotation, time.Now().Format(time.RFC3339))
	ends(t, app.AwaitSynced().Status.OperationState, argo.PhaseSucceeded)
}

func TestTimeoutDoesNotCountAClosedWindow(t *testing.T) {
	site, app := started(t, shortTimeout)
	app.Commit(settings("1"), migrate().Script("until=go"))
	app.Create(automated)
	app.AwaitMessage("migrate")
	site.Project("default", anything, "{syncWindows: [{kind: deny, schedule: '* * * * *', duration: 1h, applications: ['*']}]}")
	probe := app.Sibling("probe")
	probe.Create(automated, "spec: {source: {path: shop}}")
	probe.AwaitCondition(argo.WaitingWarning, "deny window")
	probe.Patch("spec: {syncPolicy: null}")
	app.Release("go")
	app.AwaitMessage("deny window")
	time.Sleep(outlasting)
	site.Project("default", anything)
	ends(t, app.AwaitSynced().Status.OperationState, argo.PhaseSucceeded)
}
