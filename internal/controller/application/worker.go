package application

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/controller/recorder"
	"foresail.dev/foresail/internal/controller/shard"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// shardWorker serves one shard for as long as its Lease is held. All that it knows goes with it,
// so a later worker trusts nothing stale.
type shardWorker struct {
	name  string
	index int
	// label marks the shard's Applications, objects and states. It is empty if there is only one shard.
	label    string
	config   *Config
	scope    Scope
	limits   *concurrencyLimits
	listings *rateLimiter
	// life carries the Lease's guard.
	life      context.Context
	startedAt time.Time
	// apps has the shard's Applications, and listed says that it has read them.
	apps   *Applications
	listed atomic.Bool

	queue       workqueue.TypedRateLimitingInterface[Key]
	scheduler   *scheduler
	polls       polls
	clusters    *cluster.Pool
	events      *recorder.Recorder
	observers   []Observer
	orphanScans orphanScans
	// settingsChanges counts the calls of enqueueAll.
	settingsChanges atomic.Int64

	// running counts the reconciles and the work beside them. Once stopped is set, nothing is added.
	running  sync.WaitGroup
	stopping sync.RWMutex
	stopped  bool

	mu sync.Mutex
	// reconcilers is indexed by the label of the apps' objects.
	reconcilers map[string]*reconciler
}

func newShardWorker(life context.Context, c *Controller, index int, events *recorder.Recorder) *shardWorker {
	shards := c.config.Shards
	w := &shardWorker{
		name:        fmt.Sprintf("shard-%d", index+1),
		index:       index,
		label:       shard.Label(index, shards),
		config:      &c.config,
		scope:       c.config.Applications.scope,
		limits:      &c.limits,
		listings:    &c.listings,
		life:        life,
		startedAt:   time.Now(),
		scheduler:   newScheduler(),
		events:      events,
		reconcilers: map[string]*reconciler{},
	}
	w.queue = workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.DefaultTypedItemBasedRateLimiter[Key](), workqueue.TypedRateLimitingQueueConfig[Key]{Name: w.name})
	w.clusters = cluster.NewPool(life, c.config.Client, kube.CacheOptions{
		Labels:   shard.Selector(manifest.AppLabel, manifest.ShardLabel, index, shards),
		Shared:   true,
		OnChange: w.objectChanged,
		Keep:     func(live *manifest.Live) bool { return shard.Of(live.Label(manifest.AppLabel), shards) == index },
	})
	c.config.Metrics.Clusters.Add(w.clusters)
	return w
}

// list reads the shard's Applications. It fails only when the worker's life ends.
func (w *shardWorker) list() (err error) {
	w.apps = w.config.Applications.ofShard(w.life, w.index, func(key Key) {
		if w.listed.Load() { // takeOver sees to those of the first list
			w.queue.Add(key)
		}
	})
	for err = w.apps.follow(w.life); err != nil; err = w.apps.follow(w.life) {
		if ended := kube.Sleep(w.life, time.Second); ended != nil {
			return ended
		}
		w.config.Log.Error("cannot serve a shard yet", "error", err)
	}
	w.listed.Store(true)
	return nil
}

// run works through the queue until the worker's life ends.
func (w *shardWorker) run() error {
	loop, err := controller.NewTypedUnmanaged(w.name, controller.TypedOptions[Key]{
		Reconciler:         w,
		SkipNameValidation: new(true),
		Logger:             logr.FromSlogHandler(w.config.Log.Handler()).V(1),
		NewQueue: func(string, workqueue.TypedRateLimiter[Key]) workqueue.TypedRateLimitingInterface[Key] {
			return w.queue
		},
	})
	if err != nil {
		return err
	}
	w.spawn(w.takeOver)
	w.spawn(func() { w.scheduler.run(w.life) })
	return loop.Start(w.life)
}

// spawn runs a function that stop waits for. Once the worker has stopped, it does nothing.
func (w *shardWorker) spawn(work func()) {
	w.stopping.RLock()
	defer w.stopping.RUnlock()
	if !w.stopped {
		w.running.Go(work)
	}
}

func (w *shardWorker) stop() {
	w.queue.ShutDown()
	w.stopping.Lock()
	w.stopped = true
	w.stopping.Unlock()
	w.running.Wait()
	w.config.Metrics.Clusters.Remove(w.clusters)
	for _, r := range w.all() {
		w.config.Metrics.Forget(r.key.Namespace, r.key.Name)
	}
}

// Reconcile hands an app to the scheduler and returns. Its reconcile may wait on a dead host, so it must not hold the
// queue.
func (w *shardWorker) Reconcile(_ context.Context, key Key) (reconcile.Result, error) {
	w.schedule(key, notDue)
	return reconcile.Result{}, nil
}

func (w *shardWorker) reconcilerOf(key Key) *reconciler {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lockedReconcilerOf(key)
}

func (w *shardWorker) lockedReconcilerOf(key Key) *reconciler {
	label := w.scope.label(key)
	if w.reconcilers[label] == nil {
		w.reconcilers[label] = &reconciler{key: key, worker: w}
	}
	return w.reconcilers[label]
}

func (w *shardWorker) find(label string) *reconciler {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.reconcilers[label]
}

func (w *shardWorker) all() []*reconciler {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.reconcilers))
}

// enqueue asks for a reconcile, for a cause that the Application itself does not show.
func (w *shardWorker) enqueue(key Key, after time.Duration) {
	if r := w.find(w.scope.label(key)); r != nil {
		r.dirty.Store(true)
	}
	w.queue.AddAfter(key, after)
}

// enqueueOnce is enqueue for causes that come in floods.
func (w *shardWorker) enqueueOnce(r *reconciler, after time.Duration) {
	if !r.dirty.Swap(true) {
		w.queue.AddAfter(r.key, after)
	}
}

func (w *shardWorker) enqueueAll() {
	const together = 100 * time.Millisecond
	w.settingsChanges.Add(1)
	for _, r := range w.all() {
		w.enqueue(r.key, together)
	}
}

func (w *shardWorker) objectChanged(before, after *manifest.Live) {
	for _, live := range []*manifest.Live{before, after} {
		if live == nil {
			continue
		}
		// An app's first reconcile is due in any case.
		if r := w.find(live.Label(manifest.AppLabel)); r != nil && r.begun.Load() {
			w.enqueueOnce(r, 100*time.Millisecond+perObject(int(r.size.Load()), 300*time.Microsecond))
		}
	}
}

// perObject scales a delay, as a larger app takes longer to compare and to write.
func perObject(objects int, delay time.Duration) time.Duration {
	return time.Duration(min(objects, maxResources)) * delay
}
