package deploy_test

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"foresail.dev/foresail/deploy/crds"
	"foresail.dev/foresail/internal/cli"
	"foresail.dev/foresail/internal/testing/testcluster"
)

var (
	update   = flag.Bool("update", false, "write install.yaml anew")
	argoOnce sync.Once
)

const header = `# Rendered from the chart by: go test ./deploy -run PlainManifests -update
# It holds no CRDs, so that it cannot overwrite Argo CD's. See docs/install.md for those, and for the image.
`

// installArgoCRDs applies definitions that are labelled as Argo CD's are.
func installArgoCRDs(t *testing.T, cluster *testcluster.Cluster) {
	all := crds.Applications + "\n---\n" + crds.AppProjects + "\n---\n" + crds.ApplicationSets
	cluster.Apply(t, "",
		strings.ReplaceAll(all, "\nmetadata:\n", "\nmetadata:\n  labels: {app.kubernetes.io/part-of: argocd}\n"))
}

// untouched returns a check that the CRDs, and some more objects, have not been written or deleted since.
func (s site) untouched(more ...*unstructured.Unstructured) (verify func()) {
	for _, name := range []string{
		"applications.argoproj.io", "appprojects.argoproj.io", "applicationsets.argoproj.io",
	} {
		more = append(more, s.Get(s.t, "apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name))
	}
	return func() {
		s.t.Helper()
		for _, before := range more {
			now := s.Get(s.t, before.GetAPIVersion(), before.GetKind(), before.GetNamespace(), before.GetName())
			if now == nil || now.GetResourceVersion() != before.GetResourceVersion() {
				s.t.Errorf("%s/%s was written or deleted", before.GetKind(), before.GetName())
			}
		}
	}
}

func render(t *testing.T, args ...string) (output string, ok bool) {
	var out bytes.Buffer
	// In a test binary, Helm assumes Kubernetes 1.20.
	code := cli.Run(t.Context(), append([]string{"render", "foresail", "chart", "--kube-version=1.37.0"}, args...),
		strings.NewReader(""), &out, &out)
	return out.String(), code == 0
}

func TestPlainManifestsAreCurrent(t *testing.T) {
	rendered, ok := render(t, "-n", "argocd")
	if !ok || strings.Contains(rendered, "CustomResourceDefinition") {
		t.Fatal(rendered)
	}
	if *update {
		check(t, os.WriteFile("install.yaml", []byte(header+rendered), 0o600))
	}
	if kept, err := os.ReadFile("install.yaml"); string(kept) != header+rendered {
		t.Errorf("install.yaml is stale (%v); run: go test ./deploy -run PlainManifests -update", err)
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		"rbac.namespace={shop}": "namespace",
		"applications=some":     "marked",
		"controller.shards=0":   "shards",
		"ui.enabled=true":       "ui.url",
	} {
		if output, ok := render(t, "-n", "argocd", "--set", values); ok || !strings.Contains(output, want) {
			t.Errorf("%s: %s", values, output)
		}
	}
}

func TestNoObjectHasANameOfArgoCDs(t *testing.T) {
	s := newSite(t)
	s.Apply(t, s.Home,
		"{apiVersion: v1, kind: Service, metadata: {name: argocd-metrics}, spec: {ports: [{port: 8082}]}}")
	s.Apply(t, s.Home, "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}}")
	defer s.untouched(s.Get(t, "v1", "Service", s.Home, "argocd-metrics"))()
	s.Start("sync", "argocd", "chart").Exits(0, "argocd-foresail-controller")
	if s.Get(t, argoAPI, "AppProject", s.Home, "default") != nil {
		t.Error("a project that permits everything was added to an Argo CD that had none")
	}
}

// installer is a way to install or upgrade the chart, and to remove it.
type installer struct{ install, remove func(site) }

var installers = map[string]installer{
	"foresail": {
		func(s site) { s.install("") },
		func(s site) { s.Start("delete", "foresail", "--yes").Exits(0) },
	},
	"helm": {
		func(s site) { s.helm("upgrade", "--install", "foresail", "chart") },
		func(s site) { s.helm("uninstall", "foresail") },
	},
}

func (s site) helm(args ...string) {
	s.t.Helper()
	if _, err := exec.LookPath("helm"); err != nil {
		s.t.Skip("helm is not on PATH")
	}
	command := exec.Command("helm", slices.Concat(args, []string{"--kubeconfig", s.Kubeconfig, "-n", s.Home})...)
	command.Env = append(os.Environ(), "HOME="+s.t.TempDir())
	if output, err := command.CombinedOutput(); err != nil {
		s.t.Fatalf("helm %v: %v\n%s", args, err, output)
	}
}

func TestHelmAcceptsTheChart(t *testing.T) {
	s := newSite(t)
	s.helm("lint", "--strict", "chart")
	s.helm("template", "chart", "--set", "webhook.enabled=true,ui.enabled=true,ui.url=https://example.com,"+
		"ui.oidc.issuer=https://example.com,ui.oidc.clientID=x")
}

func TestBesideArgoCDNothingOfItsIsTouched(t *testing.T) {
	for name, tool := range installers {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.Apply(t, s.Home, "{apiVersion: "+argoAPI+", kind: AppProject, metadata: {name: default}, spec: {}}")
			verify := s.untouched(s.Get(t, argoAPI, "AppProject", s.Home, "default"))
			tool.install(s)
			tool.install(s)
			tool.remove(s)
			verify()
		})
	}
}

func TestOnAClusterThatNeverHadArgoCD(t *testing.T) {
	for name, tool := range installers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := siteOn(t, testcluster.Start(t))
			tool.install(s)
			s.run(controller)
			s.Commit(shop("1"))
			s.application(s.Home, marks)
			s.awaitRelease("1")

			s.Patch(t, argoAPI, "AppProject", s.Home, "default", "spec: {clusterResourceWhitelist: null}")
			project := s.Get(t, argoAPI, "AppProject", s.Home, "default")
			verify := s.untouched(project)
			tool.install(s)
			tool.install(siteOn(t, s.Cluster))
			verify()

			installArgoCRDs(t, s.Cluster)
			verify = s.untouched(project)
			tool.install(s)
			tool.remove(s)
			verify()
			if s.Version() != "1" || s.Get(t, "apps/v1", "Deployment", s.Home, controller) != nil {
				t.Error("removing Foresail must remove it, and leave its apps")
			}
		})
	}
}

func TestPlainManifestsServeAnApplication(t *testing.T) {
	s := newSite(t)
	for _, file := range []string{"install.yaml", "chart/files/default-project.yaml"} {
		text, err := os.ReadFile(file)
		check(t, err)
		s.Apply(t, s.Home,
			strings.NewReplacer(": argocd\n", ": "+s.Home+"\n", "=argocd\n", "="+s.Home+"\n",
				":argocd:", ":"+s.Home+":").Replace(string(text)))
	}
	s.run(controller)
	s.Commit(shop("1"))
	s.application(s.Home, marks)
	s.awaitRelease("1")
}
