package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/check"
	"foresail.dev/foresail/internal/testing/testrepo"
)

// onCheckout runs a command, checks its exit code, and returns both streams.
func (g gitops) onCheckout(line string, code int, more ...string) string {
	g.t.Helper()
	var out strings.Builder
	args := append(append(strings.Fields(line), "--checkout", g.Dir), more...)
	if got := Run(g.t.Context(), args, nil, &out, &out); got != code {
		g.t.Fatalf("%s: exit code %d, want %d:\n%s", line, got, code, &out)
	}
	return out.String()
}

func workloadDoc(kind, name, secret, annotations string) string {
	group := map[string]string{"Job": "batch", "Deployment": "apps"}[kind]
	return fmt.Sprintf(`---
apiVersion: %s/v1
kind: %s
metadata: {name: %s, annotations: {%s}}
spec:
  template: {spec: {containers: [{name: main, image: %[3]s, envFrom: [{secretRef: {name: %[5]s}}]}]}}
`, group, kind, name, annotations, secret)
}

const secretDoc = "---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {PASSWORD: swordfish}}\n"

func TestCheckGivesEachAppOfACheckoutItsVerdict(t *testing.T) {
	other := testrepo.Git(t)
	g := newGitops(t, fileSet{
		"root.yaml": applicationDoc("root", "path: apps"),
		"apps/all.yaml": applicationDoc("shop", "path: shop") + applicationDoc("typo", "path: typo") +
			applicationDoc("lost", "path: nowhere") + applicationDoc("custom", "path: shop, plugin: {name: cue}") +
			applicationDoc("next", "path: shop, targetRevision: next") +
			strings.Replace(applicationDoc("far", "path: ."), ownURL, other.URL, 1) +
			strings.Replace(applicationDoc("tenant", "path: shop"), "default\n", "narrow\n", 1) +
			folderSet("teams", "teams/*"),
		"apps/settings.yaml": `
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {dex.config: "connectors: [swordfish]"}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: narrow, namespace: argocd}, spec: {}}`,
		"shop/all.yaml":    secretDoc + workloadDoc("Job", "migrate", "db", "argocd.argoproj.io/hook: PreSync"),
		"typo/all.yaml":    workloadDoc("Job", "migrate", "db", "argocd.argoproj.io/hook: Presync"),
		"teams/a/all.yaml": configMap("a", "1"),
	})
	var report check.Report
	if err := json.Unmarshal([]byte(g.onCheckout("check --offline -o json", 1)), &report); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, app := range report.Apps {
		line := fmt.Sprint(app.Name, " ", app.Verdict)
		for _, note := range app.Notes {
			line += " " + string(note.Cause)
		}
		got = append(got, line)
	}
	want := "lost blocked render-fails, tenant blocked forbidden, typo blocked invalid-manifest, " +
		"custom unchecked needs-plugin, far unchecked source-unavailable, next unchecked source-unavailable, " +
		"shop differs early, a moves, root moves, teams moves"
	if strings.Join(got, ", ") != want {
		t.Errorf("the verdicts are %q, want %q", got, want)
	}
	wantText(t, g.onCheckout("check --offline", 1), "differs    Application/shop, from Application/root",
		"Application/root, in root.yaml", "Secret/db [early]", "Dex (dex.config)", "Plugins (custom)",
		`the checkout lacks the revision "next"`, "3 blocked, 3 not checked", "!swordfish")
	wantText(t, g.onCheckout("check --offline -o markdown", 1), "#### Blocked\n\n- `Application/lost", "!swordfish")
	if other.Requests() > 0 {
		t.Error("--offline asked another repository")
	}

	g.write(fileSet{"apps/all.yaml": applicationDoc("custom", "path: shop, plugin: {name: cue}")})
	g.onCheckout("check", 0)
	g.onCheckout("check --strict", 1)
	g.write(fileSet{"cue.yaml": `{apiVersion: argoproj.io/v1alpha1, kind: ConfigManagementPlugin, metadata: {name: cue},
  spec: {generate: {command: [cat, all.yaml]}}}`})
	wantText(t, g.onCheckout("check --strict", 0, "--plugin", g.path("cue.yaml")), "differs    Application/custom",
		"moves      Application/root")
	wantText(t, g.onCheckout("check shop", 2), "use --root")
	wantText(t, g.onCheckout("check -l a=b", 2), "--selector is for a cluster")
	wantText(t, g.onCheckout("check", 2, "--root", g.path("shop/all.yaml")), "holds no Application")
}

func TestLintOfACheckoutKnowsWhatOtherAppsProvide(t *testing.T) {
	in := func(place, doc string) string {
		return strings.Replace(doc, `server: "https://kubernetes.default.svc", namespace: shop`, place, 1)
	}
	g := newGitops(t, fileSet{
		"root.yaml": applicationDoc("root", "path: apps"),
		"apps/all.yaml": secretDoc + applicationDoc("child", "path: web") + applicationDoc("worker", "path: worker") +
			applicationDoc("secrets", "path: secrets") +
			in("name: in-cluster, namespace: other", applicationDoc("elsewhere", "path: web")) +
			in("name: edge, namespace: shop", applicationDoc("edge", "path: web")) +
			in("name: in-cluster, namespace: sealed", applicationDoc("unsure", "path: web")) +
			in("name: in-cluster, namespace: sealed", applicationDoc("custom", "path: secrets, plugin: {name: cue}")),
		"web/Chart.yaml":         chartFile("chart"),
		"web/templates/web.yaml": workloadDoc("Deployment", "web", "db", ""),
		"worker/all.yaml":        workloadDoc("Deployment", "worker", "queue", ""),
		"secrets/all.yaml": "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: source}, " +
			"spec: {target: {name: queue}}}",
	})
	wantText(t, g.onCheckout("lint", 0), "web/templates/web.yaml", "In elsewhere.", "In edge.", "0 errors, 2 warnings",
		"not linted: Application/custom")
	g.onCheckout("lint --strict", 1)
	g.onCheckout("lint --strict --skip unprovided", 0)
	wantText(t, g.onCheckout("lint --set a=b", 2), "--set is for one source")

	g.write(fileSet{"secrets/all.yaml": configMap("a", "1")})
	wantText(t, g.onCheckout("lint", 0), "needs Secret/queue", "In worker.")
	g.Remove("worker")
	wantText(t, g.onCheckout("lint", 2), "In edge.", "cannot be read", "Application/worker")
}

func TestPreviewKnowsWhatNeighboursProvide(t *testing.T) {
	g := newGitops(t, fileSet{
		"root.yaml": applicationDoc("root", "path: apps"),
		"apps/all.yaml": secretDoc + applicationDoc("web", "path: web") + applicationDoc("secrets", "path: secrets") +
			strings.Replace(applicationDoc("edge", "path: edge"), "kubernetes.default.svc", "edge.example", 1),
		"web/all.yaml":     configMap("a", "1"),
		"secrets/all.yaml": strings.Replace(secretDoc, "db", "queue", 1),
		"edge/all.yaml":    strings.Replace(secretDoc, "db", "far", 1),
	})
	g.write(fileSet{"web/all.yaml": workloadDoc("Deployment", "a", "db", "") +
		workloadDoc("Deployment", "b", "queue", "") + workloadDoc("Deployment", "c", "far", "")})
	wantText(t, g.text(1), "needs Secret/far", "!needs Secret/db", "!needs Secret/queue")
}
