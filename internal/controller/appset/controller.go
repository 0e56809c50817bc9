// Package appset reconciles Argo CD's ApplicationSets.
//
// reconciler.go is the place to start: it runs the generators, asks the package policy, and writes what that decides.
package appset

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/generate/restapi"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/application"
	apppolicy "foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/controller/appset/policy"
	"foresail.dev/foresail/internal/controller/metrics"
	"foresail.dev/foresail/internal/controller/recorder"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/run"
)

const (
	// memberDelay gathers the changes of a set's Applications into one reconcile.
	memberDelay = 100 * time.Millisecond
	// definitionPoll is how often to ask again for sets that the cluster does not serve.
	definitionPoll = 30 * time.Second
)

// Type is the type of ApplicationSets.
var Type = application.SetType

type key = application.Key

// Config is what a Controller works with.
type Config struct {
	Client       *kube.Client
	Applications *application.Caches
	Settings     *settings.Watcher
	// Renderer is the Applications'. Generator reads Git for generators, and runs templates.
	Renderer, Generator *source.Renderer
	Metrics             *metrics.Metrics
	Log                 *slog.Logger

	// Scope is that of the Applications, but its OnlyMarked is about sets.
	Scope     application.Scope
	Threshold policy.Threshold
}

// Controller is one replica's part in reconciling ApplicationSets.
type Controller struct {
	config Config
	// leader is nil unless this replica serves the sets.
	leader atomic.Pointer[worker]
	apis   restapi.Pool
}

// New returns a controller. The Applications must not be started yet.
func New(config Config) *Controller {
	c := &Controller{config: config}
	config.Applications.OnChange = c.applicationChanged
	config.Applications.Needed = c.hasSets
	return c
}

func (c *Controller) hasSets() bool {
	w := c.leader.Load()
	return w != nil && slices.ContainsFunc(w.sets.Items(), c.config.serves)
}

// worker reconciles all sets while a Lease is held.
type worker struct {
	config *Config
	apis   *restapi.Pool
	events *recorder.Recorder
	sets   *kube.Informer
	queue  workqueue.TypedDelayingInterface[key]
	// reconcilers holds a *reconciler for each key.
	reconcilers sync.Map
}

// Serve reconciles the sets until the context ends, and returns once nothing of it writes any more.
// Each set has a goroutine, so a slow host holds up only the sets that read it.
func (c *Controller) Serve(ctx context.Context, events *recorder.Recorder) {
	w := &worker{config: &c.config, apis: &c.apis, events: events, queue: workqueue.NewTypedDelayingQueue[key]()}
	w.sets = c.config.Client.NewInformer(ctx, c.config.Scope.Query(Type))
	w.sets.Keep = func(live *manifest.Live) bool { return c.config.Scope.Includes(live.GetNamespace()) }
	w.sets.OnChange = func(before, after *manifest.Live) { w.queue.Add(keyOf(cmp.Or(after, before))) }
	c.leader.Store(w)
	defer c.leader.Store(nil)
	defer c.config.Metrics.ForgetSets()
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		defer w.queue.ShutDown()
		w.followSets(ctx)
		w.followSettings(ctx)
	})
	for {
		next, ended := w.queue.Get()
		if ended {
			return
		}
		running.Go(func() {
			defer w.queue.Done(next)
			w.reconcile(ctx, next)
		})
	}
}

// followSets waits for the CRD and the right to read sets. Applications are served without either.
func (w *worker) followSets(ctx context.Context) {
	for told := false; ctx.Err() == nil; told = true {
		switch err := w.sets.Follow(ctx); {
		case err == nil:
			return
		case told || ctx.Err() != nil:
		case apierrors.IsNotFound(err):
			w.config.Log.Info("the cluster does not serve ApplicationSets; to use them, install their CRD")
		default:
			w.config.Log.Warn("cannot read the ApplicationSets", "error", err)
		}
		_ = kube.Sleep(ctx, definitionPoll) // the loop checks the context
	}
}

func (w *worker) followSettings(ctx context.Context) {
	changed := make(chan struct{}, 1)
	defer w.config.Settings.Subscribe(changed)()
	for {
		for _, live := range w.sets.Items() {
			w.queue.AddAfter(keyOf(live), memberDelay)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (w *worker) reconcile(ctx context.Context, k key) {
	live := w.sets.Get(Type.At(k.Namespace, k.Name).Key())
	if live == nil || !w.config.serves(live) || ctx.Err() != nil {
		w.reconcilers.Delete(k)
		w.config.Metrics.ForgetSet(k.Namespace, k.Name)
		return
	}
	stored, _ := w.reconcilers.Load(k)
	r, _ := stored.(*reconciler)
	if r == nil || r.uid != live.GetUID() {
		r = &reconciler{worker: w, uid: live.GetUID()}
		w.reconcilers.Store(k, r)
	}
	var requeueAt time.Time
	err := run.Recover(func() (err error) {
		requeueAt, err = r.reconcile(ctx, live)
		return err
	})
	switch {
	case err == nil:
		r.failures = apppolicy.Backoff{}
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err): // the watch brings the news
		requeueAt = time.Now().Add(time.Second)
	case ctx.Err() == nil:
		w.config.Log.Warn("cannot reconcile an ApplicationSet", "applicationset", k.String(), "error", err)
		r.failures = r.failures.Next(time.Now())
		requeueAt = r.failures.Until
	}
	if !requeueAt.IsZero() {
		w.queue.AddAfter(k, time.Until(requeueAt))
	}
}

// serves reports whether a set is Foresail's. Argo CD's controller knows no annotation that would keep it away.
func (c *Config) serves(set *manifest.Live) bool {
	return c.Scope.Includes(set.GetNamespace()) && (set.Annotation(argo.ManagedAnnotation) == "true" ||
		!c.Scope.OnlyMarked && set.Annotation(argo.SkipAnnotation) != "true")
}

func (c *Controller) applicationChanged(before, after *manifest.Live) {
	w := c.leader.Load()
	for _, app := range []*manifest.Live{before, after} {
		if w == nil || app == nil {
			continue
		}
		if name := ownerOf(app); name != "" {
			w.queue.AddAfter(key{Namespace: app.GetNamespace(), Name: name}, memberDelay)
		}
	}
}

// ownerOf returns the name of an Application's set, or "".
func ownerOf(app *manifest.Live) string {
	for _, owner := range manifest.List(app.Object, "metadata", "ownerReferences") {
		if manifest.String(owner, "kind") == argo.SetKind.Kind && manifest.Field(owner, "controller") == true {
			return manifest.String(owner, "name")
		}
	}
	return ""
}

func keyOf(live *manifest.Live) key { return key{Namespace: live.GetNamespace(), Name: live.GetName()} }
