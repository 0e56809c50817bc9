package service

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/store"
)

const (
	comparers = 4
	// settle gathers the changes of a rollout into one comparison.
	settle = 300 * time.Millisecond
	// recheck is how often to look at what sends no event: a kind that was not served, or a process that may have died.
	recheck = 10 * time.Second
)

// Directory keeps the summary of every app current, from watches.
type Directory struct {
	client *Client
	// objects serves the comparisons of command-line apps, which have no controller to make them.
	objects *kube.Cache
	// heads holds the keys of the state Secrets that are due for a comparison.
	heads workqueue.TypedDelayingInterface[manifest.Key]

	// stale has a function for each watch, which says why that is behind.
	stale []func() error

	mu sync.Mutex
	// rows is indexed by the key of an Application or of a state Secret. A summary is replaced, never changed.
	rows    map[manifest.Key]*Summary
	secrets map[manifest.Key]*manifest.Live
	// byLabel leads from an object's label to its app's state Secret.
	byLabel map[string]manifest.Key
	notices map[Kind]string
	changed chan struct{}
}

// NewDirectory follows the apps in a namespace, or in all for "", until the context ends.
// A user who may not list all gets those of the fallback namespace.
func (c *Client) NewDirectory(ctx context.Context, namespace, fallback string) (*Directory, error) {
	d := &Directory{
		client:  c,
		heads:   workqueue.NewTypedDelayingQueue[manifest.Key](),
		rows:    map[manifest.Key]*Summary{},
		changed: make(chan struct{}),
		secrets: map[manifest.Key]*manifest.Live{}, byLabel: map[string]manifest.Key{}, notices: map[Kind]string{},
	}
	context.AfterFunc(ctx, d.heads.ShutDown)
	d.objects = c.User.NewCache(ctx, kube.CacheOptions{
		Labels:   manifest.AppLabel,
		Shared:   true,
		OnChange: d.objectChanged,
	})
	handlers := map[Kind]func(before, after *manifest.Live){
		Application: d.applicationChanged,
		CommandLine: d.headChanged,
	}
	for kind, onChange := range handlers {
		informer, err := d.follow(ctx, queryFor(kind, namespace), onChange)
		if apierrors.IsForbidden(err) && namespace == "" {
			d.notices[kind] = fmt.Sprintf("%s are listed only in the namespace %s, "+
				"for lack of the right to list them everywhere", plural(kind), fallback)
			informer, err = d.follow(ctx, queryFor(kind, fallback), onChange)
		}
		switch {
		case apierrors.IsForbidden(err):
			d.notices[kind] = fmt.Sprintf("%s are not listed: %s", plural(kind), err)
		case err != nil && !apierrors.IsNotFound(err):
			return nil, err
		}
		d.stale = append(d.stale, informer.Stale)
		go func() {
			for kube.Sleep(ctx, recheck) == nil {
				_ = informer.Follow(ctx) // it asks nothing while the watch runs
			}
		}()
	}
	for range comparers {
		go d.work(ctx)
	}
	return d, nil
}

func queryFor(kind Kind, namespace string) kube.Query {
	if kind == Application {
		return kube.Query{Type: Applications, Namespace: namespace}
	}
	return kube.Query{Type: kube.Secrets, Namespace: namespace, Labels: store.HeadSelector}
}

func plural(kind Kind) string {
	if kind == Application {
		return "Applications"
	}
	return "Command-line apps"
}

func (d *Directory) follow(
	ctx context.Context, q kube.Query, onChange func(before, after *manifest.Live),
) (*kube.Informer, error) {
	informer := d.client.User.NewInformer(ctx, q)
	informer.OnChange = onChange
	return informer, informer.Follow(ctx)
}

// NewApplicationDirectory returns a directory of Applications alone, for a caller that already watches them.
// The caller reports each change to the function, and stale says why its watch is behind.
func NewApplicationDirectory(stale func() error) (*Directory, func(before, after *manifest.Live)) {
	d := &Directory{rows: map[manifest.Key]*Summary{}, changed: make(chan struct{}), stale: []func() error{stale}}
	return d, d.applicationChanged
}

// Snapshot returns the apps in no order, and a channel that closes at the next change.
// An unchanged app keeps its pointer.
func (d *Directory) Snapshot() (apps []*Summary, changed <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.rows)), d.changed
}

// Compared returns a command-line app's summary, or nil unless the directory has been able to compare it.
func (d *Directory) Compared(id ID) *Summary {
	head := kube.Secrets.At(id.Namespace, store.Name(engine.CommandLineOwner(id.Name, id.Namespace).Instance))
	d.mu.Lock()
	defer d.mu.Unlock()
	if row := d.rows[head.Key()]; row != nil && row.ID == id && row.Sync != argo.Unknown {
		return row
	}
	return nil
}

// Stale says why the directory may be missing changes now, or returns nil.
func (d *Directory) Stale() error {
	for _, stale := range d.stale {
		if err := stale(); err != nil {
			return err
		}
	}
	return nil
}

// Notices say which apps are missing from the directory, and why.
func (d *Directory) Notices() []string { return slices.Sorted(maps.Values(d.notices)) }

// set needs the lock.
func (d *Directory) set(key manifest.Key, summary *Summary) {
	if reflect.DeepEqual(d.rows[key], summary) {
		return
	}
	d.rows[key] = summary
	if summary == nil {
		delete(d.rows, key)
	}
	close(d.changed)
	d.changed = make(chan struct{})
}

func (d *Directory) applicationChanged(before, after *manifest.Live) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if after == nil {
		d.set(before.Key(), nil)
	} else if app, err := decode(after); err != nil {
		d.set(after.Key(), &Summary{
			ID:         ID{Application, after.GetNamespace(), after.GetName()},
			Conditions: []string{err.Error()},
		})
	} else {
		d.set(after.Key(), new(summarizeApplication(app)))
	}
}
