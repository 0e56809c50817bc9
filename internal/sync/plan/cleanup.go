package plan

import (
	"slices"

	"foresail.dev/foresail/internal/sync/state"
)

var cleanupStage = stage{Cleanup, 0}

// ForEnd plans the end of an operation with an outcome: what still runs is settled or stopped,
// delete policies are carried out, and early updates are put back where that is due.
func ForEnd(op *state.Operation, outcome state.Outcome) *Plan {
	var g graph
	ended := g.barrier("settled", "hooks ended", cleanupStage)
	for _, run := range op.Hooks {
		g.endHook(run, outcome, ended)
	}
	for _, saved := range DuePutBacks(op, outcome) {
		g.add(putBackStep(saved), cleanupStage).link(ended, Ready, ByWave, "which no hook reads any more")
	}
	if len(g.nodes) == 1 {
		g.nodes = nil
	}
	plan, _ := g.finish() // every edge leads to or from one barrier, so there is no cycle
	return plan
}

// DuePutBacks returns the copies that an operation must put back when it ends with an outcome.
func DuePutBacks(op *state.Operation, outcome state.Outcome) []state.Saved {
	switch outcome {
	case state.Failed, state.Terminated:
		return slices.Clone(op.Saved)
	case state.Succeeded:
		// Only a whole sync finishes the one that it took over from, whose copies it still has.
		if op.Selection != nil || op.Kind == state.Delete || op.Kind == state.Test {
			return slices.Clone(op.Saved)
		}
		return op.FailedPutBacks() // it has not written these objects
	}
	return nil
}

// ForPutBacks plans put-backs outside the end of an operation.
func ForPutBacks(copies []state.Saved) *Plan {
	p := &Plan{}
	for _, saved := range copies {
		p.Steps = append(p.Steps, putBackStep(saved))
	}
	return p
}

func putBackStep(saved state.Saved) *Step {
	return &Step{
		ID:      "restore:" + saved.ID(),
		Action:  Restore,
		Key:     saved.Key,
		Version: saved.Version,
		Phase:   Cleanup,
		Readers: saved.Readers,
	}
}

// ForGeneratedHooks plans the delete policies of a superseded operation's generateName hooks, once they have ended.
// The next run replaces a hook of a fixed name, but not these. The operation has no result, so each hook's own counts.
func ForGeneratedHooks(op *state.Operation) *Plan {
	p := &Plan{}
	for _, run := range op.Hooks {
		if run.Generated && wantsDeletion(run, run.Outcome) {
			step := hookEndStep(run, DeleteHook)
			step.Phase = Cleanup
			p.Steps = append(p.Steps, step)
		}
	}
	return p
}

func hookEndStep(run state.HookRun, action Action) *Step {
	return &Step{
		ID:      string(action) + ":" + run.Step,
		Action:  action,
		Key:     run.Key,
		Version: run.Version,
		Hook:    true,
		Run:     run.Step,
		UID:     run.UID,
	}
}

func (g *graph) endHook(run state.HookRun, outcome state.Outcome, ended *node) {
	add := func(action Action) *node { return g.add(hookEndStep(run, action), cleanupStage) }
	if run.Outcome == state.Running && outcome == state.Terminated {
		if kept := sparedByTerminate(run); kept != nil {
			g.plan.Kept = append(g.plan.Kept, *kept)
		} else {
			ended.link(add(StopHook), Ready, ByWave, "as one of them")
		}
		return
	}
	if run.Outcome == state.Running {
		ended.link(add(SettleHook), Ready, ByWave, "as one of them")
	}
	switch {
	case wantsDeletion(run, outcome):
		add(DeleteHook).link(ended, Ready, ByWave, "whose result is saved first")
	case run.TTL != nil:
		add(ExpireHook).link(ended, Ready, ByWave, "whose result is saved first")
	}
}

func sparedByTerminate(run state.HookRun) *Kept {
	switch {
	case run.Spared:
		return &Kept{Key: run.Key, Cause: KeptMarked, Reason: "it is marked to be kept, so it runs on"}
	case HoldsData(run.GroupKind()):
		return &Kept{Key: run.Key, Cause: KeptKind, Reason: "terminate never deletes a " + run.Kind}
	}
	return nil
}

func wantsDeletion(run state.HookRun, outcome state.Outcome) bool {
	switch {
	case HoldsData(run.GroupKind()):
		return false
	case outcome == state.Failed && run.Phase == string(SyncFail) && run.Outcome == state.Succeeded:
		// Such a hook runs only in failed operations, so its own success is the only one there is.
		return run.DeleteOnSuccess || run.DeleteOnFailure
	case outcome == state.Succeeded:
		return run.DeleteOnSuccess
	}
	return outcome == state.Failed && run.DeleteOnFailure
}
