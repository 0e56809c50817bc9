package service_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/apptest"
	"foresail.dev/foresail/internal/testing/testcluster"
)

// forBothKinds runs a test on a command-line app and on an Application, each synced at version 1.
func forBothKinds(t *testing.T, test func(*testing.T, *apptest.Lab)) {
	first := apptest.Shop("1", script{"log": "migrated"}, script{"log": "listening"})
	for name, newLab := range map[string]func(*testing.T) *apptest.Lab{
		"command line": func(t *testing.T) *apptest.Lab { return apptest.New(t) },
		"Application":  func(t *testing.T) *apptest.Lab { return apptest.NewApplication(t, first).Serve() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			args := []string{"sync", "shop"}
			if l.Repo == nil {
				args = l.SyncArgs(first)
			}
			l.Start(args...).Exits(0)
			test(t, l)
		})
	}
}

func wantNoPassword(t *testing.T, text string) {
	t.Helper()
	encoded := base64.StdEncoding.EncodeToString([]byte(apptest.Password[:21]))
	if strings.Contains(text, apptest.Password) || strings.Contains(text, encoded) {
		t.Errorf("a Secret's value is shown:\n%s", text)
	}
}

func TestLookingAtAnAppByItsName(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, l *apptest.Lab) {
		l.Start("diff", "shop").Exits(0)
		l.Start("diff", "shop", "--set", "a=b").Exits(2, "--set needs a SOURCE")
		wantNoPassword(t, l.Start("render", "shop").Exits(0, "kind: Secret", "name: migrate"))
		l.Start("tree", "shop").Exits(0, "Deployment/web", "└─ ReplicaSet/web-", "   └─ Pod/web-", "1/1 ready")
		l.Start("events", "shop", "--for", "deploy/web").Exits(0, "ScalingReplicaSet", "SuccessfulCreate")
		l.Start("logs", "shop").Exits(0, "migrated", "| listening")
		l.Start("logs", "shop", "web").Exits(0, "| listening")
		l.Start("logs", "shop", "mig").Exits(0, "migrated")
		l.Start("logs", "shop", "--follow").Says("| listening")
		l.Start("logs", "shop", "-c", "proxy").Exits(1, `no pod has the container "proxy"`)
		l.Start("logs", "shop", "Deployment/api").Exits(1, "no such hook run", "not found as part of")

		l.Start("action", "shop").Exits(0, "restart", "--param replicas=VALUE")
		l.Start("action", "shop", "reboot").Exits(1, `"restart"`)
		l.Start("action", "shop", "resume", "web").Exits(1, "does not apply")
		l.Start("action", "shop", "restart").Exits(0, "Deployment/web: ran restart")
		web := l.Get(t, "apps/v1", "Deployment", l.Target, "web")
		if manifest.String(web.Object, "spec", "template", "metadata", "annotations",
			"kubectl.kubernetes.io/restartedAt") == "" {
			t.Error("the Deployment was not restarted")
		}

		l.Patch(t, "v1", "ConfigMap", l.Target, "settings", "{data: {version: edited}}")
		l.Start("diff", "shop").Exits(1, "-  version: edited")
		l.Start("refresh", "shop", "--hard").Exits(0, "shop: ")
		if l.Repo != nil {
			l.Await("OutOfSync", "status", "sync", "status")
		}
		l.Start("list", "--sync", "OutOfSync").Exits(0, "shop")
		l.Start("list", "--sync", "Synced").Exits(0, "no app matches")
	})
}

