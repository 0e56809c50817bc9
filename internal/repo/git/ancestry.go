package git

import (
	"context"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// mostAncestors bounds a search through a cache that holds a long history.
const mostAncestors = 5000

// Follows reports whether a commit has another in its recent history. The earlier one may be abbreviated.
func (r *Repo) Follows(ctx context.Context, commit, earlier string) (bool, error) {
	tip := plumbing.NewHash(commit)
	if found := r.hasAncestor(tip, earlier); found || r.objects.local {
		return found, nil
	}
	err := r.exclusively(ctx, "the history of "+commit, func(ctx context.Context) error {
		return r.fetchCommit(ctx, tip, recentHistory)
	})
	if err != nil {
		return false, err
	}
	r.objects.reopen()
	return r.hasAncestor(tip, earlier), nil
}

// hasAncestor looks only at the commits that have been fetched.
func (r *Repo) hasAncestor(tip plumbing.Hash, prefix string) bool {
	queue, seen := []plumbing.Hash{tip}, map[plumbing.Hash]bool{}
	for i := 0; i < min(len(queue), mostAncestors); i++ {
		if strings.HasPrefix(queue[i].String(), prefix) {
			return true
		}
		var commit object.Commit
		raw, err := r.objects.read(queue[i], maxMetadataBytes)
		if err != nil || commit.Decode(raw.encoded()) != nil {
			continue
		}
		for _, parent := range commit.ParentHashes {
			if !seen[parent] {
				seen[parent] = true
				queue = append(queue, parent)
			}
		}
	}
	return false
}
