package settings

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

const secretTypeLabel = "argocd.argoproj.io/secret-type"

var configMaps = kube.Type{
	GroupVersionKind: manifest.ConfigMap.WithVersion("v1"),
	Resource:         "configmaps",
	Namespaced:       true,
}

// Projects is the type of AppProjects.
var Projects = kube.Type{
	GroupVersionKind: manifest.AppProject.WithVersion("v1alpha1"),
	Resource:         "appprojects",
	Namespaced:       true,
}

// Read reads the argocd-cm of a namespace once. A missing one is empty.
func Read(ctx context.Context, client *kube.Client, namespace string) (*Settings, error) {
	page, err := client.List(ctx, configMaps.At(namespace, configName).Only())
	if err != nil {
		return nil, err
	}
	s := Parse(dataOf(page.Items...))
	return s, s.Broken
}

// ReadCatalog reads the configuration of a namespace once. It leaves out what the user may not list.
// forbidden is then why the Secrets or the projects are missing.
func ReadCatalog(ctx context.Context, client *kube.Client, namespace string) (_ *Catalog, forbidden, err error) {
	w := NewWatcher(ctx, client, namespace, func() {})
	for _, informer := range w.informers() {
		switch err := informer.Load(ctx); {
		case err != nil && !apierrors.IsForbidden(err):
			return nil, nil, fmt.Errorf("read the settings and AppProjects: %w", err)
		case informer == w.secrets || informer == w.projects:
			forbidden = cmp.Or(forbidden, err)
		}
	}
	return w.Catalog(), forbidden, nil
}

// Watcher follows the objects that a Catalog is made of.
type Watcher struct {
	config, knownHosts, certificates, secrets, projects *kube.Informer
	// These count as empty if the controller may not read them, as under the role of an earlier release.
	parameters, gpgKeys *kube.Informer

	changes atomic.Int64
	mu      sync.Mutex
	catalog *Catalog
}

// NewWatcher returns a watcher of a namespace. It calls changed, which must not block, after each change.
func NewWatcher(life context.Context, client *kube.Client, namespace string, changed func()) *Watcher {
	w := &Watcher{}
	watch := func(q kube.Query) *kube.Informer {
		informer := client.NewInformer(life, q)
		informer.OnChange = func(_, _ *manifest.Live) {
			w.changes.Add(1)
			changed()
		}
		return informer
	}
	w.config = watch(configMaps.At(namespace, configName).Only())
	w.parameters = watch(configMaps.At(namespace, parametersName).Only())
	w.knownHosts = watch(configMaps.At(namespace, knownHostsName).Only())
	w.certificates = watch(configMaps.At(namespace, certificatesName).Only())
	w.gpgKeys = watch(configMaps.At(namespace, gpgKeysName).Only())
	w.secrets = watch(kube.Query{Type: kube.Secrets, Namespace: namespace, Labels: secretTypeLabel})
	w.projects = watch(kube.Query{Type: Projects, Namespace: namespace})
	return w
}

func (w *Watcher) informers() []*kube.Informer {
	return []*kube.Informer{w.config, w.knownHosts, w.certificates, w.secrets, w.projects, w.parameters, w.gpgKeys}
}

// Follow reads everything, and keeps it current from then on.
func (w *Watcher) Follow(ctx context.Context) error {
	for _, informer := range w.informers() {
		optional := informer == w.parameters || informer == w.gpgKeys
		if err := informer.Follow(ctx); err != nil && (!optional || !apierrors.IsForbidden(err)) {
			return fmt.Errorf("read the settings and AppProjects: %w", err)
		}
	}
	return nil
}

// Subscribe signals a channel, which needs room for one, at each change.
func (w *Watcher) Subscribe(changed chan<- struct{}) (cancel func()) {
	var subscriptions []*kube.Subscription
	for _, informer := range w.informers() {
		subscriptions = append(subscriptions, informer.Subscribe(manifest.Key{}, changed))
	}
	return func() {
		for _, subscription := range subscriptions {
			subscription.Close()
		}
	}
}

// DeletedProjects returns the AppProjects that only their finalizers still hold.
func (w *Watcher) DeletedProjects() []*manifest.Live {
	return slices.DeleteFunc(w.projects.Items(), func(live *manifest.Live) bool { return !live.Deleting() })
}

// Unread lists the settings that have no effect.
func (w *Watcher) Unread() (unread []Unread) {
	for _, configMap := range slices.Concat(w.config.Items(), w.parameters.Items()) {
		unread = append(unread, UnreadIn(configMap)...)
	}
	return unread
}

// Catalog returns the configuration as it is now.
func (w *Watcher) Catalog() *Catalog {
	w.mu.Lock()
	defer w.mu.Unlock()
	generation := w.changes.Load()
	if w.catalog != nil && w.catalog.Generation == generation {
		return w.catalog
	}
	var objects []*manifest.Live
	for _, informer := range w.informers() {
		objects = append(objects, informer.Items()...)
	}
	c := CatalogOf(objects)
	c.Generation = generation
	w.catalog = c
	return c
}
