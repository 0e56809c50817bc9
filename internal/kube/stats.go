package kube

// Stats is what a cache knows of its cluster, without a request.
type Stats struct {
	// Version is empty until the cluster has told it.
	Version string
	// Asked says that a request has ended, and Connected that the last one was answered and its credentials accepted.
	Asked, Connected bool
	Kinds, Objects   int
}

// Stats describes the cache and its cluster.
func (c *Cache) Stats() (stats Stats) {
	if version := c.client.catalog.version.Load(); version != nil {
		stats.Version = *version
	}
	if connected := c.client.catalog.connected.Load(); connected != nil {
		stats.Asked = true
		stats.Connected = *connected
	}
	kinds := map[Type]bool{}
	for _, informer := range c.all() {
		kinds[informer.query.Type] = true
		informer.mu.Lock()
		stats.Objects += len(informer.items)
		informer.mu.Unlock()
	}
	stats.Kinds = len(kinds)
	return stats
}
