package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"foresail.dev/foresail/internal/testing/apptest"
	"foresail.dev/foresail/internal/testing/testcluster"
)

func TestASyncIsHeldToItsDiff(t *testing.T) {
	t.Parallel()
	shop := func(version string) string { return apptest.Shop(version, nil, nil) }
	b, l := newBrowser(t), apptest.NewApplication(t, shop("1")+configMap("keepsake", "")).Serve()
	l.Start("sync", "shop").Exits(0)
	publish(l, shop("2")+configMap("keepsake", ""))
	proxy := l.Proxy(t)
	showApp(b, l, "--kubeconfig", proxy.Kubeconfig)

	held, release := holdBack(t, proxy, func(r testcluster.Request) bool { return strings.HasSuffix(r.Name, ".diff") })
	b.click("#sync")
	held()
	if b.count("#confirm:disabled") != "1" {
		t.Error("the sync can be confirmed before its diff has loaded")
	}
	release()
	b.click("#prune")
	b.sees("dialog", `+  version: "2"`)
	b.lacks("#confirm:disabled")
	b.audit("sync-dialog")

	commit := publish(l, shop("3"))
	b.isRefused(commit[:7], "ConfigMap/keepsake", `+  version: "3"`)
	if !hasConfigMap(t, l, "keepsake") || l.Version() != "1" {
		t.Fatal("a sync ran that was not shown")
	}
	b.lacks("#confirm:disabled")
	l.Patch(t, argoAPI, "Application", l.Home, "shop", "{spec: {source: {path: ./}}}")
	b.isRefused("the Application was edited")
	b.confirm()
	awaitVersion(t, l, "3")
	testcluster.Eventually(t, "the prune", func() bool { return !hasConfigMap(t, l, "keepsake") })
}

func TestTheControllerDeletesNothingThatWasNotConfirmed(t *testing.T) {
	t.Parallel()
	l := apptest.NewApplication(t, configMap("one", "")+configMap("two", "")).Serve()
	l.Start("sync", "shop").Exits(0)
	publish(l, configMap("one", ""))
	link, origin := serveUI(l)
	app := origin + "/api/apps/application/" + l.Home + "/shop"
	_, line := ask(t, http.DefaultClient, "POST", app+"/plan", "{}", bearer(link)...)
	var review struct{ Confirmed json.RawMessage }
	if err := json.Unmarshal([]byte(line), &review); err != nil {
		t.Fatal(err)
	}
	request := fmt.Sprintf(`{"prune": true, "confirmed": %s}`, review.Confirmed)
	ask(t, http.DefaultClient, "POST", app+"/sync", request, bearer(link)...)
	l.AwaitText("it would also delete ConfigMap/two", "status", "operationState", "message")
	if !hasConfigMap(t, l, "two") {
		t.Error("it was pruned")
	}
}

func TestARollbackAndATerminationAreHeldToWhatWasShown(t *testing.T) {
	t.Parallel()
	bothKinds(t, apptest.Shop("1", nil, nil), func(t *testing.T, l *apptest.Lab, b *browser) {
		l.Start(l.SyncArgs(apptest.Shop("2", nil, nil))...).Exits(0)
		b.tab("history")
		b.click("[aria-label='Roll back to release 1']")
		b.click("#prune")
		if l.Repo != nil {
			b.click("#dry-run")
		}
		b.lacks("#confirm:disabled")
		l.Start(l.SyncArgs(apptest.Shop("3", nil, nil) + configMap("records", ""))...).Exits(0)
		b.isRefused("It deletes or recreates 1 object", "ConfigMap/records")
		if !hasConfigMap(t, l, "records") || l.Version() != "3" {
			t.Fatal("a rollback ran that was not shown")
		}
		b.audit("plan-dialog")
		b.click("#cancel")
		b.click(".tabs a")

		first := l.Start(l.SyncArgs(apptest.Shop("4", script{"until": "go"}, nil))...)
		b.sees(node("Job/migrate"), "running")
		b.click("#terminate")
		b.sees("dialog", "Sync running")
		l.Release("go")
		first.Exits(0)
		second := l.Start(l.SyncArgs(apptest.Shop("5", script{"until": "never"}, nil))...)
		awaitVersion(t, l, "5")
		b.sees(node("Job/migrate"), "running")
		b.isRefused("that operation has ended", "Sync running")
		b.sees("#outcome", "Sync running")
		b.audit("terminate-dialog")
		b.confirm()
		second.Exits(1, "terminated by ")
		b.sees(".banner .line", "Sync terminated", "terminated by ")
		b.click(".brand")
		b.sees(".apps", "Sync terminated")
	})
}

func isRightsCheck(r testcluster.Request) bool { return r.Resource == "selfsubjectaccessreviews" }

func TestCancelCancels(t *testing.T) {
	t.Parallel()
	b, l := newBrowser(t), apptest.New(t)
	l.Start(l.SyncArgs(apptest.Shop("1", nil, nil))...).Exits(0)
	l.Patch(t, "v1", "ConfigMap", l.Target, "settings", "{data: {version: drifted}}")
	proxy := l.Proxy(t)
	showApp(b, l, "--kubeconfig", proxy.Kubeconfig)
	b.click("#sync")
	b.lacks("#confirm:disabled")
	held, release := holdBack(t, proxy, func(r testcluster.Request) bool { return r.DryRun })
	b.click("#confirm")
	held()
	b.click("#cancel")
	b.lacks("dialog") // it closes only once the server has given the sync up
	release()
	if writes := l.Start("history", "shop").Exits(0); strings.Count(writes, "sync") != 1 || l.Version() != "drifted" {
		t.Errorf("the sync ran:\n%s", writes)
	}
}

func TestASyncThatIsCancelledTooLateIsTakenBack(t *testing.T) {
	t.Parallel()
	b, l := newBrowser(t), apptest.NewApplication(t, apptest.Shop("1", script{"until": "never"}, nil)).Serve()
	proxy := l.Proxy(t)
	showApp(b, l, "--kubeconfig", proxy.Kubeconfig)
	b.click("#sync")
	b.lacks("#confirm:disabled")
	held, release := holdBack(t, proxy, func(r testcluster.Request) bool { return r.Verb == "patch" })
	b.click("#confirm")
	held()
	b.click("#cancel")
	release()
	b.sees("dialog", "so it was terminated")
	testcluster.Eventually(t, "the operation to go", func() bool {
		return l.Get(t, argoAPI, "Application", l.Home, "shop").Object["operation"] == nil
	})
}

func TestSigningOutCancelsASyncThatHasNotBegun(t *testing.T) {
	t.Parallel()
	l := apptest.NewApplication(t, apptest.Shop("1", nil, nil))
	proxy := l.Proxy(t)
	origin := serveTeam(t, l, "--kubeconfig", proxy.Kubeconfig)
	token, _ := l.Account("operator", "["+mayOperate+"]")
	client := signedIn(t, origin, token)
	var first sync.Once
	held, _ := holdBack(t, proxy, func(r testcluster.Request) (holds bool) {
		if isRightsCheck(r) {
			first.Do(func() { holds = true })
		}
		return holds
	})
	answered := make(chan int)
	go func() {
		defer close(answered)
		code, _ := ask(t, client, "POST", origin+"/api/apps/application/"+l.Home+"/shop/sync", `{"mark": "m"}`)
		answered <- code
	}()
	held()
	ask(t, client, "DELETE", origin+"/api/session", "")
	if code := <-answered; code != http.StatusConflict || l.Field("operation", "initiatedBy", "username") != "" {
		t.Errorf("the sync gave %d", code)
	}
}
