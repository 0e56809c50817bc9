package application

import (
	"context"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/state"
)

// A commit that leaves alone all that an app's last render has read is not rendered. The result is the one that a
// render would give, so nothing after the loader can tell.

// reuse returns the previous desired state as of other revisions, or nil if those may render otherwise.
func (l *loader) reuse(ctx context.Context, d *desiredState) *desiredState {
	old := l.previous
	if old == nil || old.err != nil || old.epoch != d.epoch || l.render.hard || slices.Equal(old.basis, d.basis) {
		return nil
	}
	if !slices.Equal(old.options, d.options) || !l.rendersAlike(ctx, old.loaded.Trace, d.basis) {
		return nil
	}
	app := l.target.app
	rendered := *old.loaded.Rendered
	rendered.Revision = strings.Join(d.basis, ",")
	rendered.Inputs = app.Inputs(app.Spec.AllSources(), d.basis)
	loaded := *old.loaded
	loaded.Rendered = &rendered

	same := *old
	same.key = d.key
	same.spec = d.spec
	same.revisions = d.revisions
	same.basis = d.basis
	same.loaded = &loaded
	if old.stored != nil {
		same.stored = l.asOf(old.stored, d.basis)
	}
	return &same
}

// syncedAlike returns the last sync as if it had been of the desired revisions, or nil if those may render otherwise.
func (l *loader) syncedAlike(ctx context.Context, d *desiredState) *state.Operation {
	candidates := []*state.Operation{lastTraced(l.state)}
	// An operation that was stored without a trace has got one from a later render.
	if old := l.previous; old != nil && old.err == nil && l.target.engine.Store.Holds(old.storedBlob()) {
		candidates = append(candidates, old.stored)
	}
	for _, op := range candidates {
		if op != nil && slices.Equal(op.SyncOptions, d.options) && l.rendersAlike(ctx, op.Trace, d.basis) {
			return l.asOf(op, d.basis)
		}
	}
	return nil
}

// asOf returns an operation as if it had been of other revisions.
func (l *loader) asOf(op *state.Operation, revisions []string) *state.Operation {
	app := l.target.app
	alike := *op
	alike.Revision = strings.Join(revisions, ",")
	alike.Inputs = app.Inputs(app.Spec.AllSources(), revisions)
	return &alike
}

// lastTraced returns the newest operation that has stored manifests and their trace, or nil.
func lastTraced(st *state.State) *state.Operation {
	if st == nil {
		return nil
	}
	return st.Find(func(op *state.Operation) bool { return op.Trace != nil && op.Manifests != "" })
}

// rendersAlike reports whether a render at some revisions would read just what a trace has.
func (l *loader) rendersAlike(ctx context.Context, trace *state.Trace, revisions []string) bool {
	t := l.target
	sources := t.app.Spec.AllSources()
	if trace == nil || t.app.NeedsSignatures() || trace.Request != t.app.RequestDigest(sources) {
		return false
	}
	if !slices.Equal(trace.Plugins, t.renderer.Plugins()) {
		return false
	}
	if !t.renderer.NewTraceChecker().Unchanged(ctx, sources, t.app.ProjectName(), revisions, trace.Sources) {
		return false
	}
	if trace.Capabilities == "" {
		return true
	}
	var served string
	err := t.conn.Try(func() error {
		version, apiVersions, err := t.engine.Client.CapabilitiesSince(ctx, l.notBefore)
		served = source.CapabilitiesDigest(version, apiVersions)
		return err
	})
	return err == nil && served == trace.Capabilities
}
