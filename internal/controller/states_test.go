package controller_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/sync/store"
	"foresail.dev/foresail/internal/testing/testcluster"
	. "foresail.dev/foresail/internal/testing/testsync"
)

func TestLeftStateIsRemoved(t *testing.T) {
	site := newSite(t)
	stop := site.Start()
	gone, stays, skipped := site.App("gone"), site.App("stays"), site.App("skipped")
	follow(gone, settings("1"))
	follow(stays, settings("1"))
	follow(skipped, settings("1"))
	byHand := On(t, site.Cluster)
	byHand.NS = site.NS
	byHand.Sync(Docs{settings("1")})
	stop()
	skipped.Patch(`metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "true"}}`)
	gone.Patch("metadata: {finalizers: null}")
	gone.Delete()
	states := func() string {
		list, err := site.Cluster.Client.CoreV1().Secrets(site.NS).
			List(t.Context(), metav1.ListOptions{LabelSelector: store.RoleLabel})
		equal(t, "the error", err, nil)
		var owners []string
		for _, secret := range list.Items {
			owners = append(owners, secret.Labels[store.OwnerLabel])
		}
		return strings.Join(owners, " ")
	}

	// An Application that cannot be read is not gone.
	site.Proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.Resource == "applications" && r.Name == "gone" {
			return 403
		}
		return testcluster.Pass
	})
	stop = site.Start()
	eventually(t, "a warning", func() bool { return strings.Contains(site.Log(), "cannot remove the state") })
	stop()
	contains(t, states(), "gone")

	site.Proxy.Intercept(nil)
	site.Start()
	eventually(t, "the state to go", func() bool { return !strings.Contains(states(), "gone") })
	contains(t, states(), "skipped", "stays")
	if st, _ := byHand.State(); st == nil {
		t.Error("the state of a command-line app was removed")
	}
	equal(t, "the deleted app's object", gone.Value("settings"), "1")
}
