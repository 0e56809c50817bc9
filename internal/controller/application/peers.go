package application

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
)

const (
	// peerTimeout bounds the wait for other apps to look at a commit.
	peerTimeout = 30 * time.Second
	// peerListReuse is how long one list of the Applications serves a task's deletions.
	peerListReuse = 2 * time.Second
)

// peers answers a task's question whether another app ships an object that it is about to delete.
// That spares an object which a commit has moved, whichever of the two apps syncs first.
type peers struct {
	apps   *Applications
	worker *shardWorker
	target *target

	commit    policy.Commit
	refreshed sets.Set[Key]
	// outOfSync serves the objects that hold no data. It is read once, from the cache.
	outOfSync []policy.Peer
	// all serves the others, and comes from the API server.
	all      []policy.Peer
	listedAt time.Time
	// askedParents and askedAll say which peers were asked to look at the commit.
	askedParents, askedAll bool
	// pendingSet is a set that may yet generate an app from the commit.
	pendingSet engine.OtherApp
}

func newPeers(apps *Applications, t *target) *peers {
	commit := policy.Commit{App: t.key, Sources: t.app.Spec.AllSources()}
	return &peers{apps: apps, target: t, commit: commit, refreshed: sets.New[Key]()}
}

// unlisted stands for the other apps while they cannot be read.
var unlisted = engine.OtherApp{Name: "(the Applications cannot be listed)", Pending: true}

// shippedBy returns the function that a task asks before each deletion.
func shippedBy(w *shardWorker, t *target) func(context.Context, plan.Leaving) engine.OtherApp {
	var mu sync.Mutex
	p := newPeers(nil, t)
	p.worker = w
	return func(ctx context.Context, object plan.Leaving) engine.OtherApp {
		mu.Lock()
		defer mu.Unlock()
		apps, err := w.config.Applications.All(ctx)
		if err != nil {
			return unlisted
		}
		p.apps = apps
		return p.shippedBy(ctx, object)
	}
}

func (p *peers) shippedBy(ctx context.Context, object plan.Leaving) engine.OtherApp {
	if !object.TakesData {
		if p.outOfSync == nil {
			p.refreshNeighbours(ctx)
			p.outOfSync = p.describe(slices.DeleteFunc(p.apps.Items(), isNotOutOfSync))
		}
		return policy.ShippedBy(object, p.commit, p.outOfSync).App
	}
	isChild := policy.MakesApplications(object.Key)
	if !p.askedAll && (!isChild || !p.askedParents) {
		if self := p.apps.get(p.target.key); self != nil {
			p.commit.Dropped = policy.DroppedChildren(decode(self))
		}
		if !isChild {
			p.pendingSet = p.apps.refreshSets(ctx, p.commit)
		}
		concerned := func(peer policy.Peer) bool { return p.commit.CouldGive(object.Key, peer) }
		p.refresh(ctx, p.apps.Items(), concerned, time.Now().Add(-peerListReuse))
		p.askedParents = true
		p.askedAll = !isChild
		p.listedAt = time.Time{}
	}
	if time.Since(p.listedAt) > peerListReuse {
		items, err := p.apps.scope.list(ctx, p.apps.client)
		if err != nil {
			return unlisted
		}
		p.all = p.describe(items)
		p.listedAt = time.Now()
	}
	if other := policy.ShippedBy(object, p.commit, p.all).App; other.Name != "" || isChild {
		return other
	}
	return p.pendingSet
}

func isNotOutOfSync(live *manifest.Live) bool {
	var status struct {
		Sync struct{ Status string }
	}
	_ = argo.Convert(live.Object["status"], &status) // what cannot be read lists no objects either
	return status.Sync.Status != argo.OutOfSync
}

// refreshNeighbours refreshes the peers that have the same destination.
func (p *peers) refreshNeighbours(ctx context.Context) {
	elsewhere := func(live *manifest.Live) bool {
		namespace := manifest.String(live.Object, "spec", "destination", "namespace")
		return namespace != p.target.app.Spec.Destination.Namespace
	}
	neighbour := func(peer policy.Peer) bool { return peer.SameCluster && p.commit.Concerns(peer) }
	p.refresh(ctx, slices.DeleteFunc(p.apps.Items(), elsewhere), neighbour, time.Time{})
}

