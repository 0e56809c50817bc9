package web_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/apptest"
)

// The other cluster is this one under another address, which only its Secret knows.
func TestACrashingPodOnAnotherClusterHasItsCause(t *testing.T) {
	t.Parallel()
	crashing := script{"exit-code": "3", "log": "cannot log in with " + apptest.Password + "1"}
	b, l := newBrowser(t), apptest.NewApplication(t, apptest.Shop("1", nil, crashing))
	edge := l.Proxy(t).Config
	login, _ := json.Marshal(map[string]any{
		"bearerToken": edge.BearerToken, "tlsClientConfig": map[string]any{"caData": edge.CAData},
	})
	l.Apply(t, l.Home, fmt.Sprintf(`{apiVersion: v1, kind: Secret,
  metadata: {name: edge, labels: {argocd.argoproj.io/secret-type: cluster}},
  stringData: {name: edge, server: %q, config: %q}}`, edge.Host, login))
	l.Patch(t, argoAPI, "Application", l.Home, "shop", "{spec: {destination: {server: null, name: edge}}}")
	showApp(b, l.Serve())
	b.sees("main", "has not been synced yet")
	if n := b.count(".notice, .bad"); n != "0" {
		t.Errorf("an app that was never synced has %s signs of an error", n)
	}
	b.audit("never-synced")
	b.click("#sync")
	b.confirm()

	b.sees(".cause", "CrashLoopBackOff", "Deployment/web", "Exit code\n3", "cannot log in with ***")
	b.audit("cause")
	pod := b.text(".cause dd a")
	uid := l.Get(t, "v1", "Pod", l.Target, pod).GetUID()
	l.Apply(t, l.Target, fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: probe}, type: Warning,
  reason: Unhealthy, message: the probe failed, involvedObject: {kind: Pod, namespace: %s, name: %s, uid: %s}}`,
		l.Target, pod, uid))
	b.click(".cause dd a")
	b.sees(".panel .log", "cannot log in with ***")
	b.audit("pod")
	b.click(".panel a[href*='view=events']")
	b.sees(".events", "Unhealthy: the probe failed")
	b.click(".resources a[title='Secret/database']")
	b.click(".panel a[href*='view=manifest']")
	b.sees(".manifest", "kind: Secret", "PASSWORD: ++++++++")

	b.click(".resources a[title='Deployment/web']")
	b.sees(".manifest", "kind: Deployment", "observedGeneration")
	b.audit("manifest")
	b.click("[data-action=restart]")
	b.audit("action-dialog")
	b.confirm()
	web := l.Get(t, "apps/v1", "Deployment", l.Target, "web").Object
	if manifest.String(web, "spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt") == "" {
		t.Error("the Deployment was not restarted")
	}
	b.click(".resources a[title='ConfigMap/settings']")
	b.sees(".manifest", "kind: ConfigMap")
	b.click("#delete-object")
	b.confirm()
	b.sees(".panel", "It is not in the cluster")
}

func TestTheFailedStepIsNearAndNamesAreWhole(t *testing.T) {
	t.Parallel()
	const long = "settings-of-the-payment-gateway-in-the-second-european-region"
	b, l := newBrowser(t), apptest.New(t)
	manifests := strings.ReplaceAll(apptest.Shop("1", script{"exit-code": "1"}, nil), "PreSync", "PostSync")
	for i := range 12 {
		manifests += configMap(fmt.Sprintf("%s-%d", long, i), fmt.Sprintf("argocd.argoproj.io/sync-wave: '%d'", i))
	}
	l.Start(l.SyncArgs(manifests)...).Exits(1)
	showApp(b, l)
	b.sees(".failures", "Job/migrate")
	stops := b.text(".node:not([tabindex='-1'])")
	if !strings.Contains(stops, "failed") || strings.Contains(stops, "Map") {
		t.Errorf("the Tab key stops at: %s", stops)
	}
	b.eval("document.querySelector('.failures button').focus()")
	b.press(kb.Enter)
	b.sees(".panel:focus h2", "Job/migrate")
	b.audit("failed-step")

	const cut = `[...document.querySelectorAll(%q)]
		.filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.innerText)`
	b.do(chromedp.EmulateViewport(390, 844))
	for _, page := range []struct{ tab, names string }{
		{"", ".node .title *"}, {"history", ".timeline .label, .timeline .label *"}, {"resources", ".resources td"},
	} {
		if page.tab != "" {
			b.tab(page.tab)
		}
		b.sees(page.names, "region-")
		if names := b.eval(cut, page.names); names != "" {
			t.Errorf("cut off on a phone: %s", names)
		}
	}
	b.audit("resources")
	b.tab("history")
	b.sees(".timeline", long)
	if names := b.eval(cut, ".timeline .label *"); names != "" {
		t.Errorf("cut off in the timeline: %s", names)
	}
	b.audit("history")
}

func TestTheListFindsErrorsAndCountsWhatIsLeft(t *testing.T) {
	t.Parallel()
	const role = "\n---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: shop}}"
	b, l := newBrowser(t), apptest.NewApplication(t, configMap("settings", "")+role)
	l.Apply(t, l.Home, application(l, "broken", "missing"))
	l.Start("controller", "--metrics-bind-address=0", "--health-probe-bind-address=0", "--cache-dir", t.TempDir())
	link, _ := serveUI(l)
	b.open(link)
	b.sees("[aria-label=conditions]", "Errors\n1", "Warnings\n1")
	b.audit("list")
	b.click("[aria-label=conditions] [value=Errors]")
	b.sees("#count", "1 of 2 apps")
	b.sees("[aria-label=sync]", "Unknown sync\n1")
	if others := b.count("[aria-label=sync] button"); others != "1" {
		t.Errorf("the counts ignore the filter: %s", b.text("[aria-label=sync]"))
	}
	b.click("[aria-label=sync] [value=Unknown]")
	b.sees(".apps", "broken", "ComparisonError")

	b.click(".brand")
	b.click(".apps a[href$=shop]")
	b.sees(".notice", "a sync would be refused", "ClusterRole/shop", "is not permitted in the project")
}
