package engine

import (
	"context"
	"errors"
	"slices"

	"foresail.dev/foresail/internal/sync/state"
)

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
	st, err := op.acquireExisting(true)
	if err != nil {
		return nil, err
	}
	if st.Current != nil {
		takeUp(op, st)
		err := errors.Join(end.cleanUp(state.Terminated), end.record(state.Terminated, state.Terminated, ErrTerminated))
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
}
