package engine_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/testing/testcluster"
	. "foresail.dev/foresail/internal/testing/testsync"
)

func TestResumedSyncReportsWhatItDidBefore(t *testing.T) {
	for name, savesProgress := range map[string]bool{"after Ctrl-C": true, "after a crash": false} {
		t.Run(name, func(t *testing.T) {
			app := New(t)
			app.Sync(Docs{ConfigMap("same"), ConfigMap("changed", "V=1")})
			next := Docs{
				ConfigMap("same"), ConfigMap("changed", "V=2"), ConfigMap("new"),
				Deployment("web").Script("until=go").Wave(1),
			}
			var crashed atomic.Bool
			app.Proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
				if r.IsWrite() && r.Resource == "configmaps" && !savesProgress {
					crashed.Store(true)
				}
				if r.IsWrite() && r.Resource == "secrets" && crashed.Load() {
					return http.StatusForbidden
				}
				return testcluster.Pass
			})
			first := app.Start(Sync(next))
			testcluster.Eventually(t, "the Deployment", func() bool { return app.Get("Deployment/web") != nil })
			first.Interrupt()
			first.Ends(state.Interrupted)

			app.Apply(ConfigMap("go"))
			result := app.Fork().Sync(next).Result
			var got []string
			for _, change := range result.Changes {
				got = append(got, change.Object.Name+" "+string(change.Effect))
			}
			const want = "[changed updated new created web created] 1"
			if got := fmt.Sprint(got, result.Unchanged); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestSupersededSyncCarriesOutTheDeletePoliciesOfGeneratedHooks(t *testing.T) {
	app := New(t)
	hook := func(name string) Doc { return Job(name).Hook("PreSync").Policy("HookSucceeded") }
	first := app.Start(Sync(Docs{
		hook("ended-").Wave(-1), Job("no-policy-").Hook("PreSync").Wave(-1),
		hook("running-").Script("until=go"), hook("kept-").Policy("HookFailed").Script("until=go"),
	}))
	testcluster.Eventually(t, "the hooks' pods to run", func() bool {
		pods, err := app.Cluster.Client.CoreV1().Pods(app.NS).
			List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
		return err == nil && len(pods.Items) == 2 && app.Runs("") == 4
	})
	first.Interrupt()
	first.Ends(state.Interrupted)
	second := app.Start(Sync(Docs{ConfigMap("settings")})).Says("ending the unfinished sync")
	app.Apply(ConfigMap("go"))
	second.Succeeds()

	jobs, err := app.Cluster.Client.BatchV1().Jobs(app.NS).List(t.Context(), metav1.ListOptions{})
	var left []string
	for _, job := range jobs.Items {
		left = append(left, job.GenerateName)
	}
	if got := strings.Join(left, " "); err != nil || got != "kept- no-policy-" {
		t.Errorf("the Jobs that are left: %s (%v)", got, err)
	}
}

func TestOldKubernetesIsRefusedBeforeAnyWrite(t *testing.T) {
	for version, refused := range map[string]bool{
		"v1.28.15-eks-1552ad0": true, "v1.9.0": true, "v1.29.0+k3s1": false, "v0.0.0-master": false, "": false,
	} {
		t.Run(version, func(t *testing.T) {
			app := New(t)
			target, _ := url.Parse(app.Proxy.Config.Host)
			cluster := httputil.NewSingleHostReverseProxy(target)
			cluster.Transport, _ = rest.TransportFor(app.Proxy.Config)
			cluster.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/version" {
					cluster.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				_, _ = fmt.Fprintf(w, `{"gitVersion": %q}`, version)
			}))
			t.Cleanup(front.Close)
			app.Config = &rest.Config{Host: front.URL}
			run := app.Start(Sync(Docs{ConfigMap("settings")}))
			if !refused {
				run.Succeeds()
				return
			}
			run.Fails("runs Kubernetes 1.", "needs 1.29 or newer")
			if writes := app.Proxy.Writes(); len(writes) > 0 {
				t.Errorf("it wrote: %+v", writes)
			}
		})
	}
}

func TestRestoredStateWaitsADayForItsApplication(t *testing.T) {
	synced := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	st := &state.State{History: []state.Operation{{StartedAt: synced.Add(-time.Hour)}, {StartedAt: synced}}}
	for _, c := range []struct {
		created, now time.Duration
		want         bool
	}{
		{-time.Hour, time.Minute, false},
		{time.Second, time.Minute, false},
		{time.Hour, 2 * time.Hour, true},
		{time.Hour, 26 * time.Hour, false},
	} {
		if got := st.JustRestored(synced.Add(c.created), synced.Add(c.now)); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
