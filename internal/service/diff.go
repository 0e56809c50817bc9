package service

import (
	"cmp"
	"context"
	"slices"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/store"
)

// Diff holds the cluster against the stored manifests.
func (a *commandLineApp) Diff(ctx context.Context) ([]engine.Compared, error) {
	comparison, err := a.engine.Status(ctx, true)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(comparison.Resources, func(item engine.Compared) bool { return !item.Differs() }), nil
}

// Diff returns what the controller has stored. An object that it has yet to work out comes without a diff.
func (a *applicationApp) Diff(ctx context.Context) (objects []engine.Compared, err error) {
	now, err := a.Status(ctx)
	if err != nil || now.Status != engine.OutOfSync && !a.object.Status.AwaitsRelease() {
		return nil, err
	}
	var stored engine.StoredDiff
	if err := a.stateStore().Attached(ctx, store.LastDiff, &stored); err != nil {
		return nil, err
	}
	known := map[manifest.Key]engine.Compared{}
	sameSpec := stored.Target == "" || stored.Target == a.object.Target()
	if sameSpec && stored.Revision == joinRevisions(a.object.Status.Sync.AllRevisions()) {
		for _, item := range stored.Objects {
			known[item.Key] = item
		}
	}
	for _, item := range now.Resources {
		switch detailed, found := known[item.Key]; {
		case found && item.Status != engine.Synced:
			objects = append(objects, detailed)
		case item.Status == engine.OutOfSync:
			objects = append(objects, item)
		}
	}
	return objects, nil
}

// dryRunPlan returns the plan that the controller stored for a request.
// A user who may not read that gets the steps without their edges.
func (a *applicationApp) dryRunPlan(ctx context.Context, ended *argo.OperationState) *plan.Plan {
	var stored engine.StoredPlan
	err := a.stateStore().Attached(ctx, store.LastDryRun, &stored)
	if err == nil && stored.Request == ended.Operation.InfoValue(argo.InfoRequest) {
		return stored.Plan
	}
	return planOf(ended, a.object.Status.Resources)
}

// planOf lists the steps that the result of a dry run names. It has no edges.
// The last comparison says what a step changes, if the dry run was of the same manifests.
func planOf(s *argo.OperationState, compared []argo.ResourceStatus) *plan.Plan {
	changes := map[manifest.Key]plan.Change{}
	if op := s.Operation; !op.IsRollback() && op.SyncChoices().AllRevisions() == nil {
		for _, r := range compared {
			changes[r.Key()] = changeOf(r)
		}
	}
	p := &plan.Plan{Steps: []*plan.Step{}}
	if s.SyncResult == nil {
		return p
	}
	for _, r := range s.SyncResult.Resources {
		key := manifest.Key{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
		step := &plan.Step{
			ID:      r.SyncPhase + "/" + key.ID(),
			Action:  plan.Apply,
			Key:     key,
			Version: r.Version,
			Phase:   cmp.Or(plan.Phase(r.SyncPhase), plan.Sync),
		}
		switch {
		case r.Status == argo.ResultPruneSkipped:
			p.Kept = append(p.Kept, plan.Kept{Key: key, Reason: r.Message})
			continue
		case r.Status == argo.ResultPruned:
			step.Action = plan.Delete
		case r.HookType != "" && changes[key] == "":
			step.Action = plan.RunHook
			step.Hook = true
		default:
			step.Change = changes[key]
		}
		p.Steps = append(p.Steps, step)
	}
	return p
}

func changeOf(r argo.ResourceStatus) plan.Change {
	switch {
	case r.Status == argo.Synced:
		return plan.Unchanged
	case r.Status != argo.OutOfSync:
		return ""
	case r.Health != nil && r.Health.Status == string(health.Missing):
		return plan.Create
	}
	return plan.Update
}
