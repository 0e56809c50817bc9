package controller_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/store"
	. "foresail.dev/foresail/internal/testing/testsync"
)

func TestOperationsByHand(t *testing.T) {
	_, app := started(t)
	app.Commit(settings("1"), ConfigMap("other", "V=1"), migrate())
	first := app.Repo.Run("rev-parse", "HEAD")
	app.Create()
	got := app.Refresh()
	equal(t, "the status", got.Status.Sync.Status+" "+got.Status.Health.Status, "OutOfSync Missing")

	equal(t, "objects in a dry run",
		len(ends(t, app.Ask("{dryRun: true}")(), argo.PhaseSucceeded).SyncResult.Resources), 3)
	untouched(t, app)
	ends(t, app.Ask("{resources: [{kind: ConfigMap, name: other}]}")(), argo.PhaseSucceeded)
	equal(t, "the objects after a partial sync", app.Value("settings")+","+app.Value("other"), ",1")
	equal(t, "the history after it", len(app.Get().Status.History), 0)

	app.Commit(settings("2"), migrate())
	ends(t, app.Ask("{syncStrategy: {apply: {}}}")(), argo.PhaseSucceeded)
	equal(t, "a sync of the newest commit, without hooks or prune",
		fmt.Sprint(app.Value("settings"), app.Value("other"), app.Runs("migrate")), "210")
	ends(t, app.Ask("{revision: "+first+"}")(), argo.PhaseSucceeded)
	equal(t, "a sync of an old commit", fmt.Sprint(app.Value("settings"), app.Runs("migrate")), "11")
	ends(t, app.Ask("{revision: no-such-branch}")(), argo.PhaseFailed, "no-such-branch")
	ends(t, app.Ask(fmt.Sprintf("{prune: true, manifests: [%q]}", settings("given")))(), argo.PhaseSucceeded)
	equal(t, "a sync of given manifests", app.Value("settings")+app.Value("other"), "given")
}

func TestHelmTestsRunOnRequest(t *testing.T) {
	_, app := started(t)
	follow(app, settings("1"), Job("smoke").Helm("test").Script("exit-code=1"))
	equal(t, "runs during the sync", app.Runs("smoke"), 0)
	ends(t, app.Ask("{}", argo.InfoTest+"=true")(), argo.PhaseFailed, "smoke")
	got := app.Refresh()
	equal(t, "the app after a failed test",
		fmt.Sprint(len(got.Status.History), len(got.Status.Conditions), app.Runs("smoke")), "1 0 1")
}

func TestTerminateStopsTheHookAndPutsBack(t *testing.T) {
	for _, name := range []string{"while it runs", "while no controller runs"} {
		t.Run(name, func(t *testing.T) {
			site := newSite(t)
			stop, app := site.Start(), site.App("shop")
			follow(app, settings("old"))
			app.Push(settings("new"), migrate("ConfigMap/settings").Script("until=never"))
			app.AwaitMessage("migrate")
			asked := app.Get().Operation
			const terminate = `{metadata: {annotations: {foresail.dev/terminated-by: ada}},
				status: {operationState: {phase: Terminating}}}`
			if strings.Contains(name, "no controller") {
				stop()
				app.Patch(terminate)
				site.Start()
			} else {
				app.Patch(terminate)
			}
			got := app.AwaitCondition(argo.SyncError, "terminated")
			ends(t, got.Status.OperationState, argo.PhaseFailed, "Operation terminated")
			equal(t, "who asked", got.Status.OperationState.TerminatedBy(), "ada")
			equal(t, "the operation is recorded as it was asked for",
				argo.Equal(got.Status.OperationState.Operation, *asked), true)
			equal(t, "the request is cleared", got.Operation == nil, true)
			equal(t, "the value", app.Value("settings"), "old")
			equal(t, "the hook is gone", site.Cluster.Get(t, "batch/v1", "Job", app.NS, "migrate") == nil, true)
		})
	}
}

func TestTimeoutEndsASyncAndSaysWhy(t *testing.T) {
	_, app := started(t, "--sync-timeout=4s")
	app.Commit(Deployment("web").Script("ready-after=never"), settings("1").Wave(1), Job("alarm").Hook("SyncFail"))
	app.Create(automated)
	ends(t, app.AwaitCondition(argo.SyncError, "timed out").Status.OperationState, argo.PhaseFailed, "Deployment/web")
	equal(t, "SyncFail runs", app.Runs("alarm"), 1)
}

