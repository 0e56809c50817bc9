package move_test

import (
	"os"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/cli"
	"foresail.dev/foresail/internal/controller/shard"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testcontroller"
)

func TestMain(m *testing.M) { os.Exit(testcontroller.Main(m)) }

const automated = testcontroller.Automated

// installation is Argo CD's namespace. The commands connect through a proxy of their own.
type installation struct {
	*testcontroller.Site
	t          *testing.T
	commands   *testcluster.Proxy
	kubeconfig string
}

func newInstallation(t *testing.T) *installation {
	site := testcontroller.New(t)
	proxy := site.Cluster.Proxy(t)
	return &installation{site, t, proxy, proxy.Kubeconfig}
}

// serve starts Foresail's controller as it runs beside Argo CD.
func (i *installation) serve() {
	i.t.Helper()
	i.Start("--applications=marked")
	client, err := kube.New(i.Cluster.Config)
	if err != nil {
		i.t.Fatal(err)
	}
	testcluster.Eventually(i.t, "the controller to run", func() bool {
		running, _ := shard.Running(i.t.Context(), client, i.NS)
		return running
	})
}

// run checks a command's exit code, and that it says some phrases in their order.
func (i *installation) run(line string, code int, phrases ...string) string {
	i.t.Helper()
	var out strings.Builder
	args := append(strings.Fields(line), "--kubeconfig", i.kubeconfig, "-n", i.NS)
	if got := cli.Run(i.t.Context(), args, nil, &out, &out); got != code {
		i.t.Fatalf("%s: exit code %d, want %d:\n%s", line, got, code, &out)
	}
	rest := out.String()
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			i.t.Fatalf("%s: no %q in its place in:\n%s", line, phrase, &out)
		}
	}
	return out.String()
}

func (i *installation) wantNoWrites() {
	i.t.Helper()
	if writes := i.commands.Writes(); len(writes) > 0 {
		i.t.Fatalf("the commands wrote: %+v", writes)
	}
}

func (i *installation) wantMarked(want bool, apps ...*testcontroller.App) {
	i.t.Helper()
	for _, app := range apps {
		annotations := app.Get().Annotations
		got := annotations[argo.ManagedAnnotation] == "true" && annotations[argo.SkipAnnotation] == "true"
		if got != want {
			i.t.Fatalf("%s is marked: %t, want %t", app.Name, got, want)
		}
	}
}
