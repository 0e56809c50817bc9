package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"foresail.dev/foresail/deploy/crds"
	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testrepo"
)

const checkedApps = 1000

// BenchmarkCheck checks an app of apps over charts and overlays: in a checkout, and in a cluster that has the
// Applications and none of their objects.
func BenchmarkCheck(b *testing.B) {
	b.ReportMetric(0, "ns/op") // the figures are in the rows
	repo := testrepo.Git(b)
	repo.Run("remote", "add", "origin", repo.URL)
	files := fleetFiles(repo.URL, checkedApps, func(int) int { return 1 })
	repo.Commit(files)
	fmt.Printf("\n%-26s %8s %8s\n", "workload", "seconds", "CPU")
	run := func(workload string, apps int, flags ...string) {
		command := exec.Command(filepath.Join("..", "bin", "foresail"),
			append([]string{"check", "-o", "json"}, flags...)...)
		command.Env = append(os.Environ(), "HOME="+b.TempDir())
		var output []byte
		var err error
		took := timed(func() { output, err = command.Output() }).took
		var report struct{ Counts struct{ Moves, Differs int } }
		if err != nil || json.Unmarshal(output, &report) != nil || report.Counts.Moves+report.Counts.Differs != apps {
			b.Fatalf("want %d apps that can move: %v\n%.1000s", apps, err, output)
		}
		processor := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
		fmt.Printf("%-26s %8.2f %8.2f\n", workload, took.Seconds(), processor.Seconds())
	}
	run("check-checkout-1000", checkedApps+1, "--checkout", repo.Dir)

	cluster := testcluster.Start(b)
	cluster.Apply(b, "", crds.Applications+"---\n"+crds.AppProjects+`---
{apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}`)
	for i := range checkedApps {
		cluster.Apply(b, "argocd", files[fmt.Sprintf("applications/app-%d.yaml", i)])
	}
	run("check-cluster-1000", checkedApps, "--kubeconfig", cluster.Kubeconfig)
}
