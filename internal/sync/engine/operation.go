package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/diff"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// operation is one call of Sync, Delete or the like, from before the lock to the result.
type operation struct {
	app      *App
	options  Options
	clock    *clock
	events   *stream
	redactor diff.Redactor
	started  time.Time
	result   event.Result

	lock *store.Lock
	// journal is nil until there is something to store.
	journal *store.Journal
	// stopSaving ends the saving of progress.
	stopSaving func()
}

func newOperation(ctx context.Context, a *App, kind state.Kind, o Options) *operation {
	clock := newClock(ctx, o)
	return &operation{
		app:        a,
		options:    o,
		clock:      clock,
		events:     newStream(o.Events, clock.fail),
		redactor:   diff.Redactor{Annotations: a.SecretAnnotations},
		started:    time.Now(),
		result:     event.Result{Kind: kind},
		stopSaving: func() {},
	}
}

// ctx is what the work runs under. It changes with the lock, so it is not to be kept across acquire.
func (op *operation) ctx() context.Context { return op.clock.timed }

// acquire takes the app's lock, if it has one, and returns the state as it is under it.
// terminate asks the lock's holder to terminate its operation.
func (op *operation) acquire(terminate bool) (*state.State, error) {
	if op.app.Lock != nil && op.lock == nil {
		if err := op.takeLock(terminate); err != nil {
			return nil, err
		}
	}
	st, err := op.app.state(op.ctx())
	if err == nil && op.lock != nil && op.lock.Inherited {
		err = op.app.Store.Sweep(op.ctx())
	}
	return st, err
}

func (op *operation) takeLock(terminate bool) error {
	resumeClock := func() {}
	defer func() { resumeClock() }()
	options := *op.app.Lock
	options.Terminate = terminate
	options.By = op.options.By
	if op.options.Only != "" {
		options.BeforeTerminate = func() error {
			st, err := op.app.state(op.ctx())
			return cmp.Or(err, op.options.checkOnly(st))
		}
	}
	options.Waiting = func(holder string) {
		// The holder has a timeout of its own, and may be running a long hook.
		resumeClock()
		resumeClock = op.clock.budget().Hold()
		op.events.note("waiting for its turn: %s holds the app", holder)
	}
	lock, err := op.app.Store.Lock(op.ctx(), options, op.clock.end)
	if err != nil {
		return err
	}
	op.lock = lock
	op.clock.guard(lock.Guard)
	return nil
}

// acquireExisting is acquire for an app that must have state.
func (op *operation) acquireExisting(terminate bool) (*state.State, error) {
	if _, err := op.app.State(op.ctx()); err != nil {
		return nil, err
	}
	if _, err := op.acquire(terminate); err != nil {
		return nil, err
	}
	return op.app.State(op.ctx())
}

// begin journals a new operation, which takes over the put-backs that the app owes, or resumes the one that is there.
func (op *operation) begin(st *state.State, record state.Operation) {
	if st.Current != nil {
		op.resume(st.Current)
	} else {
		record.ID = strings.ToLower(rand.Text()[:12])
		record.Kind = op.result.Kind
		record.Request = op.options.Request
		record.By = op.options.By
		record.Outcome = state.Running
		record.StartedAt = time.Now().UTC()
		record.Saved = st.PutBacks
		st.PutBacks = nil
		st.Current = &record
	}
	op.result.Operation = st.Current.ID
	op.result.Revision = st.Current.Revision
	op.journal = op.app.Store.Journal(st)
	op.stopSaving = op.events.saveTo(op.clock.whole, op.journal)
}

// continueRecord adds the events from now on to the steps that an unfinished operation has saved.
// It returns the record that they went to so far.
func (op *operation) continueRecord(unfinished *state.Operation) (last *event.Record) {
	saved, err := Progress(op.ctx(), op.app.Store, unfinished)
	if err != nil {
		saved = &event.Progress{} // a damaged history must not stop the work
	}
	return op.events.recordIn(event.Continue(saved, unfinished))
}

