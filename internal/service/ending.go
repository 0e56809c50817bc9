package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
)

// Terminate also withdraws an operation that the controller has not begun.
func (a *applicationApp) Terminate(ctx context.Context, o engine.Options) (*event.Result, error) {
	f := a.follow(ctx, state.Sync, o)
	defer f.close()
	var begun *argo.OperationState
	var withdrawn *event.Result
	err := a.change(f.ctx, func(app *argo.Application) (patchBody, error) {
		begun = nil
		withdrawn = nil
		switch {
		case namesRunning(app, o.Only):
			begun = app.Status.OperationState
			f.ignoreEarlier()
			patch := patchBody{"status": patchBody{"operationState": patchBody{"phase": argo.PhaseTerminating}}}
			if begun.Phase != argo.PhaseTerminating { // the first to ask is named
				annotate(patch, argo.TerminatorAnnotation, o.By)
			}
			return patch, nil
		case app.Operation != nil && (o.Only == "" || o.Only == markOf(app.Operation)):
			withdrawn = &event.Result{Kind: kindOf(app.Operation), Outcome: state.Terminated}
			return patchBody{"operation": nil}, nil
		case o.Only != "":
			return nil, fmt.Errorf("%w: that operation has ended", engine.ErrChanged)
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	if begun == nil || a.client.Detached {
		return withdrawn, nil
	}
	f.result.Kind = kindOf(&begun.Operation)
	f.asked = true
	f.since = begun.StartedAt.Time
	err = f.awaitOperation(func(op *argo.Operation) bool { return argo.Equal(*op, begun.Operation) })
	if f.ended == nil && !errors.Is(err, errReplaced) {
		return nil, f.explain(err)
	}
	f.result.Outcome = state.Terminated
	if f.ended != nil {
		f.result.Outcome = outcomeOf(f.ended) // it may have got there first
	}
	f.events.progress.Tally(&f.result)
	return &f.result, nil
}

// Delete deletes the Application and, unless they are to be orphaned, has the controller delete its objects first.
func (a *applicationApp) Delete(ctx context.Context, o engine.DeleteOptions) (*event.Result, error) {
	if err := a.checkDeletion(ctx, o); err != nil {
		return refuse(state.Delete, o.Options, err)
	}
	f := a.follow(ctx, state.Delete, o.Options)
	f.ignoreEarlier()
	err := a.change(f.ctx, func(app *argo.Application) (patchBody, error) {
		return patchBody{"metadata": patchBody{"finalizers": finalizersFor(app, o.Orphan)}}, nil
	})
	uid, earlier := a.object.UID, deletionError(a.object)
	if err == nil {
		err = a.client.User.Delete(f.ctx, a.ref, kube.DeleteOptions{UID: string(uid)})
	}
	f.asked = err == nil
	if f.asked && o.Confirm != nil {
		err = a.approveDeletion(f.ctx, uid)
	}
	if err != nil {
		return f.finish(err)
	}
	err = f.await(func(app *argo.Application) (bool, error) {
		f.relayState()
		switch fault := deletionError(app); {
		case app.UID != uid:
			return true, nil
		case fault != "" && fault != earlier:
			return false, errors.New(fault)
		case fault != "":
			f.events.note(fault)
		}
		return false, nil
	})
	if errors.Is(err, engine.ErrNoApp) {
		err = nil
		f.events.progress = event.Progress{} // the last steps went with the state, so a count would be short
	}
	return f.finish(err)
}

func (a *applicationApp) checkDeletion(ctx context.Context, o engine.DeleteOptions) error {
	if o.HandOverTo != "" {
		return errors.New("--hand-over is for command-line apps; " +
			"an Application goes back to Argo CD when its two annotations are removed")
	}
	if o.NoHooks && !o.Orphan {
		return errors.New("an Application's delete hooks can be left out only with --orphan")
	}
	// Finalizers that were changed for a deletion that is then refused would decide what the next one takes with it.
	allowed, err := a.client.User.Can(ctx, "delete", a.ref)
	if allowed || err != nil {
		return err
	}
	return fmt.Errorf("forbidden: you may not delete the Application %s in the namespace %s", a.ref.Name,
		a.ref.Namespace)
}

// approveDeletion comes after the request to delete, as an earlier approval does not count.
func (a *applicationApp) approveDeletion(ctx context.Context, uid types.UID) error {
	err := a.change(ctx, func(app *argo.Application) (patchBody, error) {
		if app.UID != uid || app.DeletionTimestamp == nil {
			return nil, nil
		}
		// It goes by the API server's clock, and differs from any approval of the same second.
		at := app.DeletionTimestamp.Add(time.Millisecond).UTC()
		return annotate(patchBody{}, argo.DeletionApprovedAnnotation, at.Format(time.RFC3339Nano)), nil
	})
	if errors.Is(err, engine.ErrNoApp) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func finalizersFor(app *argo.Application, orphan bool) []string {
	cascades := argo.IsFinalizer(argo.ResourcesFinalizer)
	switch {
	case orphan: // those of the delete hooks go too
		return slices.DeleteFunc(slices.Clone(app.Finalizers), argo.IsOwnFinalizer)
	case slices.ContainsFunc(app.Finalizers, cascades), app.DeletionTimestamp != nil:
		return app.Finalizers
	}
	return append(slices.Clone(app.Finalizers), argo.ResourcesFinalizer)
}

func deletionError(app *argo.Application) string {
	for _, condition := range app.Status.Conditions {
		if condition.Type == argo.DeletionError {
			return condition.Message
		}
	}
	return ""
}
