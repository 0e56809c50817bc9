package controller_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/shard"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testcontroller"
	. "foresail.dev/foresail/internal/testing/testsync"
)

var rendersMetric = regexp.MustCompile(`(?m)^foresail_renders_total (\d+)$`)

func TestACommitRendersOnlyTheAppsThatReadItsFiles(t *testing.T) {
	t.Parallel()
	site := testcontroller.On(t, testcluster.Start(t)) // another test's CRD would have the chart rendered again
	site.Configure("timeout.reconciliation=0s")
	var hooks, metrics string
	start := func() (stop func()) {
		hooks = site.Address()
		metrics = site.Address()
		return site.Start("--webhook-bind-address="+hooks, "--metrics-bind-address="+metrics)
	}
	renders := func() string {
		return rendersMetric.FindStringSubmatch(site.Fetch("http://" + metrics + "/metrics"))[1]
	}
	stop, plain := start(), site.App("plain")
	random, apps := plain.Sibling("random"), []*testcontroller.App{plain}
	plain.Write(settings("1"))
	files := map[string]string{"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": string(settings("1"))}
	for _, name := range []string{"one", "two"} {
		files[name+"/kustomization.yaml"] = "{resources: [../base], namePrefix: " + name + "-}"
		apps = append(apps, plain.Sibling(name))
	}
	plain.Repo.Commit(files)
	chart(random, "{apiVersion: v1, kind: ConfigMap, metadata: {name: random}, data: {V: {{ randAlpha 20 }} }}")
	apps = append(apps, random)
	allSynced := func() {
		for _, app := range apps {
			app.AwaitSynced()
		}
	}
	for _, app := range apps {
		app.Create(automated)
	}
	random.AwaitCondition(argo.UnstableRenderWarning, "ConfigMap")
	allSynced()
	written := func() string {
		names := map[string]bool{}
		for _, write := range plain.Writes("", "") {
			names[write.Name] = true
		}
		site.Proxy.Reset()
		return fmt.Sprint(names)
	}
	written()

	stop()
	plain.Commit(settings("2"))
	start()
	allSynced()
	for _, r := range site.Proxy.Requests() {
		if r.Verb == "get" && r.Resource == "secrets" {
			t.Errorf("after the restart, a state was read by itself: %+v", r)
		}
	}
	equal(t, "renders after a restart", renders(), "1")
	equal(t, "writes after a restart", written(), "map[settings:true]")

	plain.Repo.Commit(map[string]string{"base/a.yaml": string(settings("2"))})
	equal(t, "the answer", notify(t, hooks, plain.Repo.URL, ""), http.StatusOK)
	allSynced()
	equal(t, "renders, with the two overlays", renders(), "3")
	equal(t, "writes for the base", written(), "map[one-settings:true two-settings:true]")

	plain.Push(ConfigMap("other"))
	plain.AwaitSynced()
	for _, write := range site.Proxy.Writes() {
		if write.Resource == "applications" && write.Verb == "patch" {
			t.Errorf("before a prune, an app that the commit leaves alone was refreshed: %+v", write)
		}
	}
	equal(t, "the pruned object", plain.Value("settings"), "")

	site.Apply(CRD("fleet.example.com", "Gadget", ""))
	value := random.Value("random")
	eventually(t, "the chart to be rendered for the new kind", func() bool {
		plain.Repo.Commit(map[string]string{"README.md": rand.Text()})
		random.Refresh()
		return random.Value("random") != value
	})
}

// As with Argo CD, an empty commit is a way to try again.
func TestAnyCommitRetriesAFailedSync(t *testing.T) {
	_, app := started(t)
	app.Commit(migrate().Script("exit-code=1"), settings("1"))
	app.Create(automated)
	app.AwaitCondition(argo.SyncError, "is not tried again")
	app.Repo.Commit(map[string]string{"README.md": "x"})
	app.Refresh()
	eventually(t, "a second run", func() bool { return app.Runs("migrate") == 2 })
}

