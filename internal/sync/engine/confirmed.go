package engine

import (
	"errors"
	"fmt"
	"slices"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// ErrChanged refuses an action because it is no longer the one that someone was shown.
var ErrChanged = errors.New("it has changed since it was shown")

// Confirmed is what someone was shown of a sync and agreed to. A sync that would do something else is refused.
type Confirmed struct {
	// Spec is an Application's SpecDigest. Those who know of Applications check it.
	Spec string `json:"spec,omitempty"`
	// Diff digests a diff that was shown in place of a plan. Whoever showed it checks it.
	Diff string `json:"diff,omitempty"`
	// After is the LastOperation of the state, and Writes the WritesOf the plan. Each is checked only if it is set.
	After  string `json:"after,omitempty"`
	Writes string `json:"writes,omitempty"`
	// Deletions has the id of each object that may be pruned or recreated. It binds retries too.
	Deletions []string `json:"deletions,omitempty"`
}

// LastOperation identifies the newest operation of a state, which may be nil.
func LastOperation(st *state.State) string {
	if st == nil || len(st.Operations()) == 0 {
		return "none"
	}
	return st.Operations()[0].ID
}

// WritesOf digests which objects a plan writes. Namespaces do not count: a sync may make one before it plans again.
func WritesOf(steps []*plan.Step) string {
	ids := []string{}
	for _, step := range steps {
		if step.Action == plan.Apply && step.Writes() && step.Key.GroupKind() != manifest.Namespace {
			ids = append(ids, step.Key.ID())
		}
	}
	slices.Sort(ids)
	return manifest.Hash(ids)
}

// DeletionsOf returns the ids of the objects that a plan prunes or recreates.
func DeletionsOf(steps []*plan.Step) (ids []string) {
	for _, step := range steps {
		if deletes(step) {
			ids = append(ids, step.Key.ID())
		}
	}
	return ids
}

func deletes(step *plan.Step) bool {
	return step.Action == plan.Delete || step.Action == plan.Apply && step.Change == plan.Recreate
}

// checkStart holds a sync that has yet to begin against what was confirmed.
func (c *Confirmed) checkStart(t *attempt) error {
	running := t.st.Current
	switch {
	case c == nil, running != nil && running.Request != "" && running.Request == t.options.Request:
		return nil
	case c.After != "" && c.After != LastOperation(t.st):
		return InputError{fmt.Errorf("%w: another operation has run", ErrChanged)}
	case c.Writes != "" && c.Writes != WritesOf(t.plan.Steps):
		return InputError{fmt.Errorf("%w: it would write other objects", ErrChanged)}
	}
	return nil
}

// limitDeletions refuses a plan that deletes an object which was not shown, and keeps its steps from doing so later.
func (c *Confirmed) limitDeletions(t *attempt) error {
	if c == nil {
		return nil
	}
	var unlisted []string
	for _, step := range t.plan.Steps {
		shown := slices.Contains(c.Deletions, step.Key.ID())
		step.InPlace = !shown
		if shown || !deletes(step) {
			continue
		}
		// No diff shows an object that asks to be recreated in every sync. It holds no data.
		if step.Action != plan.Apply || !t.desired.App.Recreates(step.Resource, t.live[step.Key], false) {
			unlisted = append(unlisted, step.Key.String())
		}
	}
	if unlisted != nil {
		return InputError{fmt.Errorf("%w: it would also delete %s", ErrChanged, plan.List(unlisted))}
	}
	return nil
}
