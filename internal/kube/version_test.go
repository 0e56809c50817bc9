package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func clientOf(t *testing.T, serve http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestVendorsVersions(t *testing.T) {
	client := clientOf(t, http.NotFound)
	for version, supported := range map[string]bool{
		"v1.29.0": true, "v1.29.0-rc.1": true, "v1.29.15-eks-e386d34": true, "v1.30.5-gke.1014001": true,
		"v1.31.2+k3s1": true, "v1.29.6+aba1e8d": true, "v1.30.1-aliyun.1": true, "v1.100.0": true, "v2.0.0": true,
		"v0.0.0-master+$Format:%H$": true, "custom": true, "": true,
		"v1.28.15-eks-e386d34": false, "v1.9.11": false,
	} {
		if err := client.acceptVersion(version); (err == nil) != supported {
			t.Errorf("%q: %v", version, err)
		}
	}
}

func TestVersionIsAskedAgainAfterCredentialsWereRefused(t *testing.T) {
	var accepted atomic.Bool
	client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !accepted.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = fmt.Fprint(w, `{"gitVersion": "v1.28.9"}`)
	})
	if err := client.CheckVersion(t.Context()); err != nil {
		t.Fatal(err)
	}
	accepted.Store(true)
	if client.CheckVersion(t.Context()) == nil {
		t.Error("the old cluster passed")
	}
}

func TestCallersDeadlineIsNoLostConnection(t *testing.T) {
	client := clientOf(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := client.List(ctx, Query{Type: Secrets})
	if !errors.Is(err, context.DeadlineExceeded) || client.catalog.connected.Load() != nil {
		t.Errorf("the error is %v, and the connection was judged: %t", err, client.catalog.connected.Load() != nil)
	}
}
