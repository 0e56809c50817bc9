package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// errIdle ends the wait for a hook none of whose pods is running.
var errIdle = errors.New("it is not running")

// hookWatcher follows a hook to its result, and saves that.
type hookWatcher struct {
	runner  *Runner
	api     *stepClient
	report  *reporter
	journal journal
	pods    *podWatcher
	guard   func(work func())
}

func newHookWatcher(t *task) *hookWatcher {
	return &hookWatcher{
		runner:  t.execution.runner,
		api:     t.api,
		report:  t.report,
		journal: t.journal,
		pods:    newPodWatcher(t),
		guard:   t.guard,
	}
}

// hookResult is how a hook ended, with all that its deletion would take away.
type hookResult struct {
	outcome  state.Outcome
	message  string
	exitCode *int64
	// cause is what its pods say.
	cause  string
	events []string
	log    []string
}

var unknownResult = hookResult{outcome: state.Unknown, message: ErrUnknownResult.Error()}

// follow waits for a hook's result and saves it. Once mayIdle has ended, it waits only while a pod of the hook runs.
func (w *hookWatcher) follow(ctx, mayIdle context.Context, ref kube.Ref, run state.HookRun) error {
	hook, err := w.api.get(ctx, ref)
	if err != nil {
		return err
	}
	if !isRun(hook, run) {
		return w.save(ctx, run, unknownResult)
	}
	logs := w.newLogs(ctx, hook)
	defer logs.stop()
	if gk := ref.GroupKind(); plan.DoesWork(gk) && !plan.Batch(gk) {
		w.report.pods(event.HookRunning, "")
	}
	var lastExit *int64
	seen := func(view podView) {
		lastExit = cmp.Or(view.exitCode, lastExit)
		logs.follow(view.pods)
		w.report.pods(view.hookWait(), view.cause)
	}
	result := unknownResult
	err = w.whileBusy(ctx, mayIdle, ref, hook, seen, func(live *manifest.Live) (bool, error) {
		if !isRun(live, run) {
			return true, nil
		}
		result = w.assess(live)
		return result.outcome != state.Unknown, nil
	})
	if errors.Is(err, errIdle) && w.api.waits.Err() != nil {
		return context.Cause(w.api.waits)
	}
	if err != nil {
		return err
	}
	result = w.withPods(ctx, result, hook, logs)
	if result.outcome == state.Failed { // under restartPolicy OnFailure, the Job has deleted its pod by now
		result.exitCode = cmp.Or(result.exitCode, lastExit)
	}
	return w.save(ctx, run, result)
}

// assess returns unknownResult for a hook that has none yet.
func (w *hookWatcher) assess(hook *manifest.Live) hookResult {
	// A deletion under way does not undo a result.
	undeleted := hook.DeepCopy()
	undeleted.SetDeletionTimestamp(nil)
	result := w.runner.Health.Check(undeleted)
	switch text := w.runner.Redactor.Clean(result.Message); result.Status {
	case health.Healthy, health.None:
		return hookResult{outcome: state.Succeeded, message: text}
	case health.Degraded, health.Unknown:
		if !hook.Deleting() { // deleting a Job fails its pods, which says nothing of its work
			return hookResult{outcome: state.Failed, message: cmp.Or(text, string(result.Status))}
		}
	default:
		w.report.waiting("%s", cmp.Or(text, "running"))
	}
	return unknownResult
}

// whileBusy awaits a hook's object. It pauses the default timeout while a pod runs, and gives up with errIdle
// when none does and mayIdle has ended.
func (w *hookWatcher) whileBusy(
	ctx, mayIdle context.Context, ref kube.Ref, hook *manifest.Live, seen func(podView), check kube.Check,
) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if !plan.Batch(ref.GroupKind()) {
		// A Workflow's pods cannot be told from outside, so an unfinished one counts as running.
		if !isWorkflow(ref) {
			defer context.AfterFunc(mayIdle, func() { stop(errIdle) })()
		}
		return w.api.await(ctx, ref, check)
	}
	resumeClock := func() {}
	done := w.pods.watch(ctx, hook, mayIdle.Done(), func(view podView) {
		seen(view)
		held := resumeClock
		resumeClock = func() {}
		if view.running {
			resumeClock = w.runner.Budget.Hold()
		}
		held()
		if mayIdle.Err() != nil && view.idle() {
			stop(errIdle)
		}
	})
	defer func() {
		stop(nil)
		<-done
		resumeClock()
	}()
	return w.api.await(ctx, ref, check)
}

func isWorkflow(ref kube.Ref) bool { return ref.Group == "argoproj.io" && ref.Kind == "Workflow" }

// ended is a context for waits that may not idle at all.
func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func (w *hookWatcher) newLogs(ctx context.Context, hook *manifest.Live) *logs {
	l := newLogs(ctx, w.runner.Client, w.runner.Redactor, hook)
	l.onLine = w.report.logLine
	l.guard = w.guard
	return l
}

// withPods adds what the hook's pods and events say, one last time.
func (w *hookWatcher) withPods(ctx context.Context, result hookResult, hook *manifest.Live, logs *logs) hookResult {
	if !plan.Batch(hook.Key().GroupKind()) {
		return result
	}
	// Without the right to read pods or events, the result stands without them.
	pods, _ := w.api.list(ctx, podsOf(hook))
	events, _ := w.api.list(ctx, warningsIn(hook.GetNamespace()))
	w.api.slot.release() // the end of a log may take a while
	view := viewPods(hook, pods, events, w.runner.Redactor)
	result.exitCode = view.exitCode
	result.cause = cmp.Or(view.cause, w.report.cause()) // a Job deletes the pods that it gives up on
	result.events = view.events
	result.log = logs.finish(ctx, pods)
	return result
}

// soFar collects what a hook has written, without waiting for more.
func (w *hookWatcher) soFar(ctx context.Context, hook *manifest.Live) hookResult {
	logs := w.newLogs(ctx, hook)
	logs.stop()
	return w.withPods(ctx, hookResult{}, hook, logs)
}

// save journals a result, and returns it as an error if it is a failure or unknown.
func (w *hookWatcher) save(ctx context.Context, run state.HookRun, result hookResult) (err error) {
	const shownLines = 20
	run.Outcome = result.outcome
	run.Message = result.message
	run.ExitCode = result.exitCode
	run.Events = result.events
	run.FinishedAt = time.Now().UTC()
	if result.outcome == state.Failed && result.cause != "" {
		run.Message = fmt.Sprintf("%s (%s)", result.cause, cmp.Or(result.message, "failed"))
	}
	if len(result.log) > 0 {
		run.Log, err = w.journal.store.Put(result.log)
	}
	if err != nil {
		return err
	}
	if err := w.journal.saveHook(ctx, run); err != nil {
		return err
	}
	w.report.logTail = result.log[max(0, len(result.log)-shownLines):]
	switch result.outcome {
	case state.Unknown:
		return ErrUnknownResult
	case state.Failed:
		return errors.New(run.Message)
	}
	return nil
}
