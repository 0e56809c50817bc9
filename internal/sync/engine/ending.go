package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// terminateTimeout bounds the stopping of hooks and the putting back after a terminate.
const terminateTimeout = 2 * time.Minute

// ending takes an operation from the end of its work to its result: clean-up, the last save, and the lock.
type ending struct {
	op *operation
	// succeed adds to the last save of an operation that has succeeded.
	succeed func(*state.State)
}

// outcomeOf tells how an error, or none, ends an operation.
func outcomeOf(op *operation, err error) state.Outcome {
	_, stepFailed := errors.AsType[*run.Failure](err)
	switch cause := context.Cause(op.clock.whole); {
	case err == nil:
		return state.Succeeded
	case errors.Is(cause, ErrTerminated):
		return state.Terminated
	case cause != nil, errors.Is(err, store.ErrConflict):
		return state.Interrupted
	case errors.Is(err, ErrTimeout) && !op.options.TimeoutFails && !stepFailed:
		return state.Interrupted
	}
	return state.Failed
}

// conclude ends the operation that an error, or none, has brought this far.
func (e ending) conclude(err error) (*event.Result, error) {
	outcome := outcomeOf(e.op, err)
	if e.op.journal == nil {
		return e.finish(outcome, err)
	}
	if outcome != state.Interrupted {
		if cut := e.cleanUp(outcome); cut != nil && outcome != state.Terminated {
			err = errors.Join(err, cut)
			outcome = outcomeOf(e.op, cut)
			if outcome == state.Terminated {
				err = errors.Join(err, e.cleanUp(outcome))
			}
		}
	}
	e.op.stopSaving()
	saveErr := run.Recover(func() error { return e.record(outcome, outcome, err) })
	if saveErr != nil && outcome != state.Interrupted {
		return e.finish(state.Interrupted, errors.Join(err, saveErr))
	}
	return e.finish(outcome, err)
}

// cleanUp runs the end of the journal's operation. It returns an error only if that was cut short.
func (e ending) cleanUp(outcome state.Outcome) error {
	ctx := e.op.clock.whole
	if outcome == state.Terminated {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), terminateTimeout)
		defer cancel()
	}
	err := run.Recover(func() error {
		p := plan.ForEnd(e.op.journal.Snapshot().Current, outcome)
		if len(p.Steps)+len(p.Kept) == 0 {
			return nil
		}
		return e.op.runner(nil).Run(ctx, p)
	})
	if err != nil && ctx.Err() == nil {
		e.op.result.Notes = append(e.op.result.Notes, "the clean-up was not complete: "+err.Error())
		return nil
	}
	return err
}

// record saves the operation's outcome. What its clean-up, which ran for cleanedAs, has not put back is owed.
func (e ending) record(outcome, cleanedAs state.Outcome, cause error) error {
	op := e.op
	progress, err := op.journal.Put(op.events.recorded())
	if err != nil {
		return err
	}
	return op.journal.Commit(op.clock.whole, func(st *state.State) {
		record := st.Current
		record.Outcome = outcome
		record.Progress = progress
		if cause != nil {
			record.Message = cause.Error()
		}
		if outcome == state.Terminated {
			record.TerminatedBy = cmp.Or(TerminatorOf(context.Cause(op.clock.whole)), TerminatorOf(cause))
		}
		op.result.Retries = record.Retries
		if outcome == state.Interrupted {
			return
		}
		if outcome == state.Succeeded && e.succeed != nil {
			e.succeed(st)
		}
		op.result.Release = record.Release
		owed := plan.DuePutBacks(record, cleanedAs)
		for i := range owed {
			owed[i].Error = cmp.Or(owed[i].Error, "the clean-up was cut short")
		}
		st.End(owed, op.historyLimit(), time.Now().UTC())
		op.result.Owed = st.Owed()
	})
}

// finish releases the app and reports the result.
func (e ending) finish(outcome state.Outcome, err error) (*event.Result, error) {
	op := e.op
	e.release()
	result := &op.result
	result.Outcome = outcome
	result.Seconds = time.Since(op.started).Seconds()
	if err != nil {
		result.Message = err.Error()
	}
	op.events.progress.Tally(result)
	result.Notes = slices.Compact(result.Notes)
	op.events.emit(event.Event{Type: event.Ended, Result: result})
	return result, err
}

func (e ending) release() {
	e.op.stopSaving()
	e.op.clock.budget().Stop()
	if e.op.lock != nil {
		e.op.lock.Release(e.op.clock.whole)
	}
	e.op.clock.stop()
}
