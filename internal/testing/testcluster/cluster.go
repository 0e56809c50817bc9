// Package testcluster gives tests a real API server, by running the sandbox.
package testcluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const deadline = 90 * time.Second

// Cluster is a running sandbox. Its clients are an administrator's, with no rate limit.
type Cluster struct {
	Config     *rest.Config
	Kubeconfig string
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface

	dir     string
	flags   []string
	process *process
}

var shared struct {
	once    sync.Once
	allowed bool // Main will stop it
	cluster *Cluster
	err     error
}

// Main runs a package's tests and then stops the shared cluster. It hides the
// user's own cluster from them. Call it from TestMain.
func Main(m *testing.M) int {
	err := errors.Join(
		os.Setenv("KUBECONFIG", filepath.Join(os.TempDir(), fmt.Sprintf("foresail-no-kubeconfig-%d", os.Getpid()))),
		os.Unsetenv("KUBERNETES_SERVICE_HOST"), // tests may themselves run in a pod
	)
	code := 1
	if err == nil {
		shared.allowed = true
		code = m.Run()
	}
	if shared.cluster != nil {
		err = shared.cluster.remove()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "testcluster:", err)
		return 1
	}
	return code
}

// Shared returns the one cluster that a package's tests share, starting it if need be.
func Shared(tb testing.TB) *Cluster {
	tb.Helper()
	if !shared.allowed {
		tb.Fatal("testcluster.Shared needs a TestMain that calls testcluster.Main")
	}
	shared.once.Do(func() { shared.cluster, shared.err = start() })
	must(tb, shared.err)
	return shared.cluster
}

// Start returns a cluster of the test's own, which stops when the test ends. The flags go to the sandbox.
func Start(tb testing.TB, flags ...string) *Cluster {
	tb.Helper()
	c, err := start(flags...)
	must(tb, err)
	tb.Cleanup(func() { must(tb, c.remove()) })
	return c
}

// Pid is the id of the sandbox's process.
func (c *Cluster) Pid() int { return c.process.cmd.Process.Pid }

// Restart stops the cluster and starts it again with the same data, address and credentials.
func (c *Cluster) Restart(tb testing.TB) {
	tb.Helper()
	c.whileStopped(tb, func() error { return nil })
}

// Backup restarts the cluster to copy its data. Each call of restore takes the cluster back to that copy, resource
// versions included, as a restore of etcd does.
func (c *Cluster) Backup(tb testing.TB) (restore func()) {
	tb.Helper()
	data, backup := filepath.Join(c.dir, "etcd"), tb.TempDir()
	c.whileStopped(tb, func() error { return os.CopyFS(backup, os.DirFS(data)) })
	return func() {
		tb.Helper()
		c.whileStopped(tb, func() error { return errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(backup))) })
	}
}

func (c *Cluster) whileStopped(tb testing.TB, change func() error) {
	tb.Helper()
	must(tb, c.process.stop())
	must(tb, change())
	restarted, err := launch(c.dir, c.flags)
	must(tb, err)
	c.process = restarted
}

func start(flags ...string) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "foresail-test-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, flags: flags, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	c.process, err = launch(dir, flags)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := c.connect(); err != nil {
		return nil, errors.Join(err, c.remove())
	}
	return c, nil
}

func (c *Cluster) connect() (err error) {
	c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Client, err = kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	c.Dynamic, err = dynamic.NewForConfig(c.Config)
	return err
}

func (c *Cluster) remove() error {
	return errors.Join(c.process.stop(), os.RemoveAll(c.dir))
}

// Eventually fails the test unless check comes true within 90 seconds.
func Eventually(tb testing.TB, what string, check func() bool) {
	tb.Helper()
	end := time.Now().Add(deadline)
	for pause := 5 * time.Millisecond; !check(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(end) {
			tb.Fatalf("gave up after %s waiting for: %s", deadline, what)
		}
		time.Sleep(pause)
	}
}

// SharedData returns the path of optional test data kept beside the repository,
// in ../shared/data. It skips the test if that is absent.
func SharedData(tb testing.TB, rel string) string {
	tb.Helper()
	root, err := repositoryRoot()
	must(tb, err)
	path := filepath.Join(root, "..", "shared", "data", rel)
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("optional test data is absent: %v", err)
	}
	return path
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
