package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/sync/store"
)

// removeLeftStates removes the state of Applications that were deleted while no controller served them.
func (r *replica) removeLeftStates(ctx context.Context) {
	for {
		if err := r.removeLeftStatesOnce(ctx); err != nil && ctx.Err() == nil {
			r.options.Log.Warn("cannot remove the state of deleted Applications", "error", err)
		}
		if kube.Sleep(ctx, time.Hour) != nil {
			return
		}
	}
}

func (r *replica) stateNamespace() string {
	return cmp.Or(r.options.StateNamespace, r.options.Namespace)
}

func (r *replica) removeLeftStatesOnce(ctx context.Context) error {
	scope := r.options.scope()
	left, err := store.Applications(ctx, r.client, r.stateNamespace())
	maps.DeleteFunc(left, func(key types.NamespacedName, _ time.Time) bool { return !scope.Includes(key.Namespace) })
	if err != nil || len(left) == 0 {
		return err
	}
	// The list also shows that the kind is served. Without its CRD, every Application would read as absent.
	existing, err := r.client.ListMetadata(ctx, scope.Query(application.Type), 0, "")
	if err != nil {
		return err
	}
	for _, live := range existing.Items {
		delete(left, types.NamespacedName{Namespace: live.GetNamespace(), Name: live.GetName()})
	}
	for key, created := range left {
		err = errors.Join(err, r.removeLeftState(ctx, key, created))
	}
	return err
}

func (r *replica) removeLeftState(ctx context.Context, key types.NamespacedName, created time.Time) error {
	kept := store.New(r.client, r.stateNamespace(), argo.InstanceName(key.Namespace, key.Name, r.options.Namespace))
	st, err := kept.Load(ctx)
	if err != nil || st != nil && st.JustRestored(created, time.Now()) {
		return err
	}
	live, err := r.client.Get(ctx, application.Type.At(key.Namespace, key.Name))
	if err != nil || live != nil {
		return err
	}
	r.options.Log.Info("removing the state of an Application that is gone", "application", key.String())
	return errors.Join(kept.Remove(ctx), kept.DetachAll(ctx))
}
