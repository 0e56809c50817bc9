package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/state"
)

const (
	// waitPoll is for what wakes no watch: a command-line app's health, and the end of its process.
	waitPoll = 2 * time.Second
	// While a revision is not seen, the repository is asked again at pauses that double between these.
	firstRefreshPause, longestRefreshPause = 5 * time.Second, time.Minute
)

// kindWait stands in a Result for a wait, which is no operation of the app.
const kindWait state.Kind = "wait"

// waiter follows one app, whoever syncs it, until it reaches a goal.
type waiter struct {
	app    App
	goal   Goal
	events eventReplayer
	budget *run.Budget
	// resume starts the budget again after a hook.
	resume func()
	result event.Result

	// relayed is the operation whose steps are told of, and busy says that the last look found one running.
	relayed string
	busy    bool
	// follows has, for each revision that the app stood at, whether that comes after the goal's.
	follows map[string]bool
	// readOnly says that the user may not ask for a refresh.
	readOnly     bool
	refreshAt    time.Time
	refreshPause time.Duration
}

// Wait lasts until an app reaches a goal, or cannot. It tells of the steps and hooks' logs of the operations that
// it sees, and starts none. It returns a result even with an error.
func Wait(ctx context.Context, app App, goal Goal, o engine.Options) (*event.Result, error) {
	started := time.Now()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if lower := strings.ToLower(goal.Revision); isCommit(lower) {
		goal.Revision = lower
	}
	w := &waiter{app: app, goal: goal, resume: func() {}, follows: map[string]bool{}}
	w.events.listener = o.Events
	w.budget = run.NewBudget(o.Timeout, o.PauseForHooks, func() {
		stop(fmt.Errorf("%w after %s", engine.ErrTimeout, o.Timeout))
	})
	defer w.budget.Stop()

	r, err := &w.result, w.run(ctx)
	r.Kind = kindWait
	r.Seconds = time.Since(started).Seconds()
	switch {
	case err == nil:
		r.Outcome = state.Succeeded
		r.LogTail = nil
	case ctx.Err() != nil:
		err = w.explain(context.Cause(ctx))
		r.Outcome = state.Interrupted
		r.Message = err.Error()
	default:
		r.Outcome = state.Failed
		r.Message = err.Error()
	}
	w.events.emit(event.Event{Type: event.Ended, Result: r})
	return r, err
}

func (w *waiter) explain(cause error) error {
	if errors.Is(cause, context.Canceled) {
		cause = fmt.Errorf("interrupted%.0w", cause)
	}
	switch {
	case w.busy && len(w.events.progress.Steps) > 0:
		return fmt.Errorf("%w (%s)", cause, w.events.progress.Summary())
	case w.events.said != "":
		return fmt.Errorf("%w (%s)", cause, w.events.said)
	}
	return cause
}

func (w *waiter) run(ctx context.Context) error {
	wake := make(chan struct{}, 1)
	if err := errors.Join(w.app.Watch(ctx, wake), w.refresh(ctx)); err != nil {
		return err
	}
	// The answer to the first refresh mostly comes at once, and is then not worth a word.
	quietUntil := time.Now().Add(slowStart)
	for {
		s, err := w.look(ctx)
		if err != nil {
			return err
		}
		v := w.goal.judge(s)
		w.result.Revision = s.Revision
		switch {
		case v.failure != nil && v.forHealth:
			w.events.noteHealth("the app is Degraded")
			return v.failure
		case v.waitsFor == "":
			w.result.Message = fmt.Sprintf("%s and %s", s.Sync, s.Health)
			return v.failure
		case v.forHealth:
			w.events.noteHealth("waiting for " + v.waitsFor)
		case s.Running() && len(w.events.progress.Steps) > 0, s.stale && time.Now().Before(quietUntil):
		default:
			w.events.note("waiting for " + v.waitsFor)
		}
		select {
		case <-wake:
		case <-time.After(waitPoll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// refresh keeps a status from before a commit or a sync from counting.
func (w *waiter) refresh(ctx context.Context) error {
	w.refreshPause = min(max(2*w.refreshPause, firstRefreshPause), longestRefreshPause)
	w.refreshAt = time.Now().Add(w.refreshPause)
	if w.readOnly {
		return nil
	}
	err := w.app.Refresh(ctx)
	if apierrors.IsForbidden(err) {
		w.readOnly = true
		w.events.note("you may not ask for a refresh, so a new commit is seen only at the next poll or webhook")
		return nil
	}
	return err
}

func (w *waiter) look(ctx context.Context) (standing, error) {
	s, err := w.app.standing(ctx)
	if err != nil {
		return s, err
	}
	s.refreshed = !w.readOnly
	s.follows = w.isFollowed(ctx, s)
	ended := w.busy && !s.Running()
	w.busy = s.Running()
	if op := s.Operation; op != nil && !op.DryRun {
		// The sync of the awaited commit may have ended before the wait began.
		awaited := w.goal.names(op.Revision) || !s.stale && w.goal.isSeen(s) && op.Revision == s.Revision &&
			(s.follows || w.goal.Sync && s.failed != nil)
		if w.busy || ended || awaited {
			w.relay(ctx, op)
		}
	}
	if !ended && (w.goal.isSeen(s) || time.Now().Before(w.refreshAt)) {
		return s, nil
	}
	if err := w.refresh(ctx); err != nil {
		return s, err
	}
	return w.look(ctx)
}

func (w *waiter) isFollowed(ctx context.Context, s standing) bool {
	follows, known := w.follows[s.Revision]
	if known || s.stale || w.goal.isSeen(s) || !isCommit(w.goal.Revision) {
		return follows
	}
	follows, err := w.app.follows(ctx, w.goal.Revision)
	w.follows[s.Revision] = follows
	switch {
	case follows:
		w.events.note(fmt.Sprintf("the source has moved on to %s, which includes %s", s.Revision, w.goal.Revision))
	case err != nil && ctx.Err() == nil:
		warning := fmt.Sprintf("it is not known whether %s includes %s: %v", s.Revision, w.goal.Revision, err)
		w.events.emit(event.Event{Type: event.Warning, Message: warning})
	}
	return follows
}

// relay tells of the steps that were saved. A user who may not read the state loses only that detail.
func (w *waiter) relay(ctx context.Context, shown *Operation) {
	kept, st, err := w.app.State(ctx)
	if err != nil {
		return
	}
	op := st.Find(func(op *state.Operation) bool {
		// An Application's status keeps whole seconds.
		return op.ID == shown.ID || op.Kind == shown.Kind && op.Revision == shown.Revision &&
			!op.StartedAt.Before(shown.Started.Add(-time.Second))
	})
	if op == nil {
		return
	}
	if op.ID != w.relayed {
		w.relayed = op.ID
		w.events.progress = event.Progress{}
		w.result.LogTail = nil
	}
	saved, err := w.events.replay(ctx, kept, op, &w.result)
	if err != nil {
		return
	}
	held := w.resume
	w.resume = func() {}
	if w.busy && slices.ContainsFunc(saved.Steps, func(s event.StepProgress) bool { return s.HookRuns() }) {
		w.resume = w.budget.Hold()
	}
	held()
}
