package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"foresail.dev/foresail/internal/testing/testrepo"
)

const (
	previewApps = 500
	previewURL  = "https://git.example.com/team/fleet.git"
)

// previewUnit is one app's objects. NAME and VERSION are filled in by its tool.
const previewUnit = `apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
data:
  greeting: hello
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  selector: {app: NAME}
  ports: [{name: http, port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  selector:
    matchLabels: {app: NAME}
  template:
    metadata:
      labels: {app: NAME}
    spec:
      serviceAccountName: NAME
      containers:
      - name: main
        image: example.com/web:VERSION
        envFrom: [{configMapRef: {name: NAME}}]
`

func previewFiles(version func(app int) int) map[string]string {
	return fleetFiles(previewURL, previewApps, version)
}

// fleetFiles returns an app of apps over charts and overlays in turn. Version gives each app's image.
func fleetFiles(url string, apps int, version func(app int) int) map[string]string {
	application := func(name, path, namespace string) string {
		return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\n"+
			"metadata: {name: %s, namespace: argocd}\n"+
			"spec:\n  project: default\n  source: {repoURL: %q, targetRevision: main, path: %s}\n"+
			"  destination: {name: in-cluster, namespace: %s}\n", name, url, path, namespace)
	}
	files := map[string]string{
		"root.yaml":               application("root", "applications", "argocd"),
		"base/kustomization.yaml": "resources: [all.yaml]\n",
		"base/all.yaml":           strings.NewReplacer("NAME", "web", "VERSION", "0").Replace(previewUnit),
	}
	template := strings.NewReplacer("NAME", "{{ .Release.Name }}", "VERSION", "{{ .Values.tag }}").Replace(previewUnit)
	for i := range apps {
		name := fmt.Sprint("app-", i)
		dir := "apps/" + name
		files["applications/"+name+".yaml"] = application(name, dir, name)
		if i%2 == 0 {
			files[dir+"/Chart.yaml"] = "{apiVersion: v2, name: " + name + ", version: 1.0.0}"
			files[dir+"/values.yaml"] = fmt.Sprintf("tag: v%d\n", version(i))
			files[dir+"/templates/all.yaml"] = strings.ReplaceAll(template, "}}}", "}} }")
		} else {
			files[dir+"/kustomization.yaml"] = fmt.Sprintf(
				"resources: [../../base]\nnamePrefix: %s-\nimages: [{name: example.com/web, newTag: v%d}]\n",
				name, version(i))
		}
	}
	return files
}

// BenchmarkPreview sets a preview of both sides against one run of Helm or Kustomize for each app.
func BenchmarkPreview(b *testing.B) {
	b.ReportMetric(0, "ns/op") // the figures are in the rows
	bin, err := filepath.Abs(filepath.Join("..", "bin"))
	if err != nil {
		b.Fatal(err)
	}
	repo := testrepo.Git(b)
	repo.Run("remote", "add", "origin", previewURL)
	repo.Commit(previewFiles(func(int) int { return 1 }))
	home := b.TempDir()
	var processor time.Duration
	run := func(program string, args ...string) []byte {
		command := exec.Command(filepath.Join(bin, program), args...)
		command.Dir = repo.Dir
		command.Env = append(os.Environ(), "HOME="+home)
		output, err := command.Output()
		if err != nil {
			b.Fatalf("%s: %v\n%.1000s", command, err, output)
		}
		processor += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
		return output
	}
	loop := timed(func() {
		for i := range previewApps {
			name := fmt.Sprint("app-", i)
			words := []string{"kustomize", "build", "apps/" + name}
			if i%2 == 0 {
				words = []string{"helm", "template", name, "apps/" + name}
			}
			if output := run(words[0], words[1:]...); !strings.Contains(string(output), "web:v1") {
				b.Fatalf("%s gave:\n%s", words, output)
			}
		}
	})
	fmt.Printf("\n%-26s %-14s %8s %8s %12s\n", "workload", "tool", "seconds", "CPU", "of the loop")
	fmt.Printf("%-26s %-14s %8.2f %8.2f\n", "render-500", "helm,kustomize", loop.took.Seconds(), processor.Seconds())
	for _, changed := range []int{1, previewApps} {
		testrepo.Write(b, repo.Dir, previewFiles(func(app int) int { return 1 + min(changed/(app+1), 1) }))
		repo.Run("status") // which brings Git's index up to date, as it is after a clone
		var rows []row
		processor = 0
		for range 3 {
			var output []byte
			rows = append(rows, timed(func() {
				output = run("foresail", "preview", "--base", "main", "--fail-on", "danger", "-o", "json")
			}))
			var report struct{ Apps []struct{ Objects []any } }
			err := json.Unmarshal(output, &report)
			if err != nil || len(report.Apps) != changed || len(report.Apps[0].Objects) != 1 {
				b.Fatalf("want %d changed apps:\n%.1000s", changed, output)
			}
		}
		took := median(rows).took.Seconds()
		workload := fmt.Sprintf("preview-%d-of-500", changed)
		fmt.Printf("%-26s %-14s %8.2f %8.2f %12.3f\n",
			workload, "foresail", took, processor.Seconds()/float64(len(rows)), took/loop.took.Seconds())
	}
}

func timed(work func()) row {
	started := time.Now()
	work()
	return row{took: time.Since(started)}
}
