package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// Termination is ErrTerminated with a name.
type Termination = store.Termination

// TerminatorOf returns who asked for the termination that an error tells of, or "".
func TerminatorOf(err error) string {
	asked, _ := errors.AsType[Termination](err)
	return asked.By
}

// Terminate ends the app's unfinished operation: it stops the running hooks and puts early updates back. If another
// process runs the operation, that one is asked to. It returns the operation as it ended, or nil if there was none.
func (a *App) Terminate(ctx context.Context, o Options) (*state.Operation, error) {
	op := newOperation(ctx, a, state.Sync, o)
	end := ending{op: op}
	defer end.release()
	before, err := a.state(op.ctx())
	if err != nil {
		return nil, err
	}
	if err := o.checkOnly(before); err != nil {
		return nil, err
	}
	st, err := op.acquireExisting(true)
	if errors.Is(err, ErrChanged) { // it has ended, and the next one holds the app
		st, err = a.State(op.ctx())
	}
	if err != nil {
		return nil, err
	}
	if o.checkOnly(st) != nil {
		return st.Find(func(record *state.Operation) bool { return record.ID == o.Only }), nil
	}
	if st.Current != nil {
		takeUp(op, st)
		cause := Termination{By: o.By}
		err := errors.Join(end.cleanUp(state.Terminated), end.record(state.Terminated, state.Terminated, cause))
		if err != nil {
			return nil, err
		}
		if len(op.result.Notes) > 0 {
			return nil, errors.New(op.result.Notes[0])
		}
		st = op.journal.Snapshot()
	}
	return st.Find(func(record *state.Operation) bool { return !hadEnded(before, record.ID) }), nil
}

// checkOnly refuses a state whose unfinished operation is not the one that Only names.
func (o Options) checkOnly(st *state.State) error {
	if o.Only == "" || st != nil && st.Current != nil && st.Current.ID == o.Only {
		return nil
	}
	return fmt.Errorf("%w: that operation has ended", ErrChanged)
}

func hadEnded(st *state.State, id string) bool {
	return st != nil && slices.ContainsFunc(st.History, func(record state.Operation) bool { return record.ID == id })
}

// Abandon ends an unfinished operation that nothing will resume. Unlike Terminate, it lets running hooks end first.
func (a *App) Abandon(ctx context.Context, o Options) error {
	op := newOperation(ctx, a, state.Sync, o)
	end := ending{op: op}
	st, err := op.acquire(false)
	if err == nil && st != nil && st.Current != nil {
		takeUp(op, st)
		err = end.cleanUp(state.Failed)
		if err == nil {
			op.deleteGeneratedHooks(op.runner(nil))
			err = end.record(state.Superseded, state.Failed, nil)
		}
	}
	_, err = end.finish(outcomeOf(op, err), err)
	return err
}

// takeUp continues the journal of an operation that another process left, with its steps as they were last saved.
func takeUp(op *operation, st *state.State) {
	op.journal = op.app.Store.Journal(op.app.working(st))
	if earlier, err := Progress(op.ctx(), op.app.Store, st.Current); err == nil {
		op.events.progress = earlier
	}
	op.continueRecord(st.Current)
}
