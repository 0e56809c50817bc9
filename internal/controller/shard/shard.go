// Package shard shares work between replicas through Leases. With one shard, it is a leader election.
package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/store"
)

// The labels of the Leases: what each stands for, and into how many shards its holder divides the work.
const (
	roleLabel             = "foresail.dev/controller"
	countLabel            = "foresail.dev/shards"
	shardRole, memberRole = "shard", "replica"
)

var errMoved = errors.New("the shard is another replica's turn")

// Replica is one process among those that share the work.
type Replica struct {
	Client    *kube.Client
	Namespace string
	// Name is unique among the replicas.
	Name  string
	Count int
	// Duration is how long a silent replica keeps a shard.
	Duration time.Duration
	Log      *slog.Logger
	// Work does a shard's work until its context ends, and returns when it has stopped writing.
	// The context carries a kube.Guard that admits writes only while the Lease is held.
	Work func(ctx context.Context, shard int)

	leases *kube.Informer
}

// Run competes for shards until the context ends, and then gives up those it holds.
func (r *Replica) Run(ctx context.Context) error {
	r.leases = r.Client.NewInformer(ctx, kube.Query{Type: kube.Leases, Namespace: r.Namespace, Labels: roleLabel})
	if err := r.leases.Follow(ctx); err != nil {
		return fmt.Errorf("read the controller's Leases: %w", err)
	}
	var loops sync.WaitGroup
	if r.Count > 1 {
		loops.Go(func() { r.compete(ctx, memberInstance(r.Name), memberRole, r.attend) })
	}
	for shard := range r.Count {
		loops.Go(func() {
			instance := fmt.Sprintf("controller:shard %d of %d", shard+1, r.Count)
			r.compete(ctx, instance, shardRole, func(held context.Context) { r.serve(held, shard) })
		})
	}
	loops.Wait()
	return nil
}

func memberInstance(name string) string { return "controller:replica " + name }

func (r *Replica) tick() time.Duration { return r.Duration / 5 }

// compete takes a Lease whenever it is free, and holds it while a function runs.
func (r *Replica) compete(ctx context.Context, instance, role string, hold func(context.Context)) {
	options := store.LockOptions{
		Holder:   r.Name,
		Duration: r.Duration,
		Labels:   map[string]string{roleLabel: role, countLabel: strconv.Itoa(r.Count)},
	}
	for ctx.Err() == nil {
		held, end := context.WithCancelCause(ctx)
		if lock, err := store.New(r.Client, r.Namespace, instance).Lock(held, options, end); err == nil {
			hold(kube.WithGuard(held, lock.Guard))
			lock.Release(ctx)
		} else if ctx.Err() == nil {
			r.Log.Error("cannot take a Lease", "error", err)
		}
		end(nil)
		_ = kube.Sleep(ctx, wait.Jitter(r.tick(), 0.5)) // the loop checks the context
	}
}

// attend keeps the replica on the list of those alive, and clears away the Leases of those long gone.
func (r *Replica) attend(ctx context.Context) {
	for kube.Sleep(ctx, r.Duration) == nil {
		for _, lease := range r.leases.Items() {
			if lease.Label(roleLabel) == memberRole && !store.Renewed(lease) {
				// If this fails, the next round tries again.
				_ = r.Client.Delete(ctx, kube.Leases.At(r.Namespace, lease.GetName()),
					kube.DeleteOptions{Version: lease.GetResourceVersion()})
			}
		}
	}
}

// serve works on a shard that was just won, for as long as it is this replica's turn.
func (r *Replica) serve(held context.Context, shard int) {
	// The Leases are read after the win, so that of two replicas with different counts at least one sees the other.
	page, err := r.Client.List(held, kube.Query{Type: kube.Leases, Namespace: r.Namespace, Labels: roleLabel})
	if err != nil || !r.hasTurn(page.Items, shard) {
		return
	}
	disagrees := func(lease *manifest.Live) bool { return r.alive(lease, shardRole) && !r.agrees(lease) }
	if i := slices.IndexFunc(page.Items, disagrees); i >= 0 {
		r.Log.Warn("waiting for a replica with another --shards to stop", "lease", page.Items[i].GetName())
		return
	}
	ctx, end := context.WithCancelCause(held)
	defer end(nil)
	go func() {
		for kube.Sleep(ctx, r.tick()) == nil {
			if !r.hasTurn(r.leases.Items(), shard) {
				end(errMoved)
			}
		}
	}()
	r.Log.Info("took a shard", "shard", shard+1, "of", r.Count)
	r.Work(ctx, shard)
	r.Log.Info("left a shard", "shard", shard+1, "of", r.Count, "cause", context.Cause(ctx))
}

func (r *Replica) alive(lease *manifest.Live, role string) bool {
	return lease.Label(roleLabel) == role && store.Renewed(lease)
}

func (r *Replica) agrees(lease *manifest.Live) bool {
	return lease.Label(countLabel) == strconv.Itoa(r.Count)
}

// hasTurn deals the shards round the living replicas, oldest first.
// It decides only the balance: the shard's Lease alone admits a writer.
func (r *Replica) hasTurn(leases []*manifest.Live, shard int) bool {
	members := slices.DeleteFunc(slices.Clone(leases), func(lease *manifest.Live) bool {
		return !r.alive(lease, memberRole) || !r.agrees(lease)
	})
	slices.SortFunc(members, func(a, b *manifest.Live) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time),
			cmp.Compare(a.GetName(), b.GetName()))
	})
	return len(members) == 0 || members[shard%len(members)].GetName() == store.Name(memberInstance(r.Name))
}
