package service

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// applicationApp is an App whose operations the controller runs. Its methods tell of the Application
// as it was when last opened, summarized or operated on.
type applicationApp struct {
	client *Client
	ref    kube.Ref
	live   *manifest.Live
	object *argo.Application
	store  *store.Store
}

func decode(live *manifest.Live) (*argo.Application, error) {
	app := &argo.Application{}
	if err := argo.Convert(live.Object, app); err != nil {
		return nil, fmt.Errorf("%s in the namespace %s cannot be read: %w", live.Key(), live.GetNamespace(), err)
	}
	return app, nil
}

func (a *applicationApp) read(ctx context.Context) (*argo.Application, error) {
	live, err := a.client.User.Get(ctx, a.ref)
	if err != nil {
		return nil, err
	}
	return a.take(live)
}

func (a *applicationApp) take(live *manifest.Live) (*argo.Application, error) {
	if live == nil {
		return nil, fmt.Errorf("%w: there is no Application %s in the namespace %s", engine.ErrNoApp, a.ref.Name,
			a.ref.Namespace)
	}
	app, err := decode(live)
	if err == nil {
		a.live = live
		a.object = app
	}
	return app, err
}

// patchBody is a JSON merge patch.
type patchBody = map[string]any

// change writes the patch that edit makes for the current Application, unless it is nil. An Application has
// no status subresource, so the write is bound to the version that was read, and made again after a conflict.
func (a *applicationApp) change(ctx context.Context, edit func(*argo.Application) (patchBody, error)) error {
	for {
		app, err := a.read(ctx)
		if err != nil {
			return err
		}
		patch, err := edit(app)
		if patch == nil || err != nil {
			return err
		}
		manifest.Ensure(patch, "metadata")["resourceVersion"] = app.ResourceVersion
		writing := ctx
		if a.client.Detached {
			writing = untilSent(ctx)
		}
		live, err := a.client.User.Patch(writing, a.ref, patch, byRequest)
		if err == nil {
			_, err = a.take(live)
		}
		if !apierrors.IsConflict(err) {
			return err
		}
	}
}

func (c *Client) controllerNamespace(app *argo.Application) string {
	if c.StateReader != nil {
		return c.ControllerNamespace
	}
	return cmp.Or(c.ControllerNamespace, app.Status.ControllerNamespace, app.Namespace)
}

func (c *Client) instance(app *argo.Application) string {
	return argo.InstanceName(app.Namespace, app.Name, c.controllerNamespace(app))
}

func (a *applicationApp) stateReader() *kube.Client {
	return cmp.Or(a.client.StateReader, a.client.User)
}

// stateStore returns the Application's store. Its place is certain only once the controller has written a status.
func (a *applicationApp) stateStore() *store.Store {
	c := a.client
	now := store.New(a.stateReader(), cmp.Or(c.StateNamespace, c.controllerNamespace(a.object)), c.instance(a.object))
	if a.store == nil || a.store.Ref() != now.Ref() {
		a.store = now
	}
	return a.store
}

func (a *applicationApp) ID() ID { return ID{Application, a.ref.Namespace, a.ref.Name} }

func (a *applicationApp) Summary(ctx context.Context) (Summary, error) {
	app, err := a.read(ctx)
	if err != nil {
		return Summary{}, err
	}
	return summarizeApplication(app), nil
}

func (a *applicationApp) State(ctx context.Context) (*store.Store, *state.State, error) {
	s := a.stateStore()
	st, err := s.Load(ctx)
	if st == nil && err == nil {
		err = noState(fmt.Sprintf("the namespace %s holds no state of the Application %s: "+
			"Foresail has not synced it, or its controller has a --state-namespace", s.Namespace(), a.ref.Name))
	}
	return s, st, err
}

type noState string

func (e noState) Error() string { return string(e) }
func (noState) Unwrap() error   { return engine.ErrNoApp }

// Status returns the controller's last comparison.
func (a *applicationApp) Status(context.Context) (*engine.Comparison, error) {
	status := a.object.Status
	c := &engine.Comparison{
		Status:    engine.SyncStatus(cmp.Or(status.Sync.Status, argo.Unknown)),
		Health:    cmp.Or(health.Status(status.Health.Status), health.Unknown),
		Resources: make([]engine.Compared, len(status.Resources)),
	}
	for i, r := range status.Resources {
		c.Resources[i] = engine.Compared{
			Target: plan.Target{Key: r.Key(), Version: r.Version}, Status: engine.SyncStatus(r.Status),
			Hook: r.Hook, Wave: int(r.SyncWave), Extra: r.RequiresPruning, Confirm: r.RequiresDeletionConfirmation,
		}
		if r.Health != nil {
			c.Resources[i].Health = health.Status(r.Health.Status)
			c.Resources[i].Message = r.Health.Message
		}
	}
	return c, nil
}

func (a *applicationApp) LogSoFar(ctx context.Context, hook state.HookRun) []string {
	if RemoteCluster(a.object.Spec.Destination) == "" {
		return run.LogSoFar(ctx, a.client.User, hook)
	}
	inspected, err := a.Inspect(ctx)
	if err != nil {
		return nil
	}
	return inspected.LogSoFar(ctx, hook)
}

func (a *applicationApp) Refresh(ctx context.Context) error {
	return a.change(ctx, func(app *argo.Application) (patchBody, error) {
		if app.Annotations[argo.RefreshAnnotation] != "" {
			return nil, nil
		}
		return annotate(patchBody{}, argo.RefreshAnnotation, argo.RefreshNormal), nil
	})
}

func annotate(patch patchBody, name, value string) patchBody {
	manifest.Ensure(patch, "metadata", "annotations")[name] = value
	return patch
}