func TestRetriesKeepTheHooksThatSucceeded(t *testing.T) {
	_, app := started(t)
	app.Commit(migrate(), Job("flaky").Hook("Sync").Script("exit-code=1"))
	app.Create(automated, "spec: {syncPolicy: {retry: {limit: 2, backoff: {duration: 10ms}}}}")
	equal(t, "retryCount", app.AwaitCondition(argo.SyncError, "flaky").Status.OperationState.RetryCount, 2)
	equal(t, "runs", fmt.Sprint(app.Runs("migrate"), app.Runs("flaky")), "1 3")
}

func TestNewerRequestIsKept(t *testing.T) {
	_, app := started(t)
	app.Commit(settings("1"), migrate().Script("until=go"))
	app.Create()
	app.Ask("{}")
	app.AwaitMessage("migrate")
	second := app.Ask("{prune: true}")
	app.Release("go")
	ends(t, second(), argo.PhaseSucceeded)
	equal(t, "releases and runs", fmt.Sprint(len(app.Get().Status.History), app.Runs("migrate")), "2 2")
}

func TestPruneWaitsForConfirmation(t *testing.T) {
	_, app := started(t)
	follow(app, settings("1"), ConfigMap("precious", "V=1").Options("Prune=confirm"))
	app.Patch("metadata: {annotations: {%s: '2020-01-01T00:00:00Z'}}", argo.DeletionApprovedAnnotation)
	app.Push(settings("2"))
	app.AwaitMessage("must be confirmed")
	equal(t, "the object under an old approval", app.Value("precious"), "1")
	app.Patch("metadata: {annotations: {%s: %q}}", argo.DeletionApprovedAnnotation, time.Now().Format(time.RFC3339))
	app.AwaitSynced()
	equal(t, "the object", app.Value("precious"), "")
}

func TestDeletion(t *testing.T) {
	for name, finalizers := range map[string]string{"cascades": argo.ResourcesFinalizer, "leaves the objects": ""} {
		t.Run(name, func(t *testing.T) {
			site, app := started(t)
			app.Commit(settings("1"), Job("drain").Hook("PreDelete").Script("until=go"),
				Job("sweep").Hook("PostDelete"))
			app.Create(automated, "metadata: {finalizers: ["+finalizers+"]}")
			app.AwaitSynced()
			app.Repo.SetDown(true)
			app.Delete()
			app.Await("to say what it waits for", func(got *argo.Application) bool {
				return strings.Contains(got.Status.Health.Message, "drain")
			})
			equal(t, "the object during PreDelete", app.Value("settings"), "1")
			app.Release("go")
			gone(t, app)
			equal(t, "the object is gone", app.Value("settings") == "", finalizers != "")
			equal(t, "runs", fmt.Sprint(app.Runs("drain"), app.Runs("sweep")), "1 1")
			equal(t, "the state is gone", site.Cluster.Get(t, "v1", "Secret", site.NS, store.Name("shop")) == nil, true)
		})
	}
}

func TestDeletionEndsAStuckSyncAndNeedsItsProject(t *testing.T) {
	site, app := started(t)
	site.Project("team", anything)
	app.Commit(Deployment("web").Script("ready-after=never"), settings("1").Wave(1))
	app.Create(automated, "spec: {project: team}")
	app.AwaitMessage("Deployment/web")
	site.Cluster.Delete(t, "argoproj.io/v1alpha1", "AppProject", site.NS, "team")
	app.AwaitCondition(argo.InvalidSpecError, "team does not exist")
	app.Delete()
	app.AwaitCondition(argo.DeletionError, "team does not exist")
	site.Project("team", anything)
	gone(t, app)
	equal(t, "the Deployment is gone", site.Cluster.Get(t, "apps/v1", "Deployment", app.NS, "web") == nil, true)
}

