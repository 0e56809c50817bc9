package check

import (
	"context"
	"slices"

	"foresail.dev/foresail/internal/fleet"
	"foresail.dev/foresail/internal/lint"
)

// Linted is what lint finds in a whole installation.
type Linted struct {
	Findings []lint.Finding
	// Failures name the apps and sets that are broken, and Skipped those that need what is out of reach.
	Failures, Skipped []string
	Warnings          []string
}

// lintedApp is one app's findings before its neighbours are known.
type lintedApp struct {
	lint.Result
	cluster string
	err     error
}

// Lint checks every app, by Argo CD's rules or by Foresail's. What one app provides counts for all of its cluster.
func (w *Walk) Lint(ctx context.Context, forArgo bool) (*Linted, error) {
	nodes := w.nodes()
	apps := make([]lintedApp, len(nodes))
	if err := fleet.Each(ctx, nodes, func(i int, n *fleet.Node) { apps[i] = w.lint(ctx, n, forArgo) }); err != nil {
		return nil, err
	}
	provided := map[string]*lint.Provisions{}
	for _, app := range apps {
		if provided[app.cluster] == nil {
			provided[app.cluster] = &lint.Provisions{}
		}
		provided[app.cluster].Add(app.Provisions)
	}
	linted := &Linted{Warnings: w.warnings()}
	for i, app := range apps {
		n := nodes[i]
		switch {
		case app.err == nil:
		case w.isOutOfReach(n, app.err):
			linted.Skipped = append(linted.Skipped, n.Key.String()+": "+app.err.Error())
		default:
			linted.Failures = append(linted.Failures, n.Key.String()+": "+app.err.Error())
		}
		for _, f := range provided[app.cluster].Drop(app.Findings) {
			f.Apps = []string{n.Key.Name}
			linted.Findings = append(linted.Findings, f)
		}
	}
	linted.Findings = lint.Merge(linted.Findings)
	linted.Failures = slices.Compact(slices.Sorted(slices.Values(linted.Failures)))
	return linted, nil
}

func (w *Walk) isOutOfReach(n *fleet.Node, err error) bool {
	if n.Application != nil {
		return failedRender(err, w.lacksPlugin(n)).Verdict() == Unchecked
	}
	return n.Generated != nil && len(n.Generated.Invalid) == 0
}

func (w *Walk) lint(ctx context.Context, n *fleet.Node, forArgo bool) lintedApp {
	if n.Application == nil {
		return lintedApp{err: n.Err}
	}
	config := w.fleet.Config
	spec := w.walker.Spec(n, config)
	rendered, err := w.render(ctx, n)
	if err != nil {
		unknown := lint.Result{Provisions: lint.UnknownProvisions(spec.Spec.Destination.Namespace)}
		return lintedApp{unknown, clusterOf(spec), err}
	}
	in := lint.Input{Objects: rendered.Objects, Argo: forArgo}
	in.Settings, _ = fleet.PlanSettings(spec) // a check reports its warnings
	if forArgo {
		in.Settings.Options = withArgoHooks(in.Settings.Options)
	}
	if rendered.Random {
		first := &lint.Installed{}
		if !forArgo { // whose lookup finds nothing
			first, _ = lint.Install(in.Objects, in.Settings) // lint reports what does not load
		}
		// A chart that fails on what it looks up is not judged for its random values.
		if again, err := w.walker.RenderAgain(ctx, n, config, first); err == nil {
			in.Again = again.Objects
		}
	}
	result := lint.Examine(in)
	w.locate(result.Findings, n)
	return lintedApp{Result: result, cluster: clusterOf(spec)}
}

// locate gives the findings in a chart of the checkout their paths in it.
func (w *Walk) locate(findings []lint.Finding, n *fleet.Node) {
	for _, src := range n.Application.Spec.AllSources() {
		if src.Path != "" && w.walker.IsOwnChart(src) {
			lint.LocateTemplates(findings, src.Path)
			return
		}
	}
}
