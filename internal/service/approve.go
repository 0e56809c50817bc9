package service

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// Held is the deletions of an operation that wait for an approval.
type Held struct {
	Objects []manifest.Key `json:"objects"`
	// Digest binds an approval to these.
	Digest string `json:"digest"`

	since time.Time
}

// HeldIn returns the deletions that a state's unfinished operation holds, or nil.
func HeldIn(ctx context.Context, kept *store.Store, st *state.State) (*Held, error) {
	op := st.Current
	if op == nil || len(op.Unconfirmed) == 0 {
		return nil, nil
	}
	progress, err := engine.Progress(ctx, kept, op)
	waits := func(step event.StepProgress) bool { return step.Wait == event.Approval && step.Active() }
	if err != nil || !slices.ContainsFunc(progress.Steps, waits) {
		return nil, err
	}
	held := &Held{since: slices.MaxFunc(slices.Collect(maps.Values(op.Unconfirmed)), time.Time.Compare)}
	for _, step := range progress.Steps {
		if waits(step) || step.Confirm && step.FinishedAt.IsZero() {
			held.Objects = append(held.Objects, step.Key)
		}
	}
	held.Digest = manifest.Hash([]any{op.ID, held.Objects, held.since})
	return held, nil
}

// Approve lets the held deletions of an Application go ahead, if they are still those of a digest.
func (c *Client) Approve(ctx context.Context, id ID, holds Precondition, digest string) error {
	_, err := c.ask(ctx, id, holds, func(a *applicationApp) (patchBody, error) {
		kept, st, err := a.State(ctx)
		if err != nil {
			return nil, err
		}
		held, err := HeldIn(ctx, kept, st)
		if err != nil {
			return nil, err
		}
		if held == nil || held.Digest != digest {
			return nil, fmt.Errorf("%w: these deletions no longer wait", engine.ErrChanged)
		}
		// Dated when they began to wait, it goes by the controller's clock and covers no later ones.
		return annotate(patchBody{}, argo.DeletionApprovedAnnotation, held.since.UTC().Format(time.RFC3339Nano)), nil
	})
	return err
}
