package cluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// Status is how a connection stands.
type Status struct {
	Server, Name string
	Since        time.Time
	Cache        kube.Stats
}

// Statuses describes the pool's connections. It makes no request.
func (p *Pool) Statuses() (statuses []Status) {
	p.mu.Lock()
	open := slices.Collect(maps.Values(p.open))
	p.mu.Unlock()
	for _, conn := range open {
		status := conn.status
		status.Cache = conn.Cache.Stats()
		statuses = append(statuses, status)
	}
	return statuses
}

// cacheOptions adds OnEvent to the options of one cluster's cache.
func (p *Pool) cacheOptions(server string) kube.CacheOptions {
	options := p.cache
	if p.OnEvent != nil && options.OnChange != nil {
		options.OnChange = func(before, after *manifest.Live) {
			p.OnEvent(server, cmp.Or(after, before).Key())
			p.cache.OnChange(before, after)
		}
	}
	return options
}
