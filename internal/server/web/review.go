package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
)

const planTimeout = 2 * time.Minute

// syncRequest is a sync or a rollback, to review or to start.
type syncRequest struct {
	// Release, if set, makes it a rollback.
	Release   int            `json:"release"`
	Prune     bool           `json:"prune"`
	Force     bool           `json:"force"`
	Resources []manifest.Key `json:"resources"`
	// Approve lets a command-line app's deletions that are marked confirm go ahead. An Application holds them.
	Approve bool `json:"approve"`
	// ByDiff reviews an Application's sync by the controller's diff, since a dry run takes an operation.
	ByDiff bool `json:"byDiff"`

	// Revision and Confirmed are those of the review, and hold the sync to it.
	Revision  string            `json:"revision"`
	Confirmed *engine.Confirmed `json:"confirmed"`
	// Mark is the browser's name for the sync, with which it can cancel it.
	Mark string `json:"mark"`
}

// review is what a sync would do, as a plan or as a diff.
type review struct {
	Plan *event.Progress `json:"plan,omitempty"`
	Diff *diffView       `json:"diff,omitempty"`

	Revision string `json:"revision,omitempty"`
	// Confirmed is nil while the diff is not whole.
	Confirmed *engine.Confirmed `json:"confirmed,omitempty"`
}

// diffView is the objects that differ, with the revision that they differ from.
type diffView struct {
	Objects  []engine.Compared `json:"objects"`
	Revision string            `json:"revision,omitempty"`
	// Compared is false if nothing is known of the app as it is now.
	Compared bool `json:"compared"`
}

// readDiff needs the summary that the app gave last.
func readDiff(ctx context.Context, app service.App, summary service.Summary) (*diffView, error) {
	view := &diffView{Objects: []engine.Compared{}, Revision: summary.Revision}
	known := summary.Sync == engine.Synced || summary.Sync == engine.OutOfSync
	view.Compared = summary.Kind == service.CommandLine || known && !summary.Outdated
	if !view.Compared {
		return view, nil
	}
	objects, err := app.Diff(ctx)
	view.Objects = append(view.Objects, objects...)
	return view, err
}

func (q syncRequest) run(ctx context.Context, app service.App, o engine.SyncOptions) (*event.Result, error) {
	o.Prune = q.Prune
	o.Careful = true
	o.Wait = true
	o.Force = q.Force
	if q.Approve && app.ID().Kind == service.CommandLine {
		o.Confirm = approved
	}
	for _, key := range q.Resources {
		o.Selection = append(o.Selection, fmt.Sprintf("%s:%s:%s/%s", key.Group, key.Kind, key.Namespace, key.Name))
	}
	if q.Release != 0 {
		return app.Rollback(ctx, q.Release, o)
	}
	return app.Sync(ctx, q.Revision, o)
}

func approved(context.Context, time.Time) error { return nil }

func postPlan(w http.ResponseWriter, r *http.Request, v *viewer) error {
	var request syncRequest
	if err := readJSON(r, &request); err != nil {
		return err
	}
	app, err := v.openToOperate(r.Context(), idOf(r))
	if err != nil {
		return err
	}
	found, err := request.review(r.Context(), app, v.name)
	if err != nil {
		return err
	}
	return writeJSON(w, found)
}

// standing returns what every review is bound to. It is read first, so that a change during a review voids that.
func standing(ctx context.Context, app service.App) (service.Summary, *engine.Confirmed, error) {
	summary, err := app.Summary(ctx)
	if err != nil {
		return summary, nil, err
	}
	after, err := service.LastOperation(ctx, app)
	return summary, &engine.Confirmed{Spec: summary.Spec, After: after}, err
}

func (q syncRequest) review(ctx context.Context, app service.App, by string) (*review, error) {
	summary, confirmed, err := standing(ctx, app)
	if err != nil {
		return nil, err
	}
	if q.ByDiff {
		return q.reviewDiff(ctx, app, summary, confirmed)
	}
	found := &review{Plan: &event.Progress{Steps: []event.StepProgress{}}, Confirmed: confirmed}
	var steps []*plan.Step
	options := engine.Options{By: by, Timeout: planTimeout, Events: func(e event.Event, _ *event.Progress) {
		if e.Type == event.Planned {
			steps = append(steps, e.Plan.Steps...)
		}
		if e.Type == event.Planned || e.Type == event.Warning {
			found.Plan.Add(e)
		}
	}}
	result, err := q.run(ctx, app, engine.SyncOptions{Options: options, DryRun: true})
	if err != nil {
		return nil, err
	}
	found.Revision = result.Revision
	confirmed.Deletions = engine.DeletionsOf(steps)
	// Whoever cannot read the state gets the steps from the Application's status, which lacks their changes.
	unknown := func(step *plan.Step) bool { return step.Action == plan.Apply && step.Change == "" }
	if confirmed.After != "" && !slices.ContainsFunc(steps, unknown) {
		confirmed.Writes = engine.WritesOf(steps)
	}
	return found, nil
}

func (q syncRequest) reviewDiff(
	ctx context.Context, app service.App, summary service.Summary, confirmed *engine.Confirmed,
) (*review, error) {
	if q.Release != 0 || q.Force || summary.Kind != service.Application {
		return nil, fmt.Errorf("%w: only a plain sync of an Application has a diff to go by", errBadRequest)
	}
	view, err := readDiff(ctx, app, summary)
	if err != nil {
		return nil, err
	}
	view.Objects = slices.DeleteFunc(view.Objects, func(o engine.Compared) bool {
		return q.Resources != nil && !slices.Contains(q.Resources, o.Key)
	})
	found := &review{Diff: view, Revision: view.Revision}
	unfinished := func(o engine.Compared) bool { return o.Diff == "" && o.Change == "" && o.Kept == "" }
	if !view.Compared || slices.ContainsFunc(view.Objects, unfinished) {
		return found, nil
	}
	var shown []manifest.Key
	for _, o := range view.Objects {
		shown = append(shown, o.Key)
		if o.Extra && q.Prune && o.Kept == "" || o.Change == plan.Recreate {
			confirmed.Deletions = append(confirmed.Deletions, o.ID())
		}
	}
	confirmed.Diff = manifest.Hash([]any{view.Revision, shown})
	found.Confirmed = confirmed
	return found, nil
}

// check refuses a sync whose review is out of date. The engine checks again, but the controller's refusal would
// come only after the dialog has closed.
func (q syncRequest) check(ctx context.Context, app service.App) error {
	if q.Confirmed == nil {
		return nil
	}
	summary, now, err := standing(ctx, app)
	switch {
	case err != nil:
		return err
	case now.Spec != q.Confirmed.Spec:
		return fmt.Errorf("%w: the Application was edited", engine.ErrChanged)
	case now.After != q.Confirmed.After:
		return fmt.Errorf("%w: another operation has run", engine.ErrChanged)
	case !q.ByDiff:
		return nil
	}
	found, err := q.reviewDiff(ctx, app, summary, now)
	if err == nil && !argo.Equal(found.Confirmed, q.Confirmed) {
		return fmt.Errorf("%w: the source or the cluster is not as it was", engine.ErrChanged)
	}
	return err
}
