package application

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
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
	"foresail.dev/foresail/internal/sync/run"
)

// shardWorker serves one shard for as long as its Lease is held. All that it knows goes with it,
// so a later worker trusts nothing stale.
type shardWorker struct {
	name     string
	config   *Config
	limits   *concurrencyLimits
	listings *rateLimiter
	// life carries the Lease's guard.
	life        context.Context
	startedAt   time.Time
	queue       workqueue.TypedRateLimitingInterface[Key]
	clusters    *cluster.Pool
	events      *recorder.Recorder
	observers   []Observer
	orphanScans orphanScans
	// running counts the reconciles and the work beside them.
	running sync.WaitGroup

	mu sync.Mutex
	// reconcilers is indexed by the label of the apps' objects.
	reconcilers map[string]*reconciler
}

func newShardWorker(life context.Context, c *Controller, index int, events *recorder.Recorder) *shardWorker {
	w := &shardWorker{
		name:        fmt.Sprintf("shard-%d", index+1),
		config:      &c.config,
		limits:      &c.limits,
		listings:    &c.listings,
		life:        life,
		startedAt:   time.Now(),
		events:      events,
		reconcilers: map[string]*reconciler{},
	}
	w.queue = workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.DefaultTypedItemBasedRateLimiter[Key](), workqueue.TypedRateLimitingQueueConfig[Key]{Name: w.name})
	w.clusters = cluster.NewPool(life, c.config.Client, kube.CacheOptions{
		Labels:   manifest.AppLabel,
		Shared:   true,
		OnChange: w.objectChanged,
		Keep: func(live *manifest.Live) bool {
			return shard.Of(live.Label(manifest.AppLabel), c.config.Shards) == index
		},
	})
	c.config.Metrics.Clusters.Add(w.clusters)
	return w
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
	return loop.Start(w.life)
}

func (w *shardWorker) stop() {
	w.queue.ShutDown()
	w.running.Wait()
	w.config.Metrics.Clusters.Remove(w.clusters)
	for _, r := range w.all() {
		w.config.Metrics.Forget(r.key.Namespace, r.key.Name)
	}
}

// Reconcile starts an app's reconcile and returns. That may wait on a dead host, so it must not hold the queue:
// concurrency limits bound the work instead.
func (w *shardWorker) Reconcile(_ context.Context, key Key) (reconcile.Result, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	label := w.config.Applications.label(key)
	r := w.reconcilers[label]
	if r == nil {
		r = &reconciler{key: key, worker: w}
		w.reconcilers[label] = r
	}
	r.again = r.busy
	if !r.busy {
		r.busy = true
		w.running.Go(func() { w.process(r) })
	}
	return reconcile.Result{}, nil
}

func (w *shardWorker) process(r *reconciler) {
	if err := run.Recover(r.reconcile); err != nil && w.life.Err() == nil {
		w.config.Log.Error("cannot reconcile", "application", r.key.String(), "error", err)
		r.failed()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	r.busy = false
	switch {
	case r.again:
		w.queue.Add(r.key)
	case r.requeueAt.IsZero():
		delete(w.reconcilers, w.config.Applications.label(r.key))
	default:
		w.queue.AddAfter(r.key, time.Until(r.requeueAt))
	}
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
	if r := w.find(w.config.Applications.label(key)); r != nil {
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
	for _, r := range w.all() {
		w.enqueue(r.key, together)
	}
}

// pushed asks for a reconcile that looks at the repository.
func (w *shardWorker) pushed(key Key) {
	if r := w.find(w.config.Applications.label(key)); r != nil {
		r.pushedAt.Store(new(time.Now()))
	}
	w.enqueue(key, 0)
}

func (w *shardWorker) objectChanged(before, after *manifest.Live) {
	for _, live := range []*manifest.Live{before, after} {
		if live == nil {
			continue
		}
		if r := w.find(live.Label(manifest.AppLabel)); r != nil {
			w.enqueueOnce(r, 100*time.Millisecond+perObject(int(r.size.Load()), 300*time.Microsecond))
		}
	}
}

// perObject scales a delay, as a larger app takes longer to compare and to write.
func perObject(objects int, delay time.Duration) time.Duration {
	return time.Duration(min(objects, maxResources)) * delay
}
