package engine_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/testing/testcluster"
	. "foresail.dev/foresail/internal/testing/testsync"
)

func TestHookWithNoTimeToLiveHasItsTrueResult(t *testing.T) {
	app := New(t)
	brief := Job("migrate").Hook("PreSync").Merge("spec: {ttlSecondsAfterFinished: 0}")
	app.Sync(Docs{brief})
	testcluster.Eventually(t, "the Job to expire", func() bool { return app.Get("Job/migrate") == nil })
	app.Start(Sync(Docs{brief.Script("exit-code=7")})).Fails("exit code 7")
}

func TestVanishedHookIsUnknownAndNotRetried(t *testing.T) {
	app := New(t)
	run := app.Start(Sync(Docs{Job("migrate").Hook("PreSync").Script("until=never"), ConfigMap("settings")},
		Retries(3))).Says(`"effect":"ran"`)
	app.Remove("Job/migrate")
	run.Fails("deleted before its result was read")
	app.Ran("migrate", 1)
	app.Lacks("ConfigMap/settings")
}

func leaveArgoHook(t *testing.T, app *App) {
	t.Helper()
	app.Apply(Job("migrate").Hook("PreSync").Merge("metadata: {finalizers: [%s]}", kube.ArgoHookFinalizer))
	testcluster.Eventually(t, "the old Job to end", func() bool {
		return manifest.String(app.Get("Job/migrate"), "status", "completionTime") != ""
	})
}

func TestArgoFinalizerOfALeftoverIsReleased(t *testing.T) {
	app := New(t)
	leaveArgoHook(t, app)
	app.Sync(Docs{Job("migrate").Hook("PreSync")})
	app.Ran("migrate", 1)
}

func TestFinalizerThatCannotBeReleasedFailsWithTheReason(t *testing.T) {
	app := New(t)
	leaveArgoHook(t, app)
	hook := serveWebhook(t, func(admission) verdict { return verdict{deny: "Jobs are frozen"} })
	hook.install(app, "Validating", "batch", "jobs", "UPDATE")
	app.Start(Sync(Docs{Job("migrate").Hook("PreSync")})).
		Fails("Job/migrate", kube.ArgoHookFinalizer, "Jobs are frozen")
}

func TestRunningLeftoverEndsFirstAndItsResultDoesNotCount(t *testing.T) {
	app := New(t)
	app.Apply(Job("migrate").Script("until=go"))
	kept := app.Keeps("Job/migrate")
	run := app.Start(Sync(Docs{Job("migrate").Hook("PreSync").Policy("HookSucceeded").Script("exit-code=1")})).
		Says("an earlier run")
	kept()
	app.Apply(ConfigMap("go"))
	run.Fails("exit code 1")
}

func TestAGeneratedNameThatAnotherAppHasIsLeftToIt(t *testing.T) {
	app := New(t)
	var once sync.Once
	var theirs string
	app.Proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.Verb == "get" && r.Resource == "jobs" && r.Name != "" {
			once.Do(func() {
				theirs = "Job/" + r.Name
				app.Apply(Job(r.Name).With("argocd.argoproj.io/tracking-id=other:batch/Job:" + app.NS + "/" + r.Name).
					Script("until=never"))
			})
		}
		return testcluster.Pass
	})
	app.Sync(Docs{Job("migrate-").Hook("PreSync")})
	app.Ran("migrate-", 1)
	app.Has(theirs)
}

func TestHelmHookRunsOncePerSync(t *testing.T) {
	app := New(t)
	for range 3 {
		app.Sync(Docs{Job("migrate").Helm("pre-install, pre-upgrade")})
	}
	app.Ran("migrate", 3)
}

func TestRetryShowsTheRefusedObjectAndKeepsHooksThatSucceeded(t *testing.T) {
	app := New(t)
	hook := serveWebhook(t, func(review admission) verdict {
		if *review.DryRun {
			return verdict{}
		}
		return verdict{deny: "no Services today"}
	})
	hook.install(app, "Validating", "", "services", "CREATE")
	run := app.Start(Sync(Docs{
		Job("first").Hook("PreSync"), Job("seed").Hook("Sync").Policy("BeforeHookCreation"), Service("web"),
	}, Retries(2)))
	if run.Fails("Service/web", "no Services today"); run.Result.Retries != 2 {
		t.Errorf("%d retries, want 2", run.Result.Retries)
	}
	app.Ran("first", 1)
	if st, _ := app.State(); st.Current != nil {
		t.Errorf("the operation has not ended: %+v", st.Current)
	}
}

var helmLifecycle = Docs{
	Job("install").Helm("pre-install"), Job("upgrade").Helm("pre-upgrade"), Job("undo").Helm("post-rollback"),
	Job("check").Helm("test-success"), Deployment("web"),
}

func TestHelmHooksKeepHelmsMeaning(t *testing.T) {
	app := New(t)
	app.Sync(helmLifecycle)
	app.Sync(append(helmLifecycle, ConfigMap("new")))
	app.Start(Rollback(0, Prune)).Succeeds()
	app.Lacks("ConfigMap/new")
	app.Ran("check", 0)
	app.Start(func(ctx context.Context, a *engine.App, o engine.Options) (*event.Result, error) {
		return a.Test(ctx, o)
	}).Succeeds()
	for _, job := range []string{"install", "upgrade", "undo", "check"} {
		app.Ran(job, 1)
	}
}

