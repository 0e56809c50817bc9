package main

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testcontroller"
	"foresail.dev/foresail/internal/testing/testrepo"
	. "foresail.dev/foresail/internal/testing/testsync"
)

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func startController(t *testing.T, binary string, site *testcontroller.Site, proxy *testcluster.Proxy) (kill func()) {
	var log testcontroller.Log
	command := shell{t: t, env: []string{"KUBECONFIG=" + proxy.Kubeconfig}}.command(binary, "controller",
		"--namespace="+site.NS, "--metrics-bind-address=0", "--health-probe-bind-address=0", "--lease-duration=5s",
		"--cache-dir="+t.TempDir())
	command.Stderr = &log
	check(t, command.Start())
	kill = func() {
		_ = command.Process.Kill() // it may be dead already
		_ = command.Wait()
	}
	t.Cleanup(func() {
		kill()
		if t.Failed() {
			t.Logf("the log of %s:\n%s", binary, log.String())
		}
	})
	return kill
}

func TestReleaseTakesOverFromAnEarlierControllerInAHook(t *testing.T) {
	earlier := built(t, "FORESAIL_EARLIER")
	site := testcontroller.On(t, testcluster.Shared(t))
	old := site.Cluster.Proxy(t)
	kill := startController(t, earlier, site, old)
	settings := func(value string) Doc { return ConfigMap("settings", "V="+value) }
	shop, idle, failed, back := site.App("shop"), site.App("idle"), site.App("failed"), site.App("back")

	idle.Repo.Commit(map[string]string{
		"idle/Chart.yaml":         "{apiVersion: v2, name: sample, version: 1.0.0}",
		"idle/templates/app.yaml": Docs{settings("{{ randAlpha 8 }}"), Job("migrate").Hook("PreSync")}.String(),
	})
	failed.Commit(settings("1"), Job("migrate").Hook("PreSync").Script("exit-code=1"))
	back.Commit(settings("1"))
	shop.Commit(settings("1"), Deployment("web"))
	for _, app := range []*testcontroller.App{shop, idle, failed, back} {
		app.Create(testcontroller.Automated)
	}
	idle.AwaitSynced()
	failed.AwaitCondition(argo.SyncError, "failed")
	back.AwaitSynced()
	back.Push(settings("2"))
	back.AwaitSynced()
	equal(t, "the rollback", back.Ask("{}", argo.InfoRollback+"=0")().Phase, argo.PhaseSucceeded)
	back.AwaitCondition(argo.RolledBackWarning, "rolled back")
	first := shop.AwaitSynced().Status.History[0]

	shop.Push(Job("backup-").Hook("PreSync").Wave(-1), Job("migrate-", "Secret/db").Hook("PreSync").Script("until=go"),
		Secret("db", "K=value"), settings("2"), Deployment("web"), Job("smoke-").Hook("PostSync").Script("log=fine"))
	testcluster.Eventually(t, "the hook", func() bool { return shop.Runs("migrate", old) == 1 })
	shop.AwaitMessage("migrate")
	kill()
	startController(t, "foresail", site, site.Proxy)
	idle.Refresh()
	shop.Release("go")
	history := shop.AwaitSynced().Status.History

	runs := func(proxy *testcluster.Proxy) []int {
		return []int{shop.Runs("backup", proxy), shop.Runs("migrate", proxy), shop.Runs("smoke", proxy)}
	}
	equal(t, "the hooks of the earlier controller", runs(old), []int{1, 1, 0})
	equal(t, "the hooks of this one", runs(site.Proxy), []int{0, 0, 1})
	equal(t, "writes to what was done", slices.Concat(shop.Writes("secrets", ""), shop.Writes("deployments", "")), "[]")
	equal(t, "writes to what was left", len(shop.Writes("configmaps", "")), 1)
	equal(t, "the releases", len(history), 2)
	equal(t, "the first release", history[0].Revision, first.Revision)

	for app, condition := range map[*testcontroller.App]string{failed: argo.SyncError, back: argo.RolledBackWarning} {
		if testcontroller.Condition(app.Refresh(), condition) == "" {
			t.Errorf("%s has lost its %s", app.Name, condition)
		}
	}
	idle.AwaitSynced()
	for _, app := range []*testcontroller.App{idle, failed, back} {
		equal(t, "the writes of "+app.Name, app.Writes("", ""), "[]")
	}
	equal(t, "a rollback to the earlier controller's release", shop.Ask("{}", argo.InfoRollback+"=0")().Phase,
		argo.PhaseSucceeded)
	equal(t, "the value", shop.Value("settings"), "1")
}

