package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application"
	"foresail.dev/foresail/internal/manifest"
)

const (
	// settleTime is how long an app may differ after a move. Taking a workload over makes it Progressing for a moment.
	settleTime = 10 * time.Second
	// maxRequests bounds how often the marks are written again after the other tool has answered or removed them.
	maxRequests = 5
)

func (m *mover) application(ctx context.Context, step *Step, live *manifest.Live) error {
	before, err := m.prepare(ctx, step, live)
	if err != nil {
		return err
	}
	parent := m.cluster.Parent(live)
	inSet := parent != nil && isSet(parent)
	if inSet && !m.Back {
		if err := m.preserveMarks(ctx, step, parent); err != nil {
			return err
		}
	}
	if err := m.mark(ctx, live, before); err != nil {
		return err
	}
	if m.DryRun {
		step.Outcome = WouldMove
		return nil
	}
	step.Outcome = Failed
	if err := m.verify(ctx, step, live, before); err != nil {
		return err
	}
	step.Outcome = Moved
	if inSet && m.Back {
		if err := m.forgetMarks(ctx, parent); err != nil {
			step.note("%s keeps the marks in its preservedFields: %v", parent.Key(), err)
		}
	}
	return nil
}

// prepare waits until no operation runs, checks that the app can move, and records how it is.
func (m *mover) prepare(ctx context.Context, step *Step, live *manifest.Live) (*snapshot, error) {
	var current object
	var app *argo.Application
	err := poll(ctx, func() (_ bool, err error) {
		current, err = m.read(ctx, live)
		app, _ = argo.Decode(current) // the check reports a mistake
		return !isBusy(app), err
	})
	switch {
	case errors.Is(err, errTimeout):
		return nil, fmt.Errorf("%w while an operation runs", err)
	case err != nil:
		return nil, err
	case app.DeletionTimestamp != nil:
		return nil, errors.New("it is being deleted")
	case m.Force:
	case !m.Back && current.annotation(argo.SkipAnnotation) == "true":
		return nil, errors.New("it is paused by " + argo.SkipAnnotation + ", and a move would end that; --force does")
	case m.Back && app.Status.HasCondition(argo.RolledBackWarning) && app.Spec.Automation() != nil:
		return nil, errors.New("it is rolled back, and Argo CD's automatic sync would undo that: " +
			"revert the commit first, or use --force")
	case m.Back && current.annotation(argo.PatchesAnnotation) != "" && app.Spec.Automation() != nil:
		return nil, errors.New("it has " + argo.PatchesAnnotation + ", which Argo CD's automatic sync would undo: " +
			"commit what they change and remove them first, or use --force")
	}
	if !m.Back {
		if err := m.admit(step, m.cluster.Application(ctx, manifest.NewLive(current))); err != nil {
			return nil, err
		}
	}
	before := &snapshot{app: app}
	before.objects, err = m.readObjects(ctx, app)
	if err != nil && !m.Force {
		return nil, fmt.Errorf("%w; --force moves it without a look at its objects", err)
	}
	return before, nil
}

func isBusy(app *argo.Application) bool {
	return app.Operation != nil || app.Status.OperationState != nil && app.Status.OperationState.Running()
}

// mark writes or removes the marks, and asks for a comparison. It clears reconciledAt, so that the manager of that
// field tells which tool has answered.
func (m *mover) mark(ctx context.Context, live *manifest.Live, before *snapshot) error {
	annotations := fields{argo.RefreshAnnotation: argo.RefreshNormal}
	for _, mark := range marks {
		annotations[mark] = "true"
		if m.Back {
			annotations[mark] = nil
		}
	}
	return m.update(ctx, live, func(current object) (fields, error) {
		if app, _ := argo.Decode(current); hasOperated(before.app, app) {
			return nil, errors.New("an operation has started meanwhile")
		}
		patch := fields{"metadata": fields{"annotations": annotations}}
		if current["status"] != nil {
			patch["status"] = fields{"reconciledAt": nil}
		}
		return patch, nil
	})
}

// awaitAnswer waits until the tool that now serves the app has compared it.
func (m *mover) awaitAnswer(ctx context.Context, live *manifest.Live, before *snapshot) error {
	requests := 1
	err := poll(ctx, func() (bool, error) {
		current, err := m.read(ctx, live)
		if err != nil {
			return false, err
		}
		writers := current.managers("status", "reconciledAt")
		switch {
		case current.isMarked() == m.Back: // a set's controller may have worked from its cache
		case current.annotation(argo.RefreshAnnotation) != "" || len(writers) == 0:
			return false, nil
		case slices.Contains(writers, application.FieldManager) != m.Back:
			return true, nil
		}
		requests++
		switch {
		case requests <= maxRequests:
			return false, m.mark(ctx, live, before)
		case current.isMarked() == m.Back:
			return false, errors.New("something keeps undoing the change of its marks")
		case m.Back:
			return false, errors.New("the controller of Foresail goes on serving it: give that --applications=marked")
		}
		return false, errors.New("the controller of Argo CD goes on serving it")
	})
	if errors.Is(err, errTimeout) {
		return fmt.Errorf("%w, and %s has not compared it", err, m.tool())
	}
	return err
}

func (m *mover) tool() string {
	if m.Back {
		return "Argo CD"
	}
	return "Foresail"
}

// verify waits until the app's objects have changed hands, and says how the app differs from what it was.
func (m *mover) verify(ctx context.Context, step *Step, live *manifest.Live, before *snapshot) error {
	if err := m.awaitAnswer(ctx, live, before); err != nil {
		return err
	}
	var unsettled error
	var since time.Time
	err := poll(ctx, func() (bool, error) {
		after, err := m.readAgain(ctx, live, before)
		if err != nil {
			return false, err
		}
		if err := writesBetween(before, after); err != nil {
			return false, errors.Join(err, statusChanges(before.app, after.app))
		}
		if unsettled = handOverLeft(after, m.Back); unsettled != nil {
			return false, nil //nolint:nilerr // It is reported if the time runs out.
		}
		if unsettled = statusChanges(before.app, after.app); unsettled == nil {
			step.note("%s and %s under %s", after.app.Status.Sync.Status, after.app.Status.Health.Status, m.tool())
			return true, nil
		}
		if since.IsZero() {
			since = time.Now()
		}
		if time.Since(since) > settleTime {
			return false, unsettled
		}
		return false, nil
	})
	if errors.Is(err, errTimeout) {
		return errors.Join(err, unsettled)
	}
	return err
}
