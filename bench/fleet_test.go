package bench

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/yaml"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/testrepo"
	. "foresail.dev/foresail/internal/testing/testsync"
)

// group is some apps that share a repository and a namespace.
type group struct {
	*fleet
	repo      *testrepo.GitRepo
	namespace string
	apps      map[string]Docs
	// elsewhere has the namespace of each app that is not in the group's own.
	elsewhere map[string]string
}

func (f *fleet) group(apps map[string]Docs) *group {
	g := &group{f, testrepo.Git(f.b), f.Namespace(f.b), map[string]Docs{}, map[string]string{}}
	files := map[string]string{}
	for name, docs := range apps {
		g.apps[name] = docs
		files[name+"/all.yaml"] = docs.String()
	}
	g.repo.Commit(files)
	return g
}

// largeGroup is some units with headless Services, and no more than 300 in a namespace. Otherwise Kubernetes' own work
// would grow with the square of their number: for each Service's address, and for each Deployment.
func (f *fleet) largeGroup(count int) *group {
	apps := units(count)
	for _, docs := range apps {
		docs[serviceIndex] = docs[serviceIndex].Merge("spec: {clusterIP: None}")
	}
	g := f.group(apps)
	for names := range slices.Chunk(slices.Sorted(maps.Keys(g.apps)), 300) {
		namespace := g.Namespace(g.b)
		for _, name := range names {
			g.elsewhere[name] = namespace
		}
	}
	return g
}

func (g *group) namespaceOf(app string) string { return cmp.Or(g.elsewhere[app], g.namespace) }

func units(count int, extra ...func(name string) Doc) map[string]Docs {
	apps := map[string]Docs{}
	for n := range count {
		name := fmt.Sprint("app-", n)
		apps[name] = unit(name, "1")
		for _, doc := range extra {
			apps[name] = append(apps[name], doc(name))
		}
	}
	return apps
}

func (g *group) create() error {
	var creations errgroup.Group
	creations.SetLimit(4)
	for name := range g.apps {
		creations.Go(func() error {
			var application unstructured.Unstructured
			err := yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: argoproj.io/v1alpha1, kind: Application,
				metadata: {name: %[1]s.%[2]s, labels: {group: %[1]s, app: %[2]s}}, spec: {
				project: default, source: {repoURL: %[3]q, targetRevision: main, path: %[2]s},
				destination: {name: in-cluster, namespace: %[4]s},
				syncPolicy: {automated: {prune: true, selfHeal: true}}}}`,
				g.namespace, name, g.repo.URL, g.namespaceOf(name)), &application)
			if err == nil {
				_, err = g.applications.Create(g.b.Context(), &application, metav1.CreateOptions{})
			}
			return err
		})
	}
	return creations.Wait()
}

// await watches until each of a number of objects has passed a check.
func (l *lab) await(resource dynamic.ResourceInterface, labels string, count int, passes func(map[string]any) bool) {
	ctx, cancel := context.WithTimeout(l.b.Context(), 40*time.Minute)
	defer cancel()
	passed := map[string]bool{}
	_, err := watchtools.UntilWithSync(ctx, &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.LabelSelector = labels
			return resource.List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector = labels
			return resource.Watch(ctx, o)
		},
	}, &unstructured.Unstructured{}, nil, func(e watch.Event) (bool, error) {
		if object, ok := e.Object.(*unstructured.Unstructured); ok && passes(object.Object) {
			passed[object.GetName()] = true
		}
		return len(passed) == count, nil
	})
	l.check(err)
}

// awaitSynced waits for some apps or, with none named, for all.
func (g *group) awaitSynced(names ...string) {
	labels, count := "group="+g.namespace, len(g.apps)
	if names != nil {
		labels += ",app in (" + strings.Join(names, ",") + ")"
		count = len(names)
	}
	revision := g.repo.Run("rev-parse", "HEAD")
	g.await(g.applications, labels, count, func(application map[string]any) bool {
		status := func(path ...string) string { return manifest.String(application["status"], path...) }
		return status("sync", "revision") == revision && status("sync", "status") == "Synced" &&
			status("health", "status") == "Healthy" && status("operationState", "phase") == "Succeeded"
	})
}

// rollOut measures from the first Application's creation until all are synced and healthy.
func (g *group) rollOut() []row {
	rows := g.measure(func() {
		g.check(g.create())
		g.awaitSynced()
	})
	byNamespace := map[string]Docs{}
	for name, docs := range g.apps {
		byNamespace[g.namespaceOf(name)] = append(byNamespace[g.namespaceOf(name)], docs...)
	}
	for namespace, docs := range byNamespace {
		g.settle(namespace, docs)
	}
	return rows
}

func (g *group) commit(app, value string) {
	g.apps[app][configIndex] = unit(app, value)[configIndex]
	g.repo.Commit(map[string]string{app + "/all.yaml": g.apps[app].String()})
}

func (g *group) refresh(app string) {
	_, err := g.applications.Patch(g.b.Context(), g.namespace+"."+app, types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}}`), metav1.PatchOptions{})
	g.check(err)
}
