package application

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/store"
)

// diffDelay is how long a difference must last before its diff is worked out. Most are synced or healed sooner.
const diffDelay = 2 * time.Second

// diffPublisher stores the diff of an app that stays out of sync, for the command line and the UI.
// Only the controller can reach the app's sources and its cluster.
type diffPublisher struct {
	// published digests what the stored diff was made from, and due is when a new one is.
	published string
	due       time.Time
}

func (p *diffPublisher) publish(w *shardWorker, u *update, seen *observation) {
	c := seen.snapshot.Comparison
	if c.Status != engine.OutOfSync && !c.HooksChanged {
		p.due = time.Time{}
		return
	}
	target := u.next.Target()
	inputs := target + diffInputs(seen.desired, c)
	if inputs == p.published {
		p.due = time.Time{}
		return
	}
	if p.due.IsZero() {
		p.due = u.now.Add(diffDelay)
	}
	if u.now.Before(p.due) || seen.snapshot.Task != nil || u.finished {
		u.requeue(time.Now().Add(diffDelay))
		return
	}
	if err := storeDiff(w.life, seen.target, seen.desired, target); err != nil {
		w.config.Log.Warn("the diff could not be stored", "application", seen.target.key.String(), "error", err)
		p.due = u.now.Add(time.Minute)
		u.requeue(p.due)
		return
	}
	*p = diffPublisher{published: inputs}
}

func diffInputs(desired *desiredState, c *engine.Comparison) string {
	inputs := []any{desired.key, desired.digest, c.HooksChanged}
	for _, r := range c.Resources {
		if r.Status != engine.OutOfSync {
			continue
		}
		inputs = append(inputs, r.Key)
		if r.Live != nil {
			inputs = append(inputs, r.Live.Owned, r.Live.GetGeneration())
		}
		// Without a generation, nothing else tells of a second change to a field that someone has taken over.
		if r.Live != nil && r.Live.GetGeneration() == 0 {
			inputs = append(inputs, r.Live.GetResourceVersion())
		}
	}
	return manifest.Hash(inputs)
}

func storeDiff(ctx context.Context, t *target, desired *desiredState, target string) error {
	c, err := t.compare(ctx, desired.loaded, compareOptions{diffs: true})
	if err != nil {
		return err
	}
	diff := engine.StoredDiff{
		Revision: strings.Join(desired.revisions, ","),
		Target:   target,
		Objects:  slices.DeleteFunc(c.Resources, func(r engine.Compared) bool { return !r.Differs() }),
	}
	// If they do not all fit, the longest are cut.
	for length := 64 << 10; ; length /= 4 {
		if err := t.engine.Store.Attach(ctx, store.LastDiff, diff); !errors.Is(err, store.ErrTooLarge) || length == 0 {
			return err
		}
		for i := range diff.Objects {
			diff.Objects[i].Diff = truncate(diff.Objects[i].Diff, length)
		}
	}
}

// publishPlan stores the whole plan of a dry run, as the Application's status has no place for edges and reasons.
func publishPlan(ctx context.Context, to *store.Store, op argo.Operation, options engine.Options) engine.Options {
	request := op.InfoValue(argo.InfoRequest)
	if request == "" || !op.IsDryRun() {
		return options
	}
	next := options.Events
	options.Events = func(e event.Event, progress *event.Progress) {
		next(e, progress)
		if e.Type == event.Planned { // a dry run's last event but one, so the wait holds nothing up
			whole := *e.Plan
			whole.Warnings = progress.Warnings
			// Without it, the status still lists the steps.
			_ = to.Attach(ctx, store.LastDryRun, engine.StoredPlan{Request: request, Plan: &whole})
		}
	}
	return options
}
