package web

import (
	"context"
	"log/slog"
	"net/http"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/service"
)

// Gate decides who is signed in and what they may do, in place of Kubernetes.
// The browser signs in at /api/v1/session or /auth/login, and out at /auth/logout, which the caller serves.
type Gate interface {
	// Admit returns nil for someone who is not signed in.
	Admit(*http.Request) Visitor
	// Offers says how people can sign in.
	Offers() (passwords, provider bool)
	// CountStream counts a stream against the limits. Its refusal wraps ErrTooManyStreams.
	CountStream(user string) (release func(), err error)
}

// Visitor is someone whom a Gate has admitted.
type Visitor interface {
	Name() (name string, anonymous bool)
	Sees(*service.Summary) bool
	SeesSet(*argo.ApplicationSet) bool
	MayUpdateSet(*argo.ApplicationSet) bool
	// Require reads only the app's ID and project. Its refusal wraps ErrForbidden.
	Require(Right, *service.Summary) error
	// Open returns an app that does only what the visitor may. Its operations do not wait.
	Open(context.Context, service.ID) (service.App, error)
	// Changed closes when the visitor's rights may have changed.
	Changed() <-chan struct{}
}

// NewGated returns a UI that acts as itself, with apps, and keeps no sessions.
func NewGated(
	life context.Context, gate Gate, apps *service.Client, directory *service.Directory, log *slog.Logger,
) *Server {
	s := &Server{options: Options{Apps: *apps, Log: log}, life: life, own: apps.User, directory: directory, gate: gate}
	go s.readiness.follow(life, s.own)
	s.Handler = s.guard(s.routes())
	return s
}

// admitted returns a viewer for one request. Its stream ends when its rights change, and the browser connects again.
func (s *Server) admitted(r *http.Request) *viewer {
	visitor := s.gate.Admit(r)
	if visitor == nil {
		return nil
	}
	v := &viewer{apps: &s.options.Apps, visitor: visitor}
	v.name, v.anonymous = visitor.Name()
	v.life, v.end = context.WithCancel(s.life)
	go func() {
		defer v.end()
		changed := visitor.Changed()
		if r.Method != http.MethodGet { // an operation that was allowed goes through
			changed = nil
		}
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	}()
	return v
}

func (v *viewer) open(ctx context.Context, id service.ID, detached bool) (service.App, error) {
	if v.visitor != nil {
		return v.visitor.Open(ctx, id)
	}
	apps := *v.apps
	apps.Detached = apps.Detached || detached
	return apps.Open(ctx, id)
}
