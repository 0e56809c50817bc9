package application

import (
	"slices"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
)

// apply enters a decision in the update. Whatever changes a cluster waits until the Application is written.
func (r *reconciler) apply(u *update, seen *observation, d policy.Decision) {
	m, w := r.memory, r.worker
	u.conditions = append(slices.Clip(u.conditions), d.Conditions...)
	u.requeue(d.RequeueAt)
	m.tasks.keep(u, d)
	m.dependencies.refresh(w, u, seen, d.Refresh)
	if d.Action != policy.Wait {
		w.config.Log.Debug(string(d.Action), "application", r.key.String(), "reason", d.Reason)
	}

	switch d.Action {
	case policy.Wait:
		r.whileWaiting(u, seen, d)
	case policy.Start:
		r.startOperation(u, seen, d.Operation)
	case policy.Resume:
		m.tasks.stop()
		request := operationRequest{record: *u.next.Status.OperationState, termination: u.termination()}
		r.start(u, seen.target, newOperationTask(w, seen.target, request))
	case policy.Cancel:
		m.tasks.stop()
		cancelOperation(u, d.Phase, d.Reason)
	case policy.Supersede:
		m.tasks.supersede(d.Reason)
	case policy.Delete:
		m.tasks.stop()
		r.start(u, seen.target, newDeletionTask(w, seen.target, u.next, d.Terms, m.tasks.approvalBeforeDeletion))
	case policy.RemoveFinalizers:
		m.tasks.stop()
		u.next.Finalizers = slices.DeleteFunc(u.next.Finalizers, argo.IsOwnFinalizer)
		u.notify(notice{reason: "ResourceDeleted", message: "the Application is released; " + d.Reason})
	case policy.StopTask:
		m.tasks.stop()
	default:
		r.start(u, seen.target, newMaintenanceTask(w, seen.target, seen.desired, d))
	}
}

func (r *reconciler) whileWaiting(u *update, seen *observation, d policy.Decision) {
	s := &seen.snapshot
	switch {
	case s.Operating() && s.Task.Record.Operation.IsDryRun():
		u.conditions = u.was.Conditions // a dry run changes no status but its own result
	case seen.desired != nil && s.Comparison != nil && s.App.Idle():
		if d.AwaitsKinds {
			r.memory.sources.lookForKinds(r.worker.life, u, seen.target)
		}
		r.memory.diff.publish(r.worker, u, seen)
	}
}

// startOperation records a new operation, and starts it.
func (r *reconciler) startOperation(u *update, seen *observation, op argo.Operation) {
	request := operationRequest{
		fresh:         true,
		staleApproval: u.next.Annotations[argo.DeletionApprovedAnnotation],
	}
	if last := u.was.OperationState; last != nil && last.FinishedAt != nil {
		request.previousEnd = last.FinishedAt.Time
	}
	if u.next.Operation != nil {
		u.priority = highPriority
	} else if op.InitiatedBy.Automated {
		request.desired = seen.desired
	}
	if op.IsRollback() {
		request.inPlaceOf = r.memory.sources.ownInputs()
	}
	r.memory.tasks.stop()
	request.record = beginOperation(u, op)
	r.start(u, seen.target, newOperationTask(r.worker, seen.target, request))
}

// start runs a task once the Application is written.
func (r *reconciler) start(u *update, t *target, next *task) {
	w, tasks := r.worker, &r.memory.tasks
	if next.kind == policy.OperationTask && u.next.Operation != nil && !u.next.Operation.InitiatedBy.Automated {
		next.priority = highPriority
	} else {
		next.priority = u.priority
	}
	next.onProgress = func() {
		w.scheduler.noteWork()
		w.enqueueOnce(r, progressDelay)
	}
	u.then(func() {
		tasks.current = next
		// The connection's life ends with the worker's, and carries its guard.
		next.begin(t.conn.Life)
		w.running.Go(func() {
			defer w.enqueue(r.key, 0)
			next.run(w, t)
		})
	})
}
