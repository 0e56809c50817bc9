// Package apptest runs Foresail's commands, the controller among them, in a test's own process against the sandbox.
package apptest

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"foresail.dev/foresail/deploy/crds"
	"foresail.dev/foresail/internal/cli"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testrepo"
)

// Main runs a package's tests, or serves as the child process that renders for them.
func Main(m *testing.M) int {
	if slices.Contains(os.Args, source.ChildCommand) {
		return cli.Main()
	}
	return testcluster.Main(m)
}

// Lab is one test's part of the shared cluster. Its app is called shop.
type Lab struct {
	*testcluster.Cluster
	// Target is the namespace of the app's objects, and Home that of the app: for an Application, the controller's.
	Target, Home string
	// Repo is nil for a command-line app.
	Repo *testrepo.GitRepo
	tb   testing.TB
}

// New returns a lab for a command-line app.
func New(tb testing.TB) *Lab {
	cluster := testcluster.Shared(tb)
	namespace := cluster.Namespace(tb)
	return &Lab{Cluster: cluster, Target: namespace, Home: namespace, tb: tb}
}

var installCRDs sync.Once

// NewApplication returns a lab with an Application that is synced on request, and no controller yet.
func NewApplication(tb testing.TB, manifests string) *Lab {
	l := New(tb)
	installCRDs.Do(func() { l.Apply(tb, "", crds.Applications+"\n---\n"+crds.AppProjects) })
	l.Home = l.Namespace(tb)
	l.Repo = testrepo.Git(tb)
	l.Commit(manifests)
	l.Apply(tb, l.Home, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  project: default
  source: {repoURL: %q, path: ., targetRevision: main}
  destination: {server: "https://kubernetes.default.svc", namespace: %s}
`, l.Repo.URL, l.Target))
	return l
}

// Serve starts a controller, and waits until it has compared the Application.
func (l *Lab) Serve(flags ...string) *Lab {
	l.Start(append([]string{"controller", "--metrics-bind-address=0", "--health-probe-bind-address=0", "--cache-dir",
		l.tb.TempDir()}, flags...)...)
	l.Await("OutOfSync", "status", "sync", "status")
	return l
}

// Commit replaces the Application's manifests, and returns the commit.
func (l *Lab) Commit(manifests string) string {
	return l.Repo.Commit(map[string]string{"app.yaml": manifests})
}

// SyncArgs returns the command that brings the app to some manifests.
func (l *Lab) SyncArgs(manifests string) []string {
	if l.Repo != nil {
		l.Commit(manifests)
		return []string{"sync", "shop"}
	}
	dir := l.tb.TempDir()
	testrepo.Write(l.tb, dir, map[string]string{"app.yaml": manifests})
	return []string{"sync", "shop", dir}
}

// Field returns a text field of the Application, or "".
func (l *Lab) Field(path ...string) string {
	if app := l.Get(l.tb, "argoproj.io/v1alpha1", "Application", l.Home, "shop"); app != nil {
		return manifest.String(app.Object, path...)
	}
	return ""
}

// Await waits for a field of the Application.
func (l *Lab) Await(value string, path ...string) {
	l.tb.Helper()
	testcluster.Eventually(l.tb, strings.Join(path, ".")+" to be "+value, func() bool {
		return l.Field(path...) == value
	})
}

// AwaitText waits for a field of the Application to hold a phrase.
func (l *Lab) AwaitText(phrase string, path ...string) {
	l.tb.Helper()
	testcluster.Eventually(l.tb, strings.Join(path, ".")+" to say "+phrase, func() bool {
		return strings.Contains(l.Field(path...), phrase)
	})
}

// Version returns the version that the app's ConfigMap holds, or "".
func (l *Lab) Version() string {
	if settings := l.Get(l.tb, "v1", "ConfigMap", l.Target, "settings"); settings != nil {
		return manifest.String(settings.Object, "data", "version")
	}
	return ""
}

// Release lets the pods go on that run until a ConfigMap of this name exists.
func (l *Lab) Release(name string) {
	l.Apply(l.tb, l.Target, "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}")
}

// Command is a command that was started. It is interrupted when the test ends.
type Command struct {
	tb   testing.TB
	name string
	done chan struct{}
	stop func()
	code int

	mu     sync.Mutex
	output strings.Builder
}

// Start runs a command in the app's namespace, as the administrator unless it names a kubeconfig.
func (l *Lab) Start(args ...string) *Command {
	c := &Command{tb: l.tb, name: strings.Join(args, " "), done: make(chan struct{})}
	args = slices.Insert(slices.Clone(args), 1, "--kubeconfig", l.Kubeconfig, "-n", l.Home)
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	go func() {
		defer close(c.done)
		c.code = cli.Run(ctx, args, strings.NewReader(""), c, c)
	}()
	l.tb.Cleanup(func() {
		stop()
		<-c.done
		if l.tb.Failed() {
			l.tb.Logf("foresail %s:\n%s", c.name, c.Output())
		}
	})
	return c
}

func (c *Command) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.Write(text)
}

// Output returns both streams so far.
func (c *Command) Output() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.String()
}

// Interrupt is Ctrl-C.
func (c *Command) Interrupt() *Command {
	c.stop()
	return c
}

// Says waits until the command has written a text.
func (c *Command) Says(text string) *Command {
	c.tb.Helper()
	testcluster.Eventually(c.tb, fmt.Sprintf("%q to say %q", c.name, text), func() bool {
		return strings.Contains(c.Output(), text)
	})
	return c
}

// Exits waits for the end, and checks the exit code and that the output holds some texts.
func (c *Command) Exits(code int, texts ...string) string {
	c.tb.Helper()
	testcluster.Eventually(c.tb, fmt.Sprintf("%q to end", c.name), func() bool {
		select {
		case <-c.done:
			return true
		default:
			return false
		}
	})
	if c.code != code {
		c.tb.Fatalf("%q exited with %d, not %d", c.name, c.code, code)
	}
	for _, text := range texts {
		if !strings.Contains(c.Output(), text) {
			c.tb.Fatalf("%q did not say %q", c.name, text)
		}
	}
	return c.Output()
}
