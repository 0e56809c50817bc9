package service

import (
	"context"
	"slices"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// Past is an operation as it really went.
type Past struct {
	Progress *event.Progress
	// Hooks has, for a run that outlived its operation, what the cluster says of it now.
	Hooks []state.HookRun
}

// PastOf reads the steps and hooks of one of an app's operations, from a store whose state is loaded.
func PastOf(ctx context.Context, app App, summary Summary, kept *store.Store, op *state.Operation) (Past, error) {
	progress, err := engine.Progress(ctx, kept, op)
	past := Past{Progress: progress, Hooks: op.Hooks}
	if err != nil || summary.Describe(op).Outcome == state.Running {
		return past, err
	}
	past.Hooks = peekAtHooks(ctx, app, op.Hooks)
	progress.Settle(&state.Operation{Hooks: past.Hooks})
	return past, nil
}

func peekAtHooks(ctx context.Context, app App, runs []state.HookRun) []state.HookRun {
	if !slices.ContainsFunc(runs, func(run state.HookRun) bool { return run.Outcome == state.Running }) {
		return runs
	}
	ctx, cancel := context.WithTimeout(ctx, causeTime)
	defer cancel()
	inspected, unreachable := app.Inspect(ctx)
	runs = slices.Clone(runs)
	for i, run := range runs {
		if run.Outcome != state.Running {
			continue
		}
		err := unreachable
		if err == nil {
			runs[i], err = inspected.PeekAtHook(ctx, run)
		}
		if err != nil {
			runs[i].Outcome = state.Unknown
			runs[i].Message = "it was running when its operation was cut short, and cannot be read now: " + err.Error()
		}
	}
	return runs
}
