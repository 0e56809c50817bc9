package application

import (
	"slices"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// desiredState is what an app's sources ask for at some revisions. It is not changed once it is loaded.
type desiredState struct {
	// key digests all that it was made from. spec and epoch are the sourceReader's, at that time.
	key, spec string
	epoch     int
	// revisions are the sources' own. basis is where the manifests were rendered, which is earlier if no commit
	// since has touched them.
	revisions, basis []string
	options          []string
	// err is why the render failed. The rest is then empty.
	err error

	loaded *engine.Desired
	digest string
	// Either renderedAt is set, or stored is the operation whose manifests in the state stand for a render.
	renderedAt time.Time
	stored     *state.Operation
	// replaces is the operation whose stored manifests a hard refresh has set aside.
	replaces string
	// refreshedTo is the digest that a hard refresh gave, if that was a new one. A failed sync is then tried again.
	refreshedTo string

	types []string
	notes []argo.Condition
}

func (d *desiredState) storedBlob() state.Blob {
	if d.stored == nil {
		return ""
	}
	return d.stored.Manifests
}

func (d *desiredState) forPolicy(t *target, st *state.State) *policy.Desired {
	app, manifests := t.app, d.loaded.App
	attempt := []any{
		d.loaded.Inputs, app.Spec.Policy(), app.Project.ProjectSpec, app.Spec.IgnoreDifferences, manifests.Unserved(),
	}
	if d.refreshedTo != "" {
		attempt = append(attempt, d.refreshedTo)
	}
	desired := &policy.Desired{
		Revisions:     d.revisions,
		Basis:         d.basis,
		ClusterPrefix: app.ClusterPrefix(),
		Inputs:        d.loaded.Inputs,
		HeadInputs:    app.Inputs(app.Spec.AllSources(), d.revisions),
		OwnInputs:     d.loaded.OwnInputs,
		Digest:        d.digest,
		Stored:        d.storedBlob(),
		Attempt:       manifest.Hash(attempt),
		Options:       d.options,
		Empty:         len(manifests.Resources) == 0,
		HasHooks:      manifests.HookDigest() != "",
		Patched:       len(app.Patches) > 0,
		LaterHooks:    manifests.LaterHooks(),
	}
	if auto := app.Spec.Automation(); auto != nil {
		desired.Dropped = !auto.Prune && st != nil && len(engine.Dropped(st, manifests)) > 0
	}
	desired.Forbidden = firstForbidden(manifests, app.Permit)
	return desired
}

func firstForbidden(manifests *plan.App, permit func(manifest.Key) error) error {
	for _, r := range manifests.Resources {
		if r.Skip || r.IsHook() && len(r.PhasesIn(plan.Upgrade)) == 0 {
			continue
		}
		if err := permit(r.Key); err != nil {
			return r.Manifest.Errorf("%w", err)
		}
	}
	return nil
}

// noteTypes are the conditions that a render gives.
var noteTypes = []string{
	argo.ManifestWarning, argo.ExcludedResourceWarning, argo.RepeatedResourceWarning, argo.UnstableRenderWarning,
}

// notesOn sorts a render's warnings into conditions.
func notesOn(d *engine.Desired) (notes []argo.Condition) {
	byType := map[string][]string{
		argo.ExcludedResourceWarning: d.Excluded,
		argo.RepeatedResourceWarning: slices.Concat(d.Repeated, d.App.RepeatWarnings),
	}
	sorted := slices.Concat(d.Excluded, byType[argo.RepeatedResourceWarning])
	byType[argo.ManifestWarning] = slices.DeleteFunc(slices.Clone(d.App.Warnings), func(warning string) bool {
		return slices.Contains(sorted, warning)
	})
	for _, kind := range noteTypes {
		if len(byType[kind]) > 0 {
			notes = append(notes, argo.Condition{Type: kind, Message: policy.FirstFew(byType[kind])})
		}
	}
	return notes
}
