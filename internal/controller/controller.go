// Package controller wires a replica together: its watches, Leases, probes, metrics and webhooks.
// The reconcilers are in the packages below it.
package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/application"
	"foresail.dev/foresail/internal/controller/appset"
	"foresail.dev/foresail/internal/controller/metrics"
	"foresail.dev/foresail/internal/controller/notify"
	"foresail.dev/foresail/internal/controller/recorder"
	"foresail.dev/foresail/internal/controller/shard"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/source"
)

// replica is one process of the controller.
type replica struct {
	options Options
	// name names the process in Leases and Events.
	name         string
	client       *kube.Client
	settings     *settings.Watcher
	renderer     *source.Renderer
	metrics      *metrics.Metrics
	applications *application.Caches
	reconcilers  *application.Controller
	// notifier is nil if notifications are off.
	notifier *notify.Notifier
	// sets is nil if no ApplicationSet is served.
	sets *appset.Controller
	// generator reads Git with the logins that a set's generators may use.
	generator *source.Renderer
	// ready says that the Applications and the settings have been read.
	ready atomic.Bool
}

// Run serves Applications until the context ends. Operations that are under way then are left for the next leader.
// The running binary must answer source.ChildCommand.
func Run(ctx context.Context, config *rest.Config, o Options) error {
	if err := o.check(); err != nil {
		return err
	}
	client, err := kube.New(config)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := newReplica(ctx, client, o)
	defer r.renderer.Close()
	defer r.generator.Close()
	if err := r.metrics.ExportLabels(o.MetricsLabels); err != nil {
		return fmt.Errorf("--metrics-application-labels: %w", err)
	}
	mgr, err := r.newManager(ctx, config)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newReplica(life context.Context, client *kube.Client, o Options) *replica {
	host, _ := os.Hostname()
	r := &replica{
		options: o,
		name:    host + "-" + strings.ToLower(rand.Text()[:5]),
		client:  client,
		metrics: metrics.New(o.Shards),
	}
	r.settings = settings.NewWatcher(life, client, o.Namespace, func() { r.reconcilers.SettingsChanged() })
	rendering := source.Options{
		CacheDir:   o.CacheDir,
		Limits:     o.Limits,
		Plugins:    o.Plugins,
		AllowLocal: o.AllowLocal,
		Isolate:    true,

		OnGitRequest: r.metrics.Git.Observe,
	}
	r.renderer = source.New(settings.WithRepositories(rendering, r.settings.Catalog))
	r.applications = application.NewCaches(life, client, o.scope(), o.Shards)
	r.reconcilers = application.New(application.Config{
		Client:         client,
		Applications:   r.applications,
		Settings:       r.settings,
		Renderer:       r.renderer,
		Metrics:        r.metrics,
		Log:            o.Log,
		StateNamespace: r.stateNamespace(),
		Shards:         o.Shards,
		SyncTimeout:    o.SyncTimeout,
		FetchTime:      o.Limits.FetchTime,
		Tuning:         o.Tuning,
	})
	r.setUpNotifications(life)
	r.generator = source.New(settings.ForGenerators(rendering, r.settings.Catalog))
	if choice := cmp.Or(o.ApplicationSets, o.Applications); choice != None {
		r.sets = r.newSetController(choice == Marked)
	}
	return r
}

func (r *replica) newSetController(onlyMarked bool) *appset.Controller {
	scope := r.options.scope()
	scope.OnlyMarked = onlyMarked
	return appset.New(appset.Config{
		Client:       r.client,
		Applications: r.applications,
		Settings:     r.settings,
		Renderer:     r.renderer,
		Generator:    r.generator,
		Metrics:      r.metrics,
		Log:          r.options.Log,
		Scope:        scope,
		Threshold:    r.options.DeletionThreshold,
	})
}

// serve reads the Applications and the settings, and then competes for shards.
func (r *replica) serve(ctx context.Context) error {
	o := r.options
	if err := r.client.CheckVersion(ctx); err != nil {
		return err
	}
	if err := r.applications.Start(ctx); err != nil {
		return err
	}
	if err := r.settings.Follow(ctx); err != nil {
		return err
	}
	if err := r.followNotifications(ctx); err != nil {
		return err
	}
	if err := r.followRelay(ctx); err != nil {
		return err
	}
	r.ready.Store(true)
	o.Log.Info("watching Applications", "replica", r.name, "namespace", o.Namespace, "applications", o.Applications)
	election := &shard.Replica{
		Client:    r.client,
		Namespace: o.Namespace,
		Name:      r.name,
		Count:     o.Shards,
		Duration:  o.LeaseDuration,
		Log:       o.Log,
		Work:      r.serveShard,
	}
	return election.Run(ctx)
}

// serveShard does a shard's work while its Lease is held. The first shard also has the work that is not an app's.
func (r *replica) serveShard(ctx context.Context, index int) {
	r.metrics.Shards.Inc()
	defer r.metrics.Shards.Dec()
	component := corev1.EventSource{Component: application.FieldManager, Host: r.name}
	events := recorder.New(ctx, r.client, component, r.options.Log)
	var running sync.WaitGroup
	defer running.Wait()
	if index == 0 {
		running.Go(func() { r.warnOfSettings(ctx, events) })
		running.Go(func() { r.removeLeftStates(ctx) })
	}
	if index == 0 && r.sets != nil {
		running.Go(func() { r.sets.Serve(ctx, events) })
	}
	if index == 0 && r.options.Applications == All { // beside Argo CD, that knows better which Applications there are
		running.Go(func() { r.releaseProjects(ctx) })
	}
	r.serveApplications(ctx, index, events)
}
