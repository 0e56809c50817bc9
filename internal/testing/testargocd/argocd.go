// Package testargocd runs Argo CD's own controllers as processes against a sandbox, for tests and benchmarks.
//
// It needs ARGOCD, the path of Argo CD's program, and redis-server on PATH. Apps need git there, and helm or kustomize
// if they use those. Everything listens on loopback, except for the application controller's metrics: Argo CD has no
// flag for their address.
package testargocd

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"foresail.dev/foresail/internal/testing/testcluster"
)

const (
	loopback = "127.0.0.1"
	settings = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: only-for-tests}
`
	// The repository server calls this script of Argo CD's image for every commit. Git exits 1 for an unsigned one.
	verifyScript = "#!/bin/sh\ngit verify-commit \"$1\" 2>&1\n[ $? -le 1 ]\n"
)

// Options says where Argo CD runs. The cluster must have the CRDs, and the namespace its projects.
type Options struct {
	Cluster   *testcluster.Cluster
	Namespace string
	// Kubeconfig is how Argo CD connects, such as through a proxy. It defaults to the cluster's own.
	Kubeconfig string
	// ControllerFlags are added to those of the application controller.
	ControllerFlags []string
}

// ArgoCD is a running installation. Its processes end with the test.
type ArgoCD struct {
	Redis, RepoServer, Controller *Process

	tb          testing.TB
	options     Options
	dir         string
	repoAddress string
}

// Require skips a test that cannot run Argo CD.
func Require(tb testing.TB) {
	tb.Helper()
	if os.Getenv("ARGOCD") == "" {
		tb.Skip("set ARGOCD to Argo CD's program")
	}
	if _, err := exec.LookPath("redis-server"); err != nil {
		tb.Skip("Argo CD needs redis-server on PATH")
	}
}

// Start runs Redis, the repository server and the application controller. It applies an argocd-cm without data, and
// argocd-secret.
func Start(tb testing.TB, o Options) *ArgoCD {
	tb.Helper()
	Require(tb)
	if o.Kubeconfig == "" {
		o.Kubeconfig = o.Cluster.Kubeconfig
	}
	o.Cluster.Apply(tb, o.Namespace, settings)
	dir, err := os.MkdirTemp("", "argocd-") //nolint:usetesting // TempDir is too long for the paths of sockets.
	must(tb, err)
	tb.Cleanup(func() { must(tb, os.RemoveAll(dir)) })
	must(tb, os.WriteFile(filepath.Join(dir, "git-verify-wrapper.sh"), []byte(verifyScript), 0o700))
	a := &ArgoCD{tb: tb, options: o, dir: dir}

	redisPort := freePort(tb)
	redisAddress := net.JoinHostPort(loopback, redisPort)
	a.Redis = start(tb, "redis-server",
		exec.Command("redis-server", "--bind", loopback, "--port", redisPort, "--save", "", "--dir", dir))
	a.Redis.awaitListener(redisAddress)

	repoPort := freePort(tb)
	a.repoAddress = net.JoinHostPort(loopback, repoPort)
	a.RepoServer = a.run("argocd-repo-server", "--redis", redisAddress, "--disable-tls", "--client-ca-path=",
		"--address", loopback, "--port", repoPort, "--metrics-address", loopback, "--metrics-port", "0")
	a.RepoServer.awaitListener(a.repoAddress)

	metricsPort := freePort(tb)
	a.Controller = a.run("argocd-application-controller", slices.Concat([]string{
		"--namespace", o.Namespace, "--redis", redisAddress, "--metrics-port", metricsPort,
		"--repo-server", a.repoAddress, "--repo-server-plaintext",
	}, o.ControllerFlags)...)
	a.Controller.awaitListener(net.JoinHostPort(loopback, metricsPort))
	return a
}

// StartSets runs the ApplicationSet controller.
func (a *ArgoCD) StartSets(flags ...string) *Process {
	a.tb.Helper()
	probes := net.JoinHostPort(loopback, freePort(a.tb))
	p := a.run("argocd-applicationset-controller", slices.Concat([]string{
		"--namespace", a.options.Namespace, "--argocd-repo-server", a.repoAddress, "--repo-server-plaintext",
		"--metrics-addr", loopback + ":0", "--webhook-addr", loopback + ":0", "--probe-addr", probes,
	}, flags)...)
	p.awaitListener(probes)
	return p
}

func (a *ArgoCD) run(name string, flags ...string) *Process {
	a.tb.Helper()
	command := exec.Command(os.Getenv("ARGOCD"), append(flags, "--logformat", "text")...)
	command.Env = []string{
		"ARGOCD_BINARY_NAME=" + name, "HOME=" + a.dir, "TMPDIR=" + a.dir,
		"PATH=" + os.Getenv("PATH") + string(filepath.ListSeparator) + a.dir,
		"KUBECONFIG=" + a.options.Kubeconfig, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false",
		"ARGOCD_PLUGINSOCKFILEPATH=" + a.dir, "ARGOCD_ASK_PASS_SOCK=" + filepath.Join(a.dir, "askpass"),
	}
	return start(a.tb, name, command)
}

func freePort(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", loopback+":0")
	must(tb, err)
	must(tb, listener.Close())
	_, port, err := net.SplitHostPort(listener.Addr().String())
	must(tb, err)
	return port
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
