package web_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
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

// cpuMillis returns the processor time of the page's main thread since the last call. Other work does not add to it.
func (b *browser) cpuMillis() (millis float64) {
	b.do(func(ctx context.Context, t *chromedp.Target) (none chromedp.Void, err error) {
		all, err := cdp.Call(ctx, t, performance.GetMetrics, cdp.Empty{})
		if err != nil {
			return none, err
		}
		for _, metric := range all.Metrics {
			if metric.Name == "TaskDuration" {
				millis = metric.Value * 1000
			}
		}
		if _, err := cdp.Call(ctx, t, performance.Disable, cdp.Empty{}); err != nil {
			return none, err
		}
		byThread := performance.EnableParams{TimeDomain: performance.EnableTimeDomainThreadTicks}
		_, err = cdp.Call(ctx, t, performance.Enable, byThread)
		return none, err
	})
	return millis
}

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
		var cpu float64
		page.cpuMillis()
		for b.Loop() {
			page.open(origin)
			page.sees("#count", "3,000 apps")
			cpu += page.cpuMillis()
		}
		b.ReportMetric(cpu/float64(b.N), "cpu-ms/op")
	})
	b.Run("type", func(b *testing.B) {
		var slowest float64
		page.cpuMillis()
		for b.Loop() {
			millis, err := chromedp.Run(page.ctx, chromedp.Evaluate[float64](typeAndErase, chromedp.EvalAwaitPromise))
			if err != nil {
				b.Fatal(err)
			}
			slowest = max(slowest, millis)
		}
		b.ReportMetric(b.Elapsed().Seconds()*1000/float64(11*b.N), "ms/key")
		b.ReportMetric(page.cpuMillis()/float64(11*b.N), "cpu-ms/key")
		b.ReportMetric(slowest, "ms/slowest-key")
	})
}
