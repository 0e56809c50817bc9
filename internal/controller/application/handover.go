package application

import (
	"context"
	"errors"
	"slices"
	"time"

	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// stopServing ends the care of an Application that is gone, or is not Foresail's.
// The state of one that is gone goes too. That of one which went back to Argo CD stays.
func (r *reconciler) stopServing(live *manifest.Live) error {
	w := r.worker
	if m := r.memory; m != nil {
		m.tasks.stop()
		ctx, cancel := context.WithTimeout(w.life, requestTimeout)
		defer cancel()
		if err := r.release(ctx, live); err != nil {
			return err
		}
	}
	r.forget()
	w.config.Metrics.Forget(r.key.Namespace, r.key.Name)
	for _, observer := range w.observers {
		observer.Forget(r.key.Namespace, r.key.Name)
	}
	r.requeueAt = time.Time{}
	if live != nil {
		r.requeueAt = time.Now().Add(resyncPeriod) // it keeps its place, so that a change of the settings reaches it
	}
	return nil
}

// recall gives stopServing what it needs of an app that has left while it waited for its first reconcile.
func (r *reconciler) recall(primed *store.Store, live *manifest.Live, catalog *settings.Catalog) {
	r.memory = &memory{store: primed}
	if live != nil {
		// Without a cluster, there is nothing to hand back.
		r.memory.target, _ = newTarget(r.worker, r.memory, decode(live), catalog)
	}
}

func (r *reconciler) release(ctx context.Context, live *manifest.Live) error {
	config, m := r.worker.config, r.memory
	if live == nil {
		// State is never dropped on the word of the cache.
		current, err := config.Client.Get(ctx, refOf(r.key))
		if err != nil || current != nil {
			return err
		}
		return errors.Join(m.store.Remove(ctx), m.store.DetachAll(ctx))
	}
	// Argo CD gets the fields of an app whose marks are taken off. One that is only skipped keeps them.
	if config.Applications.scope.OnlyMarked && !isSkipped(live) && m.target != nil {
		return m.target.engine.HandOver(ctx, "argocd-controller")
	}
	return nil
}

// forgetOutdatedState removes the state of an app that went back to Argo CD and was synced there.
// Self-heal would otherwise restore an older release. The app is then taken over anew.
func (r *reconciler) forgetOutdatedState(u *update) error {
	w, m := r.worker, r.memory
	history := u.next.Status.History
	if m.stateChecked || len(history) == 0 || history[len(history)-1].DeployStartedAt == nil {
		m.stateChecked = true
		return nil
	}
	st, err := m.store.Cached(w.life)
	if err != nil {
		return nil //nolint:nilerr // The reconcile reads the state again, and reports it.
	}
	if isOlder(st, history[len(history)-1].DeployStartedAt.Time) {
		// After a restore of etcd, the cached Application may be newer than both the real one and the state.
		current, err := w.config.Client.Get(w.life, refOf(r.key))
		if err != nil {
			return err
		}
		if current == nil || current.GetResourceVersion() != u.live.GetResourceVersion() {
			return errors.New("the cached Application is not current")
		}
		w.config.Log.Info("forgetting the app's state, as Argo CD has synced it since", "application", r.key.String())
		if err := m.store.Remove(w.life); err != nil {
			return err
		}
	}
	m.stateChecked = true
	return nil
}

// isOlder reports whether a state knows nothing of a sync that began at some time.
func isOlder(st *state.State, began time.Time) bool {
	knows := func(op *state.Operation) bool { return !op.StartedAt.Before(began) || !op.FinishedAt.Before(began) }
	return st != nil && st.AdoptedAt.Before(began) && !slices.ContainsFunc(st.Operations(), knows)
}