func TestReleaseKeepsEachEarlierFlag(t *testing.T) {
	earlier, user := built(t, "FORESAIL_EARLIER"), shell{t: t}
	flags := regexp.MustCompile(`(?m)^ +((?:-\w, )?--[\w-]+ )`)
	commands := regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`).
		FindAllStringSubmatch(user.run(earlier, "--help"), -1)
	checked := 0
	for _, command := range commands {
		now, known := help(t, command[1])
		for _, flag := range flags.FindAllStringSubmatch(user.run(earlier, command[1], "--help"), -1) {
			checked++
			if !known || !strings.Contains(now, flag[1]) {
				t.Errorf("%s has lost %s", command[1], flag[1])
			}
		}
	}
	if checked == 0 {
		t.Error("no flag was found")
	}
}

// addFields notes the path and type of each value in some JSON.
func addFields(fields map[string]bool, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			addFields(fields, path+"."+key, inner)
		}
	case []any:
		for _, inner := range value {
			addFields(fields, path+"[]", inner)
		}
	case nil:
	default:
		fields[fmt.Sprintf("%s: %T", path, value)] = true
	}
}

// jsonFields takes an app through its life, and returns the exit codes and the fields that the commands print.
func jsonFields(t *testing.T, binary string) map[string]bool {
	cluster, fields := testcluster.Shared(t), map[string]bool{}
	user, namespace := shell{t, t.TempDir(), []string{"KUBECONFIG=" + cluster.Kubeconfig}}, cluster.Namespace(t)
	hook := Job("migrate", "Secret/db").Hook("PreSync").Script("log=done", "duration=1s")
	testrepo.Write(t, user.dir, map[string]string{
		"one/app.yaml":    Docs{Secret("db", "K=1"), ConfigMap("old"), hook}.String(),
		"two/app.yaml":    Docs{Secret("db", "K=2"), hook}.String(),
		"broken/app.yaml": Docs{Secret("db", "K=3"), hook.Script("exit-code=1")}.String(),
		// The Event of a Job's failure may come after its log is saved. That of a refused pod is there long before.
		"refused/app.yaml": Docs{Secret("db", "K=3"),
			hook.Merge("spec: {activeDeadlineSeconds: 3, template: {spec: {runtimeClassName: missing}}}")}.String(),
	})
	for _, line := range []string{
		"version", "render shop one", "plan shop one", "lint shop one --for argocd", "sync shop one", "diff shop two",
		"sync shop two --prune", "sync shop broken", "status shop", "list", "history shop", "logs shop",
		"sync shop refused", "logs shop", "rollback shop 1", "delete shop --yes",
	} {
		command := user.command(binary, append(strings.Fields(line), "-n", namespace, "-o", "json")...)
		output, _ := command.Output() // the exit code is compared
		if len(output) == 0 {
			t.Errorf("%s printed nothing, with %s", command, command.ProcessState)
		}
		fields[line+": "+command.ProcessState.String()] = true
		for decoder := json.NewDecoder(strings.NewReader(string(output))); ; {
			var value any
			if err := decoder.Decode(&value); err != nil {
				equal(t, "the end of the output of "+line, err, io.EOF)
				break
			}
			addFields(fields, line+" ", value)
		}
	}
	return fields
}

func TestReleaseKeepsEachEarlierJSONField(t *testing.T) {
	before, now := jsonFields(t, built(t, "FORESAIL_EARLIER")), jsonFields(t, "foresail")
	equal(t, "a hook's Events are among the fields", before["logs shop [].events[]: string"], true)
	for field := range before {
		if !now[field] {
			t.Errorf("it has lost %s", field)
		}
	}
}
