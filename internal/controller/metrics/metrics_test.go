package metrics

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/repo/remote"
)

func TestLabelsHoldNoPasswordAndNoInvalidBytes(t *testing.T) {
	for _, address := range []string{"https://ann:hunter2@example.com", "https://example.com/\xff"} {
		m := New(1)
		app := App{Namespace: "argocd", Name: "shop", Server: address}
		m.Observe(app, time.Second)
		m.Synced(app, "Succeeded", false, time.Second)
		m.Git.Observe(remote.GitRequest{URL: address, Verb: remote.GitFetch})
		pool := &cluster.Pool{}
		m.Clusters.Add(pool)
		pool.OnEvent(address, manifest.Key{Kind: "ConfigMap"})

		families, err := m.Gather()
		if err != nil {
			t.Fatal(err)
		}
		if text := fmt.Sprint(families); strings.Contains(text, "hunter2") || !strings.Contains(text, "example.com") {
			t.Errorf("for %q, the metrics are: %s", address, text)
		}
	}
}
