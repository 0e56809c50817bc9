package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// errChanged ends the life of a connection whose Secret was changed or deleted.
var errChanged = errors.New("the cluster's credentials changed")

// Pool holds the connections in use.
type Pool struct {
	// OnEvent, if set before the first Connect, hears of each change in a cache. It must not block.
	OnEvent func(server string, key manifest.Key)

	life  context.Context
	local *kube.Client
	cache kube.CacheOptions

	mu         sync.Mutex
	open       map[address]*Connection
	generation int64
}

type address struct{ server, config string }

func (c Cluster) address() address { return address{c.Server, c.config} }

// Connection is a client of one cluster, and the cache that its apps share.
type Connection struct {
	Cache *kube.Cache
	// Life ends when the cache stops being current.
	Life context.Context

	client *kube.Client
	end    context.CancelCauseFunc
	status Status
	users  sync.Map
	outage atomic.Pointer[outage]
}

type outage struct {
	err   error
	until time.Time
}

// Try does work on the cluster, unless other work has just found it unreachable.
// Finding that out takes minutes, so apps share the result.
func (c *Connection) Try(work func() error) error {
	const remembered = 10 * time.Second
	if known := c.outage.Load(); known != nil && time.Now().Before(known.until) {
		return known.err
	}
	err := work()
	unreachable, ok := errors.AsType[*kube.UnreachableError](err)
	if !ok {
		return err
	}
	// Only the cause is shared: the rest of the error may name this app's objects.
	c.outage.Store(&outage{unreachable, time.Now().Add(remembered)})
	return unreachable
}

// NewPool returns a pool whose watches end with the context.
func NewPool(life context.Context, local *kube.Client, cache kube.CacheOptions) *Pool {
	return &Pool{life: life, local: local, cache: cache, open: map[address]*Connection{}}
}

// Connect returns the connection to a cluster. It makes no request.
func (p *Pool) Connect(c Cluster) (*Connection, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.open[c.address()]; known != nil {
		return known, nil
	}
	client, err := c.newClient(p.local)
	if err != nil {
		return nil, fmt.Errorf("the cluster Secret %s: %w", c.secret, err)
	}
	conn := &Connection{client: client, status: Status{Server: c.Server, Name: c.Name, Since: time.Now()}}
	conn.Life, conn.end = context.WithCancelCause(p.life)
	conn.Cache = conn.client.NewCache(conn.Life, p.cacheOptions(c.Server))
	p.open[c.address()] = conn
	return conn, nil
}

// Prune closes the connections that the catalog no longer describes.
func (p *Pool) Prune(catalog *settings.Catalog) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if catalog.Generation <= p.generation {
		return
	}
	p.generation = catalog.Generation
	current := all(catalog)
	for a, conn := range p.open {
		if !slices.ContainsFunc(current, func(c Cluster) bool { return c.address() == a }) {
			conn.end(errChanged)
			delete(p.open, a)
		}
	}
}

// Client returns a client that impersonates a user or, for "", nobody.
func (c *Connection) Client(user string) (*kube.Client, error) {
	if user == "" {
		return c.client, nil
	}
	if known, ok := c.users.Load(user); ok {
		return known.(*kube.Client), nil
	}
	client, err := c.client.As(rest.ImpersonationConfig{UserName: user})
	if err == nil {
		c.users.Store(user, client)
	}
	return client, err
}
