// Package application reconciles Argo CD's Applications.
//
// A replica runs a shardWorker for each shard whose Lease it holds, and that runs a reconciler for each app.
// reconciler.go is the place to start: it observes, asks the package policy, writes the Application, and then acts.
// The scheduler decides which app goes first, after triage has found those that a commit has changed.
// Slow work runs beside the reconciler: a sourceReader resolves and renders, and a task changes the cluster.
package application

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/controller/metrics"
	"foresail.dev/foresail/internal/controller/recorder"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/run"
)

// Key names an Application.
type Key = policy.Key

// Config is what a Controller works with.
type Config struct {
	Client       *kube.Client
	Applications *Caches
	Settings     *settings.Watcher
	Renderer     *source.Renderer
	Metrics      *metrics.Metrics
	Log          *slog.Logger

	StateNamespace string
	Shards         int
	// SyncTimeout bounds an operation, and FetchTime a fetch.
	SyncTimeout, FetchTime time.Duration
	Tuning                 run.Tuning
}

// Observer hears of a shard's Applications. Its methods must not block.
type Observer interface {
	// Observe gets each version of an Application that a reconcile leaves, and so every status that is written, in order.
	// It gets the last one again after a change of the settings.
	Observe(live *manifest.Live)
	// Forget says that an Application is gone, or is not Foresail's.
	Forget(namespace, name string)
}

// Controller is one replica's part in reconciling Applications.
type Controller struct {
	config Config
	// workers has a place for each shard, which is empty unless this replica holds it.
	workers  []atomic.Pointer[shardWorker]
	limits   concurrencyLimits
	listings rateLimiter
}

// New returns a controller. The Applications must not be started yet.
func New(config Config) *Controller {
	c := &Controller{config: config, workers: make([]atomic.Pointer[shardWorker], config.Shards)}
	config.Applications.changed = c.applicationChanged
	config.Applications.wake = c.wake
	return c
}

// Serve reconciles the apps of a shard until the context ends, and returns once nothing of it writes any more.
func (c *Controller) Serve(ctx context.Context, index int, events *recorder.Recorder, observers ...Observer) {
	ctx, cancel := context.WithCancel(ctx)
	w := newShardWorker(ctx, c, index, events)
	w.observers = observers
	defer w.stop()
	defer cancel()
	err := w.list()
	if err == nil {
		c.workers[index].Store(w)
		err = w.run()
		c.workers[index].Store(nil)
	}
	if err != nil && ctx.Err() == nil {
		c.config.Log.Error("cannot serve a shard", "error", err)
	}
}

// workerOf returns nil for an app that is another replica's.
func (c *Controller) workerOf(key Key) *shardWorker {
	return c.workers[c.config.Applications.shardOf(key)].Load()
}

func (c *Controller) applicationChanged(key Key) {
	if w := c.workerOf(key); w != nil {
		w.queue.Add(key)
	}
}

func (c *Controller) wake(key Key) {
	if w := c.workerOf(key); w != nil {
		w.enqueue(key, 0)
	}
}

// SettingsChanged has every app reconciled, as any of them may depend on the change. It uses no informer.
func (c *Controller) SettingsChanged() {
	for i := range c.workers {
		if w := c.workers[i].Load(); w != nil {
			w.enqueueAll()
		}
	}
}

// Pushed has this replica's apps look at their repository, if their source has moved. That takes no write.
// It reports whether the replica has all shards.
func (c *Controller) Pushed(moves func(argo.Source) bool) (hasAll bool) {
	hasAll = true
	for i := range c.workers {
		if w := c.workers[i].Load(); w != nil {
			w.pushed(moves)
		} else {
			hasAll = false
		}
	}
	return hasAll
}
