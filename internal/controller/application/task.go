package application

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/state"
)

const (
	// taskSlotTime is how long a task keeps its slot, so that a large app does not keep the small ones waiting.
	// One of no more than smallPlan steps keeps it for smallTaskSlotTime. If that is slow, so is the API server,
	// and more tasks at once would only make it slower.
	taskSlotTime, smallTaskSlotTime = 5 * time.Second, time.Minute
	smallPlan                       = 50
	// progressDelay gathers a task's events into one reconcile.
	progressDelay = time.Second
)

var errStopped = errors.New("the controller stopped the work")

// task is work that changes a cluster. An app has at most one, and it runs beside the app's reconciler.
type task struct {
	kind policy.TaskKind
	// about holds what the policy knows of the task from its start.
	about    policy.Task
	work     func(*task, engine.Options) (*event.Result, error)
	priority priority
	// onProgress asks for a reconcile.
	onProgress func()

	startedAt time.Time
	ctx       context.Context
	cancel    context.CancelCauseFunc
	// admittedAt is when the task got its slot. admitted is closed then, and releaseSlot gives the slot up.
	admittedAt  atomic.Pointer[time.Time]
	admitted    chan struct{}
	releaseSlot func()

	// done is closed once result and finishedAt are set.
	done       chan struct{}
	result     *event.Result
	finishedAt time.Time

	mu       sync.Mutex
	progress event.Progress
	movedAt  time.Time
	// blockedBy is why a sync window holds the task's writes.
	blockedBy string
	retries   int64
	// revisions are those that an operation has found its sources at.
	revisions []string
}

func (t *task) begin(ctx context.Context) {
	t.startedAt = time.Now()
	t.movedAt = t.startedAt
	t.admitted = make(chan struct{})
	t.done = make(chan struct{})
	t.ctx, t.cancel = context.WithCancelCause(ctx)
}

func (t *task) run(w *shardWorker, on *target) {
	defer close(t.done)
	defer t.cancel(nil)
	var result *event.Result
	err := run.Recover(func() (err error) {
		// A task that is cancelled in the queue still runs, to learn why it was ended.
		t.releaseSlot, _ = w.limits.acquire(t.ctx, on.limitKey(operating, t.priority))
		defer t.releaseSlot()
		t.admittedAt.Store(new(time.Now()))
		close(t.admitted)
		defer time.AfterFunc(taskSlotTime, t.releaseUnlessSmall).Stop()
		defer time.AfterFunc(smallTaskSlotTime, t.releaseSlot).Stop()
		result, err = t.work(t, engine.Options{
			Events:        t.addEvent,
			Timeout:       w.config.SyncTimeout,
			PauseForHooks: true,
			TimeoutFails:  true,
		})
		return err
	})
	if result == nil {
		result = &event.Result{Outcome: outcomeOf(t.ctx, err)}
	}
	if err != nil && result.Message == "" {
		result.Message = err.Error()
	}
	t.result = result
	t.finishedAt = time.Now()
}

func (t *task) releaseUnlessSmall() {
	t.mu.Lock()
	steps := len(t.progress.Steps)
	t.mu.Unlock()
	if steps == 0 || steps > smallPlan {
		t.releaseSlot()
	}
}

// outcomeOf is the outcome of work that ended before the engine had it.
func outcomeOf(ctx context.Context, err error) state.Outcome {
	cause := context.Cause(ctx)
	switch {
	case err == nil:
		return state.Succeeded
	case errors.Is(cause, engine.ErrTerminated):
		return state.Terminated
	case cause != nil:
		return state.Interrupted
	}
	return state.Failed
}

func (t *task) addEvent(e event.Event, _ *event.Progress) {
	if e.Type == event.Logged {
		return
	}
	if e.Status == event.Waiting || e.Type == event.Note && e.Step == "" {
		t.releaseSlot()
	}
	t.mu.Lock()
	t.progress.Add(e)
	t.retries = max(t.retries, int64(e.Retry))
	t.movedAt = time.Now()
	t.mu.Unlock()
	t.onProgress()
}

func (t *task) setProgress(progress *event.Progress) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progress = *progress
}

func (t *task) setRevisions(revisions []string) {
	t.mu.Lock()
	t.revisions = revisions
	t.mu.Unlock()
	t.onProgress()
}

// block says why a sync window holds the task or, with nil, that none does.
func (t *task) block(cause error) {
	why := ""
	if cause != nil {
		why = cause.Error()
		t.releaseSlot()
	}
	t.mu.Lock()
	changed := t.blockedBy != why
	t.blockedBy = why
	t.mu.Unlock()
	if changed {
		t.onProgress()
	}
}

// taskReport is what the status says of a task.
type taskReport struct {
	progress  *event.Progress
	summary   string
	retries   int64
	revisions []string
}

func (t *task) report() taskReport {
	t.mu.Lock()
	defer t.mu.Unlock()
	report := taskReport{progress: t.progress.Clone(), retries: t.retries, revisions: t.revisions}
	switch {
	case t.blockedBy != "":
		report.summary = "waiting: " + t.blockedBy
	case len(t.progress.Steps) == 0:
		report.summary = t.progress.Note
	default:
		report.summary = t.progress.Summary()
	}
	return report
}

// status is the task as the policy sees it.
func (t *task) status() *policy.Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.about
	s.Kind = t.kind
	s.StartedAt = t.startedAt
	s.MovedAt = t.movedAt
	s.Sleeping = t.progress.Sleeping(time.Now())
	s.Hooks = policy.HookProgress{Running: t.progress.HookRunning(), Succeeded: t.progress.HookSucceeded}
	sending, waits := false, t.progress.Note != ""
	for _, step := range t.progress.Steps {
		sending = sending || step.Status == event.Running
		waits = waits || step.Status == event.Waiting
		s.Stuck = s.Stuck || step.Wait == event.Approval || step.Wait == event.Failing
		s.Hooks.Starting = s.Hooks.Starting || step.Action == plan.RunHook && step.Wait == event.HookStarting
	}
	s.Waiting = t.blockedBy != "" || waits && !sending
	return &s
}
