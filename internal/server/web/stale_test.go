package web_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"strings"
	"sync/atomic"
	"testing"

	"foresail.dev/foresail/internal/testing/apptest"
	"foresail.dev/foresail/internal/testing/testcluster"
)

func TestAPageSaysWhenTheClusterIsOutOfReach(t *testing.T) {
	t.Parallel()
	b, l := newBrowser(t), apptest.NewApplication(t, apptest.Shop("1", nil, nil))
	proxy := l.Proxy(t)
	answer := func(fault testcluster.Fault) {
		proxy.Intercept(func(testcluster.Request) testcluster.Fault { return fault })
	}
	showApp(b, l, "--kubeconfig", proxy.Kubeconfig)
	answer(testcluster.Cut)
	b.sees(".stale", "not up to date", "does not answer")
	b.audit("stale")

	// An API server that has just started refuses everyone.
	b.eval(`new MutationObserver(() => window.blamed ||= document.body.innerText.includes("may not see"))
		.observe(document.body, { subtree: true, childList: true, characterData: true })`)
	answer(http.StatusForbidden)
	b.sees(".stale", "cannot check rights yet")
	answer(testcluster.Pass)
	b.lacks(".stale")
	b.sees("#sync", "Sync")
	if b.eval("window.blamed") == "true" {
		t.Error("the page said that the user may not see the app")
	}

	b.click(".brand")
	b.sees(".apps", "shop")
	proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.Verb == "watch" {
			return http.StatusForbidden
		}
		return testcluster.Pass
	})
	proxy.DropWatches()
	b.sees(".stale", "is refused")
	answer(testcluster.Pass)
	b.lacks(".stale")
}

// muted is a reply that loses all its bytes while a flag is set.
type muted struct {
	io.ReadCloser
	on *atomic.Bool
}

func (m muted) Read(data []byte) (int, error) {
	n, err := m.ReadCloser.Read(data)
	if m.on.Load() {
		n = 0
	}
	return n, err
}

func TestAPageSaysWhenItsConnectionIsSilent(t *testing.T) {
	t.Parallel()
	b, l := newBrowser(t), apptest.NewApplication(t, apptest.Shop("1", nil, nil))
	link, origin := serveUI(l)
	target, _ := url.Parse(origin)
	var silent atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(r *http.Response) error {
		r.Body = muted{r.Body, &silent}
		return nil
	}
	between := httptest.NewServer(proxy)
	t.Cleanup(func() { _ = between.Config.Close() })
	b.open(strings.Replace(link, origin, between.URL, 1))
	b.sees(".apps", "shop")
	silent.Store(true)
	b.sees(".stale", "has gone silent")
	silent.Store(false)
	b.lacks(".stale")
}

func TestTheDiffFollowsTheSourceAndTheCluster(t *testing.T) {
	t.Parallel()
	bothKinds(t, apptest.Shop("1", nil, nil), func(t *testing.T, l *apptest.Lab, b *browser) {
		b.tab("diff")
		b.sees("main", "Nothing differs")
		for _, value := range []string{"first", "second"} {
			l.Patch(t, "v1", "ConfigMap", l.Target, "settings", "{data: {version: "+value+"}}")
			b.sees(".diff", "-  version: "+value)
		}
		if l.Repo == nil {
			return
		}
		commit := publish(l, apptest.Shop("2", nil, nil))
		b.sees("main .tools", commit[:7])
		if text := b.text(".diff"); strings.Contains(text, `+  version: "1"`) {
			t.Errorf("the diff of the commit before is shown for the new one: %s", text)
		}
		b.sees(".diff", `+  version: "2"`)
		b.audit("diff")
	})
}
