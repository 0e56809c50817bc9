package web_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"foresail.dev/foresail/internal/testing/apptest"
	"foresail.dev/foresail/internal/testing/testcluster"
)

const argoAPI = "argoproj.io/v1alpha1"

// fill replaces the text of a field, as pasting does.
func (b *browser) fill(selector, text string) {
	b.tb.Helper()
	b.click(selector)
	b.eval("(document.activeElement.select(), document.execCommand('insertText', false, %q))", text)
}

// lacks waits until a selector finds nothing.
func (b *browser) lacks(selector string) {
	b.tb.Helper()
	testcluster.Eventually(b.tb, selector+" to go", func() bool { return b.count(selector) == "0" })
}

// confirm confirms a dialog, and waits for it to close.
func (b *browser) confirm() {
	b.tb.Helper()
	b.click("#confirm")
	b.lacks("dialog")
}

// isRefused confirms a dialog that is out of date, and waits for it to show some texts instead.
func (b *browser) isRefused(texts ...string) {
	b.tb.Helper()
	b.click("#confirm")
	b.sees("dialog", append([]string{"Nothing was done"}, texts...)...)
}

// showApp starts a UI, and opens the lab's app.
func showApp(b *browser, l *apptest.Lab, flags ...string) {
	link, _ := serveUI(l, flags...)
	b.open(link)
	b.click(".apps a")
	b.sees("h1", "shop")
}

func configMap(name, annotations string) string {
	return fmt.Sprintf("\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {%s}}}\n",
		name, annotations)
}

func hasConfigMap(t *testing.T, l *apptest.Lab, name string) bool {
	return l.Get(t, "v1", "ConfigMap", l.Target, name) != nil
}

// publish commits some manifests, and waits until the controller has compared them.
func publish(l *apptest.Lab, manifests string) (commit string) {
	commit = l.Commit(manifests)
	l.Start("refresh", "shop").Exits(0)
	l.Await(commit, "status", "sync", "revision")
	return commit
}

// holdBack has a proxy hold some requests until release. held waits for the first.
func holdBack(t *testing.T, proxy *testcluster.Proxy, which func(testcluster.Request) bool) (held, release func()) {
	arrived, released := make(chan struct{}, 1), make(chan struct{})
	proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if which(r) {
			select {
			case arrived <- struct{}{}:
			default:
			}
			<-released
		}
		return testcluster.Pass
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return func() { testcluster.Eventually(t, "a request to hold", func() bool { return len(arrived) > 0 }) }, release
}

// bearer returns the header that stands for a link's token.
func bearer(link string) []string {
	_, token, _ := strings.Cut(link, "#token=")
	return []string{"Authorization", "Bearer " + token}
}
