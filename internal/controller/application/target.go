package application

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/argo/project"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/argo/window"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/controller/metrics"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
)

// renderSlotTime is how long a render keeps its slot. A longer one may be waiting for a host,
// and the renderer has a limit of its own for those that work.
const renderSlotTime = time.Second

// target is an app with its connections. It is never changed, so a task can keep it.
type target struct {
	key      Key
	app      *appspec.App
	catalog  *settings.Catalog
	conn     *cluster.Connection
	engine   *engine.App
	renderer *source.Renderer
	limits   *concurrencyLimits
	metrics  *metrics.Metrics
}

func newTarget(w *shardWorker, m *memory, application *argo.Application, catalog *settings.Catalog) (*target, error) {
	app, err := appspec.Resolve(application, catalog, w.scope.Namespace)
	if err != nil {
		return nil, err
	}
	conn, err := w.clusters.Connect(app.Cluster)
	if err != nil {
		return nil, err
	}
	user, err := app.User()
	if err != nil {
		return nil, err
	}
	client, err := conn.Client(user)
	if err != nil {
		return nil, err
	}
	t := &target{
		key:     policy.KeyOf(application),
		app:     app,
		catalog: catalog,
		conn:    conn,
		engine: &engine.App{
			Client: client,
			Cache:  conn.Cache,
			Store:  m.store,
			Memo:   &m.verdicts,
			Tuning: w.config.Tuning,
		},
		renderer: w.config.Renderer,
		limits:   w.limits,
		metrics:  w.config.Metrics,
	}
	app.Configure(t.engine)
	t.engine.Owner.Shard = w.label
	return t, nil
}

// state returns the app's stored state, or nil. Only a worker's first call makes a request.
func (t *target) state(ctx context.Context) (*state.State, error) { return t.engine.Store.Cached(ctx) }

func (t *target) windows(p *project.Project) window.Set {
	return window.For(p.SyncWindows, t.key.Name, t.app.Spec.Destination)
}

func (t *target) limitKey(work workKind, p priority) limitKey {
	return limitKey{work: work, cluster: t.app.Cluster.Server, priority: p}
}

// renderOptions vary a render.
type renderOptions struct {
	hard     bool
	priority priority
	// queued, if set, is called before the wait for a slot. What it returns is called after.
	queued func() (admitted func())
	// fetching, if set, holds the address that the render waits for.
	fetching *atomic.Pointer[string]
}

// source renders sources at revisions that do not move.
func (t *target) source(sources []argo.Source, revisions []string, o renderOptions) engine.Source {
	request := t.app.Request(t.engine.Client, sources, revisions)
	request.HardRefresh = o.hard
	request.Trace = !t.app.NeedsSignatures() // only a render checks a commit's signature
	if o.fetching != nil {
		request.Waiting = func(address string) (resume func()) {
			o.fetching.Store(&address)
			return func() { o.fetching.CompareAndSwap(&address, nil) }
		}
	}
	render := t.app.Source(t.renderer, request)
	key := t.limitKey(rendering, o.priority)
	key.repository = sources[0].RepoURL
	return func(ctx context.Context, release engine.Release) (rendered *engine.Rendered, err error) {
		admitted := func() {}
		if o.queued != nil {
			admitted = o.queued()
		}
		free, err := t.limits.acquire(ctx, key)
		if err != nil {
			return nil, err
		}
		admitted()
		t.metrics.Renders.Inc()
		defer free()
		defer time.AfterFunc(renderSlotTime, free).Stop()
		err = t.conn.Try(func() (err error) {
			rendered, err = render(ctx, release)
			return err
		})
		return rendered, err
	}
}

type compareOptions struct {
	priority priority
	// diffs has the server work out the diff of each object that differs.
	diffs bool
}

// compare holds the cluster against some manifests or, for nil, against the stored ones.
func (t *target) compare(ctx context.Context, d *engine.Desired, o compareOptions) (c *engine.Comparison, err error) {
	release, err := t.limits.acquire(ctx, t.limitKey(comparing, o.priority))
	if err != nil {
		return nil, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err = t.conn.Try(func() (err error) {
		if d == nil {
			c, err = t.engine.Status(ctx, o.diffs)
		} else {
			c, err = t.engine.Compare(ctx, d, o.diffs)
		}
		return err
	})
	return c, err
}

// drifted reports whether an object differs from what was last applied to it.
func (t *target) drifted(ctx context.Context, st *state.State) bool {
	// An app that has moved to another cluster has nothing there to heal.
	if last := policy.LastFull(st); last != nil && !strings.HasPrefix(last.Inputs, t.app.ClusterPrefix()) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	drifted, err := t.engine.Drifted(ctx)
	return drifted || err != nil // the self-heal reports the error
}
