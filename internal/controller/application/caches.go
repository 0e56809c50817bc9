package application

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/controller/shard"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// idleTime is how long a replica with several shards keeps all Applications after their last use.
const idleTime = time.Minute

// Caches holds a replica's Applications. With one shard, that is all of them. With more, each shard has a cache of its
// own, and the one of all Applications exists only while something needs it.
type Caches struct {
	// OnChange, if set before Start, hears of each change in the cache of all. Either object may be nil.
	// It must not block. Needed, if set, keeps that cache for as long as it reports true.
	OnChange func(before, after *manifest.Live)
	Needed   func() bool

	life   context.Context
	client *kube.Client
	scope  Scope
	shards int
	// changed hears of a change that concerns an app's own reconciler, and wake of one that an app has watched for.
	changed, wake func(Key)

	mu   sync.Mutex
	all  *Applications
	used bool
}

// NewCaches returns caches whose watches end with the context.
func NewCaches(life context.Context, client *kube.Client, scope Scope, shards int) *Caches {
	return &Caches{life: life, client: client, scope: scope, shards: shards}
}

// Start reads the Applications or, with several shards, makes sure that they can be read.
func (c *Caches) Start(ctx context.Context) (err error) {
	if c.shards == 1 {
		_, err = c.All(ctx)
		return err
	}
	_, err = c.client.ListMetadata(ctx, c.scope.Query(Type), 1, "")
	return explainList(err)
}

func explainList(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return errors.New("the cluster does not serve Applications: install the CRDs first")
	case err != nil:
		return fmt.Errorf("read the Applications: %w", err)
	}
	return nil
}

// All returns the cache of all Applications. It stays current for at least idleTime.
func (c *Caches) All(ctx context.Context) (*Applications, error) {
	all := c.useAll()
	return all, all.follow(ctx)
}

func (c *Caches) useAll() *Applications {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used = true
	if c.all == nil {
		c.all = c.newAll()
	}
	return c.all
}

func (c *Caches) newAll() *Applications {
	life, stop := context.WithCancel(c.life)
	all := newApplications(life, c.client, c.scope, "")
	all.wake = c.wake
	all.informer.OnChange = func(before, after *manifest.Live) {
		if c.OnChange != nil {
			c.OnChange(before, after)
		}
		key := keyOf(cmp.Or(after, before))
		if c.shards == 1 {
			c.changed(key)
		}
		all.wakeWatchersOf(key)
	}
	go func() {
		defer stop()
		c.awaitIdle(all)
	}()
	return all
}

// awaitIdle returns once the cache of all Applications has been given up.
func (c *Caches) awaitIdle(all *Applications) {
	for kube.Sleep(c.life, idleTime) == nil {
		// An app that still waits for another asks for the cache again.
		needed := c.shards == 1 || c.Needed != nil && c.Needed() || all.wakeAllWatchers()
		c.mu.Lock()
		idle := !needed && !c.used
		c.used = false
		if idle {
			c.all = nil
		}
		c.mu.Unlock()
		if idle {
			return
		}
	}
}

// Put records the reply to a write in the cache of all Applications, if there is one.
func (c *Caches) Put(written *manifest.Live) {
	c.mu.Lock()
	all := c.all
	c.mu.Unlock()
	if all != nil {
		all.informer.Put(written)
	}
}

// List asks the API server, for a decision that cannot be undone.
func (c *Caches) List(ctx context.Context) ([]*manifest.Live, error) {
	return c.scope.list(ctx, c.client)
}

// ofShard returns a cache that has a shard's Applications, and any other that is wrongly marked as one of them.
func (c *Caches) ofShard(life context.Context, index int, changed func(Key)) *Applications {
	if c.shards == 1 {
		return c.useAll()
	}
	own := newApplications(life, c.client, c.scope, shard.Selector("", manifest.AppShardLabel, index, c.shards))
	label := shard.Label(index, c.shards)
	own.informer.Keep = func(live *manifest.Live) bool {
		mine := c.shardOf(keyOf(live)) == index || live.Label(manifest.AppShardLabel) == label
		return mine && c.scope.Includes(live.GetNamespace())
	}
	own.informer.OnChange = func(before, after *manifest.Live) { changed(keyOf(cmp.Or(after, before))) }
	return own
}

func (c *Caches) shardOf(key Key) int { return shard.Of(c.scope.label(key), c.shards) }

// refresh has whoever serves an Application look at its repository again. One that is gone is no error.
func (c *Caches) refresh(ctx context.Context, key Key) error {
	all, err := c.All(ctx)
	if err != nil {
		return err
	}
	if live := all.get(key); live != nil {
		return all.refresh(ctx, live)
	}
	return nil
}
