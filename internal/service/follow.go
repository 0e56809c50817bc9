package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/state"
)

// slowStart is how long the controller may take to begin before that is worth saying.
const slowStart = 3 * time.Second

var errReplaced = errors.New("the operation was removed, or another took its place")

// follower watches the controller carry out one request.
type follower struct {
	events  eventReplayer
	app     *applicationApp
	options engine.Options
	ctx     context.Context
	stop    context.CancelCauseFunc
	budget  *run.Budget
	// resume starts the budget again after a hook.
	resume  func()
	started time.Time
	wake    chan struct{}
	result  event.Result

	// asked says that the controller has the request, and queued that it had another operation then.
	asked, queued bool
	// since is when the operation began, and ended how it ended, as far as is known.
	since time.Time
	ended *argo.OperationState
	// earlier holds the journalled operations that ended before the request, and journalled is the request's own.
	earlier    map[string]bool
	journalled *state.Operation
	// watchesState says that changes of the state wake the follower.
	watchesState, stateForbidden bool
}

func (a *applicationApp) follow(ctx context.Context, kind state.Kind, o engine.Options) *follower {
	f := &follower{
		events:  eventReplayer{listener: o.Events},
		app:     a,
		options: o,
		resume:  func() {},
		started: time.Now(),
		wake:    make(chan struct{}, 1),
		result:  event.Result{Kind: kind},
		earlier: map[string]bool{},
	}
	f.ctx, f.stop = context.WithCancelCause(ctx)
	timeOut := func() { f.stop(fmt.Errorf("%w after %s", engine.ErrTimeout, o.Timeout)) }
	f.budget = run.NewBudget(o.Timeout, o.PauseForHooks, timeOut)
	return f
}

func (f *follower) close() {
	f.budget.Stop()
	f.stop(nil)
}

// await checks every version of the Application, since the next operation may overwrite the result of
// this one at once, and checks the last one again when the state changes.
func (f *follower) await(check func(*argo.Application) (done bool, err error)) error {
	life, cancel := context.WithCancel(f.ctx)
	defer cancel()
	var mu sync.Mutex
	var versions []*manifest.Live
	informer := f.app.client.User.NewInformer(life, f.app.ref.Only())
	informer.OnChange = func(_, after *manifest.Live) {
		mu.Lock()
		defer mu.Unlock()
		versions = append(versions, after)
	}
	informer.Subscribe(f.app.ref.Key(), f.wake)
	if err := informer.Follow(life); err != nil {
		return err
	}
	for slow := time.After(slowStart); ; {
		current := informer.Get(f.app.ref.Key())
		mu.Lock()
		batch := versions
		versions = nil
		mu.Unlock()
		if len(batch) == 0 {
			batch = append(batch, current)
		}
		for _, live := range batch {
			app, err := f.app.take(live)
			if err != nil {
				return err
			}
			if done, err := check(app); done || err != nil {
				return err
			}
		}
		select {
		case <-f.wake:
		case <-slow:
			if f.asked && !f.queued && f.since.IsZero() && f.journalled == nil {
				f.events.note("waiting for the controller")
			}
		case <-life.Done():
			return context.Cause(life)
		}
	}
}

// awaitOperation returns when the operation has ended, with an error unless it succeeded.
func (f *follower) awaitOperation(ours func(*argo.Operation) bool) error {
	return f.await(func(app *argo.Application) (bool, error) {
		s := app.Status.OperationState
		if s == nil || !ours(&s.Operation) || !f.since.IsZero() && !f.since.Equal(s.StartedAt.Time) {
			if app.Operation == nil || !ours(app.Operation) || !f.since.IsZero() {
				return false, errReplaced
			}
			return false, nil
		}
		f.since = s.StartedAt.Time
		f.relayState()
		if s.Running() {
			if len(f.events.progress.Steps) == 0 {
				f.events.note(s.Message)
			}
			return false, nil
		}
		f.ended = s
		if s.Phase != argo.PhaseSucceeded {
			return false, errors.New(cmp.Or(s.Message, "the controller gave no reason"))
		}
		return true, nil
	})
}

// explain says what a request that is no longer followed was waiting for.
func (f *follower) explain(err error) error {
	cause := context.Cause(f.ctx)
	if err == nil || cause == nil {
		return err
	}
	if errors.Is(cause, context.Canceled) {
		cause = fmt.Errorf("interrupted%.0w", cause)
	}
	if len(f.events.progress.Steps) > 0 && f.ended == nil {
		return fmt.Errorf("%w (%s)", cause, f.events.progress.Summary())
	}
	return fmt.Errorf("%w (%s)", cause, cmp.Or(f.events.said, "waiting for the controller"))
}

func (f *follower) finish(err error) (*event.Result, error) {
	defer f.close()
	r := &f.result
	err = f.explain(err)
	switch {
	case err == nil:
		r.Outcome = state.Succeeded
	case f.ctx.Err() != nil:
		r.Outcome = state.Interrupted
		if f.asked && f.ended == nil {
			r.Notes = append(r.Notes, "the controller still has the "+string(r.Kind)+" and goes on with it")
		}
	case errors.Is(err, errReplaced):
		r.Outcome = state.Superseded
	case f.ended != nil && outcomeOf(f.ended) == state.Terminated:
		r.Outcome = state.Terminated
	default:
		r.Outcome = state.Failed
	}
	r.Seconds = time.Since(f.started).Seconds()
	if err != nil {
		r.Message = err.Error()
	}
	if f.ended != nil {
		r.Revision = describeState(f.ended).Revision
		r.Retries = int(f.ended.RetryCount)
	}
	f.events.progress.Tally(r)
	f.events.emit(event.Event{Type: event.Ended, Result: r})
	return r, err
}

// watchState makes each save of the state wake the follower.
func (f *follower) watchState(ref kube.Ref) {
	if !f.watchesState {
		informer := f.app.stateReader().NewInformer(f.ctx, ref.Only())
		informer.Subscribe(ref.Key(), f.wake)
		_ = informer.Follow(f.ctx) // without it, changes of the Application still do
		f.watchesState = true
	}
}
