package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// Sync passes on only the limit of a retry, and only if that is not zero.
func (a *applicationApp) Sync(ctx context.Context, revision string, o engine.SyncOptions) (*event.Result, error) {
	return a.operate(ctx, state.Sync, o, func(app *argo.Application, op *argo.Operation) error {
		revisions, sources := strings.Split(revision, ","), len(app.Spec.Sources)
		switch {
		case revision == "":
		case sources == 0:
			op.Sync.Revision = revision
		case len(revisions) != sources:
			return fmt.Errorf("the Application has %d sources: give a revision for each, separated by commas", sources)
		default:
			op.Sync.Revisions = revisions
		}
		return nil
	})
}

func (a *applicationApp) Rollback(ctx context.Context, release int, o engine.SyncOptions) (*event.Result, error) {
	return a.operate(ctx, state.Rollback, o, func(app *argo.Application, op *argo.Operation) error {
		op.Info = append(op.Info, argo.Info{Name: argo.InfoRollback, Value: strconv.Itoa(release)},
			argo.Info{Name: argo.InfoRolledBackFrom, Value: app.Target()})
		st, err := a.synced(ctx)
		if st != nil {
			_, err = engine.RollbackTarget(st, release)
		}
		return err
	})
}

func (a *applicationApp) Test(ctx context.Context, o engine.Options) (*event.Result, error) {
	options := engine.SyncOptions{Options: o}
	return a.operate(ctx, state.Test, options, func(_ *argo.Application, op *argo.Operation) error {
		op.Info = append(op.Info, argo.Info{Name: argo.InfoTest, Value: "true"})
		op.Retry = argo.Retry{}
		_, err := a.synced(ctx)
		return err
	})
}

// synced refuses an Application that Foresail has never synced: Argo CD would take a rollback or a test
// for a plain sync. A user who may not read the state gets neither it nor an error.
func (a *applicationApp) synced(ctx context.Context) (*state.State, error) {
	_, st, err := a.State(ctx)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return st, err
}

// operate waits until the Application has no operation, gives it one, and follows that to its end.
func (a *applicationApp) operate(
	ctx context.Context, kind state.Kind, o engine.SyncOptions, complete func(*argo.Application, *argo.Operation) error,
) (*event.Result, error) {
	f := a.follow(ctx, kind, o.Options)
	request := cmp.Or(o.Mark, strings.ToLower(rand.Text()[:12]))
	mayStart := (*argo.Application).Idle
	if kind == state.Rollback && !o.DryRun {
		mayStart = mayRollBack
	}
	err := a.submit(f, mayStart, func(app *argo.Application) (*argo.Operation, error) {
		op, err := operationFor(app, o)
		if err != nil {
			return nil, err
		}
		op.Info = []argo.Info{{Name: argo.InfoRequest, Value: request}}
		if o.Confirm != nil && !o.DryRun {
			op.Info = append(op.Info, argo.Info{Name: argo.InfoApproved, Value: "true"})
		}
		return op, cmp.Or(bind(app, op, o), complete(app, op))
	})
	if err != nil || a.client.Detached && !o.DryRun {
		return f.finish(err)
	}
	err = f.awaitOperation(func(s *argo.Operation) bool { return s.InfoValue(argo.InfoRequest) == request })
	if err == nil && o.DryRun {
		planned := a.dryRunPlan(f.ctx, f.ended)
		for _, warning := range planned.Warnings {
			f.events.emit(event.Event{Type: event.Warning, Message: warning})
		}
		f.events.emit(event.Event{Type: event.Planned, Plan: planned})
	} else if err == nil && o.Wait {
		err = f.awaitHealth(f.ended.Operation.Sync.Resources)
	}
	return f.finish(err)
}

// ErrBusy refuses an operation that does not wait for its turn.
var ErrBusy = errors.New("another operation is under way")

// mayRollBack reports whether a rollback can be asked for now. It may be written over a sync that has begun:
// the controller starts it once that sync only waits, or has ended.
func mayRollBack(app *argo.Application) bool {
	if app.Idle() {
		return true
	}
	shown := app.Status.OperationState
	return shown.Running() && !shown.Operation.IsRollback() && !shown.Operation.IsTest() &&
		(app.Operation == nil || argo.Equal(*app.Operation, shown.Operation))
}

// submit gives the Application an operation, as soon as that may start.
func (a *applicationApp) submit(
	f *follower, mayStart func(*argo.Application) bool, build func(*argo.Application) (*argo.Operation, error),
) error {
	for {
		err := a.change(f.ctx, func(app *argo.Application) (patchBody, error) {
			switch {
			case app.DeletionTimestamp != nil:
				return nil, errors.New("the Application is being deleted")
			case !mayStart(app):
				return nil, ErrBusy
			}
			op, err := build(app)
			if err != nil {
				return nil, err
			}
			f.ignoreEarlier()
			if !app.Idle() {
				f.events.note("the rollback takes over once the running sync only waits, and no hook of it runs")
				f.queued = true
			}
			return operationPatch(a.live, op, f.options.Confirm != nil && !op.IsDryRun())
		})
		if !errors.Is(err, ErrBusy) || a.client.Detached {
			f.asked = err == nil
			return err
		}
		f.events.note("waiting for its turn: the Application has another operation")
		if err := f.await(func(app *argo.Application) (bool, error) { return mayStart(app), nil }); err != nil {
			return err
		}
	}
}

// operationPatch replaces an Application's operation whole. A plain merge would keep fields of the earlier one.
func operationPatch(live *manifest.Live, op *argo.Operation, approved bool) (patch patchBody, err error) {
	before, err := json.Marshal(patchBody{"operation": live.Object["operation"]})
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(patchBody{"operation": op})
	if err != nil {
		return nil, err
	}
	difference, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(difference, &patch); err != nil {
		return nil, err
	}
	if approved { // Argo CD knows only the annotation
		annotate(patch, argo.DeletionApprovedAnnotation, time.Now().UTC().Format(time.RFC3339))
	}
	return patch, nil
}

func operationFor(app *argo.Application, o engine.SyncOptions) (op *argo.Operation, err error) {
	op = new(appspec.ByHand(app.Spec))
	op.InitiatedBy.Username = o.By
	op.Sync.Prune = o.Prune
	op.Sync.DryRun = o.DryRun
	op.Sync.SyncOptions = append(op.Sync.SyncOptions, o.SyncOptions...)
	if o.Force {
		op.Sync.SyncOptions = append(op.Sync.SyncOptions, plan.OptForce+"=true")
	}
	if o.DryRun {
		op.Retry = argo.Retry{}
	}
	if o.Retry.Limit != 0 {
		op.Retry.Limit = int64(o.Retry.Limit)
	}
	if o.NoHooks {
		op.Sync.SyncStrategy = &argo.SyncStrategy{Apply: &argo.Strategy{}}
	}
	op.Sync.Resources, err = selected(app, o.Selection)
	return op, err
}

// selected expands filters, as an operation takes only whole names.
func selected(app *argo.Application, filters []string) (resources []argo.SyncResource, err error) {
	only, err := plan.ParseSelection(filters)
	if only == nil {
		return nil, err
	}
	for _, r := range app.Status.Resources {
		if only(r.Key()) {
			resources = append(resources, argo.SyncResourceOf(r.Key()))
		}
	}
	if resources == nil {
		return nil, fmt.Errorf("no object of the app matches %s", plan.List(filters))
	}
	return resources, nil
}
