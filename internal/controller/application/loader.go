package application

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/argo/project"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// loader makes one desiredState. It shares nothing that the reconciler changes.
type loader struct {
	target   *target
	state    *state.State
	previous *desiredState
	// status is nil unless it is about the spec as it is now.
	status        *argo.Status
	spec          string
	epoch         int
	generatePaths string

	notBefore time.Time
	// listings, if set, is waited for before the repository is asked.
	listings *rateLimiter
	// keepFailure says that a render which has failed is not due for another try.
	keepFailure bool
	checkStable bool
	timeout     time.Duration
	render      renderOptions
}

// load fails if the revisions cannot be resolved. A render's error is in the result.
func (l *loader) load(ctx context.Context) (*desiredState, error) {
	app := l.target.app
	sources := app.Spec.AllSources()
	if l.listings != nil {
		if err := l.listings.wait(ctx, project.NormalURL(sources[0].RepoURL), l.notBefore); err != nil {
			return nil, err
		}
	}
	revisions, err := app.Revisions(ctx, l.target.renderer, sources, l.notBefore)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	d := l.loadAt(ctx, revisions)
	if l.checkStable && d.err == nil {
		d = l.noteUnstable(ctx, *d)
	}
	return d, nil
}

func (l *loader) loadAt(ctx context.Context, revisions []string) *desiredState {
	app := l.target.app
	d := &desiredState{
		spec:      l.spec,
		epoch:     l.epoch,
		revisions: revisions,
		basis:     revisions,
		options:   app.Options(app.Spec.Policy().SyncOptions, l.state),
	}
	key := []any{app.Inputs(app.Spec.AllSources(), revisions), d.options, app.Settings.Digest}
	if app.NeedsSignatures() {
		key = append(key, l.target.catalog.Generation) // a render was verified with the keys of its time
	}
	d.key = manifest.Hash(key)
	if old := l.previous; old != nil && old.key == d.key && old.epoch == d.epoch && !l.render.hard {
		// A folder on this machine has no revision, and may have changed.
		if old.err == nil && !slices.Contains(revisions, "") || old.err != nil && l.keepFailure {
			return old.forSpec(l.spec)
		}
	}
	if !l.render.hard {
		d.basis = l.basis(ctx, revisions)
	}
	if same := l.reuse(ctx, d); same != nil {
		return same
	}
	d.err = l.fill(ctx, d)
	return d
}

// forSpec returns the same desired state, for a spec that differs only in what no render depends on.
func (d *desiredState) forSpec(spec string) *desiredState {
	if d.spec == spec {
		return d
	}
	same := *d
	same.spec = spec
	return &same
}

// basis returns earlier revisions if manifest-generate-paths shows that the commits since leave the app alone.
func (l *loader) basis(ctx context.Context, revisions []string) []string {
	app := l.target.app
	sources := app.Spec.AllSources()
	var inputs string
	var from []string
	if last := policy.LastFull(l.state); last != nil {
		inputs, from = last.Inputs, strings.Split(last.Revision, ",")
	} else if old := l.previous; old != nil && old.err == nil {
		inputs, from = old.loaded.Inputs, old.basis
	}
	if l.generatePaths == "" || len(from) != len(sources) || inputs != app.Inputs(sources, from) {
		return revisions
	}
	paths := strings.Split(l.generatePaths, ";")
	for i, src := range sources {
		changed, err := l.target.renderer.Changed(ctx, src, app.ProjectName(), from[i], revisions[i], paths)
		if changed || err != nil {
			return revisions
		}
	}
	return from
}

// fill loads the manifests. Where the same inputs were synced before, the stored manifests stand for them,
// since a chart may render random values. Only a hard refresh sets those aside.
func (l *loader) fill(ctx context.Context, d *desiredState) (err error) {
	t := l.target
	inputs := t.app.Inputs(t.app.Spec.AllSources(), d.basis)
	old := cmp.Or(l.previous, &desiredState{})
	sameInputs := old.loaded != nil && old.loaded.Inputs == inputs
	synced := l.syncedWith(inputs)
	// The same inputs keep their stored manifests, with the trace of a later render if there was one.
	known := sameInputs && t.engine.Store.Holds(old.storedBlob())
	if known && (synced == nil || synced.ID == old.stored.ID) {
		synced = old.stored
	} else if synced == nil {
		synced = l.syncedAlike(ctx, d)
	}
	d.types, d.notes = l.described(d, synced)
	switch {
	case !l.render.hard && sameInputs && synced != nil && synced.ID == old.replaces:
		d.replaces = old.replaces
		d.renderedAt = old.renderedAt
		d.types = old.types
		d.notes = old.notes
		d.loaded, err = t.engine.Load(ctx, fixedSource(old.loaded.Rendered), d.options)
	case l.render.hard || synced == nil || len(d.types) == 0:
		err = l.renderAnew(ctx, d, synced)
	case t.app.NeedsSignatures(): // only a render checks them, and the stored manifests may be older than the policy
		err = l.renderAnew(ctx, d, synced)
	default:
		err = l.useStored(ctx, d, synced)
	}
	if err != nil {
		d.loaded = nil
		return err
	}
	d.digest = d.loaded.App.Digest()
	if l.render.hard && l.previous != nil && old.digest != d.digest {
		d.refreshedTo = d.digest
	} else if sameInputs {
		d.refreshedTo = old.refreshedTo
	}
	return nil
}

