package plan

import m "foresail.dev/foresail/internal/manifest"

// Recreation returns the question whether a resource's object may be deleted and made anew.
func (a *App) Recreation(r *Resource) Deletion {
	return Deletion{Purpose: ToRecreate, App: a, Successor: r}
}

// Recreates reports whether a sync deletes a resource's live object and makes it anew.
// immutable says that the server has refused the manifest for a field that cannot change.
func (a *App) Recreates(r *Resource, live *m.Live, immutable bool) bool {
	if live == nil {
		return false
	}
	// Argo CD recreates such an object in every sync. One that holds data goes only if it has to.
	always := r.Options.On(OptReplace) && r.Options.On(OptForce) && !r.IsHook() && !TakesData(live)
	return (immutable || always) && a.Recreation(r).Decide(live, OtherApp{}).Kept == nil
}

// RecreatesOnRefusal reports whether an Apply step recreates its object if the server only now says that a field
// cannot change. An early step never does: the object could not be put back.
func (s *Step) RecreatesOnRefusal(live *m.Live) bool {
	return !s.Early && !s.InPlace && s.Deletion.App.Recreates(s.Resource, live, true)
}

// Replaces reports whether the step writes an existing object whole, dropping the fields of others.
func (s *Step) Replaces() bool {
	return s.Resource.Options.On(OptReplace) && !s.Early && !HoldsData(s.Key.GroupKind())
}
