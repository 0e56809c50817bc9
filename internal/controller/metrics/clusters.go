package metrics

import (
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/repo/remote"
)

func clusterDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"server"}, labels...), nil)
}

var (
	clusterInfo      = clusterDesc("argocd_cluster_info", "A cluster that apps deploy to.", "k8s_version", "name")
	clusterConnected = clusterDesc("argocd_cluster_connection_status", "1 if the last request was answered.",
		"k8s_version")
	clusterKinds   = clusterDesc("argocd_cluster_api_resources", "Kinds that are watched.")
	clusterObjects = clusterDesc("argocd_cluster_api_resource_objects", "Objects of apps in the cache.")
	clusterAge     = clusterDesc("argocd_cluster_cache_age_seconds", "Time since the cache was started.")
)

// Clusters reports the connections of the shards that a replica holds.
type Clusters struct {
	pools  sync.Map
	events *prometheus.CounterVec
}

func newClusters() *Clusters {
	return &Clusters{events: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "argocd_cluster_events_total",
		Help: "Changes of apps' objects that the cache took in.",
	}, []string{"server", "group", "kind"})}
}

// Add reports a pool, which has no connection yet, until Remove.
func (c *Clusters) Add(pool *cluster.Pool) {
	pool.OnEvent = func(server string, key manifest.Key) {
		c.events.WithLabelValues(serverLabel(server), key.Group, key.Kind).Inc()
	}
	c.pools.Store(pool, nil)
}

// Remove stops reporting a pool.
func (c *Clusters) Remove(pool *cluster.Pool) { c.pools.Delete(pool) }

// Describe is part of prometheus.Collector.
func (c *Clusters) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{clusterInfo, clusterConnected, clusterKinds, clusterObjects, clusterAge} {
		out <- desc
	}
	c.events.Describe(out)
}

// Collect is part of prometheus.Collector.
func (c *Clusters) Collect(out chan<- prometheus.Metric) {
	for server, s := range c.byServer() {
		gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
			labels = append([]string{server}, labels...)
			metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...)
			if err == nil { // a cluster Secret may hold bytes that no label can
				out <- metric
			}
		}
		gauge(clusterInfo, 1, s.Cache.Version, s.Name)
		gauge(clusterKinds, float64(s.Cache.Kinds))
		gauge(clusterObjects, float64(s.Cache.Objects))
		gauge(clusterAge, time.Since(s.Since).Seconds())
		if s.Cache.Connected {
			gauge(clusterConnected, 1, s.Cache.Version)
		} else if s.Cache.Asked {
			gauge(clusterConnected, 0, s.Cache.Version)
		}
	}
	c.events.Collect(out)
}

// byServer adds up the connections to each cluster: every shard has its own.
func (c *Clusters) byServer() map[string]cluster.Status {
	all := map[string]cluster.Status{}
	for pool := range c.pools.Range {
		for _, next := range pool.(*cluster.Pool).Statuses() {
			server := serverLabel(next.Server)
			if known, found := all[server]; found {
				next = merge(known, next)
			}
			all[server] = next
		}
	}
	return all
}

// serverLabel names a cluster without the credentials that its URL may hold. A cluster Secret may also hold bytes
// that no label can.
func serverLabel(server string) string { return strings.ToValidUTF8(remote.Redact(server), "?") }

func merge(a, b cluster.Status) cluster.Status {
	if !a.Cache.Asked || b.Cache.Asked && !b.Cache.Connected { // a failure shows
		a.Cache.Asked = b.Cache.Asked
		a.Cache.Connected = b.Cache.Connected
	}
	if b.Since.Before(a.Since) {
		a.Since = b.Since
	}
	a.Name = max(a.Name, b.Name)
	a.Cache.Version = max(a.Cache.Version, b.Cache.Version)
	a.Cache.Kinds = max(a.Cache.Kinds, b.Cache.Kinds)
	a.Cache.Objects += b.Cache.Objects
	return a
}
