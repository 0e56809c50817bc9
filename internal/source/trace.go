package source

import (
	"context"
	"slices"
	"sync/atomic"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/repo"
	"foresail.dev/foresail/internal/repo/files"
)

// Trace says what a render has read, beyond its request.
type Trace struct {
	// Sources has an entry for each source.
	Sources []files.Trace
	// Capabilities is the CapabilitiesDigest of what the cluster said it serves, or "" if it was not asked.
	Capabilities string
	// Plugins names those that could have claimed a source.
	Plugins []string
}

// Plugins returns what a Trace of a render that began now would have.
func (r *Renderer) Plugins() []string { return r.plugins.Names() }

// CapabilitiesDigest covers what a chart can learn of the kinds that a cluster serves.
func CapabilitiesDigest(version string, apiVersions []string) string {
	return manifest.Hash([]any{version, slices.Sorted(slices.Values(apiVersions))})
}

// tracer gathers the Trace of one render. It stands between the tools and the cluster.
type tracer struct {
	cluster      Cluster
	plugins      []string
	checkouts    []*repo.Checkout
	capabilities atomic.Pointer[string]
	// incomplete says that the objects depend on something which no trace covers.
	incomplete atomic.Bool
}

func (t *tracer) Capabilities(ctx context.Context) (string, []string, error) {
	version, apiVersions, err := t.cluster.Capabilities(ctx)
	t.capabilities.Store(new(CapabilitiesDigest(version, apiVersions)))
	return version, apiVersions, err
}

func (t *tracer) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	t.incomplete.Store(true)
	return t.cluster.Lookup(ctx, apiVersion, kind, namespace, name)
}

func (t *tracer) follow(checkout *repo.Checkout) {
	checkout.Tree.Reads = &files.Reads{}
	t.checkouts = append(t.checkouts, checkout)
}

// finish returns nil unless the trace covers all that the objects of some sources were made from.
func (t *tracer) finish(sources int) *Trace {
	if t.incomplete.Load() || len(t.checkouts) != sources {
		return nil
	}
	trace := &Trace{Plugins: t.plugins}
	if digest := t.capabilities.Load(); digest != nil {
		trace.Capabilities = *digest
	}
	for _, checkout := range t.checkouts {
		read, err := checkout.Trace()
		if err != nil {
			return nil // the next commit is rendered, then
		}
		trace.Sources = append(trace.Sources, read)
	}
	return trace
}

// TraceChecker holds traces against other revisions, and opens each commit once. It is not safe for concurrent use.
type TraceChecker struct {
	repos   *repo.Client
	commits map[commitKey]*repo.Commit
}

type commitKey struct{ url, project, commit string }

// NewTraceChecker returns a checker for use under one context.
func (r *Renderer) NewTraceChecker() *TraceChecker {
	return &TraceChecker{repos: r.repos, commits: map[commitKey]*repo.Commit{}}
}

// Unchanged reports whether some sources have, at some revisions, all that a render has read just as it was.
// Where it cannot tell, the answer is false.
func (c *TraceChecker) Unchanged(
	ctx context.Context, sources []argo.Source, project string, revisions []string, traces []files.Trace,
) bool {
	if len(traces) != len(sources) {
		return false
	}
	for i, trace := range traces {
		if revisions[i] == trace.Revision {
			continue
		}
		if trace.Digest == "" {
			return false
		}
		commit := c.open(ctx, commitKey{sources[i].RepoURL, project, revisions[i]})
		if commit == nil || !commit.Matches(trace) {
			return false
		}
	}
	return true
}

func (c *TraceChecker) open(ctx context.Context, key commitKey) *repo.Commit {
	commit, tried := c.commits[key]
	if !tried {
		commit, _ = c.repos.OpenCommit(ctx, key.url, key.project, key.commit) // the render reports it
		c.commits[key] = commit
	}
	return commit
}
