package deploy_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testcontroller"
	"foresail.dev/foresail/internal/testing/testsync"
)

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	check(t, err)
	return string(text)
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("promtool is not on PATH")
	}
	if output, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}
}

func TestEachAlertFiresWhenItShould(t *testing.T) {
	const cases = "testdata/alerts_test.yaml"
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, alertsFile), -1) {
		if !strings.Contains(read(t, cases), "alertname: "+alert[1]+"\n") {
			t.Errorf("%s has no test", alert[1])
		}
	}
	promtool(t, "test", "rules", cases)
}

const alertsFile, dashboardFile = "chart/files/alerts.yaml", "chart/files/dashboard.json"

func TestDashboardsQueriesAreValid(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal([]byte(read(t, dashboardFile)), &dashboard))
	var rules []map[string]string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := strings.ReplaceAll(target.Expr, "$__rate_interval", "5m")
			rules = append(rules, map[string]string{"record": "panel", "expr": query})
		}
	}
	if len(rules) == 0 {
		t.Fatal("the dashboard has no query")
	}
	text, err := yaml.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	check(t, err)
	file := filepath.Join(t.TempDir(), "rules.yaml")
	check(t, os.WriteFile(file, text, 0o600))
	promtool(t, "check", "rules", "--lint=none", file)
}

func TestControllerServesEachMetricOfTheAlertsAndTheDashboard(t *testing.T) {
	site := testcontroller.New(t)
	address, app := site.Address(), site.App("shop")
	site.Start("--metrics-bind-address=" + address)
	app.Commit(testsync.ConfigMap("settings", "V=1"))
	app.Create(testcontroller.Automated)
	app.AwaitSynced()
	site.Cluster.Patch(t, "v1", "ConfigMap", app.NS, "settings", `data: {V: "drift"}`)
	broken := app.Sibling("broken")
	broken.Create()
	broken.AwaitCondition(argo.ComparisonError, "")
	site.Apply(testsync.Object(argoAPI, "ApplicationSet", "none").Merge(`
spec:
  generators: [{list: {elements: []}}]
  template: {metadata: {name: x}, spec: {project: default, destination: {}}}`))

	names := regexp.MustCompile(`\b(argocd|foresail|process)_\w+`)
	for _, name := range names.FindAllString(read(t, alertsFile)+read(t, dashboardFile), -1) {
		series := regexp.MustCompile(`(?m)^` + name + `[{ ]`)
		testcluster.Eventually(t, name, func() bool {
			return series.MatchString(site.Fetch("http://" + address + "/metrics"))
		})
	}
}

func TestChartShipsTheMonitoringFilesAsTheyAre(t *testing.T) {
	rendered, _ := render(t, "-n", "argocd", "--set",
		"monitoring.alerts=true,monitoring.dashboard=true,monitoring.serviceMonitor=true,monitoring.labels.release=p")
	objects, err := manifest.Parse("rendered", []byte(rendered))
	check(t, err)
	byID := map[string]map[string]any{}
	for _, object := range objects {
		byID[object.GetKind()+"/"+object.GetName()] = object.Object
	}
	var alerts any
	check(t, yaml.Unmarshal([]byte(read(t, alertsFile)), &alerts))
	if rule := byID["PrometheusRule/foresail"]; manifest.Hash(rule["spec"]) != manifest.Hash(alerts) ||
		manifest.String(rule, "metadata", "labels", "release") != "p" {
		t.Errorf("the rules: %v", rule)
	}
	if manifest.String(byID["ConfigMap/foresail-dashboard"], "data", "foresail.json") != read(t, dashboardFile) {
		t.Error("the ConfigMap does not hold the dashboard")
	}
	const name = "app.kubernetes.io/name"
	selected := manifest.String(byID["ServiceMonitor/foresail"], "spec", "selector", "matchLabels", name)
	if selected == "" || selected != manifest.String(byID["Service/foresail-metrics"], "metadata", "labels", name) {
		t.Errorf("the ServiceMonitor selects %q", selected)
	}
}

func TestChartAndManualStateTheOldestKubernetes(t *testing.T) {
	for file, want := range map[string]string{
		"chart/Chart.yaml":   `kubeVersion: ">=` + kube.OldestSupported + `.0-0"`,
		"../docs/install.md": "Kubernetes " + kube.OldestSupported + " or newer",
		"../README.md":       "Kubernetes " + kube.OldestSupported + " or newer",
	} {
		if !strings.Contains(read(t, file), want) {
			t.Errorf("%s does not say: %s", file, want)
		}
	}
}
