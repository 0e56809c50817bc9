package engine

import (
	"maps"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

var effectOf = map[plan.Change]event.Effect{
	plan.Create:   event.Created,
	plan.Update:   event.Updated,
	plan.Recreate: event.Recreated,
}

// intendEffects journals what a plan is about to do to each object, unless an earlier try has.
func intendEffects(record *state.Operation, p *plan.Plan) {
	if record == nil {
		return
	}
	intended := map[string]string{}
	for _, step := range p.Steps {
		if effect := effectOf[step.Change]; step.Action == plan.Apply && effect != "" {
			intended[step.ID] = string(effect)
		}
	}
	maps.Copy(intended, record.Intended)
	record.Intended = intended
}

// earlierEffects returns, by step, what an operation did before it was stopped, for the objects that it now finds
// unchanged. The saved progress is exact, but lags. For the rest, the step's intent stands in.
func earlierEffects(record *state.Operation, saved *event.Progress) map[string]event.Effect {
	effects := map[string]event.Effect{}
	for id, effect := range record.Intended {
		effects[id] = event.Effect(effect)
	}
	for _, step := range saved.Steps {
		if step.Action == plan.Apply && step.Effect != "" && step.Effect != event.Deleted {
			effects[step.ID] = step.Effect
		}
	}
	return effects
}
