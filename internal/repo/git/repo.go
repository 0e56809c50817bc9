// Package git reads commits of remote repositories, through a cache of their objects. Nothing is checked out.
package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"foresail.dev/foresail/internal/repo/remote"
)

// Repo is one repository, as one credential sees it. It is safe for concurrent use.
type Repo struct {
	config  remote.Config
	access  remote.Access
	server  server
	objects *objects
	refs    remote.Fresh[*packp.AdvRefs]

	// fetching admits one fetch at a time, and guards failure.
	fetching chan struct{}
	failure  failure
}

// New returns a repository without contacting it.
func New(config remote.Config, access remote.Access) (*Repo, error) {
	endpoint, err := parseURL(access.URL)
	if err != nil {
		return nil, err
	}
	r := &Repo{config: config, access: access, fetching: make(chan struct{}, 1)}
	if endpoint.Protocol == "file" {
		r.objects = &objects{dir: endpoint.Path, local: true}
		r.server = localServer{r.objects}
		return r, nil
	}
	r.server, err = newServer(config, access, endpoint)
	if err != nil {
		return nil, err
	}
	dir, err := config.Dir(access)
	r.objects = &objects{dir: dir}
	return r, err
}

func newServer(config remote.Config, access remote.Access, endpoint *transport.Endpoint) (server, error) {
	switch endpoint.Protocol {
	case "http", "https":
		client, err := config.Client(access)
		return &httpServer{client: client}, err
	case "ssh":
		return &sshServer{config, access, endpoint}, nil
	case "git":
		return &daemonServer{config, access, endpoint}, nil
	}
	return nil, fmt.Errorf("the scheme %q is not supported: use https or ssh", endpoint.Protocol)
}

// markUsed keeps the repository from expiring in the cache.
func (r *Repo) markUsed() {
	if !r.objects.local {
		_, _ = r.config.Dir(r.access) // a fetch would report the failure
	}
}

func (r *Repo) list(ctx context.Context, notBefore time.Time) (*packp.AdvRefs, error) {
	return r.refs.Get(ctx, notBefore, func(ctx context.Context) (*packp.AdvRefs, error) {
		ctx, cancel := context.WithTimeout(ctx, r.config.ConnectTime)
		defer cancel()
		began := time.Now()
		refs, err := r.server.list(ctx)
		r.observe(ctx, remote.GitList, began, err)
		return refs, r.explain(ctx, err)
	})
}

// explain blames a connection that was cut on the deadline that cut it.
func (r *Repo) explain(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && !errors.Is(err, remote.ErrTimeout) {
		err = ctx.Err()
	}
	host := strings.TrimSuffix(Root(r.access.URL), "/")
	return remote.Explain(err, strings.TrimSuffix(host[strings.LastIndexAny(host, "/@")+1:], ":"))
}
