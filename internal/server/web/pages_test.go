package web_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"foresail.dev/foresail/internal/testing/apptest"
	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testrepo"
)

// bothKinds runs a test on a command-line app and on an Application, each at its first release and open in a browser.
func bothKinds(t *testing.T, first string, test func(*testing.T, *apptest.Lab, *browser)) {
	for kind, newLab := range map[string]func(*testing.T) *apptest.Lab{
		"command line": func(t *testing.T) *apptest.Lab { return apptest.New(t) },
		"Application": func(t *testing.T) *apptest.Lab {
			return apptest.NewApplication(t, apptest.Shop("0", nil, nil)).Serve()
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			b, l := newBrowser(t), newLab(t)
			link, _ := serveUI(l)
			b.open(link)
			l.Start(l.SyncArgs(first)...).Exits(0)
			b.sees(".apps tbody tr", "shop", "Healthy", "Synced", "Sync succeeded")
			b.click(".apps a")
			b.sees("#outcome", "Sync succeeded")
			test(t, l, b)
		})
	}
}

func awaitVersion(t *testing.T, l *apptest.Lab, version string) {
	t.Helper()
	testcluster.Eventually(t, "version "+version, func() bool { return l.Version() == version })
}

func TestFollowASyncAndReadTheLogOfItsDeletedHook(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="document.title='taken'"><b>bold</b>`
	bothKinds(t, apptest.Shop("1", nil, nil), func(t *testing.T, l *apptest.Lab, b *browser) {
		sync := l.Start(l.SyncArgs(apptest.Shop("2", script{
			"until": "go",
			"log":   markup + "\nusing " + apptest.Password + "2",
		}, nil))...)
		b.sees(node("Job/migrate"), "running")
		b.click(node("Deployment/web"))
		b.sees(".panel", "Held back by\nJob/migrate")
		b.click(node("Secret/database"))
		b.sees(".panel", "moved ahead of its own wave", "which reads it into its environment")
		b.click(node("Job/migrate"))
		b.sees(".log", markup, "using ***")

		l.Release("go")
		b.sees("#outcome", "Sync succeeded")
		b.sees(node("Deployment/web"), "updated")
		sync.Exits(0)
		testcluster.Eventually(t, "the hook to go", func() bool {
			return l.Get(t, "batch/v1", "Job", l.Target, "migrate") == nil
		})

		shared := b.eval("location.href")
		b.open(shared)
		if strings.Contains(shared, "token") {
			t.Errorf("the link holds the launch token: %s", shared)
		}
		b.sees(".panel", "Saved log", markup, "using ***")
		if n := b.count(".log *"); n != "0" {
			t.Errorf("the log made %s elements", n)
		}
		b.tab("history")
		b.sees(".timeline .critical", "Job/migrate")
		b.tab("resources")
		b.sees(".pod", "Pod/web-", "1/1 ready")
	})
}

func TestTerminateAndRollBack(t *testing.T) {
	t.Parallel()
	bothKinds(t, apptest.Shop("1", nil, nil), func(t *testing.T, l *apptest.Lab, b *browser) {
		l.Start(l.SyncArgs(apptest.Shop("2", nil, nil))...).Exits(0)
		sync := l.Start(l.SyncArgs(apptest.Shop("3", script{"until": "never"}, nil))...)
		b.sees(node("Job/migrate"), "running")
		b.click("#terminate")
		b.click("#confirm")
		b.sees("#outcome", "Sync terminated")
		sync.Exits(1)
		awaitVersion(t, l, "2")

		b.tab("history")
		b.click("[aria-label='Roll back to release 1']")
		if l.Repo != nil {
			b.click("#dry-run")
		}
		b.sees("dialog", "Moved early", "before Job/migrate")
		if l.Version() != "2" {
			t.Fatal("showing the plan changed the app")
		}
		b.click("#confirm")
		b.sees("#outcome", "Rollback succeeded")
		awaitVersion(t, l, "1")
	})
}

func TestSeeADiffAndSyncItAway(t *testing.T) {
	t.Parallel()
	bothKinds(t, apptest.Shop("1", nil, nil), func(t *testing.T, l *apptest.Lab, b *browser) {
		l.Patch(t, "v1", "ConfigMap", l.Target, "settings", "{data: {version: drifted-changed-by-hand}}")
		l.Patch(t, "v1", "Secret", l.Target, "database", "{stringData: {PASSWORD: changed-by-hand}}")
		b.sees(".pills", "OutOfSync")
		b.tab("diff")
		b.sees(".diff", "-  version: drifted-***", `+  version: "1"`, "PASSWORD: '*** (new)'")

		b.tab("resources")
		b.click("[aria-label='Select ConfigMap/settings']")
		b.click("#sync-selected")
		b.click("#confirm")
		b.sees("#outcome", "Selective sync succeeded")
		awaitVersion(t, l, "1")
		b.sees(".pills", "OutOfSync")

		if l.Repo != nil {
			commit := l.Commit(apptest.Shop("2", nil, nil))
			b.click("#refresh")
			b.sees(".facts", commit[:7])
		}
		b.click("#sync")
		if l.Repo == nil {
			b.sees("dialog "+node("Secret/database"), "update")
		} else {
			b.sees("dialog .diff", "PASSWORD: '*** (new)'")
			l.Commit(apptest.Shop("not shown", nil, nil))
		}
		b.click("#confirm")
		b.sees(".banner", "release 2")
		if l.Repo != nil {
			awaitVersion(t, l, "2")
		}
	})
}

func TestOpeningADialogLeavesTheLastFailureInTheStatus(t *testing.T) {
	t.Parallel()
	b, l := newBrowser(t), apptest.NewApplication(t, apptest.Shop("1", nil, nil)).Serve()
	l.Start("sync", "shop").Exits(0)
	l.Start(append(l.SyncArgs(apptest.Shop("2", script{"exit-code": "3"}, nil)), "--retries=1")...).Exits(1)
	link, _ := serveUI(l)
	b.open(link)
	b.click(".apps a")
	b.sees(".panel", "Moved early\nConfigMap/settings") // though the retry found it unchanged
	b.tab("history")
	for button, shown := range map[string]string{"#sync": `+  version: "2"`,
		"[aria-label='Roll back to release 1']": "No plan yet"} {
		b.click(button)
		b.sees("dialog", shown)
		b.click("#prune")
		b.press(kb.Escape)
		testcluster.Eventually(t, "the dialog to close", func() bool { return b.count("dialog") == "0" })
	}
	l.Start("status", "shop").Exits(0, "sync Failed", "exit code 3")

	b.click("#sync")
	b.click("#dry-run")
	b.sees("dialog "+node("Job/migrate"), "run")
	l.Start("status", "shop").Exits(0, "dry run Succeeded")
}

func TestAnAppThatCannotBeComparedIsNotSaidToMatch(t *testing.T) {
	t.Parallel()
	b, l := newBrowser(t), apptest.NewApplication(t, apptest.Shop("1", nil, nil))
	link, _ := serveUI(l)
	b.open(link)
	b.click(".apps a")
	b.tab("diff")
	b.sees("main", "Sync unknown", "has not been able to compare")
}

func TestTheListHonoursTheIgnoreRulesOfTheLastSync(t *testing.T) {
	t.Parallel()
	l, repo, dir := apptest.New(t), testrepo.Git(t), t.TempDir()
	repo.Commit(map[string]string{"app.yaml": apptest.Shop("1", nil, nil)})
	testrepo.Write(t, dir, map[string]string{"application.yaml": fmt.Sprintf(`{
    apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},
  spec: {source: {repoURL: %q, path: .},
    ignoreDifferences: [{kind: ConfigMap, jsonPointers: [/data/version]}]}}`, repo.URL)})
	l.Start("sync", "-f", dir+"/application.yaml").Exits(0)
	l.Patch(t, "v1", "ConfigMap", l.Target, "settings", "{data: {version: tuned}}")
	link, origin := serveUI(l)
	_, token, _ := strings.Cut(link, "#token=")
	var list string
	testcluster.Eventually(t, "the app to be listed", func() bool {
		_, list = ask(t, http.DefaultClient, "GET", origin+"/api/apps", "", "Authorization", "Bearer "+token)
		return strings.Contains(list, "shop")
	})
	if !strings.Contains(list, `"sync":"Synced"`) {
		t.Errorf("the list says: %s", list)
	}
}

func TestALargeAppFoldsAndWorksByKeyboard(t *testing.T) {
	t.Parallel()
	b, l := newBrowser(t), apptest.New(t)
	manifests := apptest.Shop("1", nil, nil)
	for i := range 146 {
		manifests += fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {name: part-%d}}\n",
			[]string{"ConfigMap", "Secret"}[i%2], i)
	}
	l.Start(l.SyncArgs(manifests)...).Exits(0)
	link, _ := serveUI(l)
	b.open(link)
	b.sees("#count", "1 app")
	b.press("/" + kb.Backspace + "nothing") // unlike a keyboard, chromedp types a key whose default was prevented
	b.sees("main", "No app matches")
	if address := b.eval("location.search"); address != "?q=nothing" {
		t.Fatalf("the search is in the address as %q", address)
	}
	b.press(strings.Repeat(kb.Backspace, len("nothing")) + "sho")
	b.sees(".apps", "shop")
	b.press(kb.Enter)
	b.sees(".graph", "73 ConfigMaps", "73 Secrets")
	if n, _ := strconv.Atoi(b.count(".node")); n > 10 {
		t.Errorf("150 objects make %d nodes", n)
	}
	const hidden = `[...document.querySelectorAll(".node")].filter((node) => {
		const box = node.getBoundingClientRect();
		return !node.contains(document.elementFromPoint(box.right - 8, box.y + box.height / 2));
	}).map((node) => node.title)`
	if names := b.eval(hidden); names != "" {
		t.Errorf("these nodes are covered or off the page: %s", names)
	}
	b.click(node("ConfigMap/settings"))
	b.press(kb.ArrowRight + kb.Enter)
	b.sees(".panel h2", "Job/migrate")
	b.press(kb.Escape)
	b.sees(".panel h2", "Summary")
	b.click(".panel .item .link")
	b.sees(".panel:focus h2", "Job/migrate")
	b.click(node("73 Secrets"))
	b.click(".panel > button:not(.close)")
	b.sees(node("Secret/part-145"), "created")

	background := func() string { return b.eval("getComputedStyle(document.documentElement).backgroundColor") }
	b.click("#theme")
	b.sees("#theme", "light")
	light := background()
	b.click("#theme")
	b.sees("#theme", "dark")
	if background() == light {
		t.Errorf("both themes have the background %s", light)
	}
}
