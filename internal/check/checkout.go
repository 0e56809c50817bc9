package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/fleet"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/plan"
)

// Walk is a checkout's installation, with every app rendered.
type Walk struct {
	walker *fleet.Walker
	fleet  *fleet.Fleet
	// hasPlugins says that the user has given plugins, so that the failure of one is the app's.
	hasPlugins bool
}

// WalkTree finds and renders the apps of a work tree.
func WalkTree(ctx context.Context, tree fleet.WorkTree, options fleet.Options) (*Walk, error) {
	options.RenderAll = true
	walker, found, err := tree.Walk(ctx, options)
	return &Walk{walker, found, len(options.Request.Plugins) > 0}, err
}

// Check gives each app and set its verdict.
func (w *Walk) Check(ctx context.Context) (*Report, error) {
	nodes := w.nodes()
	apps := make([]*App, len(nodes))
	if err := fleet.Each(ctx, nodes, func(i int, n *fleet.Node) { apps[i] = w.judge(ctx, n) }); err != nil {
		return nil, err
	}
	config := w.fleet.Config
	var unread []settings.Unread
	for _, object := range config.Objects {
		unread = append(unread, settings.UnreadIn(object)...)
	}
	warnings := slices.Concat(w.warnings(), config.Catalog.Warnings, config.Sets.Warnings)
	return newReport(apps, keepsOfSettings(config.Catalog, unread), warnings), nil
}

func (w *Walk) nodes() []*fleet.Node {
	return slices.DeleteFunc(w.fleet.Nodes(), func(n *fleet.Node) bool { return n.Skipped })
}

func (w *Walk) warnings() (warnings []string) {
	for _, file := range slices.Sorted(maps.Keys(w.fleet.Unreadable)) {
		warnings = append(warnings, "not searched for Applications: "+w.fleet.Unreadable[file].Error())
	}
	return warnings
}

func (w *Walk) judge(ctx context.Context, n *fleet.Node) *App {
	a := newApp(n.Key)
	if n.Parent != nil {
		a.Parent = n.Parent.Key.String()
	} else {
		a.File = n.Object.Origin.File
	}
	switch {
	case n.Set != nil:
		a.judgeSet(n.Set, n.Generated, w.fleet.Config.Catalog)
	case n.Application != nil:
		w.judgeApplication(ctx, n, a)
	default:
		a.note(InvalidSpec, "%v", n.Err)
	}
	return a
}

func (w *Walk) judgeApplication(ctx context.Context, n *fleet.Node, a *App) {
	home := w.walker.ControllerNamespace(n)
	a.keeps = keepsOfApplication(n.Application, home)
	// A checkout may lack the project or the cluster's Secret. Nothing then limits the app.
	spec, err := appspec.Resolve(n.Application, w.fleet.Config.Catalog, home)
	if err != nil {
		spec = w.walker.Spec(n, w.fleet.Config)
	}
	if !a.judgeSpec(spec) {
		return
	}
	rendered, err := w.render(ctx, n)
	if err != nil {
		a.note(failedRender(err, w.lacksPlugin(n)), "%v", err)
		return
	}
	how, warnings := fleet.PlanSettings(spec)
	how.Options = withArgoHooks(how.Options)
	app, err := plan.Load(rendered.Objects, how)
	if err != nil {
		a.note(InvalidManifest, "%v", err)
		return
	}
	app.Warnings = slices.Concat(ownWarnings(rendered.Warnings, rendered.Alike), warnings, app.Warnings)
	a.judgeManifests(spec, app)
	if rendered.Random {
		a.note(RandomValues, "its chart makes random values: the first sync replaces them, then it stays Synced")
	}
}

// render says why a source that names the checkout's own repository had to be fetched.
func (w *Walk) render(ctx context.Context, n *fleet.Node) (*fleet.Rendered, error) {
	rendered, err := w.walker.Render(ctx, n, w.fleet.Config)
	if !errors.Is(err, source.ErrUnavailable) {
		return rendered, err
	}
	for _, src := range n.Application.Spec.AllSources() {
		if w.walker.LacksRevision(src) {
			return nil, fmt.Errorf("%w; the checkout lacks the revision %q, and --revision lets it stand for that",
				err, src.TargetRevision)
		}
	}
	return nil, err
}

func (w *Walk) lacksPlugin(n *fleet.Node) bool { return usesPlugin(n.Application) && !w.hasPlugins }

// withArgoHooks reads Helm's hooks as for an app that Argo CD has synced.
func withArgoHooks(options plan.Options) plan.Options {
	all := plan.Options{plan.OptHelmHooks: "always"}
	maps.Copy(all, options)
	return all
}

// ownWarnings leaves out the warnings about what Argo CD does too.
func ownWarnings(warnings, alike []string) []string {
	return slices.DeleteFunc(slices.Clone(warnings), func(w string) bool { return slices.Contains(alike, w) })
}
