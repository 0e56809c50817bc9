package web_test

import (
	"fmt"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/apptest"
	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testcontroller"
	"foresail.dev/foresail/internal/testing/testsync"
)

func application(l *apptest.Lab, name, path string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: Application, metadata: {name: %s}, spec: {project: default,
  source: {repoURL: %q, path: %s, targetRevision: main}, destination: {name: in-cluster, namespace: %s}}}`,
		argoAPI, name, l.Repo.URL, path, l.Target)
}

// An app's whole life, under Kubernetes' rights and under Argo CD's.
func TestCreateEditApproveAndDelete(t *testing.T) {
	t.Parallel()
	for name, enter := range map[string]func(*testing.T, *apptest.Lab, *browser){
		"ui": func(_ *testing.T, l *apptest.Lab, b *browser) {
			link, _ := serveUI(l)
			b.open(link)
		},
		"server": func(t *testing.T, l *apptest.Lab, b *browser) {
			origin, password := serveGated(t, l)
			b.open(origin)
			b.fill("#username", "admin")
			b.audit("sign-in")
			b.fill("#password", password)
			b.press("\r")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, l := newBrowser(t), apptest.NewApplication(t, configMap("unused", "")).Serve()
			enter(t, l, b)
			liveThrough(t, l, b)
		})
	}
}

func liveThrough(t *testing.T, l *apptest.Lab, b *browser) {
	l.Repo.Commit(map[string]string{
		"before/app.yaml": configMap("kept", "") + configMap("guarded", "argocd.argoproj.io/sync-options: Prune=confirm"),
		"after/app.yaml":  configMap("kept", ""),
	})
	b.click("#create")
	for field, value := range map[string]string{
		"name": "Till", "repository": l.Repo.URL, "revision": "main", "path": "before", "namespace": l.Target,
	} {
		b.fill("#"+field, value)
	}
	b.click("#confirm")
	b.sees("dialog [role=alert]", "no valid name")
	b.audit("create-dialog")
	b.fill("#name", "till")
	b.confirm()
	b.click("#sync")
	b.confirm()
	b.sees("#outcome", "Sync succeeded")

	edit := func() {
		b.click("#manifest")
		b.fill("#manifest", strings.Replace(b.eval("document.activeElement.value"), "before", "after", 1))
	}
	b.click("#edit")
	edit()
	l.Patch(t, argoAPI, "Application", l.Home, "till", "{metadata: {labels: {team: other}}}")
	b.isRefused("someone else has edited", "Your edit")
	edit()
	b.audit("edit-dialog")
	b.confirm()
	saved := l.Get(t, argoAPI, "Application", l.Home, "till")
	if manifest.String(saved.Object, "spec", "source", "path") != "after" || saved.GetLabels()["team"] != "other" {
		t.Fatalf("the edit gave %v", saved)
	}

	b.click("#sync")
	b.click("#prune")
	b.sees("dialog", "ConfigMap/guarded")
	b.confirm()
	b.click("#approve")
	b.sees("dialog", "ConfigMap/guarded")
	b.audit("approve-dialog")
	if !hasConfigMap(t, l, "guarded") {
		t.Fatal("it was deleted without an approval")
	}
	b.confirm()
	b.sees(".banner", "Sync succeeded", "release 2")
	b.sees(".pills", "Synced")

	b.click("#delete")
	b.sees("dialog", "ConfigMap/kept")
	b.fill("#typed", "till")
	b.audit("delete-dialog")
	b.confirm()
	b.sees("main", "There is no such app")
	b.audit("no-app")
	if hasConfigMap(t, l, "kept") || hasConfigMap(t, l, "guarded") {
		t.Error("its objects are still there")
	}
}

func TestForceARollbackAcrossAnImmutableField(t *testing.T) {
	t.Parallel()
	selecting := func(label string) string {
		return strings.ReplaceAll(apptest.Shop(label, nil, nil), "app: web", "app: "+label)
	}
	bothKinds(t, selecting("old"), func(t *testing.T, l *apptest.Lab, b *browser) {
		l.Start(append(l.SyncArgs(selecting("new")), "--force")...).Exits(0)
		b.tab("history")
		b.click("[aria-label='Roll back to release 1']")
		if l.Repo != nil {
			b.click("#dry-run")
		}
		b.sees("dialog [role=alert]", "immutable")
		b.click("#force")
		b.sees("dialog .objects", "Deployment/web")
		b.confirm()
		b.sees("#outcome", "Rollback succeeded")
		b.sees(node("Deployment/web"), "recreated")
		if l.Repo == nil {
			b.click("#delete")
			b.fill("#typed", "shop")
			b.confirm()
			b.sees("main", "There is no such app")
			awaitVersion(t, l, "")
		}
	})
}

func TestSyncAndRefreshManyApps(t *testing.T) {
	t.Parallel()
	b, l := newBrowser(t), apptest.NewApplication(t, configMap("unused", ""))
	commit := func(suffix string) string {
		return l.Repo.Commit(map[string]string{
			"a/app.yaml": configMap("a"+suffix, ""), "b/app.yaml": configMap("b"+suffix, ""),
		})
	}
	commit("1")
	l.Apply(t, l.Home, application(l, "many-a", "a")+"\n---\n"+application(l, "many-b", "b"))
	link, _ := serveUI(l.Serve())
	b.open(link)
	b.click("#select-all")
	b.fill("[type=search]", "many-")
	b.sees(".selection", "2 apps selected")
	b.sees("[aria-label=sync]", "OutOfSync\n2")
	newest := commit("2")
	b.click("#refresh-many")
	b.confirm()
	b.sees(".apps tr:first-child", newest[:7])
	b.sees(".apps tr:last-child", newest[:7])

	b.click("#sync-many")
	b.sees("#confirm:enabled", "Sync 2 apps")
	b.audit("bulk-dialog")
	l.Patch(t, argoAPI, "Application", l.Home, "many-b", "{spec: {revisionHistoryLimit: 3}}")
	b.click("#confirm")
	b.sees(".bulk", "Started", "Not synced: it has changed")
	testcluster.Eventually(t, "the first sync", func() bool { return hasConfigMap(t, l, "a2") })
	if hasConfigMap(t, l, "b2") {
		t.Error("an app was synced that had changed")
	}
	b.confirm()
	b.sees("[aria-label=sync]", "Synced\n2")
	if l.Field("status", "operationState", "phase") != "" {
		t.Error("an app was synced that the search hides")
	}
}

func TestASetShowsItsStagesAndWhatItWaitsFor(t *testing.T) {
	site := testcontroller.New(t)
	b, l, set := newBrowser(t), apptest.New(t), site.Set()
	l.Home = site.NS
	dev, prod := set.Base.Sibling("dev"), set.Base.Sibling("prod")
	dev.Write(testsync.ConfigMap("dev", "V=1"), testsync.Job("smoke").Hook("PostSync").Script("until=go"))
	prod.Commit(testsync.ConfigMap("prod", "V=1"))
	const rolling = `spec: {strategy: {type: RollingSync, rollingSync: {steps: [
  {matchExpressions: [{key: stage, operator: In, values: [dev]}]},
  {matchExpressions: [{key: stage, operator: In, values: [prod]}]}]}}}`
	set.Define(testcontroller.List("dev", "prod"), rolling)
	site.Start("--deletion-threshold=0%,1")
	link, _ := serveUI(l)
	b.open(link)
	b.click("#sets")
	b.sees(".members", "fleet", "step 1 of 2 waits")
	b.audit("sets")
	b.click(".members a")
	b.sees(".step.current", "Step 1", "stage In (dev)", "The rollout waits for dev", "it is syncing")
	b.sees(".step.later", "prod", "it waits for step 1")
	b.audit("set")
	b.click(".step.current .message a")
	b.sees("#outcome", "Sync running")
	b.click(".facts a")
	dev.Release("go")
	b.sees(".pills", "Healthy")

	set.Define(testcontroller.List("dev"), rolling)
	b.click("#approve")
	b.sees("dialog", "Application/prod")
	b.confirm()
	set.AwaitMembers("dev")
}
