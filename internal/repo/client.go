// Package repo fetches file trees from Git, Helm repositories and OCI registries, and caches them.
//
// A Client lives as long as the process. Each render starts a Session, which opens Locations as Checkouts.
package repo

import (
	"context"
	"strings"
	"time"

	"foresail.dev/foresail/internal/repo/chartrepo"
	"foresail.dev/foresail/internal/repo/git"
	"foresail.dev/foresail/internal/repo/oci"
	"foresail.dev/foresail/internal/repo/remote"
	"foresail.dev/foresail/internal/repo/signature"
)

// Credentials returns the credential that a project has for a URL. An error refuses the fetch.
type Credentials func(ctx context.Context, url, project string) (remote.Credential, error)

// Options configures a Client.
type Options struct {
	// Config holds the cache's folder and the limits.
	Config remote.Config
	// Credentials serves sources, submodules and remote bases. It is nil for the user's own logins.
	Credentials Credentials
	// DependencyCredentials serves the charts that others name, and DownloadCredentials single files.
	// Each defaults to Credentials.
	DependencyCredentials, DownloadCredentials Credentials
	// Signatures is nil where nothing needs to be signed.
	Signatures Signatures
	// Alias returns the URL of the Helm repository that a project knows by a name, or "".
	// It is nil for the user's own repositories.
	Alias func(name, project string) string
	// AllowLocal permits file:// URLs.
	AllowLocal bool
	// Offline refuses every fetch.
	Offline bool
}

// Client keeps a connection for each repository and credential. It is safe for concurrent use.
type Client struct {
	options  Options
	verifier *signature.Verifier
	git      remote.Kept[*git.Repo]
	charts   remote.Kept[*chartrepo.Repo]
	oci      remote.Kept[*oci.Repo]
	web      remote.Kept[*remote.Client]
}

// New returns a Client. It touches neither the disk nor the network.
func New(options Options) *Client {
	if options.DependencyCredentials == nil {
		options.DependencyCredentials = options.Credentials
	}
	if options.DownloadCredentials == nil {
		options.DownloadCredentials = options.Credentials
	}
	return &Client{options: options, verifier: signature.NewVerifier()}
}

// Location names files in a repository of any kind.
type Location struct {
	URL string
	// Chart is the name of a chart in a Helm repository or a registry.
	Chart string
	// Revision is a branch, tag, commit, digest, version or range. TagPrefix precedes the versions in Git's tags.
	Revision, TagPrefix string
	// Pin, if set, is opened in place of what Revision names now.
	Pin string
	// PassCredentials sends a Helm repository's password to whichever host it keeps its charts on.
	PassCredentials bool
	// HelmNaming always adds Chart to an oci:// URL, as Helm does. Argo CD does not if the URL ends with it.
	HelmNaming bool
}

// Resolve returns what a revision names: a commit, a chart's version or an artifact's digest.
// A cached listing serves if its request was started at or after notBefore.
func (c *Client) Resolve(ctx context.Context, at Location, project string, notBefore time.Time) (string, error) {
	access, err := c.access(ctx, at.URL, project, c.options.Credentials)
	if err != nil {
		return "", err
	}
	from, err := c.backend(access, at)
	if err != nil {
		return "", err
	}
	return from.resolve(ctx, strings.TrimSpace(at.Revision), notBefore)
}

// connect returns the cached connection for an access, or makes one.
func connect[T any](
	c *Client, kept *remote.Kept[T], access remote.Access, create func(remote.Config, remote.Access) (T, error),
) (T, error) {
	return kept.Get(access, func() (T, error) { return create(c.options.Config, access) })
}
