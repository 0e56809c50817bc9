package kube

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/manifest"
)

// listReuse is how old a list may be for a watch to start from it.
const listReuse = 30 * time.Second

// Informer is the current result of one query: a list, then a watch once someone needs it.
//
// Unlike client-go's informers it can list without watching, returns a list's error to the caller, and shows a
// writer its own writes at once. Resource versions can go back, as after a restore of etcd, so a list always wins.
type Informer struct {
	// OnChange, if set before the first Load, hears of each change. Either object may be nil.
	// It must not block or use the informer.
	OnChange func(before, after *manifest.Live)
	// Keep, if set before the first Load, chooses the objects to hold. The others count as absent.
	Keep func(*manifest.Live) bool
	// Shrink, if set before the first Load, changes each object into a smaller form before it is held.
	// It may get an object twice.
	Shrink func(*manifest.Live)

	client *Client
	query  Query
	// life ends the watch.
	life context.Context
	// onDemand marks a Cache's informer. Every reader loads it first, and so learns of a failure.
	onDemand bool
	// listing admits one list at a time.
	listing chan struct{}
	// retry ends the backoff between two watches.
	retry chan struct{}

	mu    sync.Mutex
	items map[manifest.Key]*manifest.Live
	// unconfirmed holds the time of each Put that the watch has yet to report.
	unconfirmed map[manifest.Key]time.Time
	subscribers map[manifest.Key][]*Subscription
	// version is how far the server's history has been read.
	version string
	// listedAt is the time of the list that the next watch may start from. It is zero if there is none.
	listedAt time.Time
	// following is set while run is running, and current while its watch is too.
	following, current bool
	// staleSince is when the last watch ended, and failure is why it has not started again.
	staleSince time.Time
	failure    error
	// refusal is why the server turned the last watch request down.
	refusal error
}

// NewInformer returns an informer that lives until the context ends.
func (c *Client) NewInformer(life context.Context, q Query) *Informer {
	return &Informer{
		client:      c,
		query:       q,
		life:        life,
		listing:     make(chan struct{}, 1),
		retry:       make(chan struct{}, 1),
		items:       map[manifest.Key]*manifest.Live{},
		unconfirmed: map[manifest.Key]time.Time{},
		subscribers: map[manifest.Key][]*Subscription{},
	}
}

// Load makes the informer current. It lists, unless a watch keeps it so.
func (i *Informer) Load(ctx context.Context) error {
	return i.listUnless(ctx, func() bool { return i.current }, func() {})
}

// Follow keeps the informer current from now on.
func (i *Informer) Follow(ctx context.Context) error {
	fresh := func() bool { return i.current || !i.following && i.listedLately() }
	return i.listUnless(ctx, fresh, func() {
		switch {
		case !i.following:
			i.following = true
			go i.run()
		case !i.current:
			signal(i.retry)
		}
		i.current = true
	})
}

func (i *Informer) listedLately() bool { return time.Since(i.listedAt) < listReuse }

// listUnless lists unless the items are fresh, and then calls done. It calls both functions under the lock.
func (i *Informer) listUnless(ctx context.Context, fresh func() bool, done func()) error {
	select {
	case i.listing <- struct{}{}:
		defer func() { <-i.listing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if !fresh() {
		if err := i.list(ctx); err != nil {
			return err
		}
	}
	done()
	return nil
}

// list releases the lock while it waits for the server. No watch runs meanwhile.
func (i *Informer) list(ctx context.Context) error {
	began := time.Now()
	i.mu.Unlock()
	page, err := i.readList(ctx)
	i.mu.Lock()
	switch {
	case err == nil:
		if i.following {
			i.client.catalog.relists.Add(1)
		}
		i.replace(page, began)
		i.listedAt = time.Now()
	case apierrors.IsNotFound(err): // the kind is no longer served
		i.client.catalog.groups.Delete(i.query.Type.GroupVersion())
		i.replace(Page{}, began)
		i.listedAt = time.Time{}
	}
	i.failure = err
	return err
}

// Get returns one object, or nil.
func (i *Informer) Get(key manifest.Key) *manifest.Live {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.items[key]
}

// Items returns the objects in key order.
func (i *Informer) Items() []*manifest.Live {
	i.mu.Lock()
	defer i.mu.Unlock()
	items := make([]*manifest.Live, 0, len(i.items))
	for _, key := range slices.SortedFunc(maps.Keys(i.items), manifest.Key.Compare) {
		items = append(items, i.items[key])
	}
	return items
}

// signal wakes the reader of a channel that has room for one.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
