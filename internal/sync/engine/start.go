package engine

import (
	"errors"
	"slices"

	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// start checks all that can be checked before it writes anything, then takes the app and journals the operation.
func (s *syncer) start() error {
	op := s.op
	stored, err := op.app.state(op.ctx())
	if err != nil {
		return err
	}
	if err := s.render(stored); err != nil {
		return err
	}
	if err := s.last.prepare(op.ctx(), stored == nil); err != nil || s.options.DryRun {
		return err
	}
	if err := s.options.Confirmed.checkStart(s.last); err != nil {
		return err
	}
	stale, err := ensureNamespace(s.last, op.app.Lock != nil && stored == nil)
	if err != nil {
		return err
	}
	current, err := op.acquire(false)
	if err != nil {
		return err
	}
	if current != stored { // another operation ran in the meantime
		stale = true
		err = s.render(current)
	}
	if stale && err == nil {
		err = s.last.prepare(op.ctx(), current == nil)
	}
	if err == nil {
		err = s.options.Confirmed.checkStart(s.last)
	}
	if err == nil && s.last.st.Current != nil && !s.resumes(s.last.st, s.last.desired) {
		err = s.supersede()
	}
	if err != nil {
		return err
	}
	return s.begin(current == nil)
}

// render makes the first attempt, from a stored state that may be nil.
func (s *syncer) render(stored *state.State) error {
	a, ctx := s.op.app, s.op.ctx()
	only, err := plan.ParseSelection(s.options.Selection)
	if err != nil {
		return InputError{err}
	}
	source, syncOptions := s.source, s.options.SyncOptions
	if s.rollback != nil {
		if source, syncOptions, err = s.rollback.choose(s.op, stored, syncOptions); err != nil {
			return err
		}
	}
	if s.options.Force {
		syncOptions = append(slices.Clip(syncOptions), plan.OptForce+"=true")
	}
	loader, st := s.loader(syncOptions), a.working(stored)
	desired, err := loader.render(ctx, stored, source)
	if err == nil && s.resumes(st, desired) && st.Current.Digest != desired.App.Digest() {
		// The chart renders random values, and the hooks that ran have seen those of the first render.
		desired, err = loader.render(ctx, stored, a.Stored(st.Current))
	}
	if err != nil {
		return err
	}
	s.last = &attempt{op: s.op, options: &s.options, only: only, desired: desired, st: st}
	return nil
}

func (s *syncer) loader(syncOptions []string) *loader {
	l := newLoader(s.op.app, syncOptions)
	l.settings.ManagedNamespace = l.settings.ManagedNamespace || s.options.NamespaceMetadata != nil
	return l
}

// resumes reports whether the unfinished operation is the one that is being asked for again.
func (s *syncer) resumes(st *state.State, d *Desired) bool {
	other := st.Current
	if other == nil || other.Kind != s.op.result.Kind || other.Request != s.options.Request {
		return false
	}
	// Two releases can have the same inputs and other manifests, as those of a chart with random values do.
	sameInputs := other.Inputs != "" && other.Inputs == d.Inputs && s.rollback == nil
	return slices.Equal(other.Selection, s.options.Selection) && (sameInputs || other.Digest == d.App.Digest())
}

func (s *syncer) supersede() error {
	st, err := s.op.supersede(s.last.st)
	if err != nil {
		return err
	}
	s.last.st = st
	return s.last.prepare(s.op.ctx(), false)
}

// begin journals the operation. lost says that the app has no stored state.
func (s *syncer) begin(lost bool) error {
	a := s.op.app
	st := s.last.st
	d := s.last.desired
	manifests, err := a.Store.Put(d.Objects)
	if err := errors.Join(err, keepSettings(a, st)); err != nil {
		return err
	}
	// A crash during a save may have left parts, and so has a state whose head was deleted.
	if st.Current != nil || lost && len(st.Inventory) > 0 {
		if err := a.Store.Sweep(s.op.ctx()); err != nil {
			return err
		}
	}
	st.Installed = st.Installed || d.Release.Upgrade
	if st.Manifests == "" || !st.Installed && s.last.only == nil {
		setManifests(st, manifests, d.App, d.SyncOptions)
	}
	record := state.Operation{
		Source:      d.Source,
		Revision:    d.Revision,
		Inputs:      d.Inputs,
		OwnInputs:   d.OwnInputs,
		Trace:       d.Trace,
		InPlaceOf:   s.options.InPlaceOf,
		Digest:      d.App.Digest(),
		Manifests:   manifests,
		SyncOptions: d.SyncOptions,
		Selection:   s.options.Selection,
		Upgrade:     d.Release.Upgrade,
	}
	if s.rollback != nil {
		record.RollbackTo = s.rollback.chosen
	}
	s.op.begin(st, record)
	return nil
}

// prepareAgain plans a retry. No step runs between tries, so the journal's inventory can be worked on and handed back.
func (s *syncer) prepareAgain() error {
	t, ctx := s.last, s.op.ctx()
	// The last try may have brought new kinds.
	desired, err := s.loader(t.desired.SyncOptions).index(ctx, t.desired.Rendered, t.desired.Release)
	if err != nil {
		return err
	}
	t.desired = desired
	t.st = s.op.journal.Snapshot()
	err = t.prepare(ctx, false)
	s.op.journal.Update(func(st *state.State) { st.Inventory = t.st.Inventory })
	return err
}