func TestStateGoesWithAnApplicationWithoutFinalizers(t *testing.T) {
	site := newSite(t)
	elsewhere, app := site.Cluster.Namespace(t), site.App("shop")
	site.Start("--state-namespace=" + elsewhere)
	app.Commit(settings("1"))
	app.Create(automated, "metadata: {finalizers: []}")
	app.AwaitSynced()
	stored := func() bool { return site.Cluster.Get(t, "v1", "Secret", elsewhere, store.Name("shop")) != nil }
	equal(t, "the state is in its namespace", stored(), true)
	app.Delete()
	eventually(t, "the state to go", func() bool { return !stored() })
	equal(t, "the object", app.Value("settings"), "1")
}

func TestMovingFromArgoCDAndBack(t *testing.T) {
	site, app := started(t, "--applications=marked")
	tracked := func(name string) Doc {
		return ConfigMap(name,
			"V=1").With(fmt.Sprintf("%s=shop:/ConfigMap:%s/%s", manifest.TrackingAnnotation, app.NS, name))
	}
	hook := Job("install").Helm("pre-install")
	witness := app.Sibling("witness")
	witness.Write(ConfigMap("witness"))
	app.Commit(settings("1"), hook)
	site.Cluster.Apply(t, app.NS, Docs{tracked("settings"), tracked("extra")}.String())
	app.Create("spec: {syncPolicy: {automated: {selfHeal: true}}}")
	app.Patch(`status: {history: [{id: 7, revision: %q, deployedAt: "2026-01-01T00:00:00Z",
    source: {repoURL: %q, targetRevision: main, path: shop}}],
  resources: [{version: v1, kind: ConfigMap, namespace: %s, name: extra}]}`,
		app.Repo.Run("rev-parse", "HEAD"), app.Repo.URL, app.NS)
	const marks = "metadata: {annotations: {" + argo.ManagedAnnotation + ": %[1]s, " + argo.SkipAnnotation + ": %[1]s}}"
	witness.Create(automated, fmt.Sprintf(marks, "'true'"))
	witness.AwaitSynced()
	equal(t, "the status of an app that is not marked", app.Get().Status.Sync.Status, "")

	app.Patch(marks, "'true'")
	eventually(t, "the adoption", func() bool {
		return app.Object("ConfigMap", "settings").GetLabels()[manifest.AppLabel] == "shop"
	})
	site.Cluster.Patch(t, "v1", "ConfigMap", app.NS, "settings", "data: {V: tampered}")
	eventually(t, "a heal", func() bool { return app.Value("settings") == "1" })
	equal(t, "hook runs for the move", app.Runs("install"), 0)

	app.Patch("spec: {syncPolicy: {automated: {prune: true}}}")
	app.Push(settings("2"), hook)
	equal(t, "the next id in the history", app.AwaitSynced().Status.History[1].ID, 8)
	equal(t, "runs of an install hook on an upgrade, as under Argo CD", app.Runs("install"), 1)
	equal(t, "what Argo CD had left to prune", app.Value("extra"), "")

	app.Patch(marks, "null")
	witness.Refresh()
	app.Commit(settings("3"))
	app.Patch("metadata: {annotations: {%s: normal}}", argo.RefreshAnnotation)
	witness.Refresh()
	equal(t, "the app after going back", app.Get().Annotations[argo.RefreshAnnotation]+app.Value("settings"), "normal2")
}

func TestOperationThatCannotBeJournalledSaysSo(t *testing.T) {
	site := newSite(t)
	missing, app := site.Cluster.Name(t), site.App("shop")
	site.Start("--state-namespace=" + missing)
	app.Commit(settings("1"))
	app.Create(automated)
	contains(t, app.AwaitMessage("will be resumed").Status.OperationState.Message, missing)
	untouched(t, app)
	site.Apply(Object("v1", "Namespace", missing))
	app.AwaitSynced()
}

func TestWaitingAppsHoldNobodyUp(t *testing.T) {
	site, app := started(t)
	var slow Docs
	for i := range 12 { // more than a cluster's lane is wide
		other := app.Sibling(fmt.Sprint("slow-", i))
		other.Write(Job(fmt.Sprint("migrate-", i)).Hook("PreSync").Script("until=never"))
		slow = append(slow, other.Doc(automated))
	}
	follow(app, settings("1"))
	site.Apply(slow...)
	eventually(t, "every hook to start", func() bool { return app.Runs("migrate") == 12 })
	app.Push(settings("2"))
	app.AwaitSynced()
}
