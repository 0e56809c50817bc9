package repo

import (
	"context"
	"errors"
	"strings"
	"time"

	"foresail.dev/foresail/internal/repo/chartrepo"
	"foresail.dev/foresail/internal/repo/git"
	"foresail.dev/foresail/internal/repo/oci"
	"foresail.dev/foresail/internal/repo/remote"
)

// Browser lists what one repository holds, with a credential that the caller has chosen.
type Browser struct {
	client *Client
	access remote.Access
}

// Browse makes no request.
func (c *Client) Browse(ctx context.Context, address string, credential remote.Credential) (Browser, error) {
	given := func(context.Context, string, string) (remote.Credential, error) { return credential, nil }
	access, err := c.access(ctx, address, "", given)
	return Browser{c, access}, err
}

// Refs returns a Git repository's branches and tags.
func (b Browser) Refs(ctx context.Context) (branches, tags []string, err error) {
	repository, err := connect(b.client, &b.client.git, b.access, git.New)
	if err != nil {
		return nil, nil, err
	}
	return repository.Refs(ctx, time.Now())
}

// Charts returns the versions of each chart in a Helm repository.
func (b Browser) Charts(ctx context.Context) (map[string][]string, error) {
	index, err := connect(b.client, &b.client.charts, b.access, chartrepo.New)
	if err != nil {
		return nil, err
	}
	return index.Charts(ctx)
}

// Tags returns those of a repository in a registry.
func (b Browser) Tags(ctx context.Context) ([]string, error) {
	registry, err := connect(b.client, &b.client.oci, b.access, oci.New)
	if err != nil {
		return nil, err
	}
	return registry.Tags(ctx)
}

// Check tries the connection to a repository of the type git, helm or oci.
func (b Browser) Check(ctx context.Context, repositoryType string) (err error) {
	switch {
	case repositoryType == "oci", repositoryType == "helm" && (b.access.EnableOCI || !IsWebURL(b.access.URL)):
		err = oci.Ping(ctx, b.client.options.Config, b.access)
	case repositoryType == "helm":
		_, err = b.Charts(ctx)
	default:
		_, _, err = b.Refs(ctx)
	}
	return err
}

// ErrNotGit refuses to describe a commit of a chart or an artifact.
var ErrNotGit = errors.New("the source is not a Git repository")

// Describe returns the commit that a location names.
func (c *Client) Describe(ctx context.Context, at Location, project string, notBefore time.Time) (git.Commit, error) {
	if !isGit(at) {
		return git.Commit{}, ErrNotGit
	}
	access, err := c.access(ctx, at.URL, project, c.options.Credentials)
	if err != nil {
		return git.Commit{}, err
	}
	g, err := c.gitBackend(access, at.TagPrefix)
	if err != nil {
		return git.Commit{}, err
	}
	commit, err := g.resolve(ctx, strings.TrimSpace(at.Revision), notBefore)
	if err != nil {
		return git.Commit{}, err
	}
	return g.repo.Describe(ctx, commit, notBefore)
}

// Follows reports whether a commit has an earlier one in its recent history. Only Git has a history.
func (c *Client) Follows(ctx context.Context, at Location, project, commit, earlier string) (bool, error) {
	if !isGit(at) {
		return false, nil
	}
	access, err := c.access(ctx, at.URL, project, c.options.Credentials)
	if err != nil {
		return false, err
	}
	g, err := c.gitBackend(access, at.TagPrefix)
	if err != nil {
		return false, err
	}
	return g.repo.Follows(ctx, commit, earlier)
}
