package application

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/sets"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// FieldManager writes Applications. It is not the engine's, which owns what a parent applies to a child Application.
const FieldManager = manifest.FieldManager + "-controller"

// Type is the type of Applications.
var Type = kube.Type{
	GroupVersionKind: manifest.Application.WithVersion("v1alpha1"),
	Resource:         "applications",
	Namespaced:       true,
}

// Applications is a cache of Applications. It holds them undecoded, so that a broken one stops no other,
// and with their status packed: see argo.PackStatus.
type Applications struct {
	scope    Scope
	client   *kube.Client
	informer *kube.Informer
	followed atomic.Bool
	// wake has an app reconciled. Only the cache of all Applications has it, and watchers.
	wake func(Key)

	mu sync.Mutex
	// watchers holds the apps to reconcile at the next change of another.
	watchers map[Key]sets.Set[Key]
}

// newApplications returns a cache whose watch ends with the context.
func newApplications(life context.Context, client *kube.Client, scope Scope, labels string) *Applications {
	query := scope.Query(Type)
	query.Labels = labels
	a := &Applications{scope: scope, client: client, watchers: map[Key]sets.Set[Key]{}}
	a.informer = client.NewInformer(life, query)
	a.informer.Keep = func(live *manifest.Live) bool { return scope.Includes(live.GetNamespace()) }
	a.informer.Shrink = argo.PackStatus
	return a
}

// follow reads the Applications unless that has been done, and keeps them current from then on.
func (a *Applications) follow(ctx context.Context) error {
	if a.followed.Load() {
		return nil
	}
	if err := a.informer.Follow(ctx); err != nil {
		return explainList(err)
	}
	a.followed.Store(true)
	return nil
}

// Items returns the cached Applications.
func (a *Applications) Items() []*manifest.Live { return a.informer.Items() }

func (a *Applications) get(key Key) *manifest.Live { return a.informer.Get(refOf(key).Key()) }

// await blocks until a check passes, and repeats it at each change of an Application.
func (a *Applications) await(ctx context.Context, done func() bool) error {
	changed := make(chan struct{}, 1)
	defer a.informer.Subscribe(manifest.Key{}, changed).Close()
	for !done() {
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// watch has one app reconciled at the next change of another.
func (a *Applications) watch(watched, watcher Key) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.watchers[watched] == nil {
		a.watchers[watched] = sets.New[Key]()
	}
	a.watchers[watched].Insert(watcher)
}

func (a *Applications) wakeWatchersOf(watched Key) {
	a.mu.Lock()
	watchers := a.watchers[watched]
	delete(a.watchers, watched)
	a.mu.Unlock()
	for watcher := range watchers {
		a.wake(watcher)
	}
}

// wakeAllWatchers reports whether there were any.
func (a *Applications) wakeAllWatchers() bool {
	a.mu.Lock()
	watched := slices.Collect(maps.Keys(a.watchers))
	a.mu.Unlock()
	for _, key := range watched {
		a.wakeWatchersOf(key)
	}
	return len(watched) > 0
}

// refresh has whoever serves an Application look at its repository again.
func (a *Applications) refresh(ctx context.Context, live *manifest.Live) error {
	written, err := requestRefresh(ctx, a.client, live)
	if err == nil {
		a.informer.Put(written)
	}
	return err
}

// requestRefresh returns the Application with the annotation that asks for a refresh.
func requestRefresh(ctx context.Context, client *kube.Client, live *manifest.Live) (*manifest.Live, error) {
	if live.Annotation(argo.RefreshAnnotation) == argo.RefreshHard {
		return live, nil
	}
	annotations := map[string]string{argo.RefreshAnnotation: argo.RefreshNormal}
	patch := map[string]any{"metadata": map[string]any{"annotations": annotations}}
	return client.Patch(ctx, refOf(keyOf(live)), patch, kube.WriteOptions{Manager: FieldManager})
}

func keyOf(live *manifest.Live) Key { return Key{Namespace: live.GetNamespace(), Name: live.GetName()} }

func refOf(key Key) kube.Ref { return Type.At(key.Namespace, key.Name) }

// decode reads another app's Application as far as it can be read. That app's own status reports a mistake.
func decode(live *manifest.Live) *argo.Application {
	app, _ := argo.Decode(live.Object)
	return app
}

// specOf is decode for the spec alone.
func specOf(live *manifest.Live) (spec argo.Spec) {
	_ = argo.Convert(live.Object["spec"], &spec)
	return spec
}

func clusterOf(live *manifest.Live, catalog *settings.Catalog) (cluster.Cluster, error) {
	written := manifest.Map(live.Object, "spec", "destination")
	destination := argo.Destination{Server: manifest.String(written, "server"), Name: manifest.String(written, "name")}
	return cluster.Find(catalog, destination)
}
