package event_test

import (
	"slices"
	"testing"
	"time"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// recorder feeds a record with events that are two seconds apart.
type recorder struct {
	record event.Record
	now    time.Time
}

func (r *recorder) plan(steps ...*plan.Step) {
	r.record.Add(event.Event{Type: event.Planned, Plan: &plan.Plan{Steps: steps}})
}

func (r *recorder) step(id string, effect event.Effect, statuses ...event.Status) {
	for _, status := range statuses {
		r.now = r.now.Add(2 * time.Second)
		r.record.Add(event.Event{Time: r.now, Type: event.Stepped, Step: id, Status: status, Effect: effect})
	}
}

func hook(id string, phase plan.Phase, needs ...plan.Edge) *plan.Step {
	return &plan.Step{ID: id, Action: plan.RunHook, Phase: phase, Key: manifest.Key{Name: id}, Needs: needs}
}

func TestRetriesKeepTheFirstAndTheLatestTries(t *testing.T) {
	var r recorder
	var failures []time.Time
	for range 10 {
		r.plan(hook("backup", plan.PreSync), hook("migrate", plan.PreSync))
		r.step("backup", event.Ran, event.Running, event.Done)
		r.step("migrate", event.Ran, event.Running, event.Failed)
		failures = append(failures, r.now)
	}
	p := r.record.Snapshot()
	if backup := p.Step("backup"); len(backup.Earlier) > 0 || backup.FinishedAt.After(failures[0]) {
		t.Errorf("the hook that ran once shows as %+v", backup)
	}
	var kept []time.Time
	for _, try := range p.Step("migrate").Earlier {
		kept = append(kept, try.FinishedAt)
	}
	if want := slices.Concat(failures[:1], failures[4:9]); !slices.Equal(kept, want) {
		t.Errorf("kept the tries that ended at %v, not %v", kept, want)
	}
}

func TestASyncFailHookThatSharesASecret(t *testing.T) {
	secret := func(phase plan.Phase) *plan.Step {
		return &plan.Step{ID: "secret", Action: plan.Apply, Phase: phase, Key: manifest.Key{Name: "secret"}}
	}
	var r recorder
	r.plan(hook("migrate", plan.PreSync), secret(plan.Sync))
	r.step("migrate", event.Ran, event.Running, event.Failed)
	r.step("secret", "", event.Stopped)
	r.plan(secret(plan.SyncFail), hook("alert", plan.SyncFail, plan.Edge{Step: "secret"}))
	r.step("secret", event.Created, event.Running, event.Done)

	p := r.record.Snapshot()
	own, forHook := p.Step("secret"), p.Step(p.Step("alert").Needs[0].Step)
	if own.Phase != plan.Sync || own.Status != event.Stopped ||
		forHook.Phase != plan.SyncFail || forHook.Status != event.Done {
		t.Errorf("the sync's step is %+v, and the hook's %+v", own, forHook)
	}
	var result event.Result
	p.Tally(&result)
	if slices.Contains(result.NotDone, own.Key) {
		t.Error("the Secret that was created counts as not done")
	}
}

func TestSettleGoesByTheJournal(t *testing.T) {
	for outcome, want := range map[state.Outcome]event.Status{
		state.Succeeded: event.Done, state.Failed: event.Failed, state.Unknown: event.Unknown,
		state.Terminated: event.Stopped, state.Running: event.Running,
	} {
		var r recorder
		r.plan(hook("saved", plan.PreSync))
		r.step("saved", "", event.Running)
		p := r.record.Snapshot()
		p.Settle(&state.Operation{Hooks: []state.HookRun{
			{Step: "saved", UID: "1", Outcome: outcome}, {Step: "never saved", UID: "2", Outcome: outcome},
		}})
		for _, id := range []string{"saved", "never saved"} {
			if got := p.Step(id).Status; got != want {
				t.Errorf("%s, journalled as %s, shows as %s", id, outcome, got)
			}
		}
	}
}
