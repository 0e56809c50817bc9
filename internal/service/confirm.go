package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/state"
)

// LastOperation is engine.LastOperation of an app's state, or "" for a user who may not read that.
func LastOperation(ctx context.Context, app App) (string, error) {
	_, st, err := app.State(ctx)
	switch {
	case apierrors.IsForbidden(err):
		return "", nil
	case err != nil && !errors.Is(err, engine.ErrNoApp):
		return "", err
	}
	return engine.LastOperation(st), nil
}

// ObjectsOf returns the objects that an app has, in order: those of its state, and those that the
// controller has found. A user who may not read an Application's state gets only the latter.
func ObjectsOf(ctx context.Context, app App) ([]manifest.Key, error) {
	keys := []manifest.Key{}
	_, st, err := app.State(ctx)
	if err != nil && !apierrors.IsForbidden(err) && !errors.Is(err, engine.ErrNoApp) {
		return nil, err
	}
	for _, entry := range cmp.Or(st, &state.State{}).Entries() {
		keys = append(keys, entry.Key)
	}
	if app.ID().Kind == Application {
		now, err := app.Status(ctx)
		if err != nil {
			return nil, err
		}
		for _, r := range now.Resources {
			if !r.Hook && r.Health != health.Missing {
				keys = append(keys, r.Key)
			}
		}
	}
	slices.SortFunc(keys, manifest.Key.Compare)
	return slices.Compact(keys), nil
}

// bind makes an Application's operation carry what was confirmed, for the controller to check again.
func bind(app *argo.Application, op *argo.Operation, o engine.SyncOptions) error {
	if o.Confirmed == nil {
		return nil
	}
	if o.Confirmed.Spec != app.SpecDigest() {
		return fmt.Errorf("%w: the Application was edited", engine.ErrChanged)
	}
	text, err := json.Marshal(o.Confirmed)
	op.Info = append(op.Info, argo.Info{Name: argo.InfoConfirmed, Value: string(text)})
	return err
}

// unfinishedOf identifies the operation that a terminate would end, or returns "".
func unfinishedOf(app *argo.Application) string {
	if running := app.Status.OperationState; running.Running() {
		return fmt.Sprintf("%s@%d", markOf(&running.Operation), running.StartedAt.Unix())
	}
	if app.Operation != nil {
		return markOf(app.Operation)
	}
	return ""
}

func markOf(op *argo.Operation) string {
	if mark := op.InfoValue(argo.InfoRequest); mark != "" {
		return mark
	}
	return manifest.Hash(op)
}

// namesRunning reports whether an Options.Only means the running operation. That may have begun since it was shown.
func namesRunning(app *argo.Application, only string) bool {
	running := app.Status.OperationState
	return running.Running() && slices.Contains([]string{"", unfinishedOf(app), markOf(&running.Operation)}, only)
}

// untilSent lets a write that has gone out get its answer, so that whoever cancels can learn whether it happened.
func untilSent(ctx context.Context) context.Context {
	return kube.WithGuard(context.WithoutCancel(ctx), func(context.Context) error { return context.Cause(ctx) })
}
