package operators

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testcontroller"
	. "foresail.dev/foresail/internal/testing/testsync"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// operator is a controller's process on the shared cluster.
type operator struct{ process *os.Process }

// start installs an operator's CRDs, and runs it until the test ends.
func start(t *testing.T, name string, args ...string) operator {
	t.Helper()
	built := os.Getenv("FORESAIL_OPERATORS")
	if built == "" {
		t.Skip("run make operators")
	}
	t.Parallel()
	cluster := testcluster.Shared(t)
	crds, err := filepath.Glob(filepath.Join(built, name, "crds", "*.yaml"))
	check(t, err)
	for _, file := range crds {
		text, err := os.ReadFile(file)
		check(t, err)
		cluster.Apply(t, "", string(text))
	}
	var log testcontroller.Log
	command := exec.CommandContext(t.Context(), filepath.Join(built, name, "controller"), args...)
	command.Env = []string{"KUBECONFIG=" + cluster.Kubeconfig, "HOME=" + t.TempDir()}
	command.Dir = t.TempDir()
	command.Stderr = &log
	check(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // the context has killed it
		if text := log.String(); t.Failed() {
			t.Logf("the end of the log of %s:\n%s", name, text[max(len(text)-4000, 0):])
		}
	})
	return operator{command.Process}
}

// late starts a sync while the operator is frozen, so that its status is stale, until the sync says that it waits.
func (o operator) late(t *testing.T, app *App, docs Docs, waits string) *Run {
	t.Helper()
	check(t, o.process.Signal(syscall.SIGSTOP))
	defer func() { check(t, o.process.Signal(syscall.SIGCONT)) }()
	return app.Start(Sync(docs)).Says(waits)
}