func (op *operation) resume(record *state.Operation) {
	op.continueRecord(record)
	record.Outcome = state.Running
	record.Message = ""
	saved, err := Progress(op.ctx(), op.app.Store, record)
	if err != nil {
		saved = &event.Progress{} // it only makes the report more exact
	}
	op.events.resume(earlierEffects(record, saved))
	op.events.emit(event.Event{
		Type:    event.Note,
		Message: fmt.Sprintf("resuming the %s that began at %s", record.Kind, record.StartedAt.Format(time.RFC3339)),
		HookSucceeded: slices.ContainsFunc(record.Hooks, func(hook state.HookRun) bool {
			return hook.Outcome == state.Succeeded && run.CommitsToRelease(plan.Phase(hook.Phase), hook.Key)
		}),
	})
}

// supersede ends an unfinished operation that this one does not continue. Its running hooks end first.
// In the state that it returns, the copies of its early updates wait for begin to take them over.
func (op *operation) supersede(st *state.State) (*state.State, error) {
	began := st.Current.StartedAt.Format(time.RFC3339)
	op.events.note("ending the unfinished %s that began at %s", st.Current.Kind, began)
	own := op.continueRecord(st.Current)
	defer op.events.recordIn(own)
	runner := op.runner(nil)
	runner.Journal = op.app.Store.Journal(st)
	if p := plan.ForEnd(st.Current, state.Superseded); len(p.Steps) > 0 {
		if err := runner.Run(op.ctx(), p); err != nil {
			return nil, err
		}
	}
	op.deleteGeneratedHooks(runner)
	next := runner.Journal.Snapshot()
	steps, err := op.app.Store.Put(op.events.recorded())
	if err != nil {
		return nil, err
	}
	next.Current.Progress = steps
	next.Current.Outcome = state.Superseded
	next.End(next.Current.Saved, op.historyLimit(), time.Now().UTC())
	return next, nil
}

// deleteGeneratedHooks follows the settling of a superseded operation's hooks. A failure does not hold up what is next.
func (op *operation) deleteGeneratedHooks(runner *run.Runner) {
	if p := plan.ForGeneratedHooks(runner.Journal.Snapshot().Current); len(p.Steps) > 0 {
		if err := runner.Run(op.ctx(), p); err != nil {
			op.events.warn("the hooks of the superseded operation were not all deleted: " + err.Error())
		}
	}
}

func (op *operation) historyLimit() int { return cmp.Or(op.app.HistoryLimit, DefaultHistoryLimit) }

func (op *operation) runner(live view) *run.Runner {
	a := op.app
	return &run.Runner{
		Tuning:    a.Tuning,
		Client:    a.Client,
		Cache:     a.Cache,
		Health:    a.Health,
		Owner:     a.Owner,
		Ignore:    a.Ignore,
		Journal:   op.journal,
		Redactor:  &op.redactor,
		Budget:    op.clock.budget(),
		Emit:      op.events.emit,
		Confirm:   op.options.Confirm,
		ShippedBy: op.options.ShippedBy,
		Live:      live,
	}
}

// run journals what a plan is about to write, and runs it.
func (op *operation) run(runner *run.Runner, p *plan.Plan) error {
	ctx := op.ctx()
	op.events.warn(p.Warnings...)
	err := op.journal.Commit(ctx, func(st *state.State) {
		intend(st, p)
		intendEffects(st.Current, p)
	})
	if err != nil || len(p.Steps)+len(p.Kept) == 0 {
		return err
	}
	// A hook or a long wait gives others time to change what was seen.
	takesLong := func(step *plan.Step) bool { return step.Action == plan.RunHook || step.Action == plan.AwaitObject }
	if slices.ContainsFunc(p.Steps, takesLong) {
		if err := op.app.Cache.FollowAll(ctx); err != nil {
			return err
		}
	}
	return runner.Run(ctx, p)
}

// learnSecrets shows a redactor every Secret that an operation has seen.
func learnSecrets(redactor *diff.Redactor, app *plan.App, live view) {
	for _, r := range app.Resources {
		redactor.Learn(r.Manifest.Object)
	}
	for _, object := range live {
		redactor.Learn(object.Object)
	}
}
