package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"foresail.dev/foresail/internal/testing/apptest"
)

// typeAndErase types a search key by key, erases it, and returns the longest time from a key to its painted frame.
const typeAndErase = `(async () => {
	const field = document.querySelector("[type=search]");
	let longest = 0;
	for (const text of ["a", "ap", "app", "app-", "app-2", "app-29", "app-299", "app-29", "app-2", "app", ""]) {
		const start = performance.now();
		field.value = text;
		field.dispatchEvent(new Event("input"));
		await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
		longest = Math.max(longest, performance.now() - start);
	}
	return longest;
})()`

// BenchmarkListOf3000 times a page load until the list is drawn, and the keys of a search.
func BenchmarkListOf3000(b *testing.B) {
	page, l := newBrowser(b), apptest.NewApplication(b, apptest.Shop("1", nil, nil))
	var apps []string
	for i := range 2999 {
		apps = append(apps, fmt.Sprintf(`{apiVersion: %s, kind: Application, metadata: {name: app-%d},
  spec: {project: default, source: {repoURL: "https://example.com/apps.git", path: app-%[2]d},
    destination: {name: in-cluster, namespace: team-%[2]d}},
  status: {sync: {status: Synced, revision: "%040[2]x"}, health: {status: Healthy}}}`, argoAPI, i))
	}
	l.Apply(b, l.Home, strings.Join(apps, "\n---\n"))
	link, origin := serveUI(l)
	page.open(link)
	page.sees("#count", "3,000 apps")
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			page.open(origin)
			page.sees("#count", "3,000 apps")
		}
	})
	b.Run("type", func(b *testing.B) {
		var slowest float64
		for b.Loop() {
			millis, err := chromedp.Run(page.ctx, chromedp.Evaluate[float64](typeAndErase, chromedp.EvalAwaitPromise))
			if err != nil {
				b.Fatal(err)
			}
			slowest = max(slowest, millis)
		}
		b.ReportMetric(b.Elapsed().Seconds()*1000/float64(11*b.N), "ms/key")
		b.ReportMetric(slowest, "ms/slowest-key")
	})
}
