package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/rbac"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/application"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/server/argoapi"
	"foresail.dev/foresail/internal/server/auth"
	"foresail.dev/foresail/internal/server/web"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
)

// gate gives the web UI the API's sign-in and rights.
type gate struct {
	auth     *auth.Service
	api      *argoapi.API
	apps     *service.Client
	settings *settings.Watcher
	scope    application.Scope
	log      *slog.Logger
}

func (g *gate) Admit(r *http.Request) web.Visitor {
	caller, err := g.auth.Authenticate(r.Context(), auth.TokenOf(r.Header))
	if err != nil {
		return nil
	}
	return &visitor{gate: g, caller: caller}
}

func (g *gate) Offers() (passwords, provider bool) {
	offered := g.auth.Settings()
	return !offered.UserLoginsDisabled, offered.OIDC != nil
}

func (g *gate) CountStream(user string) (release func(), err error) {
	release, err = g.api.CountStream(user)
	if err != nil {
		return nil, fmt.Errorf("%w%.0w", err, web.ErrTooManyStreams)
	}
	return release, nil
}

type visitor struct {
	gate   *gate
	caller *auth.Caller
}

func (v *visitor) Name() (name string, anonymous bool) { return v.caller.Name, v.caller.Anonymous }
func (v *visitor) Changed() <-chan struct{}            { return v.caller.Changed() }

func (v *visitor) policyName(app *service.Summary) string {
	return rbac.AppObject(v.gate.scope.Namespace, app.Project, app.Namespace, app.Name)
}

func (v *visitor) Sees(app *service.Summary) bool {
	return v.caller.Can(rbac.Applications, rbac.Get, v.policyName(app))
}

func (v *visitor) SeesSet(set *argo.ApplicationSet) bool      { return v.canOnSet(rbac.Get, set) }
func (v *visitor) MayUpdateSet(set *argo.ApplicationSet) bool { return v.canOnSet(rbac.Update, set) }

func (v *visitor) canOnSet(action rbac.Action, set *argo.ApplicationSet) bool {
	project := argo.ProjectName(manifest.String(map[string]any(set.Spec.Template), "spec", "project"))
	name := rbac.AppObject(v.gate.scope.Namespace, project, set.Namespace, set.Name)
	return v.gate.scope.Includes(set.Namespace) && v.caller.Can(rbac.ApplicationSets, action, name)
}

// Require asks for what the API's method for the same thing needs.
func (v *visitor) Require(right web.Right, app *service.Summary) error {
	if !v.gate.scope.Includes(app.Namespace) {
		return fmt.Errorf("%w: the namespace %s is not permitted", web.ErrForbidden, app.Namespace)
	}
	resource, key := rbac.Applications, right.Object
	var action rbac.Action
	switch right.Verb {
	case web.Create:
		action = rbac.Create
	case web.Update:
		action = rbac.Update
	case web.Delete:
		action = rbac.Delete
	case web.ReadLogs:
		resource = rbac.Logs
		action = rbac.Get
	case web.RunAction:
		action = rbac.RunAction(key.Group, key.Kind, right.Action)
	case web.DeleteObject:
		action = rbac.OnResource(rbac.Delete, key.Group, key.Kind, key.Namespace, key.Name)
	}
	if err := v.caller.Require(resource, action, v.policyName(app)); err != nil {
		return fmt.Errorf("%w%.0w", err, web.ErrForbidden)
	}
	return nil
}

// errHidden answers alike for an app that does not exist and one that the visitor may not see.
var errHidden = fmt.Errorf("there is no such app, or you may not see it%.0w", engine.ErrNoApp)

func (v *visitor) Open(ctx context.Context, id service.ID) (service.App, error) {
	if id.Kind != service.Application || !v.gate.scope.Includes(id.Namespace) {
		return nil, errHidden
	}
	opened, err := v.gate.apps.Open(ctx, id)
	if errors.Is(err, engine.ErrNoApp) {
		return nil, errHidden
	}
	if err != nil {
		return nil, err
	}
	app := &guardedApp{App: opened, visitor: v}
	_, err = app.Summary(ctx)
	return app, err
}

// guardedApp is an Application that the server reaches as itself, as far as a visitor's rights go.
type guardedApp struct {
	service.App
	visitor *visitor
	// summary is the last one that the visitor was allowed.
	summary service.Summary
}

func (a *guardedApp) Summary(ctx context.Context) (service.Summary, error) {
	summary, err := a.App.Summary(ctx)
	switch {
	case errors.Is(err, engine.ErrNoApp), err == nil && !a.visitor.Sees(&summary):
		return service.Summary{}, errHidden
	case err == nil:
		a.summary = summary
	}
	return summary, err
}

func (a *guardedApp) can(resource rbac.Resource, action rbac.Action) bool {
	return a.visitor.caller.Can(resource, action, a.visitor.policyName(&a.summary))
}

func (a *guardedApp) MayOperate(context.Context) (bool, error) {
	return a.can(rbac.Applications, rbac.Sync), nil
}

func (a *guardedApp) MayReadLog(context.Context, state.HookRun) (bool, error) {
	return a.can(rbac.Logs, rbac.Get), nil
}

// operate checks the right to sync, and logs the change as the API does.
func (a *guardedApp) operate(
	method string, dryRun bool, work func() (*event.Result, error),
) (result *event.Result, err error) {
	name := a.visitor.policyName(&a.summary)
	if err = a.visitor.caller.Require(rbac.Applications, rbac.Sync, name); err == nil {
		result, err = work()
	}
	if err == nil && !dryRun {
		a.visitor.gate.log.Info("changed", "user", a.visitor.caller.Name, "method", "web UI: "+method, "object", name)
	}
	return result, err
}

func (a *guardedApp) Sync(ctx context.Context, revision string, o engine.SyncOptions) (*event.Result, error) {
	return a.operate("sync", o.DryRun, func() (*event.Result, error) {
		if revision != "" && revision != a.summary.Revision {
			config := a.visitor.gate.settings.Catalog().Settings
			name := a.visitor.policyName(&a.summary)
			if err := argoapi.RequireOtherRevision(a.visitor.caller, config, name); err != nil {
				return nil, fmt.Errorf("%w%.0w", err, web.ErrForbidden)
			}
		}
		return a.App.Sync(ctx, revision, o)
	})
}

func (a *guardedApp) Rollback(ctx context.Context, release int, o engine.SyncOptions) (*event.Result, error) {
	return a.operate("rollback", o.DryRun, func() (*event.Result, error) { return a.App.Rollback(ctx, release, o) })
}

func (a *guardedApp) Terminate(ctx context.Context, o engine.Options) (*event.Result, error) {
	return a.operate("terminate", false, func() (*event.Result, error) { return a.App.Terminate(ctx, o) })
}

// Test is not offered by the UI.
func (*guardedApp) Test(context.Context, engine.Options) (*event.Result, error) {
	return nil, web.ErrForbidden
}

// Delete would wait. The UI only asks for a deletion, after Require.
func (*guardedApp) Delete(context.Context, engine.DeleteOptions) (*event.Result, error) {
	return nil, web.ErrForbidden
}