// renderAnew takes the operation whose stored manifests stand for the sources, or nil.
func (l *loader) renderAnew(ctx context.Context, d *desiredState, synced *state.Operation) (err error) {
	t := l.target
	d.loaded, err = t.engine.Load(ctx, t.source(t.app.Spec.AllSources(), d.basis, l.render), d.options)
	if err != nil {
		return err
	}
	d.renderedAt = time.Now()
	d.types = d.loaded.Types
	d.notes = notesOn(d.loaded)
	synced = cmp.Or(l.syncedWith(d.loaded.Inputs), synced)
	if synced != nil && !l.render.hard {
		traced := *synced
		if d.loaded.App.Digest() == synced.Digest { // or else the render's trace is not that of these manifests
			traced.Trace = d.loaded.Trace
			traced.SyncOptions = d.options
		}
		return l.useStored(ctx, d, &traced)
	}
	if synced != nil {
		d.replaces = synced.ID
	}
	d.loaded = cmp.Or(l.asReleased(ctx, d), d.loaded)
	return nil
}

func (l *loader) useStored(ctx context.Context, d *desiredState, op *state.Operation) (err error) {
	d.renderedAt = time.Time{}
	d.stored = op
	d.loaded, err = l.target.engine.Load(ctx, l.target.engine.Stored(op), d.options)
	return err
}

// syncedWith returns the newest operation that has stored manifests for some inputs, or nil. A takeover counts as one.
func (l *loader) syncedWith(inputs string) *state.Operation {
	st := l.state
	if st == nil {
		return nil
	}
	synced := st.Find(func(op *state.Operation) bool { return op.Inputs == inputs && op.Manifests != "" })
	if synced == nil && st.AdoptedInputs == inputs && st.Manifests != "" && policy.LastFull(st) == nil {
		return &state.Operation{ID: "adoption", Inputs: inputs, Manifests: st.Manifests, Digest: st.AdoptedDigest}
	}
	return synced
}

// described returns what an earlier render of the same sources has said of them, as stored manifests do not tell.
func (l *loader) described(d *desiredState, synced *state.Operation) (types []string, notes []argo.Condition) {
	old := l.previous
	switch {
	case l.status == nil:
		return nil, nil
	case old == nil:
		other := func(c argo.Condition) bool { return !slices.Contains(noteTypes, c.Type) }
		return l.status.AllSourceTypes(), slices.DeleteFunc(slices.Clone(l.status.Conditions), other)
	case old.err != nil || !slices.Equal(old.options, d.options):
	case slices.Equal(old.basis, d.basis), synced != nil && synced.Manifests == old.storedBlob():
		return old.types, old.notes
	}
	return nil, nil
}

// asReleased returns the last sync's manifests, rendered from the desired revisions, if all that makes them
// differ is the next release's number. Such a chart would otherwise be synced by every commit.
func (l *loader) asReleased(ctx context.Context, d *desiredState) *engine.Desired {
	if l.state == nil || !d.loaded.Chart || slices.Contains(d.options, appspec.HelmHooksAsArgo) {
		return nil
	}
	app := l.target.app
	last := l.state.Find((*state.Operation).FullSync)
	if last == nil || last.Release == 0 || last.Digest == d.loaded.App.Digest() ||
		last.Inputs != app.Inputs(app.Spec.AllSources(), strings.Split(last.Revision, ",")) {
		return nil
	}
	again, err := l.renderAs(ctx, d, last)
	if err != nil || again.App.Digest() != last.Digest {
		return nil
	}
	return again
}

// renderAs renders the chart with what an operation has told it of its release.
func (l *loader) renderAs(ctx context.Context, d *desiredState, op *state.Operation) (*engine.Desired, error) {
	release := engine.Release{Upgrade: op.Upgrade, Number: op.Release}
	if slices.Contains(op.SyncOptions, appspec.HelmHooksAsArgo) {
		release = engine.Release{Number: 1}
	}
	options := l.render
	options.hard = false
	render := l.target.source(l.target.app.Spec.AllSources(), d.basis, options)
	return l.target.engine.Load(ctx, func(ctx context.Context, _ engine.Release) (*engine.Rendered, error) {
		return render(ctx, release)
	}, d.options)
}

// noteUnstable renders a chart that was just synced once more.
// Its lookups now find what it made, so any difference is chance.
func (l *loader) noteUnstable(ctx context.Context, d desiredState) *desiredState {
	last := policy.LastFull(l.state)
	if last == nil || last.Inputs != d.loaded.Inputs {
		return &d
	}
	again, err := l.renderAs(ctx, &d, last)
	if err != nil {
		return &d // the next commit's render reports it
	}
	var unstable []string
	for _, r := range again.App.Resources {
		same := func(kept *plan.Resource) bool { return kept.Hash == r.Hash }
		if !r.IsHook() && !slices.ContainsFunc(d.loaded.App.Find(r.Key), same) {
			unstable = append(unstable, r.Key.String())
		}
	}
	isUnstable := func(c argo.Condition) bool { return c.Type == argo.UnstableRenderWarning }
	d.notes = slices.DeleteFunc(slices.Clone(d.notes), isUnstable)
	if unstable != nil {
		message := "the chart renders these differently each time, so every change to the app changes them: "
		d.notes = append(d.notes, argo.Condition{
			Type:    argo.UnstableRenderWarning,
			Message: message + policy.FirstFew(unstable),
		})
	}
	return &d
}

func fixedSource(rendered *engine.Rendered) engine.Source {
	return func(context.Context, engine.Release) (*engine.Rendered, error) { return rendered, nil }
}
