package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

const syncTimeout = 10 * time.Minute

// attempt names an operation that a browser has asked for.
type attempt struct {
	app        service.ID
	user, mark string
}

// work is an operation. It runs in this process for a command-line app, and otherwise only asks the controller.
type work func(context.Context, service.App, engine.Options) error

// postSync answers once the sync has begun, or has been refused.
func (s *Server) postSync(w http.ResponseWriter, r *http.Request, v *viewer) error {
	var q syncRequest
	if err := readJSON(r, &q); err != nil {
		return err
	}
	return s.start(w, r, v, q.Mark, func(ctx context.Context, app service.App, o engine.Options) error {
		if err := q.check(ctx, app); err != nil {
			return err
		}
		_, err := q.run(ctx, app, engine.SyncOptions{Options: o, Confirmed: q.Confirmed})
		return err
	})
}

func (s *Server) postTerminate(w http.ResponseWriter, r *http.Request, v *viewer) error {
	var q struct {
		// Operation is the app's Unfinished, as it was shown.
		Operation string `json:"operation"`
	}
	if err := readJSON(r, &q); err != nil {
		return err
	}
	return s.start(w, r, v, "", func(ctx context.Context, app service.App, o engine.Options) error {
		o.Only = q.Operation
		_, err := app.Terminate(ctx, o)
		return err
	})
}

// start runs an operation that goes on when the browser leaves. But one with a mark ends if the browser leaves, or
// signs out, before it has had its answer.
func (s *Server) start(w http.ResponseWriter, r *http.Request, v *viewer, mark string, do work) error {
	key, log := attempt{idOf(r), v.name, mark}, s.options.Log.With("user", v.name, "request", r.URL.Path)
	answer := make(chan error, 2)
	begun := sync.OnceFunc(func() { answer <- nil })
	options := engine.Options{By: v.name, Mark: mark, Timeout: syncTimeout, PauseForHooks: true}
	options.Events = func(e event.Event, _ *event.Progress) {
		if e.Type == event.Planned {
			begun()
		}
	}
	ctx, end := context.WithCancelCause(s.life)
	if mark != "" {
		cancel := func() { end(engine.Termination{By: v.name}) }
		s.cancels.Store(key, cancel)
		defer context.AfterFunc(r.Context(), cancel)()
	}
	s.operations.Go(func() {
		defer end(nil)
		defer s.cancels.Delete(key)
		app, err := v.openToOperate(ctx, key.app)
		if err == nil {
			log.Info("operation asked for")
			err = do(ctx, app, options)
		}
		if errors.Is(context.Cause(ctx), engine.ErrTerminated) {
			err = errors.Join(err, withdraw(s.life, v, key)) // the request may have been written just then
		}
		answer <- err
		if err != nil {
			log.Warn("operation did not succeed", "error", err)
		}
	})
	if err := <-answer; err != nil {
		return err
	}
	return writeJSON(w, struct{}{})
}

// postCancel ends the viewer's own operation of a mark, however far it has come.
func (s *Server) postCancel(w http.ResponseWriter, r *http.Request, v *viewer) error {
	var q struct {
		Mark string `json:"mark"`
	}
	if err := readJSON(r, &q); err != nil {
		return err
	}
	key := attempt{idOf(r), v.name, q.Mark}
	if cancel, found := s.cancels.Load(key); found {
		cancel.(func())()
	}
	if err := withdraw(r.Context(), v, key); err != nil {
		return err
	}
	s.auditLog(r, v).Info("cancellation asked for") // there may have been nothing to cancel
	return writeJSON(w, struct{}{})
}

// withdraw takes an operation back from the controller, if that has it. Another replica may have asked for it.
func withdraw(ctx context.Context, v *viewer, key attempt) error {
	if key.app.Kind != service.Application || key.mark == "" {
		return nil
	}
	app, err := v.openToOperate(ctx, key.app)
	if err == nil {
		_, err = app.Terminate(ctx, engine.Options{By: v.name, Only: key.mark})
	}
	if errors.Is(err, engine.ErrChanged) {
		return nil
	}
	return err
}

func postRefresh(w http.ResponseWriter, r *http.Request, v *viewer) error {
	app, err := v.openToOperate(r.Context(), idOf(r))
	if err == nil {
		err = app.Refresh(r.Context())
	}
	if err != nil {
		return err
	}
	return writeJSON(w, struct{}{})
}

// changing serves a request for a change, and logs one that is refused or fails.
func (s *Server) changing(next func(http.ResponseWriter, *http.Request, *viewer) error) handler {
	return s.signedIn(func(w http.ResponseWriter, r *http.Request, v *viewer) error {
		err := next(w, r, v)
		if err != nil { // its text may quote a manifest
			s.auditLog(r, v).Warn("not changed", "code", codeOf(err))
		}
		return err
	})
}

// changed answers a request for a change, and logs one that was made.
func (s *Server) changed(w http.ResponseWriter, r *http.Request, v *viewer, err error, about ...any) error {
	if err != nil {
		return err
	}
	s.auditLog(r, v).Info("changed", about...)
	return writeJSON(w, struct{}{})
}

func (s *Server) auditLog(r *http.Request, v *viewer) *slog.Logger {
	return s.options.Log.With("user", v.name, "method", "web UI: "+r.Method+" "+r.URL.Path, "from", r.RemoteAddr)
}
