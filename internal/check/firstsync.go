package check

import (
	"fmt"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
)

// judgeComparison notes what the first sync would write, and how the app's status would change.
func (a *App) judgeComparison(application *argo.Application, revision string, p *plan.Plan, c *engine.Comparison) {
	auto := application.Spec.Automation()
	sync := &Sync{Writes: []Write{}, setsNamespace: policy.NamespaceChanged(application)}
	byItself := false
	for _, item := range c.Resources {
		switch {
		case item.Refusal != "":
			a.note(Refused, "%s: %s", item.Key, item.Refusal)
		case item.Status != engine.OutOfSync || item.Kept != "":
		case item.Extra:
			sync.Writes = append(sync.Writes, Write{item.Key, prune, item.Diff})
			byItself = byItself || auto != nil && auto.Prune && c.Status == engine.OutOfSync
		default:
			sync.Writes = append(sync.Writes, Write{item.Key, item.Change, item.Diff})
			byItself = byItself || auto != nil
		}
	}
	for _, step := range p.Steps {
		if step.Action == plan.RunHook {
			sync.Hooks = append(sync.Hooks, step.Key)
		}
	}
	status := application.Status
	// Argo CD applies no patches, so none of its syncs has released them.
	newPatches := !a.Served && application.Annotations[argo.PatchesAnnotation] != ""
	released := wasSyncedAt(application, revision) && !newPatches
	exists := func(item engine.Compared) bool { return item.Live != nil }
	onlyNewHooks := len(sync.Hooks) > 0 && len(status.History) == 0 && !slices.ContainsFunc(c.Resources, exists)
	sync.Automatic = byItself && (auto.SelfHeal || !released) || auto != nil && (onlyNewHooks || sync.setsNamespace)
	if len(sync.Writes) > 0 || sync.Automatic {
		a.FirstSync = sync
		a.note(FirstSync, "%s", sync)
	}
	if auto != nil && !released && !status.HasCondition(argo.SyncError) && failedAt(application, revision) {
		a.note(StatusChanges, "its last sync failed, which Foresail would report as a SyncError: sync it first")
	}
	if status.Sync.Status == argo.Synced && c.Status != engine.Synced {
		a.note(StatusChanges, "it is Synced now, and would be %s", c.Status)
	}
	if was := health.Status(status.Health.Status); was != "" && health.Worse(was, c.Health) != was {
		i := slices.IndexFunc(c.Resources, func(item engine.Compared) bool { return item.Health == c.Health })
		because := ""
		if i >= 0 {
			item := c.Resources[i]
			because = strings.TrimSuffix(fmt.Sprintf(", because of %s: %s", item.Key, item.Message), ": ")
		}
		a.note(StatusChanges, "it is %s now, and would be %s%s", was, c.Health, because)
	}
}

func wasSyncedAt(application *argo.Application, revision string) bool {
	history := application.Status.History
	if len(history) == 0 {
		return false
	}
	last := history[len(history)-1]
	return strings.Join(last.AllRevisions(), ",") == revision &&
		argo.Equal(last.AllSources(), application.Spec.AllSources())
}

func failedAt(application *argo.Application, revision string) bool {
	last := application.Status.OperationState
	if last == nil || last.SyncResult == nil || !last.Operation.IsFullSync() {
		return false
	}
	return (last.Phase == argo.PhaseFailed || last.Phase == argo.PhaseError) &&
		strings.Join(last.SyncResult.AllRevisions(), ",") == revision &&
		argo.Equal(last.SyncResult.AllSources(), application.Spec.AllSources())
}

func (s *Sync) String() string {
	var parts []string
	if s.setsNamespace {
		parts = append(parts, "set managedNamespaceMetadata")
	}
	for _, change := range []plan.Change{plan.Create, plan.Update, plan.Recreate, prune} {
		var keys []manifest.Key
		for _, write := range s.Writes {
			if write.Change == change {
				keys = append(keys, write.Object)
			}
		}
		if len(keys) > 0 {
			parts = append(parts, string(change)+" "+names(keys))
		}
	}
	if len(s.Hooks) > 0 {
		parts = append(parts, "run "+names(s.Hooks))
	}
	when := "the first sync, when someone asks for it, would "
	if s.Automatic {
		when = "the first sync starts by itself, and would "
	}
	return when + strings.Join(parts, "; ")
}
