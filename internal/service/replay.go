package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

const logTailLines = 10

// eventReplayer turns the progress that another process saves back into events.
type eventReplayer struct {
	listener func(event.Event, *event.Progress)
	progress event.Progress
	// said is the last note.
	said string
}

func (n *eventReplayer) emit(e event.Event) {
	if e.Time.IsZero() {
		e.Time = time.Now().UTC()
	}
	n.progress.Add(e)
	if n.listener != nil {
		n.listener(e, &n.progress)
	}
}

func (n *eventReplayer) note(text string) { n.say(text, "") }

func (n *eventReplayer) noteHealth(text string) { n.say(text, event.Health) }

func (n *eventReplayer) say(text string, wait event.Wait) {
	if text != "" && text != n.said {
		n.said = text
		n.emit(event.Event{Type: event.Note, Message: text, Wait: wait})
	}
}

// replay catches up with a journalled operation, and notes in a result what it says.
func (n *eventReplayer) replay(
	ctx context.Context, s *store.Store, op *state.Operation, result *event.Result,
) (*event.Progress, error) {
	result.Operation = op.ID
	result.Release = op.Release
	saved, err := engine.Progress(ctx, s, op)
	if err != nil {
		return nil, err
	}
	n.catchUp(saved, func(step *event.StepProgress) []string {
		hook, _ := op.Hook(step.ID)
		lines, _ := engine.HookLog(ctx, s, hook)
		if step.Status == event.Failed {
			result.LogTail = lines[max(0, len(lines)-logTailLines):]
		}
		return lines
	})
	return saved, nil
}

// catchUp emits what has happened since the last call, with a hook's log just before its end.
func (n *eventReplayer) catchUp(saved *event.Progress, logOf func(*event.StepProgress) []string) {
	var fresh []*plan.Step
	for _, step := range saved.Steps {
		known := n.progress.Step(step.ID)
		if known == nil || step.Status == event.Pending && known.Status != event.Pending {
			fresh = append(fresh, step.Step)
		}
	}
	if fresh != nil || len(saved.Kept) > len(n.progress.Kept) {
		n.emit(event.Event{Type: event.Planned, Plan: &plan.Plan{Steps: fresh, Kept: saved.Kept, Hints: saved.Hints}})
	}
	for _, warning := range saved.Warnings[min(len(n.progress.Warnings), len(saved.Warnings)):] {
		n.emit(event.Event{Type: event.Warning, Message: warning})
	}
	var events []event.Event
	for i := range saved.Steps {
		events = append(events, n.news(&saved.Steps[i], logOf)...)
	}
	slices.SortStableFunc(events, func(a, b event.Event) int { return a.Time.Compare(b.Time) })
	for _, e := range events {
		n.emit(e)
	}
	n.note(saved.Note)
}

func (n *eventReplayer) news(
	step *event.StepProgress, logOf func(*event.StepProgress) []string,
) (events []event.Event) {
	known := n.progress.Step(step.ID)
	if known.Status == step.Status && known.Message == step.Message && known.Wait == step.Wait {
		return nil
	}
	e := event.Event{
		Time:        step.StartedAt,
		Type:        event.Stepped,
		Step:        step.ID,
		Object:      step.Key,
		Status:      event.Running,
		Effect:      step.Effect,
		Wait:        step.Wait,
		KeptBecause: step.KeptBecause,
	}
	if known.StartedAt.IsZero() && !step.StartedAt.IsZero() && step.Status != event.Running {
		events = append(events, e)
	}
	if !step.Active() {
		e.Time = cmp.Or(step.FinishedAt, time.Now().UTC())
		for _, line := range logOf(step) {
			logged := event.Event{Time: e.Time, Type: event.Logged, Step: step.ID, Object: step.Key, Message: line}
			events = append(events, logged)
		}
	}
	e.Status = step.Status
	e.Message = step.Message
	return append(events, e)
}

// ignoreEarlier notes the operations that have ended, so that the request's own can be told from them.
func (f *follower) ignoreEarlier() {
	if _, st, _ := f.app.State(f.ctx); st != nil {
		for _, op := range st.History {
			f.earlier[op.ID] = true
		}
	}
}

// relayState tells of the steps that the controller has saved. The outcome never depends on it,
// so a user who may not read the state loses only the detail.
func (f *follower) relayState() {
	if f.stateForbidden {
		return
	}
	s, st, err := f.app.State(f.ctx)
	f.stateForbidden = apierrors.IsForbidden(err)
	if !f.stateForbidden {
		f.watchState(s.Ref())
	}
	op := f.ownOperation(st)
	if op == nil {
		return
	}
	f.journalled = op
	saved, err := f.events.replay(f.ctx, s, op, &f.result)
	if err != nil {
		return
	}
	held := f.resume
	f.resume = func() {}
	if slices.ContainsFunc(saved.Steps, func(s event.StepProgress) bool { return s.HookRuns() }) {
		f.resume = f.budget.Hold()
	}
	held()
}

func (f *follower) ownOperation(st *state.State) *state.Operation {
	if st == nil {
		return nil
	}
	for _, op := range slices.Backward(st.Operations()) {
		// The Application's status keeps whole seconds.
		if !f.earlier[op.ID] && op.Kind == f.result.Kind && !op.StartedAt.Before(f.since.Add(-time.Second)) {
			return op
		}
	}
	return nil
}
