// Package inspect reads an app's objects, manifests and logs from outside the controller, and changes single
// objects. It reaches only what the app's project permits, and masks Secrets' values in all that it returns.
package inspect

import (
	"context"
	"strings"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/diff"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// Inspector opens the Applications of one installation.
type Inspector struct {
	Client   *kube.Client
	Settings *settings.Watcher
	Renderer *source.Renderer
	Clusters *cluster.Pool
	// Namespace and StateNamespace are the controller's.
	Namespace, StateNamespace string
	// AppExists reports whether an instance in a tracking id is that of an Application.
	AppExists func(instance string) bool
}

// App is an app with its connections, for one request.
type App struct {
	Spec *appspec.App
	// Renderer is needed only for manifests that no sync has stored.
	Renderer *source.Renderer

	// application is nil for a command-line app.
	application *argo.Application
	// listed holds the objects that the app's status or state names.
	listed []Object
	state  *store.Store
	// reader reads the app's cluster. actor returns the client that writes to it, and reads logs and single objects.
	reader    *kube.Client
	actor     func() (*kube.Client, error)
	appExists func(instance string) bool
	// secrets has learned from every Secret that was read or rendered so far.
	secrets diff.Redactor
}

// Open makes no request. It fails if the app's project or cluster cannot be found.
func (i *Inspector) Open(application *argo.Application) (*App, error) {
	catalog := i.Settings.Catalog()
	i.Clusters.Prune(catalog)
	spec, err := appspec.Resolve(application, catalog, i.Namespace)
	if err != nil {
		return nil, err
	}
	connection, err := i.Clusters.Connect(spec.Cluster)
	if err != nil {
		return nil, err
	}
	a, err := Through(connection, spec, application, store.New(i.Client, i.StateNamespace, spec.Instance))
	if err != nil {
		return nil, err
	}
	a.Renderer = i.Renderer
	a.appExists = i.AppExists
	return a, nil
}

// Through opens an Application with the credentials of its cluster's Secret.
// Its writes impersonate the account that the project names, as a sync's do.
func Through(
	connection *cluster.Connection, spec *appspec.App, application *argo.Application, kept *store.Store,
) (*App, error) {
	reader, err := connection.Client("")
	if err != nil {
		return nil, err
	}
	a := AsUser(reader, spec, application, kept)
	a.actor = func() (*kube.Client, error) {
		user, err := spec.User()
		if err != nil {
			return nil, err
		}
		return connection.Client(user)
	}
	return a, nil
}

// AsUser opens an Application with the user's own client of its cluster.
func AsUser(client *kube.Client, spec *appspec.App, application *argo.Application, kept *store.Store) *App {
	a := newApp(client, spec, listedInStatus(application.Status))
	a.application = application
	a.state = kept
	return a
}

// CommandLine opens an app that has no Application. It has no manifests to compare or render.
func CommandLine(client *kube.Client, st *state.State, rules *health.Checker) *App {
	application := &argo.Application{}
	application.Name = st.Name
	application.Spec.Destination.Namespace = st.Namespace
	config := settings.Parse(nil)
	config.Health = rules
	return newApp(client, appspec.New(application, st.Instance, config), listedInState(st))
}

func newApp(client *kube.Client, spec *appspec.App, listed []Object) *App {
	a := &App{Spec: spec, listed: listed, reader: client}
	a.actor = func() (*kube.Client, error) { return client, nil }
	a.secrets.Annotations = spec.Settings.SecretAnnotations
	return a
}

// newCache holds the objects that carry the app's label.
func (a *App) newCache(ctx context.Context) *kube.Cache {
	return a.reader.NewCache(ctx, kube.CacheOptions{Labels: manifest.AppLabel + "=" + a.Spec.Owner().Label()})
}

// Clean takes the values of the Secrets that were read out of a text.
func (a *App) Clean(text string) string { return a.secrets.Clean(text) }

// Mask returns a copy of an object that is fit to show.
func (a *App) Mask(content map[string]any) map[string]any { return InBase64(a.secrets.Mask(content)) }

// InBase64 spells a masked Secret's values as Argo CD does, since its clients decode them.
// Values that differ stay different.
func InBase64(masked map[string]any) map[string]any {
	if masked["kind"] != manifest.Secret.Kind {
		return masked
	}
	data := manifest.Map(masked, "data")
	for key := range data {
		if strings.Contains(manifest.String(data, key), "(new)") {
			data[key] = "++++++++++++"
		} else {
			data[key] = "++++++++"
		}
	}
	return masked
}
