package bench

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/yaml"

	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testrepo"
	. "foresail.dev/foresail/internal/testing/testsync"
)

const rounds = 3

// chart writes manifests as a Helm chart, with a copy for the floor beside it.
func (l *lab) chart(docs Docs) (dir string) {
	var lines, deployments, others strings.Builder
	for _, doc := range docs {
		line, err := yaml.YAMLToJSON([]byte(doc))
		l.check(err)
		part := &others
		if strings.Contains(string(line), `"kind":"Deployment"`) {
			part = &deployments
		}
		_, _ = fmt.Fprintf(io.MultiWriter(&lines, part), "%s\n", line)
	}
	dir = l.b.TempDir()
	testrepo.Write(l.b, dir, map[string]string{
		"chart/Chart.yaml":         "{apiVersion: v2, name: bench, version: 1.0.0}",
		"chart/templates/all.yaml": docs.String(),
		"lines":                    lines.String(),
		"ordered":                  others.String() + deployments.String(),
	})
	return dir
}

func (l *lab) deploy(tool, namespace, dir string) row {
	if tool == "ordered" { // with the Deployments last, the cluster's own controllers do not compete
		return l.command("floor", namespace, filepath.Join(dir, "ordered")).run()
	}
	args := map[string][]string{
		"floor":    {namespace, filepath.Join(dir, "lines")},
		"flux":     {namespace, filepath.Join(dir, "chart", "templates", "all.yaml")},
		"helm":     {"upgrade", "--install", "bench", filepath.Join(dir, "chart"), "-n", namespace},
		"foresail": {"sync", "bench", filepath.Join(dir, "chart"), "-n", namespace, "--no-wait"},
	}
	return l.command(tool, args[tool]...).run()
}

// floor applies some objects in a new namespace.
func (l *lab) floor(docs Docs) row {
	namespace := l.Namespace(l.b)
	defer l.settle(namespace, docs)
	return l.deploy("floor", namespace, l.chart(docs))
}

// compare has the tools take turns, each in a new namespace.
// Every workload after the first finds the objects unchanged.
func (l *lab) compare(docs Docs, rounds int, workloads []string, tools ...string) {
	dir, rows := l.chart(docs), map[[2]string][]row{}
	for range rounds {
		for _, tool := range tools {
			namespace := l.Namespace(l.b)
			for _, workload := range workloads {
				key := [2]string{workload, tool}
				rows[key] = append(rows[key], l.deploy(tool, namespace, dir))
				l.settle(namespace, docs)
			}
		}
	}
	for _, workload := range slices.Compact(workloads) {
		for _, tool := range tools {
			median(rows[[2]string{workload, tool}]).print(workload, tool)
		}
	}
}

func BenchmarkCommand(b *testing.B) {
	l := newLab(b)
	l.compare(waves(), rounds, []string{"waves-20"}, "floor", "foresail") // Helm and ssa have no waves
	workloads := []string{"install-1000", "unchanged-1000"}
	l.compare(wide(1000), rounds, workloads, "floor", "ordered", "helm", "flux", "foresail")
}

func BenchmarkCommandTenfold(b *testing.B) {
	for _, tool := range []string{"ordered", "foresail"} {
		b.Run(tool, func(b *testing.B) {
			l := newLab(b)
			for _, size := range []int{1000, 10_000} {
				unchanged := fmt.Sprint("unchanged-", size)
				l.compare(wide(size), 1, []string{fmt.Sprint("install-", size), unchanged, unchanged, unchanged}, tool)
			}
		})
	}
}

func BenchmarkCommandInClutter(b *testing.B) {
	l := newLab(b)
	l.clutter()
	l.compare(wide(1000), rounds, []string{"install-1000-clutter", "unchanged-1000-clutter"}, "floor", "foresail")
}

// One request in ten is told to come back after a second.
func BenchmarkCommandThrottled(b *testing.B) {
	l := newLab(b)
	var requests atomic.Int64
	proxy, docs, namespace := l.Proxy(b), wide(1000), l.Namespace(b)
	proxy.Intercept(func(testcluster.Request) testcluster.Fault {
		if requests.Add(1)%10 == 0 {
			return http.StatusTooManyRequests
		}
		return testcluster.Pass
	})
	r := l.command("foresail", "sync", "bench", filepath.Join(l.chart(docs), "chart"),
		"-n", namespace, "--no-wait", "--kubeconfig", proxy.Kubeconfig).run()
	l.settle(namespace, docs)
	r.requests = map[string]int{"sent": int(requests.Load()), "refused": int(requests.Load() / 10)}
	r.print("install-1000-throttled", "foresail")
}
