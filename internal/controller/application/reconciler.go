package application

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/store"
)

const (
	// requestTimeout bounds what a reconcile asks of a cluster.
	requestTimeout = 5 * time.Minute
	// resyncPeriod is the longest time between two reconciles of an app.
	resyncPeriod = time.Hour
)

// reconciler serves one Application, and is its only writer. One reconcile runs at a time.
type reconciler struct {
	key    Key
	worker *shardWorker
	// busy and again are guarded by the worker's lock.
	busy, again bool

	// dirty says that something other than the Application has changed.
	dirty atomic.Bool
	// pushedAt is when a webhook told of a commit that no reconcile has looked for yet.
	pushedAt atomic.Pointer[time.Time]
	// size counts the app's objects.
	size atomic.Int64

	// requeueAt is when the next reconcile is due at the latest. If it is zero, the worker forgets the app.
	requeueAt time.Time
	failures  policy.Backoff
	memory    *memory
}

// memory is what one reconcile hands to the next. Safety needs none of it: the Application and the state suffice.
type memory struct {
	uid      types.UID
	store    *store.Store
	verdicts engine.Memo
	// target is the last that could be resolved.
	target *target
	// stateChecked says that the state is known to be no older than Argo CD's last sync.
	stateChecked bool

	writer       statusWriter
	sources      sourceReader
	comparer     comparer
	tasks        taskTracker
	dependencies dependencyTracker
	diff         diffPublisher
}

// reconcile observes, decides, writes the Application once, and only then acts on what it wrote.
func (r *reconciler) reconcile() error {
	w := r.worker
	dirty := r.dirty.Swap(false)
	live := w.config.Applications.get(r.key)
	catalog := w.config.Settings.Catalog()
	w.clusters.Prune(catalog)
	if live == nil || !w.config.Applications.serves(live, catalog) {
		return r.stopServing(live)
	}
	r.remember(live)
	if !dirty && r.memory.writer.wrote(live) && time.Now().Before(r.requeueAt) {
		return nil // the echo of its own write
	}
	return r.update(newUpdate(live, r.pushedAt.Load() != nil), catalog)
}

func (r *reconciler) update(u *update, catalog *settings.Catalog) error {
	w := r.worker
	r.memory.writer.begin(u.live)
	defer func() { r.requeueAt = u.requeueAt }()
	if err := r.forgetOutdatedState(u); err != nil {
		return err
	}

	seen := r.observe(u, catalog)
	decision := policy.Decide(&seen.snapshot, u.now)
	r.apply(u, seen, decision)

	if err := context.Cause(w.life); err != nil {
		return err // all that the reconcile has found is that it was cut short
	}
	err := r.memory.writer.write(w, u)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return r.retryConflict(u)
	}
	if err != nil {
		return err
	}
	r.failures = policy.Backoff{}
	r.size.Store(int64(len(u.next.Status.Resources)))
	for _, act := range u.afterWrite {
		act()
	}
	announce(w, u, seen.target)
	for _, observer := range w.observers {
		observer.Observe(cmp.Or(u.written, u.live))
	}
	return nil
}

// retryConflict leaves the next reconcile to the watch, which brings the newer version. The timer is only a backstop.
func (r *reconciler) retryConflict(u *update) error {
	r.failures = r.failures.Next(time.Now())
	u.requeue(r.failures.Until)
	return nil
}

// remember starts afresh for a new Application, and for one that has gone back in time, as after a restore of etcd.
func (r *reconciler) remember(live *manifest.Live) {
	if m := r.memory; m != nil && m.uid == live.GetUID() && !m.writer.wentBack(live) {
		return
	}
	r.forget()
	config := r.worker.config
	name := types.NamespacedName{Namespace: r.key.Namespace, Name: r.key.Name}
	r.memory = &memory{
		uid:   live.GetUID(),
		store: store.ForApplication(config.Client, config.StateNamespace, config.Applications.instance(r.key), name),
	}
}

// forget stops the work beside the reconciler, and drops its memory.
func (r *reconciler) forget() {
	if r.memory != nil {
		r.memory.tasks.stop()
		r.memory.sources.stop()
	}
	r.memory = nil
}

func (r *reconciler) failed() {
	r.dirty.Store(true)
	r.failures = r.failures.Next(time.Now())
	r.requeueAt = r.failures.Until
}

// isSkipped reports whether Argo CD leaves an Application alone.
func isSkipped(live *manifest.Live) bool { return live.Annotation(argo.SkipAnnotation) == "true" }
