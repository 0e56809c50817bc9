package fleet

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/render"
	"foresail.dev/foresail/internal/repo"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
)

// Rendered is an app's objects, as for a first install on no cluster. Random values are placeholders.
// It may be shared, and must not be changed.
type Rendered struct {
	Objects  []*manifest.Object
	Warnings []string
	// Alike are those of the Warnings that are about what Argo CD does too.
	Alike []string
	// Random says that a chart has used a placeholder.
	Random bool
}

type renderResult struct {
	rendered *Rendered
	err      error
}

// Spec joins an Application to the settings, and to its cluster as far as that is known. It has no project.
func (w *Walker) Spec(n *Node, config *Config) *appspec.App {
	instance := argo.InstanceName(n.Key.Namespace, n.Key.Name, w.ControllerNamespace(n))
	app := appspec.New(n.Application, instance, config.Catalog.Settings)
	to := n.Application.Spec.Destination
	var err error
	app.Cluster, err = cluster.Find(config.Catalog, to)
	if err != nil {
		app.Cluster = cluster.Cluster{Server: to.Server, Name: to.Name}
	}
	return app
}

// ControllerNamespace is that of the options or, failing that, of the node's root.
func (w *Walker) ControllerNamespace(n *Node) string {
	return cmp.Or(w.options.ControllerNamespace, n.Root().Key.Namespace)
}

// PlanSettings returns how an app's manifests are read, and warnings about its sync options.
func PlanSettings(app *appspec.App) (plan.Settings, []string) {
	policy := app.Spec.Policy()
	offline := engine.Offline{
		Owner: app.Owner(), SyncOptions: app.Options(policy.SyncOptions, nil), Rules: app.Settings.References,
		LastWins: true,
	}
	settings, warnings := offline.Settings()
	settings.ManagedNamespace = policy.ManagedNamespaceMetadata != nil
	return settings, warnings
}

// Render returns a valid Application's objects. If they prove to hold Applications, the next walk expands them.
func (w *Walker) Render(ctx context.Context, n *Node, config *Config) (*Rendered, error) {
	renders := &w.options.Cache.renders
	if renders.has(n.Inputs.Digest) {
		return w.renderOnce(ctx, n, config)
	}
	rendered, err := w.render(ctx, w.Spec(n, config), nil)
	if err == nil && slices.ContainsFunc(rendered.Objects, IsNode) {
		renders.get(n.Inputs.Digest, func() renderResult { return renderResult{rendered: rendered} })
	}
	return rendered, err
}

// RenderAgain is Render with other placeholders, on a cluster that has the first render. What differs is unstable.
func (w *Walker) RenderAgain(ctx context.Context, n *Node, config *Config, first render.Cluster) (*Rendered, error) {
	return w.render(ctx, w.Spec(n, config), first)
}

func (w *Walker) renderOnce(ctx context.Context, n *Node, config *Config) (*Rendered, error) {
	result := w.options.Cache.renders.get(n.Inputs.Digest, func() renderResult {
		rendered, err := w.render(ctx, w.Spec(n, config), nil)
		return renderResult{rendered, err}
	})
	return result.rendered, result.err
}

// render takes a nil cluster for a first render.
func (w *Walker) render(ctx context.Context, app *appspec.App, first render.Cluster) (*Rendered, error) {
	if err := cmp.Or(app.Settings.Broken, app.Check(), checkRemote(app.Spec.AllSources())); err != nil {
		return nil, err
	}
	request := app.Request(nil, app.Spec.AllSources(), nil)
	request.Keys = w.options.Request.Keys
	request.Plugins = w.options.Request.Plugins
	request.SharedPlugins = true
	request.Flags = w.options.Request.Flags
	request.Local = w.options.Repository.local
	request.Placeholders = &render.Placeholders{Key: w.options.Cache.key, Other: first != nil}
	request.Cluster = first
	rendered, err := app.Source(w.options.Renderer, request)(ctx, engine.Release{Number: 1})
	if err != nil {
		return nil, err
	}
	return &Rendered{
		Objects: rendered.Objects, Warnings: rendered.Warnings, Random: request.Placeholders.Used(),
		Alike: slices.Concat(rendered.Repeated, rendered.Excluded),
	}, nil
}

// LacksRevision reports whether a source names the checkout's repository at a revision that the checkout does not have.
func (w *Walker) LacksRevision(src argo.Source) bool {
	r := w.options.Repository
	return r.Is(src.RepoURL) && r.open(src.RepoURL, src.TargetRevision) == nil
}

// IsOwnChart reports whether a source is a chart in the checkout.
func (w *Walker) IsOwnChart(src argo.Source) bool {
	files := w.options.Repository.openSource(src)
	if files == nil {
		return false
	}
	kind, _ := files.Kind(path.Join(src.Path, "Chart.yaml")) // its render reports a fault
	return kind != 0
}

// checkRemote refuses a path as a controller does. A pull request must not get to print the files of the machine.
func checkRemote(sources []argo.Source) error {
	for _, src := range sources {
		if src.Chart == "" && !repo.IsURL(src.RepoURL) {
			return fmt.Errorf("the repoURL %q is no URL", src.RepoURL)
		}
	}
	return nil
}
