package web

import (
	"context"
	"fmt"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
)

// Verb is what someone wants to do with an app, besides seeing and syncing it.
type Verb int

// The verbs.
const (
	Create Verb = iota
	Update
	Delete
	ReadLogs
	RunAction
	DeleteObject
)

// Right is a verb. Object goes with RunAction and DeleteObject, and Action with the first.
type Right struct {
	Verb   Verb
	Object manifest.Key
	Action string
}

// require asks the Gate, if there is one. Without one the viewer acts as themselves, and Kubernetes decides.
func (v *viewer) require(right Right, app service.Summary) error {
	if v.visitor == nil {
		return nil
	}
	return v.visitor.Require(right, &app)
}

// holds checks a right against an Application just as it is written, since it may have moved to another project.
func (v *viewer) holds(verb Verb) service.Precondition {
	return func(app *argo.Application) error {
		id := service.ID{Kind: service.Application, Namespace: app.Namespace, Name: app.Name}
		return v.require(Right{Verb: verb}, service.Summary{ID: id, Project: argo.ProjectName(app.Spec.Project)})
	}
}

// mayChange reports whether the viewer may update or delete an app. A command-line app has nothing to update.
func (v *viewer) mayChange(ctx context.Context, verb Verb, app service.App, summary service.Summary) (bool, error) {
	switch {
	case v.visitor != nil:
		return v.require(Right{Verb: verb}, summary) == nil, nil
	case summary.Kind == service.Application && verb == Update:
		return v.apps.MayChange(ctx, "update", summary.ID)
	case summary.Kind == service.Application:
		return v.apps.MayChange(ctx, "delete", summary.ID)
	case verb == Update:
		return false, nil
	}
	return app.MayOperate(ctx)
}

func (v *viewer) forbidden(what string, id service.ID) error {
	return fmt.Errorf("%w: %s may not %s %s in the namespace %s", ErrForbidden, v.name, what, id.Name, id.Namespace)
}

// summarize opens an app that the viewer may see.
func (v *viewer) summarize(ctx context.Context, id service.ID) (service.App, service.Summary, error) {
	app, err := v.open(ctx, id, true)
	if err != nil {
		return nil, service.Summary{}, err
	}
	summary, err := app.Summary(ctx)
	return app, summary, err
}

// openToOperate refuses a viewer without the right at once, and in plain words. Kubernetes still decides each write.
func (v *viewer) openToOperate(ctx context.Context, id service.ID) (service.App, error) {
	app, err := v.open(ctx, id, true)
	if err != nil {
		return nil, err
	}
	allowed, err := app.MayOperate(ctx)
	if err == nil && !allowed {
		err = v.forbidden("change", id)
	}
	return app, err
}