// refresh has the chosen peers that Foresail serves look at the commit, and waits a while for their answers.
// The commit is where the app's branches stand, by a listing no older than notBefore.
func (p *peers) refresh(
	ctx context.Context, among []*manifest.Live, choose func(policy.Peer) bool, notBefore time.Time,
) {
	chosen := slices.DeleteFunc(p.describe(among), func(peer policy.Peer) bool {
		return policy.KeyOf(peer.App) == p.target.key || !choose(peer)
	})
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	if app := p.target.app; len(chosen) > 0 && app.CheckSources(p.commit.Sources) == nil {
		// Without the revisions, every peer counts as behind.
		p.commit.Revisions, _ = app.Revisions(ctx, p.target.renderer, p.commit.Sources, notBefore)
	}
	var awaited []Key
	commits := newTriage(p.target.renderer, time.Now()) // a peer may have a listing of its own, as with another login
	for _, peer := range chosen {
		key := policy.KeyOf(peer.App)
		live := p.apps.get(key)
		if live == nil || !p.apps.scope.serves(live, p.target.catalog) {
			continue
		}
		behind := !p.refreshed.Has(key) && p.commit.IsAheadOf(peer.App)
		if behind && (commits.confirmsStatus(ctx, p.worker, peer.App) || p.apps.refresh(ctx, live) == nil) {
			p.refreshed.Insert(key)
		}
		if p.refreshed.Has(key) || peer.AwaitsComparison() {
			awaited = append(awaited, key)
		}
	}
	// A peer that does not answer in time counts as not compared.
	_ = p.apps.await(ctx, func() bool {
		for len(awaited) > 0 && !p.awaitsComparison(awaited[0]) {
			awaited = awaited[1:]
		}
		return len(awaited) == 0
	})
}

func (p *peers) awaitsComparison(key Key) bool {
	live := p.apps.get(key)
	if live == nil || live.Deleting() {
		return false
	}
	app := decode(live)
	return policy.Peer{App: app}.AwaitsComparison() && !app.Status.HasCondition(argo.SlowSourceWarning)
}

// describe never returns nil. An app that is being deleted ships nothing.
func (p *peers) describe(items []*manifest.Live) []policy.Peer {
	peers := []policy.Peer{}
	for _, live := range items {
		if live.Deleting() {
			continue
		}
		destination, err := clusterOf(live, p.target.catalog)
		peers = append(peers, policy.Peer{
			App:         decode(live),
			Instance:    p.apps.scope.instance(keyOf(live)),
			SameCluster: err == nil && destination.Server == p.target.app.Cluster.Server,
			Refreshed:   p.refreshed.Has(keyOf(live)),
		})
	}
	return peers
}

// heldPrunes says, from the cache alone, which objects a sync would not prune for another app's sake.
// It has the app reconciled when that one changes.
func heldPrunes(apps *Applications, t *target, s *policy.Snapshot) map[manifest.Key]plan.OtherApp {
	keys := sets.New(policy.ToPrune(s.Comparison)...)
	p := newPeers(apps, t)
	items := apps.Items()
	for _, live := range items {
		// One that is only behind holds nothing up, as the sync refreshes it.
		if apps.scope.serves(live, t.catalog) {
			p.refreshed.Insert(keyOf(live))
		}
	}
	peers := p.describe(items)
	p.commit.Revisions = s.Desired.Revisions
	p.commit.Dropped = policy.DroppedChildren(s.App)
	held := map[manifest.Key]plan.OtherApp{}
	for _, r := range s.Comparison.Resources {
		if !keys.Has(r.Key) {
			continue
		}
		blocker := policy.ShippedBy(plan.Leaving{Key: r.Key, TakesData: plan.TakesData(r.Live)}, p.commit, peers)
		if blocker.App.Name == "" {
			continue
		}
		held[r.Key] = blocker.App
		apps.watch(blocker.Watch, t.key)
		if !slices.Contains(items, apps.get(blocker.Watch)) {
			apps.wake(t.key) // it has changed before the watch was set
		}
	}
	return held
}

// takenObjects finds the app's objects that another app has taken over, and still ships.
func takenObjects(apps *Applications, t *target, c *engine.Comparison) map[manifest.Key]bool {
	if len(c.Shared) == 0 {
		return nil
	}
	taken := map[manifest.Key]bool{}
	for _, r := range c.Resources {
		taken[r.Key] = r.Live != nil && isTaken(apps, t, r.Live)
	}
	return taken
}

func isTaken(apps *Applications, t *target, live *manifest.Live) bool {
	other := manifest.TrackedBy(live)
	if other == "" || t.engine.Owner.Owns(live) {
		return false
	}
	if strings.Contains(other, "_") || live.Annotation(manifest.InstallationAnnotation) != t.catalog.Installation {
		return true // that it is gone cannot be told from here
	}
	key := Key{Namespace: apps.scope.Namespace, Name: other}
	apps.watch(key, t.key)
	taker := apps.get(key)
	dropped := func(r argo.ResourceStatus) bool { return r.RequiresPruning && r.Key() == live.Key() }
	return taker != nil && !slices.ContainsFunc(decode(taker).Status.Resources, dropped)
}
