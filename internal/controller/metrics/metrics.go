// Package metrics holds the controller's Prometheus metrics, under Argo CD's names where it has the same.
package metrics

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// App is what the metrics say of one Application.
type App struct {
	Namespace, Name, Project    string
	Repo, Server, DestNamespace string
	Sync, Health, Operation     string
	Automated                   bool
	Conditions                  []string
	Labels                      map[string]string
}

// Metrics is one replica's registry.
type Metrics struct {
	*prometheus.Registry
	// Shards counts the shards that the replica holds.
	Shards        prometheus.Gauge
	Renders       prometheus.Counter
	Notifications *Notifications
	Git           *Git
	Clusters      *Clusters

	syncs, syncSeconds, heals *prometheus.CounterVec
	reconciles                *prometheus.HistogramVec
	apps, sets                sync.Map
}

func appLabels(more ...string) []string {
	return append([]string{"namespace", "name", "project"}, more...)
}

var (
	info = prometheus.NewDesc("argocd_app_info", "An Application and how it stands.",
		appLabels("autosync_enabled", "repo", "dest_server", "dest_namespace", "sync_status", "health_status",
			"operation"), nil)
	condition = prometheus.NewDesc("argocd_app_condition", "A condition that an Application has.",
		appLabels("condition"), nil)
)

// New returns an empty registry, for a replica that shares the given number of shards with the others.
func New(shards int) *Metrics {
	m := &Metrics{Registry: prometheus.NewRegistry(), Clusters: newClusters()}
	add := promauto.With(m.Registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, appLabels(labels...))
	}
	m.syncs = counter("argocd_app_sync_total", "Operations that have ended.", "dest_server", "phase", "dry_run")
	m.syncSeconds = counter("argocd_app_sync_duration_seconds_total", "Time that ended operations took.", "dest_server")
	m.heals = counter("foresail_app_healed_objects_total", "Objects that self-heal restored.")
	m.reconciles = add.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "argocd_app_reconcile",
		Help:    "Seconds that a look at an Application took.",
		Buckets: []float64{0.25, 0.5, 1, 2, 4, 8, 16},
	}, []string{"namespace", "dest_server"})
	m.Shards = add.NewGauge(prometheus.GaugeOpts{
		Name: "foresail_shards_held",
		Help: "Shards whose Lease this replica holds.",
	})
	m.Renders = add.NewCounter(prometheus.CounterOpts{
		Name: "foresail_renders_total",
		Help: "Renders of an Application's sources.",
	})
	m.Notifications = newNotifications(add)
	m.Git = newGit(add)
	add.NewGauge(prometheus.GaugeOpts{Name: "foresail_shards", Help: "Shards that must be held."}).Set(float64(shards))
	m.MustRegister(appCollector{&m.apps}, setCollector{m}, m.Clusters)
	return m
}

// Observe records how an app stands, after a look that took some time.
func (m *Metrics) Observe(a App, took time.Duration) {
	a.Server = serverLabel(a.Server)
	m.apps.Store([2]string{a.Namespace, a.Name}, a)
	m.reconciles.WithLabelValues(a.Namespace, a.Server).Observe(took.Seconds())
}

// Synced counts an operation that has ended.
func (m *Metrics) Synced(a App, phase string, dryRun bool, took time.Duration) {
	a.Server = serverLabel(a.Server)
	m.syncs.WithLabelValues(a.Namespace, a.Name, a.Project, a.Server, phase, strconv.FormatBool(dryRun)).Inc()
	m.syncSeconds.WithLabelValues(a.Namespace, a.Name, a.Project, a.Server).Add(max(took, 0).Seconds())
}

// Healed counts objects that were restored.
func (m *Metrics) Healed(a App, objects int) {
	m.heals.WithLabelValues(a.Namespace, a.Name, a.Project).Add(float64(objects))
}

// Forget drops the series of an app that is gone, or is another replica's now.
func (m *Metrics) Forget(namespace, name string) {
	m.apps.Delete([2]string{namespace, name})
	for _, vector := range []*prometheus.CounterVec{m.syncs, m.syncSeconds, m.heals} {
		vector.DeletePartialMatch(prometheus.Labels{"namespace": namespace, "name": name})
	}
}

type appCollector struct{ apps *sync.Map }

func (appCollector) Describe(out chan<- *prometheus.Desc) {
	out <- info
	out <- condition
}

func (c appCollector) Collect(out chan<- prometheus.Metric) {
	for _, value := range c.apps.Range {
		a := value.(App)
		out <- prometheus.MustNewConstMetric(info, prometheus.GaugeValue, 1, a.Namespace, a.Name, a.Project,
			strconv.FormatBool(a.Automated), a.Repo, a.Server, a.DestNamespace, a.Sync, a.Health, a.Operation)
		for _, name := range slices.Compact(slices.Sorted(slices.Values(a.Conditions))) {
			out <- prometheus.MustNewConstMetric(condition, prometheus.GaugeValue, 1, a.Namespace, a.Name, a.Project,
				name)
		}
	}
}
