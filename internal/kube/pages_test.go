package kube

import (
	"fmt"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/testing/testcluster"
)

func TestListsAreReadInPages(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testcluster.Shared(t))
	var creations errgroup.Group
	creations.SetLimit(8)
	for n := range pageSize + 1 {
		creations.Go(func() error {
			meta := metav1.ObjectMeta{Name: fmt.Sprint("item-", n), Labels: map[string]string{"test": "yes"}}
			_, err := f.cluster.Client.CoreV1().ConfigMaps(f.ns).
				Create(t.Context(), &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
			return err
		})
	}
	if err := creations.Wait(); err != nil {
		t.Fatal(err)
	}
	query := Query{Type: ConfigMaps, Namespace: f.ns, Labels: "test"}
	for _, c := range []struct {
		name            string
		second          testcluster.Fault
		requests, items int
	}{
		{"whole", testcluster.Pass, 2, pageSize + 1},
		{"the history has gone", 410, 4, pageSize + 1},
		{"refused half-way", 403, 2, 0},
	} {
		var requests atomic.Int64
		f.proxy.Intercept(func(testcluster.Request) testcluster.Fault {
			if requests.Add(1) == 2 {
				return c.second
			}
			return testcluster.Pass
		})
		page, err := f.client.List(t.Context(), query)
		if len(page.Items) != c.items || int(requests.Load()) != c.requests || (err != nil) != (c.items == 0) {
			t.Errorf("%s: %d items in %d requests, with the error %v", c.name, len(page.Items), requests.Load(), err)
		}
	}
}
