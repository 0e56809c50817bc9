package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

// definition is what people write of an Application. An edit names the version that it began with.
type definition struct {
	Text    string `json:"text"`
	Version string `json:"version"`
}

// home is the namespace of a new Application that names none.
func (s *Server) home() string {
	return cmp.Or(s.options.Namespace, s.options.Apps.ControllerNamespace, s.options.Home)
}

func (s *Server) postApp(w http.ResponseWriter, r *http.Request, v *viewer) error {
	var q definition
	if err := readJSON(r, &q); err != nil {
		return err
	}
	d, err := service.ParseDefinition(q.Text, s.home())
	if err != nil {
		return err
	}
	if v.visitor != nil {
		err = v.holds(Create)(d.Application)
	}
	if err == nil {
		err = v.checkSpec(d.Application)
	}
	if err == nil {
		err = v.apps.Create(r.Context(), d)
	}
	if err != nil {
		return err
	}
	id := service.ID{Kind: service.Application, Namespace: d.Application.Namespace, Name: d.Application.Name}
	s.auditLog(r, v).Info("changed", "object", id.Namespace+"/"+id.Name)
	return writeJSON(w, id)
}

// checkSpec refuses what the project does not permit, where the server writes for the viewer.
func (v *viewer) checkSpec(app *argo.Application) error {
	if v.apps.Inspector == nil {
		return nil
	}
	opened, err := v.apps.Inspector.Open(app)
	if err == nil {
		err = opened.Spec.Check()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", service.ErrInvalid, err)
	}
	return nil
}

// application returns the request's Application, once it is known that the viewer may see it.
func (v *viewer) application(r *http.Request) (service.ID, error) {
	id := idOf(r)
	_, err := v.open(r.Context(), id, true)
	if err == nil && id.Kind != service.Application {
		err = fmt.Errorf("%w: %s is no Application", errBadRequest, id.Name)
	}
	return id, err
}

func getDefinition(w http.ResponseWriter, r *http.Request, v *viewer) error {
	id, err := v.application(r)
	if err != nil {
		return err
	}
	text, version, err := v.apps.Definition(r.Context(), id, v.holds(Update))
	if err != nil {
		return err
	}
	return writeJSON(w, definition{Text: text, Version: version})
}

func (s *Server) putDefinition(w http.ResponseWriter, r *http.Request, v *viewer) error {
	var q definition
	if err := readJSON(r, &q); err != nil {
		return err
	}
	id, err := v.application(r)
	if err != nil {
		return err
	}
	d, err := service.ParseDefinition(q.Text, id.Namespace)
	if err != nil {
		return err
	}
	holds := func(stored *argo.Application) error {
		err := v.holds(Update)(stored)
		if err == nil && argo.ProjectName(stored.Spec.Project) != argo.ProjectName(d.Application.Spec.Project) {
			err = v.holds(Create)(d.Application)
		}
		if err != nil {
			return err
		}
		return v.checkSpec(d.Application)
	}
	return s.changed(w, r, v, v.apps.Edit(r.Context(), id, holds, q.Version, d))
}

// postApproval takes the right to update, as Argo CD's confirmation of a deletion does.
func (s *Server) postApproval(w http.ResponseWriter, r *http.Request, v *viewer) error {
	var q confirmation
	if err := readJSON(r, &q); err != nil {
		return err
	}
	id, err := v.application(r)
	if err != nil {
		return err
	}
	return s.changed(w, r, v, v.apps.Approve(r.Context(), id, v.holds(Update), q.Digest))
}

// confirmation binds a request to the list that was shown.
type confirmation struct {
	Digest string `json:"digest"`
}

// deletionView is the objects that an app would take with it.
type deletionView struct {
	Objects []manifest.Key `json:"objects"`
	Digest  string         `json:"digest"`

	summary service.Summary
}

func (v *viewer) reviewDeletion(ctx context.Context, id service.ID) (*deletionView, error) {
	app, summary, err := v.summarize(ctx, id)
	if err != nil {
		return nil, err
	}
	// Finalizers that were changed for a deletion that is then refused would decide what the next one takes with it.
	if allowed, err := v.mayChange(ctx, Delete, app, summary); !allowed {
		return nil, cmp.Or(err, v.forbidden("delete", id))
	}
	view := &deletionView{summary: summary}
	view.Objects, err = service.ObjectsOf(ctx, app)
	view.Digest = manifest.Hash([]any{summary.Spec, view.Objects})
	return view, err
}

func getDeletion(w http.ResponseWriter, r *http.Request, v *viewer) error {
	view, err := v.reviewDeletion(r.Context(), idOf(r))
	if err != nil {
		return err
	}
	return writeJSON(w, view)
}

func (s *Server) postDeletion(w http.ResponseWriter, r *http.Request, v *viewer) error {
	var q struct {
		confirmation
		Orphan  bool `json:"orphan"`
		Approve bool `json:"approve"`
	}
	if err := readJSON(r, &q); err != nil {
		return err
	}
	now, err := v.reviewDeletion(r.Context(), idOf(r))
	switch {
	case err != nil:
		return err
	case now.Digest != q.Digest:
		return fmt.Errorf("%w: the app is not as it was", engine.ErrChanged)
	case now.summary.Kind == service.Application:
		return s.changed(w, r, v, v.deleteApplication(r.Context(), now.summary, q.Orphan), "orphan", q.Orphan)
	case now.summary.Running():
		return service.ErrBusy
	}
	return s.start(w, r, v, "", func(ctx context.Context, app service.App, o engine.Options) error {
		if q.Approve {
			o.Confirm = approved
		}
		_, err := app.Delete(ctx, engine.DeleteOptions{Options: o, Orphan: q.Orphan})
		return err
	})
}

func (v *viewer) deleteApplication(ctx context.Context, shown service.Summary, orphan bool) error {
	cascade := argo.ResourcesFinalizer
	if orphan {
		cascade = ""
	}
	holds := func(app *argo.Application) error {
		if app.SpecDigest() != shown.Spec {
			return fmt.Errorf("%w: the Application was edited", engine.ErrChanged)
		}
		return nil
	}
	return v.apps.AskDeletion(ctx, shown.ID, holds, cascade)
}
