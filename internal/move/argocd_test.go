package move_test

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/testing/testargocd"
	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testcontroller"
	. "foresail.dev/foresail/internal/testing/testsync"
)

// running lists what a move must leave alone: the pods with their restarts, and the runs of hooks.
func running(t *testing.T, cluster *testcluster.Cluster, namespace string) (all []string) {
	t.Helper()
	pods, err := cluster.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, pod := range pods.Items {
		for _, container := range pod.Status.ContainerStatuses {
			all = append(all, fmt.Sprint(pod.Name, " ", pod.UID, " ", container.RestartCount, pod.DeletionTimestamp))
		}
	}
	return all
}

func shopAt(version string) []Doc {
	return []Doc{
		ConfigMap("settings", "V="+version), Secret("db", "PASSWORD=swordfish"), Service("web"),
		Deployment("web", "ConfigMap/settings", "Secret/db"), Job("migrate").Hook("PreSync"),
	}
}

// The installation is a root app that ships an app and a set, all automated, with self-heal.
func TestThereAndBackWithALiveArgoCD(t *testing.T) {
	testargocd.Require(t)
	i := newInstallation(t)
	argoProxy := i.Cluster.Proxy(t)
	argoCD := testargocd.Start(t,
		testargocd.Options{Cluster: i.Cluster, Namespace: i.NS, Kubeconfig: argoProxy.Kubeconfig})
	argoSets := argoCD.StartSets()
	i.serve()

	set := i.Set()
	root, shop, member := set.Base.Sibling("root"), set.Base.Sibling("shop"), set.Base.Sibling("member")
	apps := []*testcontroller.App{shop, member, root}
	shop.Write(shopAt("1")...)
	member.Write(Deployment("worker"), Job("smoke").Hook("PostSync"))
	root.Commit(shop.Doc(automated), set.Doc(testcontroller.List("member"),
		"spec: {template: {spec: {syncPolicy: {automated: {selfHeal: true}, syncOptions: [ServerSideApply=true]}}}}"))
	root.Create(automated)
	settle := func() {
		t.Helper()
		for _, app := range apps {
			app.AwaitSynced()
			app.Refresh()
			app.AwaitSynced()
		}
	}
	settle()
	before := running(t, i.Cluster, shop.NS)
	if len(before) != 4 {
		t.Fatalf("want the pods of two workloads and two hooks, got %q", before)
	}
	undisturbed := func() {
		t.Helper()
		settle()
		if after := running(t, i.Cluster, shop.NS); !slices.Equal(after, before) {
			t.Fatalf("the pods were %q, and are %q", before, after)
		}
		if runs := shop.Runs("", argoProxy, i.Proxy); runs != 0 {
			t.Fatalf("%d hooks ran", runs)
		}
	}
	argoProxy.Reset()

	i.run("check", 0, "0 blocked")
	i.run("move --all --dry-run", 0, "4 would move")
	i.wantNoWrites()

	// Argo CD still serves the parent and the set, and neither takes the marks off.
	i.run("move shop member", 0, "Synced and Healthy under Foresail", "2 moved")
	set.Refresh()
	undisturbed()
	i.wantMarked(true, shop, member)

	argoSets.Stop()
	i.run("move --all", 0, "Application/root", "ApplicationSet/fleet", "2 unchanged, 2 moved")
	undisturbed()
	i.wantMarked(true, apps...)

	i.run("move --all --back", 0, "ApplicationSet/fleet", "Synced and Healthy under Argo CD", "4 moved")
	argoCD.StartSets()
	set.Refresh()
	undisturbed()
	i.wantMarked(false, apps...)
	if preserved := set.Get().Spec.PreservedFields.Annotations; preserved != nil {
		t.Errorf("the set still preserves %q", preserved)
	}

	// Whichever tool serves the app makes the next release, and runs its hook once.
	release := func(version string, byArgo, byForesail int) {
		t.Helper()
		shop.Push(shopAt(version)...)
		shop.Await("to release "+version, func(app *argo.Application) bool {
			return shop.Value("settings") == version && !app.Status.OperationState.Running()
		})
		shop.AwaitSynced()
		if a, f := shop.Runs("migrate", argoProxy), shop.Runs("migrate"); a != byArgo || f != byForesail {
			t.Fatalf("Argo CD ran the hook %d times and Foresail %d, want %d and %d", a, f, byArgo, byForesail)
		}
	}
	release("2", 1, 0)
	i.run("move shop", 0, "1 moved")
	release("3", 1, 1)
	i.run("move shop --back", 0, "1 moved")
}
