package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	. "foresail.dev/foresail/internal/testing/testsync"
)

const (
	setSize = 1000
	// member is an Application's metadata and spec, for a name and a label.
	member = `metadata: {name: "%[2]s-%[1]s", labels: {group: %[2]s},
		finalizers: [resources-finalizer.argocd.argoproj.io/background]},
		spec: {project: default, source: {repoURL: "https://git.invalid/fleet", targetRevision: main, path: "apps/%[1]s"},
		destination: {name: in-cluster, namespace: "app-%[1]s"}}`
)

// The Applications are not marked, so the controller syncs none of them and the rows hold only their creation.
func BenchmarkApplicationSet(b *testing.B) {
	f := newLab(b).fleet(install{bare: true, flags: []string{"--applications=marked", "--applicationsets=all"}})
	sets := f.Dynamic.Resource(schema.GroupVersionResource{
		Group: argo.SetKind.Group, Version: "v1alpha1", Resource: "applicationsets",
	}).Namespace(f.home)
	var floors, generated []row
	for round := range 3 {
		floors = append(floors, f.createDirectly(fmt.Sprint("direct", round)))
		generated = append(generated, f.generate(sets, fmt.Sprint("set", round)))
	}
	median(floors).print("appset-1000", "floor")
	median(generated).print("appset-1000", "foresail")

	unchanged := f.measure(func() {
		f.Patch(b, "argoproj.io/v1alpha1", argo.SetKind.Kind, f.home, "set0",
			"metadata: {annotations: {"+argo.SetRefreshAnnotation+": 'true'}}")
		f.await(sets, "group=set0", 1, func(set map[string]any) bool {
			return manifest.String(set, "metadata", "annotations", argo.SetRefreshAnnotation) == ""
		})
		time.Sleep(3 * time.Second) // for any write that is put off
	})[0]
	unchanged.took -= 3 * time.Second
	unchanged.print("appset-1000-unchanged", "foresail")
	// The one patch removes the annotation that asked for the pass.
	if r := unchanged.requests; r["patch"] != 1 || r["status"]+r["create"]+r["update"]+r["delete"] > 0 {
		b.Errorf("an unchanged pass wrote: %v", r)
	}
}

func (f *fleet) createDirectly(group string) row {
	started := time.Now()
	var creations errgroup.Group
	creations.SetLimit(16)
	for n := range setSize {
		creations.Go(func() error {
			var application unstructured.Unstructured
			text := "{apiVersion: argoproj.io/v1alpha1, kind: Application, " + fmt.Sprintf(
				member,
				fmt.Sprint(n),
				group,
			) + "}"
			err := yaml.Unmarshal([]byte(text), &application)
			if err == nil {
				_, err = f.applications.Create(f.b.Context(), &application, metav1.CreateOptions{})
			}
			return err
		})
	}
	f.check(creations.Wait())
	return row{took: time.Since(started)}
}

// generate measures from a set's creation until its status says that all its Applications exist.
func (f *fleet) generate(sets dynamic.ResourceInterface, name string) row {
	elements := make([]string, setSize)
	for n := range elements {
		elements[n] = fmt.Sprintf(`{id: "%d"}`, n)
	}
	set := Object("argoproj.io/v1alpha1", argo.SetKind.Kind, name).Merge(
		"{metadata: {labels: {group: %s}}, spec: {goTemplate: true, generators: [{list: {elements: [%s]}}], template: {%s}}}",
		name, strings.Join(elements, ", "), fmt.Sprintf(member, "{{.id}}", name))
	r := f.measure(func() {
		f.Apply(f.b, f.home, string(set))
		f.await(sets, "group="+name, 1, func(set map[string]any) bool {
			return manifest.String(set, "status", "health", "status") == "Healthy"
		})
	})[0]
	if r.requests["create"] < setSize {
		f.b.Fatalf("the set is healthy after the requests %v", r.requests)
	}
	f.await(sets, "group="+name, 1, func(set map[string]any) bool {
		return manifest.Int(set, "status", "resourcesCount") == setSize
	})
	return r
}
