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
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/store"
)

const (
	// requestTimeout bounds what a reconcile asks of a cluster.
	requestTimeout = 5 * time.Minute
	// resyncPeriod is the longest time between two reconciles of an app.
	resyncPeriod = time.Hour
	// A settled app's manifests are unloaded. More than fewObjects take a while to load, and stay until a poll.
	fewObjects = 25
)

// reconciler serves one Application, and is its only writer. One reconcile runs at a time.
type reconciler struct {
	key    Key
	worker *shardWorker
	// These are guarded by the worker's lock. again and againAs note what has come up during a reconcile.
	busy, again bool
	againAs     urgency
	// pollTurn is guarded by the lock of the worker's polls.
	pollTurn pollTurn

	// noticed is the newest version of the Application that was scheduled.
	noticed atomic.Pointer[noticedVersion]
	// begun says that the first reconcile has started. Until then, primed may be given the app's state.
	begun  atomic.Bool
	primed atomic.Pointer[store.Store]
	// lastRead is nil unless the last reconcile has got as far as the sources.
	lastRead atomic.Pointer[lastRead]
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
	told         toldVersion

	writer       statusWriter
	sources      sourceReader
	comparer     comparer
	tasks        taskTracker
	dependencies dependencyTracker
	diff         diffPublisher
}

// reconcile observes, decides, writes the Application once, and only then acts on what it wrote.
func (r *reconciler) reconcile(cause urgency) error {
	w := r.worker
	r.dirty.Store(false)
	var primed *store.Store
	if !r.begun.Swap(true) {
		primed = r.primed.Swap(nil)
	}
	live := w.apps.get(r.key)
	catalog := w.config.Settings.Catalog()
	w.clusters.Prune(catalog)
	if live != nil && w.config.Applications.shardOf(r.key) != w.index {
		r.requeueAt = time.Time{}
		return r.removeShardLabel(live)
	}
	if live == nil || !w.scope.serves(live, catalog) {
		if primed != nil && r.lastRead.Load() != nil {
			r.recall(primed, live, catalog)
		}
		return r.stopServing(live)
	}
	r.remember(live, primed)
	u := newUpdate(live, r.pushedAt.Load() != nil && cause != background)
	if noticed := r.noticed.Swap(nil); noticed != nil && noticed.live == live {
		u.noticedAt = noticed.at
	}
	if err := r.update(u, catalog); err != nil {
		return err
	}
	idle := u.read != nil && isSettled(u.next) && r.memory.tasks.current == nil
	if idle && (cause == background || r.size.Load() <= fewObjects) {
		r.memory.sources.unload(r.memory.target)
	}
	return nil
}

// isSettled reports whether an Application's status shows nothing left to do.
func isSettled(app *argo.Application) bool {
	status := app.Status
	return app.Idle() && app.Compared() && status.Sync.Status == argo.Synced &&
		status.Health.Status == string(health.Healthy)
}

func (r *reconciler) update(u *update, catalog *settings.Catalog) error {
	w := r.worker
	r.memory.writer.begin(u.live)
	defer r.prepareNext(u)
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
	r.tellObservers(cmp.Or(u.written, u.live))
	return nil
}

// tellObservers passes each version on once, and again after a change of the settings.
func (r *reconciler) tellObservers(live *manifest.Live) {
	told := toldVersion{live, r.worker.settingsChanges.Load()}
	if told == r.memory.told {
		return
	}
	r.memory.told = told
	for _, observer := range r.worker.observers {
		observer.Observe(live)
	}
}

type noticedVersion struct {
	live *manifest.Live
	at   time.Time
}

type toldVersion struct {
	live            *manifest.Live
	settingsChanges int64
}

// prepareNext says when the app is to be looked at again, and leaves what triage needs for that.
func (r *reconciler) prepareNext(u *update) {
	r.requeueAt = u.requeueAt
	r.lastRead.Store(u.read)
	if w := r.worker; u.poll.period > 0 {
		w.polls.add(w, u.poll, r)
	} else {
		w.polls.remove(r)
	}
}

// retryConflict leaves the next reconcile to the watch, which brings the newer version. The timer is only a backstop.
func (r *reconciler) retryConflict(u *update) error {
	r.failures = r.failures.Next(time.Now())
	u.requeue(r.failures.Until)
	return nil
}

// remember starts afresh for a new Application, and for one that has gone back in time, as after a restore of etcd.
// primed may be nil.
func (r *reconciler) remember(live *manifest.Live, primed *store.Store) {
	if m := r.memory; m != nil && m.uid == live.GetUID() && !m.writer.wentBack(live) {
		return
	}
	r.forget()
	r.memory = &memory{uid: live.GetUID(), store: primed}
	if primed == nil {
		r.memory.store = r.newStore()
	}
}

func (r *reconciler) newStore() *store.Store {
	w := r.worker
	s := store.ForApplication(w.config.Client, w.config.StateNamespace, w.scope.instance(r.key), r.key)
	s.Shard = w.label
	return s
}

// forget stops the work beside the reconciler, and drops its memory.
func (r *reconciler) forget() {
	if r.memory != nil {
		r.memory.tasks.stop()
		r.memory.sources.stop()
	}
	r.memory = nil
	r.lastRead.Store(nil)
	r.worker.polls.remove(r)
}

func (r *reconciler) failed() {
	r.dirty.Store(true)
	r.failures = r.failures.Next(time.Now())
	r.requeueAt = r.failures.Until
}

// isSkipped reports whether Argo CD leaves an Application alone.
func isSkipped(live *manifest.Live) bool { return live.Annotation(argo.SkipAnnotation) == "true" }
