package application

import (
	"context"
	"errors"
	"slices"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
)

// keepHookFinalizers holds an Application for its delete hooks, which run even where its deletion does not cascade.
func keepHookFinalizers(app *argo.Application, manifests *plan.App) {
	for _, hook := range policy.DeleteHooks {
		if len(manifests.NeededBy(hook.Phase)) == 0 {
			app.Finalizers = slices.DeleteFunc(app.Finalizers, argo.IsFinalizer(hook.Finalizer))
		} else if !slices.Contains(app.Finalizers, hook.Finalizer) {
			app.Finalizers = append(app.Finalizers, hook.Finalizer)
		}
	}
}

func newDeletionTask(
	w *shardWorker, on *target, application *argo.Application, terms policy.DeletionTerms, staleApproval string,
) *task {
	apps := w.apps
	approval := policy.Approval{StartedAt: application.DeletionTimestamp.Time, WholeApp: true, Stale: staleApproval}
	uid := string(application.UID)
	hooksRan := application.Annotations[argo.DeleteHooksRanAnnotation] == uid
	options := engine.DeleteOptions{
		Orphan:      terms.Orphan,
		Skip:        terms.Skip,
		SyncOptions: terms.SyncOptions,
		NoHooks:     on.app.Forbidden != nil || hooksRan,
		HooksRan:    func(ctx context.Context) error { return apps.noteDeleteHooksRan(ctx, on.key, uid) },
	}
	if slices.Contains(application.Finalizers, argo.ResourcesFinalizer+"/background") {
		options.Propagation = "background"
	}
	isHookFinalizer := argo.IsFinalizer(argo.PreDeleteFinalizer, argo.PostDeleteFinalizer)
	hasHooks := !hooksRan && slices.ContainsFunc(application.Finalizers, isHookFinalizer)

	work := func(t *task, common engine.Options) (result *event.Result, err error) {
		common.Request = "delete"
		common.By = "the controller"
		common.Confirm = awaitApproval(apps, on.key, approval)
		common.ShippedBy = shippedBy(w, on)
		options.Options = common
		options.Desired, err = renderUnrecorded(t.ctx, on)
		if err != nil && hasHooks {
			return nil, err
		}
		result, err = withoutSelf(on.engine).Delete(t.ctx, options)
		if errors.Is(err, engine.ErrNoApp) {
			return nil, nil
		}
		return result, err
	}
	return &task{kind: policy.DeletionTask, about: policy.Task{Terms: terms}, work: work}
}

// noteDeleteHooksRan covers a stop between the removal of an app's state and that of its finalizers.
func (a *Applications) noteDeleteHooksRan(ctx context.Context, key Key, uid string) error {
	annotations := map[string]string{argo.DeleteHooksRanAnnotation: uid}
	patch := map[string]any{"metadata": map[string]any{"uid": uid, "annotations": annotations}}
	_, err := a.client.Patch(ctx, refOf(key), patch, kube.WriteOptions{Manager: FieldManager})
	return err
}

// withoutSelf hides an app's own Application from it. If it ships that, it would wait for itself to go.
func withoutSelf(app *engine.App) *engine.App {
	limited := *app
	limited.Permit = func(key manifest.Key) error {
		if key == app.Self {
			return errors.New("it is the app itself")
		}
		return app.Permit(key)
	}
	return &limited
}

// renderUnrecorded renders an app that only Argo CD has synced, for its delete hooks and options.
// Any other app has them in its state.
func renderUnrecorded(ctx context.Context, t *target) (*engine.Desired, error) {
	app := t.app
	st, err := t.state(ctx)
	if err != nil || st != nil || !app.Synced() || app.Forbidden != nil {
		return nil, err
	}
	sources := app.Spec.AllSources()
	if err := app.CheckSources(sources); err != nil {
		return nil, err
	}
	revisions, err := app.Revisions(ctx, t.renderer, sources, time.Now())
	if err != nil {
		return nil, err
	}
	options := app.Options(app.Spec.Policy().SyncOptions, nil)
	return t.engine.Load(ctx, t.source(sources, revisions, renderOptions{}), options)
}
