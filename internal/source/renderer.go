// Package source turns an app's sources into objects. It opens each one, on this machine or through the package repo,
// and hands its folder to one of the tools under the package render.
package source

import (
	"io"
	"os"
	"path/filepath"
	"sync"

	"foresail.dev/foresail/internal/render/plugin"
	"foresail.dev/foresail/internal/render/worker"
	"foresail.dev/foresail/internal/repo"
	"foresail.dev/foresail/internal/repo/remote"
)

// Credential is how to reach one repository. The zero value is anonymous.
type Credential = remote.Credential

// Credentials returns the credential that a project has for a URL. An error refuses the fetch.
type Credentials = repo.Credentials

// Options configures a Renderer.
type Options struct {
	// CacheDir keeps what was fetched. It defaults to a folder in the user's cache.
	CacheDir string
	// Credentials is nil for the user's own logins, and then the user's own SOPS keys are tried too.
	Credentials Credentials
	// DependencyCredentials serves the charts that others name, and DownloadCredentials single files.
	// Each defaults to Credentials.
	DependencyCredentials, DownloadCredentials Credentials
	// Signatures is nil where no commit needs to be signed.
	Signatures repo.Signatures
	// Alias returns the URL of the Helm repository that a project knows by a name, or "". It is nil for the user's own.
	Alias  func(name, project string) string
	Limits Limits
	// Plugins says where the sidecars are.
	Plugins plugin.Options
	// AllowLocal permits local paths and file:// URLs.
	AllowLocal bool
	// Offline fetches nothing, so only what is on this machine can be rendered.
	Offline bool
	// Isolate runs Helm, Kustomize and Jsonnet in child processes: see ServeChild.
	Isolate bool
	Stdin   io.Reader
	// OnGitRequest, if set, hears of each request to a Git host.
	OnGitRequest func(remote.GitRequest)
}

// Renderer renders sources and caches what it fetches. It is safe for concurrent use.
type Renderer struct {
	options Options
	runner  *worker.Runner
	repos   *repo.Client
	plugins *plugin.Set
	// streams holds what can be read only once: standard input and pipes.
	streams sync.Map
}

// New returns a Renderer. It touches neither the disk nor the network.
func New(options Options) *Renderer {
	options.Limits = options.Limits.withDefaults()
	if options.CacheDir == "" {
		// Without a home, the folder stays unnamed and only remote sources fail.
		if dir, err := os.UserCacheDir(); err == nil {
			options.CacheDir = filepath.Join(dir, "foresail")
		}
	}
	l := options.Limits
	jobLimits := worker.Limits{Time: l.RenderTime, MemoryBytes: l.MemoryBytes, OutputBytes: l.TotalBytes}
	r := &Renderer{options: options, runner: worker.NewRunner(jobLimits, options.Isolate)}
	r.plugins = plugin.NewSet(options.Plugins, l.TotalBytes)
	config := remote.Config{
		CacheDir: options.CacheDir, FileBytes: l.FileBytes, RepositoryBytes: l.RepositoryBytes,
		ConnectTime: l.ConnectTime, FetchTime: l.FetchTime, OnGitRequest: options.OnGitRequest,
	}
	r.repos = repo.New(repo.Options{
		Config: config, Credentials: options.Credentials, Alias: options.Alias, AllowLocal: options.AllowLocal,
		DependencyCredentials: options.DependencyCredentials, DownloadCredentials: options.DownloadCredentials,
		Signatures: options.Signatures, Offline: options.Offline,
	})
	return r
}

// Close ends the child processes.
func (r *Renderer) Close() { r.runner.Close() }

// Redact returns a source's URL without its password or token, fit to print or store.
func Redact(repoURL string) string { return remote.Redact(repoURL) }

// ChildCommand is the argument that must make the binary call ServeChild.
const ChildCommand = worker.ChildCommand

// ServeChild runs the jobs of the parent's Renderer. The process must exit when it returns.
func ServeChild(in io.Reader, out io.Writer) error { return worker.ServeChild(in, out) }