func TestAdoptionIsAnUpgrade(t *testing.T) {
	app := New(t)
	app.Apply(Deployment("web"))
	app.Sync(helmLifecycle)
	app.Ran("install", 0)
	app.Ran("upgrade", 1)
}

func TestFailedInstallIsStillAnInstall(t *testing.T) {
	app := New(t)
	app.Start(Sync(append(helmLifecycle, Job("smoke").Hook("PostSync").Script("exit-code=1")))).Fails()
	app.Sync(helmLifecycle)
	app.Ran("install", 2)
	app.Ran("upgrade", 0)
}

func TestArgoMappingOfHelmHooksCanBeChosen(t *testing.T) {
	app := New(t)
	app.Sync(helmLifecycle, Using("HelmHooks=always"))
	app.Ran("install", 1)
	app.Ran("upgrade", 1)
}

var needsItsPostHook = Docs{
	Deployment("web").Script("until=seeded"), Job("seed").Helm("post-install").Script("log=seeding"),
}

func TestHelmPostHookStartsBeforeTheAppIsHealthy(t *testing.T) {
	app := New(t)
	run := app.Start(Sync(needsItsPostHook)).Says(`"message":"seeding"`)
	app.Apply(ConfigMap("seeded"))
	run.Succeeds()
}

func TestArgoMappingNamesTheLikelyDeadlock(t *testing.T) {
	app := New(t)
	app.Start(Sync(needsItsPostHook, Using("HelmHooks=always"), Within(5*time.Second))).
		Ends(state.Interrupted, "a likely deadlock", "Job/seed")
}

func TestHelperHooksOutliveTheirLastConsumer(t *testing.T) {
	app := New(t)
	var docs Docs
	for _, helper := range []Doc{Account("migrator"), Role("lock", "leases"), Binding("lock", "migrator")} {
		docs = append(docs,
			helper.Helm("pre-install").With("helm.sh/hook-weight=-5", "helm.sh/hook-delete-policy=hook-succeeded"))
	}
	app.Sync(append(docs, Job("migrate", "ServiceAccount/migrator").Helm("pre-install").
		With("helm.sh/hook-delete-policy=hook-succeeded"), ConfigMap("settings")))
	inOrder(t, app, "create jobs/migrate", "apply configmaps/settings", "delete serviceaccounts/migrator")
	app.Lacks("ServiceAccount/migrator", "Role/lock", "RoleBinding/lock", "Job/migrate")
}

func TestPassiveHooksAreUpdatedInPlace(t *testing.T) {
	app := New(t)
	release := func(value string) Docs {
		return Docs{
			Secret("plain", "A="+value).Hook("PreSync"),
			Claim("data", "standard").Hook("PreSync").Policy("BeforeHookCreation,HookSucceeded"),
			Secret("used", "B="+value).Hook("PreSync").Policy("HookSucceeded"), Deployment("web", "Secret/used"),
		}
	}
	app.Sync(release("first"))
	kept := app.Keeps("Secret/plain", "Secret/used", "PersistentVolumeClaim/data")
	app.Sync(release("second")).Says("updated in place despite its delete policy")
	kept()
	app.Holds("Secret/used", "B", "second")
}

func TestLogOfADeletedHookIsSavedAndBounded(t *testing.T) {
	app := New(t)
	log := strings.Repeat("filler\n", 3000) + "relation orders does not exist"
	run := app.Start(Sync(Docs{Job("migrate").Hook("PreSync").Policy("HookSucceeded,HookFailed").
		Script("exit-code=4", "log="+log)})).Fails("exit code 4")
	app.Lacks("Job/migrate")
	st, reader := app.State()
	hook := st.History[0].Hooks[0]
	lines, err := engine.HookLog(t.Context(), reader.Store, hook)
	if err != nil || len(lines) != 1000 || lines[999] != "relation orders does not exist" || *hook.ExitCode != 4 {
		t.Errorf("saved %d lines, %+v, %v", len(lines), hook, err)
	}
	if !strings.Contains(lines[0], "earlier lines are left out") {
		t.Errorf("nothing says that the log is cut: it starts with %q", lines[0])
	}
	if !slices.Contains(run.Result.LogTail, lines[len(lines)-1]) ||
		strings.Contains(run.Result.Message+st.History[0].Message, "relation") {
		t.Errorf("the log belongs in the tail, and not in the message, which others may read: %+v", run.Result)
	}
}

func TestSyncFailHookGetsItsPrerequisitesOnlyWhenItRuns(t *testing.T) {
	app := New(t)
	alert := Docs{
		Secret("pager", "TOKEN=abcdef"), Job("alert", "Secret/pager").Hook("SyncFail"),
		ConfigMap("skipped").Hook("Skip"), ConfigMap("settings"),
	}
	app.Start(Sync(append(alert, Job("migrate").Hook("PreSync").Script("exit-code=1")))).Fails("Job/migrate")
	inOrder(t, app, "create jobs/migrate", "apply secrets/pager", "create jobs/alert")
	app.Lacks("ConfigMap/settings")
	app.Sync(alert)
	app.Ran("alert", 1)
	app.Lacks("ConfigMap/skipped")
}

func TestSelectiveSyncRunsNoHookAndMakesNoRelease(t *testing.T) {
	app := New(t)
	run := app.Sync(migrating("first"), func(o *engine.SyncOptions) { o.Selection = []string{":ConfigMap:settings"} })
	writes := app.Written()
	if !slices.Equal(writes, []string{"apply configmaps/settings"}) || run.Result.Release != 0 {
		t.Errorf("wrote %q as release %d", writes, run.Result.Release)
	}
}