func TestEachShardIsSentOnlyItsOwnApps(t *testing.T) {
	t.Parallel()
	site := testcontroller.On(t, testcluster.Start(t)) // on the shared cluster it would also hear of other tests' apps
	site.Configure("timeout.reconciliation=0s")
	addresses := []string{site.Address(), site.Address()}
	var replicas []*testcontroller.Replica
	for _, address := range addresses {
		replicas = append(replicas, site.Spawn("--shards=2", "--webhook-bind-address="+address))
	}
	eventually(t, "a shard each", func() bool { return replicas[0].Shards() == 1 && replicas[1].Shards() == 1 })
	first, apps := site.App("app"), map[int]*testcontroller.App{}
	for i := 0; len(apps) < 2; i++ {
		name := fmt.Sprint("app-", i)
		apps[shard.Of(name, 2)] = first.Sibling(name)
	}
	label := func(app *testcontroller.App) string { return app.Get().Labels[manifest.AppShardLabel] }
	big := func(value string) Doc { return ConfigMap("big", "V="+value, "FILL="+noise(100<<10)) }
	follow(apps[0], big("1"))
	equal(t, "the Application's label", label(apps[0]), "1-of-2")
	own, other := replicas[0], replicas[1]
	hook := addresses[1]
	if len(first.Writes("", "big", own.Proxy)) == 0 {
		own, other = other, own
		hook = addresses[0]
	}

	before := other.Proxy.Delivered()
	apps[0].Patch("spec: {info: [{name: fill, value: %s}]}", noise(100<<10))
	apps[0].Commit(big("2"))
	equal(t, "the answer of the other replica", notify(t, hook, first.Repo.URL, ""), http.StatusOK)
	apps[0].AwaitSynced()
	equal(t, "writes by its own replica", len(first.Writes("", "big", own.Proxy)), 2)
	if sent := other.Proxy.Delivered() - before; sent > 50<<10 {
		t.Errorf("the other replica was sent %d bytes", sent)
	}

	// A copy has the label of the wrong shard, and waits for an app of that shard.
	apps[0].Push(big("2"), Deployment("slow").Script("until=go"))
	apps[1].Commit(ConfigMap("late"))
	apps[1].Create(automated, fmt.Sprintf(
		"metadata: {labels: {%s: 1-of-2}, annotations: {foresail.dev/depends-on: Application/%s}}",
		manifest.AppShardLabel, apps[0].Name))
	apps[1].AwaitCondition(argo.WaitingWarning, "Progressing")
	equal(t, "the copy's label", label(apps[1]), "2-of-2")
	first.Release("go")
	apps[1].AwaitSynced()
	equal(t, "its object's label", apps[1].Object("ConfigMap", "late").GetLabels()[manifest.ShardLabel], "2-of-2")
	if strings.Contains(own.Log.String()+other.Log.String(), "level=ERROR") {
		t.Error("a replica has logged an error")
	}
}

func TestParentLeavesAloneItsChildInAnotherShard(t *testing.T) {
	_, parent := started(t, "--shards=2")
	child := parent
	for i := 0; shard.Of(child.Name, 2) == shard.Of(parent.Name, 2); i++ {
		child = parent.Sibling(fmt.Sprint("child-", i))
	}
	child.Write(settings("1"))
	follow(parent, child.Doc(automated))
	labels := child.AwaitSynced().Labels
	for label, app := range map[string]string{manifest.ShardLabel: parent.Name, manifest.AppShardLabel: child.Name} {
		equal(t, label, labels[label], shard.Label(shard.Of(app, 2), 2))
	}
	equal(t, "the parent", parent.Refresh().Status.Sync.Status, argo.Synced)
}

// Each address has a listing of its own, and that of the app which takes the object is from before the commit.
func TestObjectMovesToAnAppWithAnotherAddressOfTheRepository(t *testing.T) {
	site := newSite(t)
	site.Configure("timeout.reconciliation=0s")
	site.Start()
	old := site.App("old")
	next := old.Sibling("next")
	next.Write(ConfigMap("next"))
	follow(old, ConfigMap("old", "V=1"), ConfigMap("moving", "V=1"))
	next.Create(automated, fmt.Sprintf("spec: {source: {repoURL: %q}}", strings.TrimSuffix(old.Repo.URL, ".git")))
	next.AwaitSynced()
	uid := old.Object("ConfigMap", "moving").GetUID()
	next.Write(ConfigMap("next"), ConfigMap("moving", "V=1"))
	old.Push(ConfigMap("old", "V=2"))
	next.AwaitSynced()
	old.AwaitSynced()
	equal(t, "the object's UID", old.Object("ConfigMap", "moving").GetUID(), uid)
}
