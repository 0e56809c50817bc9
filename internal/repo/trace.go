package repo

import (
	"context"

	"foresail.dev/foresail/internal/repo/files"
	"foresail.dev/foresail/internal/repo/git"
)

// Trace returns what has been read of a checkout whose tree records its reads.
func (c *Checkout) Trace() (files.Trace, error) {
	snapshot, isCommit := c.Tree.Store.(*git.Snapshot)
	if !isCommit {
		return files.Trace{Revision: c.Revision}, nil
	}
	trace := c.Tree.Reads.Trace()
	trace.Revision = c.Revision
	digest, err := snapshot.Digest(trace)
	trace.Digest = digest
	return trace, err
}

// Commit is one commit, to hold traces against. It is not safe for concurrent use.
type Commit struct{ snapshot *git.Snapshot }

// OpenCommit fetches a commit if need be. It checks no signature.
func (c *Client) OpenCommit(ctx context.Context, url, project, commit string) (*Commit, error) {
	access, err := c.access(ctx, url, project, c.options.Credentials)
	if err != nil {
		return nil, err
	}
	from, err := c.gitBackend(access, "")
	if err != nil {
		return nil, err
	}
	snapshot, err := from.repo.Snapshot(ctx, commit, git.SnapshotOptions{})
	if err != nil {
		return nil, err
	}
	return &Commit{snapshot}, nil
}

// Matches reports whether the commit has all that a trace covers just as it was.
func (c *Commit) Matches(trace files.Trace) bool {
	digest, err := c.snapshot.Digest(trace)
	return err == nil && digest == trace.Digest
}
