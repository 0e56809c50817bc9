package application

import (
	"errors"
	"slices"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/state"
)

// taskTracker holds an app's running task, and what the policy needs to know of the earlier ones.
type taskTracker struct {
	current *task
	// superseded says that the current operation was ended for another, and so is not to be resumed.
	superseded bool
	// collected says that the current operation's end has been seen, though its result may not be written yet.
	collected bool

	// retries spaces the tries at a deletion or an interrupted operation.
	retries      policy.Backoff
	maintenance  policy.Maintenance
	deletion     policy.Deletion
	lastFullSync *argo.OperationState
	// untold is the news of tasks that are gone. It outlasts a write that fails.
	untold []notice
	// approvalBeforeDeletion is the annotation that approves deletions, as last seen before the app was deleted.
	approvalBeforeDeletion string
}

// collect enters in the update the progress of the task, or its result.
// It reports, once, the end of an operation that may have changed the state or the cluster's kinds.
func (k *taskTracker) collect(u *update) (changed bool) {
	t := k.current
	switch {
	case t == nil:
	case !isClosed(t.done):
		showTask(u, t)
	case t.kind == policy.MaintenanceTask:
		k.clear()
		k.collectMaintenance(t.result)
	case t.kind == policy.DeletionTask:
		k.clear()
		k.collectDeletion(u, t)
	default:
		changed = !k.collected && !t.about.Record.Operation.IsDryRun()
		k.collected = true
		k.collectOperation(u, t)
	}
	if len(k.untold) > 0 {
		u.notices = append(u.notices, k.untold...)
		u.then(func() { k.untold = nil })
	}
	return changed
}

func showTask(u *update, t *task) {
	switch t.kind {
	case policy.OperationTask:
		u.running = t
		if shown := u.was.OperationState; shown != nil && shown.Phase == argo.PhaseTerminating {
			t.cancel(u.termination())
		}
		showProgress(u, t)
		if stalls := t.startedAt.Add(policy.StallTime); u.now.Before(stalls) {
			u.requeue(stalls)
		}
	case policy.DeletionTask:
		u.setHealth(string(health.Progressing), strings.TrimSuffix("being deleted: "+t.report().summary, ": "))
		setOutOfSync(u)
	}
}

func (k *taskTracker) collectMaintenance(result *event.Result) {
	var restored []string
	for _, change := range result.Changes {
		restored = append(restored, change.Object.String())
	}
	if len(restored) > 0 {
		message := "restored " + policy.FirstFew(restored)
		k.untold = append(k.untold, notice{reason: "SelfHealed", message: message, healed: len(restored)})
	}
	k.maintenance.Error = ""
	if result.Outcome != state.Succeeded {
		k.maintenance.Error = "cannot keep the app's objects as they were applied: " + result.Message
	}
}

func (k *taskTracker) collectDeletion(u *update, t *task) {
	k.deletion.Done = t.result.Outcome == state.Succeeded
	if !k.deletion.Done {
		k.deletion.Error = t.result.Message
		k.retries = k.retries.Next(u.now)
		setOutOfSync(u)
	}
}

// collectOperation keeps the task until its result is written.
func (k *taskTracker) collectOperation(u *update, t *task) {
	if t.result.Outcome == state.Interrupted && !k.superseded {
		message := showInterrupted(u, t)
		k.untold = append(k.untold, notice{warning: true, reason: "OperationInterrupted", message: message})
		k.clear()
		k.retries = k.retries.Next(u.now)
		return
	}
	u.ended = t
	u.priority = max(u.priority, t.priority)
	showResult(u, t)
	u.then(func() {
		if k.current == t {
			k.clear()
		}
		k.retries = policy.Backoff{}
		if t.result.Release > 0 {
			u.requeue(time.Now().Add(time.Second)) // for the check of a chart's stability
		}
	})
}

// snapshot begins the policy's snapshot, after collect.
func (k *taskTracker) snapshot(u *update) policy.Snapshot {
	app := u.next
	if shown := app.Status.OperationState; shown != nil && shown.Operation.IsFullSync() {
		k.lastFullSync = shown
	} else if shown != nil && shown.Operation.IsRollback() && !shown.Operation.IsDryRun() {
		k.lastFullSync = nil
	}
	if app.DeletionTimestamp == nil {
		k.approvalBeforeDeletion = app.Annotations[argo.DeletionApprovedAnnotation]
	} else if k.deletion.Finalizers == nil {
		k.deletion.Finalizers = slices.Clone(app.Finalizers)
	}
	s := policy.Snapshot{
		App:          app,
		JustFinished: u.finished,
		LastFullSync: k.lastFullSync,
		RetryAt:      k.retries.Until,
		Maintenance:  k.maintenance,
		Deletion:     k.deletion,
	}
	if k.current != nil && !u.finished {
		s.Task = k.current.status()
	}
	return s
}

// keep takes over a decision's record of maintenance. An attempt counts only once it is started.
func (k *taskTracker) keep(u *update, d policy.Decision) {
	if d.Maintenance.Backoff.Until.After(k.maintenance.Backoff.Until) {
		u.then(func() { k.maintenance = d.Maintenance })
	} else {
		k.maintenance = d.Maintenance
	}
}

func (k *taskTracker) supersede(reason string) {
	k.superseded = true
	k.current.cancel(errors.New(reason))
}

// stop interrupts the task and waits for it. Running hooks are left alone.
func (k *taskTracker) stop() {
	if k.current != nil {
		k.current.cancel(errStopped)
		<-k.current.done
	}
	k.clear()
}

func (k *taskTracker) clear() {
	k.current = nil
	k.superseded = false
	k.collected = false
}
