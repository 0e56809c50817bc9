package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testrepo"
	"foresail.dev/foresail/internal/version"
)

// built returns what `make release-check` names in a variable. Without it, the test skips.
func built(t *testing.T, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		t.Skip("run make release-check")
	}
	t.Parallel()
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shell runs commands in a folder, with more variables.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Dir = s.dir
	command.Env = append(os.Environ(), s.env...)
	return command
}

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	command := s.command(program, args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func onlyFile(t *testing.T, pattern string) string {
	t.Helper()
	files, _ := filepath.Glob(pattern)
	if len(files) != 1 {
		t.Fatalf("want one %s, got %q; run make release", pattern, files)
	}
	return files[0]
}

// syncsElsewhere runs a binary outside the checkout, on a chart, which takes a child process.
func syncsElsewhere(t *testing.T, binary string) {
	t.Helper()
	cluster := testcluster.Shared(t)
	user := shell{t, t.TempDir(), []string{"KUBECONFIG=" + cluster.Kubeconfig, "HOME=" + t.TempDir(), "PATH="}}
	var build version.Build
	check(t, json.Unmarshal([]byte(user.run(binary, "version", "-o", "json")), &build))
	head := shell{t: t}.run("git", "rev-parse", "HEAD")
	if !strings.HasPrefix(build.Version, "v") || !strings.HasPrefix(build.Commit, head[:12]) {
		t.Errorf("at the commit %s, it says: %+v", head, build)
	}
	testrepo.Write(t, user.dir, map[string]string{
		"Chart.yaml":         "{apiVersion: v2, name: shop, version: 1.0.0}",
		"templates/app.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}",
	})
	namespace := cluster.Namespace(t)
	user.run(binary, "sync", "shop", ".", "-n", namespace)
	if cluster.Get(t, "v1", "ConfigMap", namespace, "shop") == nil {
		t.Error("the sync made no ConfigMap")
	}
}

func TestReleaseArchiveRunsASync(t *testing.T) {
	dist, dir := built(t, "FORESAIL_DIST"), t.TempDir()
	archive := onlyFile(t, fmt.Sprintf("%s/*_%s_%s.tar.gz", dist, runtime.GOOS, runtime.GOARCH))
	shell{t: t, dir: dir}.run("tar", "-xzf", archive, "--strip-components=1")
	syncsElsewhere(t, filepath.Join(dir, "foresail"))
	shell{t: t, dir: dir}.run("./foresail", "render", "foresail", "deploy/chart", "--set", "monitoring.alerts=true")
}

func TestReleaseChecksumsCoverEachFile(t *testing.T) {
	dist := built(t, "FORESAIL_DIST")
	sums, err := os.ReadFile(dist + "/checksums.txt")
	check(t, err)
	archives, _ := filepath.Glob(dist + "/foresail_*.[tz][ai][rp]*")
	for _, file := range append(archives, onlyFile(t, dist+"/*.tgz"), dist+"/install.yaml", dist+"/crds.yaml") {
		content, err := os.ReadFile(file)
		check(t, err)
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(content), filepath.Base(file)); !strings.Contains(
			string(sums), line) {
			t.Errorf("checksums.txt lacks %s", line)
		}
	}
}

func TestReleaseInstallsOnAnEmptyCluster(t *testing.T) {
	dist := built(t, "FORESAIL_DIST")
	for name, install := range map[string]func(*testing.T, *testcluster.Cluster){
		"the chart": func(t *testing.T, cluster *testcluster.Cluster) {
			shell{t, dist, []string{"KUBECONFIG=" + cluster.Kubeconfig}}.
				run("helm", "install", "foresail", onlyFile(t, dist+"/*.tgz"), "-n", "argocd", "--create-namespace")
		},
		"the plain manifests": func(t *testing.T, cluster *testcluster.Cluster) {
			cluster.Apply(t, "", "{apiVersion: v1, kind: Namespace, metadata: {name: argocd}}")
			for _, file := range []string{"crds.yaml", "default-project.yaml", "install.yaml"} {
				text, err := os.ReadFile(filepath.Join(dist, file))
				check(t, err)
				cluster.Apply(t, "argocd", string(text))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := testcluster.Start(t)
			install(t, cluster)
			if cluster.Get(t, "apps/v1", "Deployment", "argocd", "foresail-controller") == nil ||
				cluster.Get(t, "argoproj.io/v1alpha1", "AppProject", "argocd", "default") == nil {
				t.Error("the controller or the default project is missing")
			}
		})
	}
}

func TestReleaseInstallsWithGoFromAGitURL(t *testing.T) {
	built(t, "FORESAIL_DIST")
	const module = "foresail.dev/foresail"
	here, repo := shell{t: t, dir: root}, testrepo.Git(t)
	repo.Run("fetch", "--quiet", "--update-head-ok", here.run("git", "rev-parse", "--show-toplevel"), "HEAD:main")
	// Go asks a module's host where its repository is. As Go's proxy, this server answers in that host's place.
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, `<meta name="go-import" content="%s git %s">`, module, repo.URL)
	}))
	defer host.Close()
	downloads := filepath.Join(here.run("go", "env", "GOMODCACHE"), "cache", "download")
	user := shell{t: t, dir: t.TempDir()}
	user.env = []string{
		"GOBIN=" + user.dir, "GOPRIVATE=" + module, "GOINSECURE=" + module, "GOSUMDB=off",
		"GOPROXY=file://" + downloads, "HTTP_PROXY=" + host.URL, "HTTPS_PROXY=" + host.URL, "NO_PROXY=127.0.0.1",
	}
	user.run("go", "install", module+"/cmd/foresail@"+here.run("git", "rev-parse", "HEAD"))
	syncsElsewhere(t, filepath.Join(user.dir, "foresail"))
}
