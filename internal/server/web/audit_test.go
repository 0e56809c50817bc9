package web_test

import (
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"
)

const (
	axeFile = "node_modules/axe-core/axe.min.js"
	// findFaults returns axe-core's findings, and says if the page is wider than the screen.
	findFaults = `axe.run().then(({ violations }) => [
		...violations.map((v) => v.id + ": " + v.nodes.slice(0, 3).map((n) => n.html + " " + n.failureSummary)),
		...(document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : []),
	].join("\n"))`
)

// audit checks the page's accessibility, on a phone in the dark theme and on a desktop in the light one.
// With FORESAIL_SCREENSHOTS, it leaves a picture of each in that folder.
func (b *browser) audit(name string) {
	b.tb.Helper()
	axe, err := os.ReadFile(axeFile)
	if err != nil && os.Getenv("CI") == "" {
		b.tb.Logf("%s is not checked for accessibility: run npm ci", name)
		return
	}
	if err != nil {
		b.tb.Fatal(err)
	}
	if b.eval("typeof axe") == "undefined" {
		if _, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](string(axe)+";true")); err != nil {
			b.tb.Fatal(err)
		}
	}
	for _, screen := range []struct {
		name, theme   string
		width, height int64
	}{{"phone", "dark", 390, 844}, {"desktop", "light", 1440, 1000}} {
		b.do(chromedp.EmulateViewport(screen.width, screen.height))
		b.eval("document.documentElement.dataset.theme = %q", screen.theme)
		faults, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](findFaults, chromedp.EvalAwaitPromise))
		if err != nil || faults != "" {
			b.tb.Errorf("%s on a %s: %v\n%s", name, screen.name, err, faults)
		}
		b.photograph(name + "-" + screen.name)
	}
}

func (b *browser) photograph(name string) {
	folder := os.Getenv("FORESAIL_SCREENSHOTS")
	if folder == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600)
	}
	if err != nil {
		b.tb.Error(err)
	}
}