func TestTheCauseOfBadHealth(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, l *apptest.Lab) {
		crash := script{"exit-code": "7", "log": "cannot log in with " + apptest.Password + "2"}
		sync := l.Start(l.SyncArgs(apptest.Shop("2", nil, crash))...).Says("  | cannot log in with")
		wantNoPassword(t, sync.Says("container main: ").Says("exit code 7").Output())
		wantNoPassword(t, l.Start("status", "shop").Exits(0, "Deployment/web: pod web-", "container main: ",
			"exit code 7", "  | cannot log in with"))
		l.Start("terminate", "shop").Exits(0)

		noImage := apptest.Shop("3", nil, script{"waiting": "ImagePullBackOff"})
		l.Start(append(l.SyncArgs(noImage), "--no-wait")...).Exits(0)
		l.Start("wait", "shop", "--health").Says("container main: ImagePullBackOff")
		pods, err := l.Client.CoreV1().Pods(l.Target).List(t.Context(), metav1.ListOptions{LabelSelector: "app=web"})
		if err != nil {
			t.Fatal(err)
		}
		for _, pod := range pods.Items {
			l.Apply(t, l.Target, fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: %s}, type: Warning,
				reason: Failed, message: no such image,
				involvedObject: {kind: Pod, namespace: %s, name: %[1]s, uid: %[3]s}}`,
				pod.Name, l.Target, pod.UID))
		}
		l.Start("status", "shop").Exits(0, "container main: ImagePullBackOff", "last warning: Failed: no such image")
		l.Start("events", "shop", "--warnings").Exits(0, "no such image")
	})
}

func TestDiffOfAnApplicationsNewCommit(t *testing.T) {
	t.Parallel()
	l := apptest.NewApplication(t, apptest.Shop("1", nil, nil)).Serve()
	l.Start("sync", "shop").Exits(0)
	first := l.Field("status", "sync", "revision")
	hookOnly := l.Commit(apptest.Shop("1", script{"log": "another hook"}, nil))
	l.Start("diff", "shop").Exits(1, "update Job/migrate (hook)", "another hook")
	l.Start("render", "shop").Exits(0, "another hook")
	l.Start("diff", "shop", "--revision", first).Exits(0)
	l.Start("refresh", "shop").Exits(0, "a hook has changed")
	l.Start("status", "shop").Exits(0, "Not released:  "+hookOnly[:7]+": a sync is due: a hook has changed")

	l.Commit(apptest.Shop("2", nil, nil))
	wantNoPassword(t, l.Start("diff", "shop").Exits(1, "update Secret/database"))
	l.Start("refresh", "shop").Exits(0, "OutOfSync", "the app has no automatic syncs")
	_, reader := l.Account("reader", `[{apiGroups: [argoproj.io], resources: [applications], verbs: [get, list, watch]},
		{apiGroups: [""], resources: [secrets], verbs: [get]}]`)
	l.Start("diff", "shop", "--kubeconfig", reader).Exits(1, "the controller's last comparison", `+  version: "2"`)
	wait := l.Start("wait", "shop", "--kubeconfig", reader).Says("waiting for a sync: the app has no automatic syncs")
	l.Start("sync", "shop").Exits(0)
	wait.Exits(0)
}

// The other cluster is the same API server under a second address.
func TestPodsOfAnotherCluster(t *testing.T) {
	t.Parallel()
	l := apptest.NewApplication(t, apptest.Shop("1", nil, script{"log": "listening"}))
	admin := l.Config
	config := fmt.Sprintf(`{"bearerToken": %q, "tlsClientConfig": {"insecure": true}}`, admin.BearerToken)
	l.Apply(t, l.Home, fmt.Sprintf(`{apiVersion: v1, kind: Secret,
		metadata: {name: east, labels: {argocd.argoproj.io/secret-type: cluster}},
		stringData: {name: east, server: %q, config: %q}}`,
		strings.Replace(admin.Host, "127.0.0.1", "localhost", 1), config))
	l.Patch(t, applicationVersion, "Application", l.Home, "shop", "{spec: {destination: {server: null, name: east}}}")
	l.Serve().Start("sync", "shop").Exits(0)
	l.Start("tree", "shop").Exits(0, "Pod/web-")
	l.Start("logs", "shop", "web").Exits(0, "| listening")
	l.Start("diff", "shop").Exits(0)
	l.Start("action", "shop", "scale", "--param", "replicas=2").Exits(0)
	if web := l.Get(t, "apps/v1", "Deployment", l.Target, "web"); manifest.Int(web.Object, "spec", "replicas") != 2 {
		t.Error("the Deployment was not scaled")
	}
	_, reader := l.Account("reader", "[{apiGroups: [argoproj.io], resources: [applications], verbs: [get]}]")
	l.Start("tree", "shop", "--kubeconfig", reader).Exits(1, "out of reach", "--destination-context")
	l.Start("tree", "shop", "--destination-context", "absent").Exits(1, "the context absent")
}

func TestLogsTellWhatAHookDidAfterItsSyncWasCutShort(t *testing.T) {
	t.Parallel()
	l := apptest.New(t)
	args := l.SyncArgs(apptest.Shop("1", script{"until": "go", "exit-code": "3", "log": "no such table"}, nil))
	l.Start(args...).Says("Job/migrate waiting").Interrupt().Exits(130)
	l.Start("logs", "shop").Exits(0, "Running", "it is still running")
	l.Release("go")
	testcluster.Eventually(t, "the hook to show as failed", func() bool {
		return strings.Contains(l.Start("logs", "shop").Exits(0), "Failed, exit code 3")
	})
	l.Start(append(args, "--retries", "1")...).Exits(1)
	text := l.Start("logs", "shop", "migrate").Exits(0, "an earlier try): Failed, exit code 3")
	if strings.Count(text, "no such table") != 2 {
		t.Errorf("each try must have its log:\n%s", text)
	}
}

func TestEventsHideASecretThatOnlyThePodNames(t *testing.T) {
	t.Parallel()
	l := apptest.New(t)
	l.Apply(t, l.Target, "{apiVersion: v1, kind: Secret, metadata: {name: outside}, stringData: {A: "+
		apptest.Password+"}}")
	l.Start(l.SyncArgs(`{apiVersion: v1, kind: Pod, metadata: {name: web},
		spec: {containers: [{name: main, image: web, envFrom: [{secretRef: {name: outside}}]}]}}`)...).Exits(0)
	l.Apply(t, l.Target, fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: probe}, type: Warning,
		reason: Unhealthy, message: cannot log in with %s,
		involvedObject: {kind: Pod, namespace: %s, name: web, uid: %s}}`,
		apptest.Password, l.Target, l.Get(t, "v1", "Pod", l.Target, "web").GetUID()))
	wantNoPassword(t, l.Start("events", "shop").Exits(0, "cannot log in with"))
}
