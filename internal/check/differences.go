package check

import (
	"cmp"
	"errors"
	"slices"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/plan"
)

// judgeSpec reports whether an app is worth a render.
func (a *App) judgeSpec(spec *appspec.App) bool {
	err := spec.Check()
	switch {
	case spec.Settings.Broken != nil:
		a.note(BrokenSettings, "%v", spec.Settings.Broken)
	case err == nil:
		return true
	case spec.Spec.SourceHydrator != nil:
		a.note(Unsupported, "%v", err)
	case spec.Forbidden != nil, slices.ContainsFunc(spec.Spec.AllSources(), func(src argo.Source) bool {
		return spec.CheckRepository(src.RepoURL) != nil
	}):
		a.note(Forbidden, "%v", err)
	default:
		a.note(InvalidSpec, "%v", err)
	}
	return false
}

// failedRender tells the app's own faults from what only this machine lacks.
func failedRender(err error, lacksPlugin bool) Cause {
	switch {
	case errors.Is(err, source.ErrUnavailable):
		return SourceUnavailable
	case lacksPlugin:
		return NeedsPlugin
	}
	return RenderFails
}

// clusterOf names an app's cluster, alike for its name and its address as far as they are known.
func clusterOf(spec *appspec.App) string { return cmp.Or(spec.Cluster.Server, spec.Cluster.Name) }

func usesPlugin(app *argo.Application) bool {
	return slices.Contains(app.Status.AllSourceTypes(), source.TypePlugin) ||
		slices.ContainsFunc(app.Spec.AllSources(), func(src argo.Source) bool { return src.Plugin != nil })
}

// judgeManifests notes where Foresail treats an app's manifests otherwise than Argo CD does. It returns the plan of
// a later sync in which everything differs, or nil if there can be none.
func (a *App) judgeManifests(spec *appspec.App, app *plan.App) *plan.Plan {
	p, err := plan.ForSync(plan.Input{App: app, Mode: plan.Upgrade, AssumeLive: true})
	if err != nil {
		a.note(InvalidManifest, "%v", err)
		return nil
	}
	a.judgePermissions(spec, app)
	for _, warning := range app.Warnings {
		if !slices.Contains(app.RepeatWarnings, warning) { // both tools keep the last copy
			a.note(Warning, "%s", warning)
		}
	}
	var early []manifest.Key
	for _, step := range p.Steps {
		if step.Early && step.Writes() {
			early = append(early, step.Key)
		}
	}
	a.noteObjects(Early, early, "applied earlier, before the hook or workload that needs it")
	for _, rule := range objectRules {
		a.noteObjects(rule.cause, keysOf(app, rule.applies), rule.what)
	}
	if !spec.Settings.HasHealthScript(manifest.Application) {
		a.noteObjects(ChildrenGate, gatingChildren(app, a.Name),
			"later waves and hooks wait until these are synced and healthy")
	}
	a.cluster = clusterOf(spec)
	a.ships = keysOf(app, func(r *plan.Resource) bool { return !r.IsHook() })
	a.keeps = append(a.keeps, keepsOfManifests(a.Title(), app)...)
	return p
}

func (a *App) judgePermissions(spec *appspec.App, app *plan.App) {
	for _, r := range app.Resources {
		// Without a cluster, a kind that nothing defines may or may not have namespaces.
		_, known := app.Served[r.Manifest.GroupVersionKind()]
		if r.Skip || !known && !manifest.BuiltIn(r.Key.Group) {
			continue
		}
		if err := spec.Permit(r.Key); err != nil {
			a.note(Forbidden, "%s: %v", r.Key, err)
			return
		}
	}
}

func keysOf(app *plan.App, wanted func(*plan.Resource) bool) (keys []manifest.Key) {
	for _, r := range app.Resources {
		if !r.Skip && wanted(r) {
			keys = append(keys, r.Key)
		}
	}
	return keys
}

// objectRules are the differences that one manifest shows.
var objectRules = []struct {
	cause   Cause
	what    string
	applies func(*plan.Resource) bool
}{
	{LastingHook, "hooks that are updated in place, and no longer deleted and made anew", func(r *plan.Resource) bool {
		return r.IsHook() && r.Stays
	}},
	{HelmHooks, "rollback hooks, which Argo CD ignores, run in a rollback", func(r *plan.Resource) bool {
		return slices.Contains(r.Events, "pre-rollback") || slices.Contains(r.Events, "post-rollback")
	}},
	{Autoscaled, "a sync no longer sets replicas, as an autoscaler does", func(r *plan.Resource) bool {
		return r.Autoscaled && manifest.Field(r.Source.Object, "spec", "replicas") != nil
	}},
	{NeverPruned, "never pruned, because of " + plan.KeepAnnotation, func(r *plan.Resource) bool { return r.Keep }},
	{SyncOption, "Replace=true replaces an object only when it differs", func(r *plan.Resource) bool {
		return !r.IsHook() && r.Options.On(plan.OptReplace)
	}},
	{SyncOption, "Force=true recreates an object only when an immutable field changes", func(r *plan.Resource) bool {
		return !r.IsHook() && r.Options.On(plan.OptForce) && !r.Options.On(plan.OptReplace)
	}},
	{SyncOption, "applied server-side in spite of ServerSideApply=false", func(r *plan.Resource) bool {
		return r.Own.Off(plan.OptServerSide)
	}},
}

// gatingChildren returns the automated Applications that something in their parent comes after.
func gatingChildren(app *plan.App, own string) []manifest.Key {
	return keysOf(app, func(child *plan.Resource) bool {
		if child.Key.GroupKind() != manifest.Application || child.Key.Name == own ||
			manifest.Field(child.Source.Object, "spec", "syncPolicy", "automated") == nil {
			return false
		}
		return slices.ContainsFunc(app.Resources, func(r *plan.Resource) bool {
			return r.Wave > child.Wave || slices.Contains(r.Phases, plan.PostSync)
		})
	})
}

// noteShared tells each app which of its objects another one ships too.
func noteShared(apps []*App) {
	type placed struct {
		cluster string
		key     manifest.Key
	}
	shippers := map[placed][]*App{}
	for _, app := range apps {
		for _, key := range app.ships {
			shippers[placed{app.cluster, key}] = append(shippers[placed{app.cluster, key}], app)
		}
	}
	for _, app := range apps {
		var shared []manifest.Key
		var others []string
		for _, key := range app.ships {
			for _, other := range shippers[placed{app.cluster, key}] {
				if other.Name != app.Name { // a namesake is the same app in another installation
					shared = append(shared, key)
					others = append(others, other.Name)
				}
			}
		}
		slices.Sort(others)
		app.noteObjects(SharedObjects, shared,
			"also shipped by "+plan.List(slices.Compact(others))+", and owned by the app that synced last")
	}
}
