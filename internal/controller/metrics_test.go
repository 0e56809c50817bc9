package controller_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/controller/metrics"
	"foresail.dev/foresail/internal/testing/testcluster"
)

func TestMetricsOfClustersRepositoriesAndLabels(t *testing.T) {
	site := newSite(t)
	address, app := site.Address(), site.App("shop")
	site.Start("--metrics-bind-address="+address, "--shards=2", "--metrics-application-labels=example.com/team,tier")
	shows := func(format string, args ...any) {
		t.Helper()
		line := fmt.Sprintf(format, args...)
		eventually(t, line, func() bool { return strings.Contains(site.Fetch("http://"+address+"/metrics"), line) })
	}
	follow(app, settings("1"))
	app.Patch("metadata: {labels: {example.com/team: sales}}")
	version, err := site.Cluster.Client.Discovery().ServerVersion()
	equal(t, "the error", err, nil)
	const server = `server="https://kubernetes.default.svc"`
	repo := strings.TrimSuffix(app.Repo.URL, ".git")
	shows(`argocd_app_labels{label_example_com_team="sales",label_tier="",name="shop",namespace=%q,`, site.NS)
	shows(`argocd_cluster_info{k8s_version=%q,name="in-cluster",%s} 1`, version.GitVersion, server)
	shows(`argocd_cluster_api_resources{%s} 1`, server)
	shows(`argocd_cluster_events_total{group="",kind="ConfigMap",%s}`, server)
	shows(`argocd_git_request_total{repo=%q,request_type="fetch"} 1`, repo)
	shows(`argocd_git_lsremote_fail_total{repo=%q} 0`, repo)
	shows("foresail_shards 2\n")

	app.Repo.SetDown(true)
	app.Refresh()
	eventually(t, "a failure to count", func() bool {
		return !strings.Contains(site.Fetch("http://"+address+"/metrics"),
			fmt.Sprintf("argocd_git_lsremote_fail_total{repo=%q} 0", repo))
	})

	const connected = `argocd_cluster_connection_status{k8s_version=%q,%s} %d`
	shows(connected, version.GitVersion, server, 1)
	site.Proxy.Intercept(func(testcluster.Request) testcluster.Fault { return http.StatusUnauthorized })
	shows(connected, version.GitVersion, server, 0)
	site.Proxy.Intercept(nil)
	shows(connected, version.GitVersion, server, 1)
}

func TestLabelsThatCollideAsMetricsAreRefused(t *testing.T) {
	contains(t, fmt.Sprint(metrics.New(1).ExportLabels([]string{"a.b", "a/b"})), "both be label_a_b")
}
