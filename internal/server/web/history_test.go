package web_test

import (
	"strings"
	"testing"

	"foresail.dev/foresail/internal/testing/apptest"
)

const alertHook = `---
apiVersion: batch/v1
kind: Job
metadata: {name: alert, annotations: {argocd.argoproj.io/hook: SyncFail}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: shop, envFrom: [{secretRef: {name: database}}]}]
`

// row selects the timeline's row of a step.
func row(name, verb string) string { return ".timeline .row:has([title='" + name + ": " + verb + "'])" }

func TestTheHistoryOfASyncThatFailsIsTrue(t *testing.T) {
	t.Parallel()
	b, l := newBrowser(t), apptest.New(t)
	l.Start(l.SyncArgs(apptest.Shop("1", nil, nil))...).Exits(0)
	link, origin := serveUI(l)
	b.open(link)
	b.sees("main", "shop")

	log := strings.Repeat("filler\n", 1200) + "no such table"
	failing := apptest.Shop("2", script{"until": "go", "exit-code": "3", "log": log}, nil) + alertHook
	args := l.SyncArgs(failing)
	l.Start(args...).Says("Job/migrate waiting").Interrupt().Exits(130)
	b.open(origin + "/apps/cli/" + l.Home + "/shop")
	b.click(node("Job/migrate"))
	b.sees(".panel", "it is still running")
	l.Release("go")
	b.sees(".panel", "it failed after its operation was cut short", "Exit code\n3", "no such table")
	stepLink := b.eval("location.href")

	onFailure := strings.Replace(apptest.Shop("3", script{"exit-code": "4", "duration": "1s"}, nil),
		"restartPolicy: Never", "restartPolicy: OnFailure", 1)
	l.Start(append(args, "--retries", "1")...).Exits(1)
	b.sees(".panel", "Earlier tries", "Failed, exit code 3")
	b.sees(".log", "earlier lines are left out")
	b.sees(".panel > p", "Failed")
	b.tab("history")
	b.sees(row("Job/migrate", "run"), "tried before")
	stages := b.text(".timeline .row:has([title^='Secret/database']) .stage-name")
	if stages != "PreSync\nSyncFail\nClean-up" {
		t.Errorf("the Secret's steps are in the stages %q", stages)
	}

	l.Start(l.SyncArgs(onFailure)...).Exits(1)
	b.open(origin + "/apps/cli/" + l.Home + "/shop")
	b.click(node("Job/migrate"))
	b.sees(".panel", "Exit code\n4")
	b.open(stepLink)
	b.sees("main", "This is an earlier operation", "Exit code\n3")
}

func TestWhatWasNotPutBackSaysSo(t *testing.T) {
	t.Parallel()
	b, l := newBrowser(t), apptest.NewApplication(t, apptest.Shop("1", nil, nil)).Serve()
	l.Start("sync", "shop").Exits(0)
	link, origin := serveUI(l)
	b.open(link)
	b.sees("main", "shop")
	page := origin + "/apps/application/" + l.Home + "/shop"

	l.Commit(apptest.Shop("1", script{"log": "another hook"}, nil))
	l.Start("refresh", "shop").Exits(0)
	b.open(page + "?tab=diff")
	b.sees("main", "a hook has changed", "Job/migrate", "another hook")

	sync := l.Start(l.SyncArgs(apptest.Shop("2", script{"until": "go", "exit-code": "1"}, nil))...)
	sync.Says("Job/migrate waiting")
	l.Patch(t, "v1", "ConfigMap", l.Target, "settings", "{data: {version: by-hand}}")
	l.Release("go")
	sync.Exits(1)
	b.open(page + "?tab=history")
	b.sees(row("ConfigMap/settings", "restore"), "not put back")
	b.sees(row("Secret/database", "restore"), "database put back")
}
