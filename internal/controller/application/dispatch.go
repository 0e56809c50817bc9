package application

import (
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/run"
)

// schedule queues an app's reconcile with an urgency or, for notDue, with the one that the app itself shows.
func (w *shardWorker) schedule(key Key, cause urgency) {
	live := w.apps.get(key) // before the lock, which an informer's listener takes
	w.mu.Lock()
	r := w.lockedReconcilerOf(key)
	if r.busy {
		r.again = r.again || cause == notDue
		r.againAs = max(r.againAs, cause)
		w.mu.Unlock()
		return
	}
	if cause == notDue {
		cause = r.urgency(live)
	}
	requeueAt := r.requeueAt
	w.mu.Unlock()
	if cause == notDue {
		w.queue.AddAfter(key, time.Until(requeueAt))
		return
	}
	r.noticed.Store(&noticedVersion{live, time.Now()})
	w.scheduler.add(&ticket{app: key, lane: laneOf(live, cause), start: func(release func()) {
		w.spawn(func() { w.process(key, cause, release) })
	}})
}

// urgency is notDue for the echo of the reconciler's own write. No reconcile may be running.
func (r *reconciler) urgency(live *manifest.Live) urgency {
	m := r.memory
	seen := live != nil && m != nil && m.uid == live.GetUID() && m.writer.wrote(live)
	switch {
	case seen && !r.dirty.Load() && time.Now().Before(r.requeueAt):
		return notDue
	case live != nil && live.Annotation(argo.RefreshAnnotation) != "":
		return requested
	case seen || m != nil && m.tasks.current != nil:
		return followUp
	case live != nil && isRequested(live):
		return requested
	}
	return specChanged
}

func isRequested(live *manifest.Live) bool {
	return live.Object["operation"] != nil || live.Annotation(argo.RefreshAnnotation) != ""
}

func laneOf(live *manifest.Live, cause urgency) laneKey {
	key := laneKey{urgency: cause}
	if live == nil {
		return key
	}
	spec := manifest.Map(live.Object, "spec")
	key.cluster = manifest.String(spec, "destination", "server") + manifest.String(spec, "destination", "name")
	key.repository = manifest.String(spec, "source", "repoURL")
	for _, src := range manifest.List(spec, "sources") {
		key.repository += manifest.String(src, "repoURL")
	}
	return key
}

// process runs one reconcile, unless one is running.
func (w *shardWorker) process(key Key, cause urgency, release func()) {
	defer release()
	w.mu.Lock()
	r := w.lockedReconcilerOf(key)
	overlaps := r.busy
	if overlaps {
		r.againAs = max(r.againAs, cause)
	}
	r.busy = true
	w.mu.Unlock()
	if overlaps {
		return
	}
	if err := run.Recover(func() error { return r.reconcile(cause) }); err != nil && w.life.Err() == nil {
		w.config.Log.Error("cannot reconcile", "application", key.String(), "error", err)
		r.failed()
	}
	var started *task
	if r.memory != nil && (cause == specChanged || cause == sourcesChanged) {
		started = r.memory.tasks.current
	}
	w.finish(r)
	if started != nil { // many apps at once wait in their lane, where they cost nothing, and not as tasks
		<-started.admitted
	}
}

// finish ends a reconcile, and arranges the next.
func (w *shardWorker) finish(r *reconciler) {
	w.mu.Lock()
	again, againAs := r.again, r.againAs
	r.busy = false
	r.again = false
	r.againAs = notDue
	requeueAt := r.requeueAt
	if requeueAt.IsZero() && !again && againAs == notDue {
		delete(w.reconcilers, w.scope.label(r.key))
	}
	w.mu.Unlock()
	if againAs != notDue {
		w.schedule(r.key, againAs)
	}
	switch {
	case again:
		w.queue.Add(r.key)
	case !requeueAt.IsZero():
		w.queue.AddAfter(r.key, time.Until(requeueAt))
	}
}
