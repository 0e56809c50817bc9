package service

import (
	"cmp"
	"fmt"
	"slices"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
)

// awaitHealth waits for the app, or for some of its objects.
// It asks for a refresh, so that no health from before the sync counts.
func (f *follower) awaitHealth(only []argo.SyncResource) error {
	if err := f.app.Refresh(f.ctx); err != nil {
		return err
	}
	return f.await(func(app *argo.Application) (bool, error) {
		if app.Annotations[argo.RefreshAnnotation] != "" {
			return false, nil
		}
		status, causes := healthOf(app, only)
		switch status {
		case health.Degraded:
			f.events.noteHealth("the app is Degraded")
			return false, fmt.Errorf("the app is Degraded: %s", plan.List(causes))
		case health.None, health.Healthy, health.Suspended:
			return true, nil
		}
		f.events.noteHealth("waiting for health: " + cmp.Or(plan.List(causes), "the app is "+string(status)))
		return false, nil
	})
}

func healthOf(app *argo.Application, only []argo.SyncResource) (status health.Status, causes []string) {
	for _, r := range app.Status.Resources {
		chosen := only == nil || slices.Contains(only, argo.SyncResourceOf(r.Key()))
		if chosen && r.Health != nil && r.Health.Status != string(health.Healthy) && r.Health.Status != "" {
			status = health.Worse(status, health.Status(r.Health.Status))
			causes = append(causes, fmt.Sprintf("%s (%s)", r.Key(), cmp.Or(r.Health.Message, r.Health.Status)))
		}
	}
	if only == nil {
		status = cmp.Or(health.Status(app.Status.Health.Status), health.Unknown)
	}
	return status, causes
}
