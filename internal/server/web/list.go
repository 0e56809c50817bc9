package web

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"foresail.dev/foresail/internal/service"
)

// listPause is the longest that the list waits to look at the viewer's rights again.
const listPause = 10 * time.Second

// listUpdate is one message of the list's stream. The first holds every app.
type listUpdate struct {
	Apps    []*service.Summary `json:"apps,omitempty"`
	Removed []service.ID       `json:"removed,omitempty"`
	Notices []string           `json:"notices,omitempty"`
	// Home is the namespace to offer for a new Application.
	Home string `json:"home,omitempty"`
}

type listPage struct {
	server *Server
	viewer *viewer
}

func (s *Server) streamList(w http.ResponseWriter, r *http.Request, v *viewer) error {
	return s.stream(w, r, v, listPage{s, v})
}

func (p listPage) stale() error { return p.server.directory.Stale() }

func (p listPage) follow(ctx context.Context, to *feed) error {
	s, v := p.server, p.viewer
	rights := &listRights{apps: v.apps, readiness: &s.readiness}
	for sent := map[service.ID]*service.Summary(nil); ; {
		apps, changed := s.directory.Snapshot()
		if v.visitor != nil {
			apps = slices.DeleteFunc(apps, func(app *service.Summary) bool { return !v.visitor.Sees(app) })
		} else if v != s.owner {
			var err error
			if apps, err = rights.filter(ctx, apps); err != nil {
				return err
			}
		}
		update := listUpdate{Notices: s.directory.Notices(), Home: s.home()}
		now := make(map[service.ID]*service.Summary, len(apps))
		for _, app := range apps {
			now[app.ID] = app
			if sent[app.ID] != app {
				update.Apps = append(update.Apps, app)
			}
		}
		for id := range sent {
			if now[id] == nil {
				update.Removed = append(update.Removed, id)
			}
		}
		if sent == nil || len(update.Apps)+len(update.Removed) > 0 {
			to.send(ctx, update)
		}
		sent = now
		if !to.pause(ctx, changed, listPause) {
			return nil
		}
	}
}

// listRights remembers where a viewer may list apps. Its keys have no name.
type listRights struct {
	apps      *service.Client
	readiness *readiness
	known     map[service.ID]bool
	expires   time.Time
}

func (l *listRights) filter(ctx context.Context, apps []*service.Summary) (visible []*service.Summary, err error) {
	if l.known == nil || time.Now().After(l.expires) && !l.readiness.doubtful() {
		l.known = map[service.ID]bool{}
		l.expires = l.readiness.rightsExpiry()
	}
	everywhere := map[service.ID]bool{{Kind: service.Application}: true, {Kind: service.CommandLine}: true}
	if err := l.learn(ctx, everywhere); err != nil {
		return nil, err
	}
	scopes := map[service.ID]bool{}
	for _, app := range apps {
		if !l.known[service.ID{Kind: app.Kind}] {
			scopes[service.ID{Kind: app.Kind, Namespace: app.Namespace}] = true
		}
	}
	err = l.learn(ctx, scopes)
	for _, app := range apps {
		if l.known[service.ID{Kind: app.Kind}] || l.known[service.ID{Kind: app.Kind, Namespace: app.Namespace}] {
			visible = append(visible, app)
		}
	}
	return visible, err
}

func (l *listRights) learn(ctx context.Context, scopes map[service.ID]bool) error {
	for scope := range l.known {
		delete(scopes, scope)
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for scope := range scopes {
		group.Go(func() error {
			allowed, err := l.apps.MayList(ctx, scope.Kind, scope.Namespace)
			mu.Lock()
			defer mu.Unlock()
			l.known[scope] = allowed
			return err
		})
	}
	return group.Wait()
}
