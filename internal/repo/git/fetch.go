package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"foresail.dev/foresail/internal/repo/remote"
)

const (
	// wholeHistory is the depth of a fetch that has no limit.
	wholeHistory = 0
	// recentHistory is how far back a search looks before it fetches everything.
	recentHistory = 64
)

// fetchCommit brings a commit with all its files, and ancestors up to a depth. The caller holds the lock.
func (r *Repo) fetchCommit(ctx context.Context, commit plumbing.Hash, depth int) error {
	asked := time.Now()
	refs, err := r.list(ctx, time.Time{})
	if err != nil {
		return err
	}
	want := commit
	for name, peeled := range refs.Peeled {
		if peeled == commit {
			want = refs.References[name]
		}
	}
	arrived := func() bool { return r.objects.has(commit) }
	err = r.fetch(ctx, refs, []plumbing.Hash{want}, depth)
	switch {
	case !errors.Is(err, errRefused):
		return err
	case depth == wholeHistory: // many servers give only what a ref points at
		err = r.fetchRefs(ctx, asked, wholeHistory)
	default:
		err = r.fetchUntil(ctx, asked, arrived)
	}
	if err == nil && !arrived() {
		return noSuchCommit(commit)
	}
	return err
}

func noSuchCommit(commit plumbing.Hash) error {
	return fmt.Errorf("the repository has no commit %s", commit)
}

// fetchUntil fetches the recent history of all branches and tags and, unless that is enough, the rest.
func (r *Repo) fetchUntil(ctx context.Context, notBefore time.Time, enough func() bool) error {
	depths := []int{recentHistory, wholeHistory}
	if len(r.objects.tips().Complete) > 0 {
		depths = depths[1:]
	}
	for _, depth := range depths {
		if err := r.fetchRefs(ctx, notBefore, depth); err != nil || enough() {
			return err
		}
	}
	return nil
}

func (r *Repo) fetchRefs(ctx context.Context, notBefore time.Time, depth int) error {
	refs, err := r.list(ctx, notBefore)
	if err != nil {
		return err
	}
	wants := map[plumbing.Hash]bool{}
	for name, hash := range refs.References {
		if ref := plumbing.ReferenceName(name); ref.IsBranch() || ref.IsTag() {
			wants[hash] = true
		}
	}
	for _, hash := range r.objects.tips().Complete {
		delete(wants, plumbing.NewHash(hash))
	}
	if len(wants) == 0 {
		return nil
	}
	return r.fetch(ctx, refs, slices.Collect(maps.Keys(wants)), depth)
}

func (r *Repo) fetch(ctx context.Context, refs *packp.AdvRefs, wants []plumbing.Hash, depth int) error {
	if !refs.Capabilities.Supports(capability.Shallow) {
		depth = wholeHistory
	}
	known := r.objects.tips()
	request := fetchRequest{offered: refs.Capabilities, wants: wants, depth: depth}
	request.haves = r.objects.offer(known, depth)
	began := time.Now()
	err := r.server.fetch(ctx, request, func(pack io.Reader) error { return r.objects.receive(ctx, pack, r.config) })
	r.observe(ctx, remote.GitFetch, began, err)
	if err != nil {
		return err
	}
	if err := r.objects.compact(ctx); err != nil {
		return err
	}
	return r.objects.saveTips(known, wants, depth)
}
