package service_test

import (
	"strings"
	"testing"

	"foresail.dev/foresail/internal/testing/apptest"
)

func automate(t *testing.T, l *apptest.Lab) {
	l.Patch(t, applicationVersion, "Application", l.Home, "shop",
		"{spec: {syncPolicy: {automated: {}, retry: {limit: 0}}}}")
}

func TestAPipelineWaitsForItsOwnCommit(t *testing.T) {
	t.Parallel()
	l := apptest.NewApplication(t, apptest.Shop("1", nil, nil)).Serve()
	automate(t, l)
	l.Start("wait", "shop").Exits(0, "shop: Synced and Healthy at ")
	l.Start("wait", "shop", "--revision", "").Exits(1, "--revision is empty")
	l.Start("wait", "shop", "--revision", "abcdef0", "--timeout", "2s").Exits(1, "timed out")

	hook := script{"until": "go", "log": "applied 42 migrations"}
	second := l.Commit(apptest.Shop("2", hook, script{"until": "ready"}))
	wait := l.Start("wait", "shop", "--revision", second[:8]).Says("Job/migrate waiting")
	l.Release("go")
	wait.Says("waiting for health: Deployment/web")
	l.Start("wait", "shop", "--sync").Exits(0, "Synced and Progressing")
	l.Release("ready")
	wait.Exits(0, "Job/migrate | applied 42 migrations", "Synced and Healthy at "+second[:7])
	l.Start("wait", "shop", "--revision", second).Exits(0, "applied 42 migrations")

	skipped := l.Commit(apptest.Shop("3", nil, nil))
	l.Commit(apptest.Shop("4", nil, nil))
	l.Start("wait", "shop", "--revision", skipped).Exits(0, "which includes "+skipped)
	wantVersion(t, l, "4")

	// Only the hook changes, so the app stays Synced and Healthy throughout.
	failing := l.Commit(apptest.Shop("4", script{"exit-code": "3", "log": "no such table"}, nil))
	l.Start("wait", "shop", "--revision", failing).Exits(1, "exit code 3", "  | no such table")
	l.Start("status", "shop").Exits(0, "Not released:  "+failing[:7]+": the sync to")
	l.Start("wait", "shop", "--revision", l.Commit("apiVersion: v1\nkind: ConfigMap\nmetadata: [")).Exits(1, "app.yaml")
	l.Start("refresh", "shop").Exits(1, "app.yaml")
	l.Start("diff", "shop").Exits(2, "app.yaml")
}

func TestWaitFollowsTheSyncOfACommandLineApp(t *testing.T) {
	t.Parallel()
	l := apptest.New(t)
	l.Start("wait", "shop").Exits(1, "no such app")
	sync := l.Start(l.SyncArgs(apptest.Shop("1", script{"until": "go", "log": "migrated"}, nil))...)
	sync.Says("Job/migrate waiting")
	wait := l.Start("wait", "shop").Says("Job/migrate waiting")
	l.Release("go")
	wait.Exits(0, "Job/migrate | migrated", "shop: Synced and Healthy")
	l.Start(l.SyncArgs(apptest.Shop("2", script{"exit-code": "3"}, nil))...).Exits(1)
	l.Start("wait", "shop").Exits(1, "exit code 3")
	l.Start("wait", "shop", "--health").Exits(0)
}

func TestSeveralAppsByNameLabelAndProject(t *testing.T) {
	t.Parallel()
	l := apptest.NewApplication(t, apptest.Shop("1", nil, nil)).Serve()
	for name, path := range map[string]string{"twin": ".", "broken": "nowhere"} {
		l.Apply(t, l.Home, `{apiVersion: argoproj.io/v1alpha1, kind: Application,
			metadata: {name: `+name+`, labels: {role: `+name+`}}, spec: {project: default,
			source: {repoURL: "`+l.Repo.URL+`", path: `+path+`, targetRevision: main},
			destination: {server: "https://kubernetes.default.svc", namespace: `+l.Namespace(t)+`}}}`)
	}
	l.Start("refresh", "--project", "default").Exits(1, "twin: OutOfSync and Missing", "1 of 3 apps failed: broken")
	for _, filter := range [][]string{{"--sync", "unknown"}, {"--status", "ComparisonError"}, {"-l", "role=broken"}} {
		text := l.Start(append([]string{"list"}, filter...)...).Exits(0, "ComparisonError")
		if strings.Contains(text, "twin") {
			t.Errorf("%v lists too much:\n%s", filter, text)
		}
	}
	l.Start("list", "--health", "Sick").Exits(1, "is none of Healthy")
	l.Start("diff", "shop", "twin").Exits(1, "# shop", "# twin", "create ConfigMap/settings")
	l.Start("sync", "shop", "twin", "absent").Exits(1, "there is no Application absent")
	l.Start("sync", "-l", "role=none").Exits(1, "no Application in the namespace")
	l.Start("sync", "shop", "-l", "role=twin").Exits(1, "give either names")
	wantVersion(t, l, "")
	l.Start("sync", "shop", "twin").Exits(0, "shop: sync succeeded", "twin: Job/migrate succeeded")
	l.Start("wait", "-l", "role!=broken", "-o", "json").Exits(0, `"app":"shop"`, `"app":"twin"`)
	l.Start("status", "shop", "twin", "-o", "json").Exits(0, `"applications"`, `"name": "twin"`)
	l.Start("delete", "-l", "role=twin", "--yes").Exits(0, "twin: delete succeeded")
	wantVersion(t, l, "1")
}
