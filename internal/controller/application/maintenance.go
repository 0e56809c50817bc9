package application

import (
	"context"
	"time"

	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
)

const maintenanceTimeout = 2 * time.Minute

// newMaintenanceTask returns the task for one of the policy's actions between operations.
func newMaintenanceTask(w *shardWorker, on *target, desired *desiredState, d policy.Decision) *task {
	app := on.engine
	work := func(t *task, o engine.Options) (*event.Result, error) {
		o.Timeout = maintenanceTimeout
		o.ShippedBy = shippedBy(w, on)
		switch d.Action {
		case policy.Abandon:
			o.Timeout = 0 // it lets running hooks end
			return nil, app.Abandon(t.ctx, o)
		case policy.PutBack:
			return app.Settle(t.ctx, o)
		case policy.StopHealing:
			return app.StopHealing(t.ctx, desired.loaded, o)
		case policy.StoreHooks:
			return app.KeepHooks(t.ctx, desired.loaded, o)
		case policy.Adopt:
			_, err := app.Adopt(t.ctx, desired.loaded, o)
			return nil, err
		}
		return selfHeal(t.ctx, on, desired, d.Objects, o)
	}
	return &task{kind: policy.MaintenanceTask, work: work}
}

// selfHeal restores some objects from the released manifests or, with none named, all that was last applied.
func selfHeal(
	ctx context.Context, t *target, desired *desiredState, objects []manifest.Key, o engine.Options,
) (*event.Result, error) {
	if appspec.CreatesNamespace(t.app.Spec) {
		if err := t.engine.RestoreNamespace(ctx, t.app.NamespaceMetadata()); err != nil {
			return nil, err
		}
	}
	if len(objects) > 0 {
		return t.engine.Restore(ctx, desired.loaded, objects, o)
	}
	return t.engine.Heal(ctx, o)
}
