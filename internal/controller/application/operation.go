package application

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
)

// chartFreshness is how old a chart's render may be for a sync to use it. An older one may find more with lookup now.
const chartFreshness = 5 * time.Second

// operationRequest is an Application's operation, with what was known when it started. A resumed one has only record.
type operationRequest struct {
	record argo.OperationState
	fresh  bool
	// termination is the cause for a record whose phase is Terminating.
	termination engine.Termination
	// desired is what an automatic sync was decided on.
	desired *desiredState
	// inPlaceOf digests the app's own inputs that a rollback sets aside.
	inPlaceOf string
	// staleApproval and previousEnd are those of policy.Approval.
	staleApproval string
	previousEnd   time.Time
}

// operation carries a request out with the engine.
type operation struct {
	request operationRequest
	worker  *shardWorker
	target  *target
}

func newOperationTask(w *shardWorker, t *target, request operationRequest) *task {
	o := &operation{request: request, worker: w, target: t}
	about := policy.Task{Record: request.record}
	if d := request.desired; d != nil {
		about.Inputs = d.loaded.Inputs
		about.Digest = d.digest
	}
	return &task{kind: policy.OperationTask, about: about, work: o.run}
}

func (o *operation) run(t *task, options engine.Options) (result *event.Result, err error) {
	record := o.request.record
	options.Request = policy.RequestOf(record)
	options.By = cmp.Or(record.Operation.InitiatedBy.Username, "the controller")
	approval := policy.ApprovalFor(record, o.request.previousEnd, o.request.staleApproval)
	options.Confirm = awaitApproval(o.worker.apps, o.target.key, approval)
	options.ShippedBy = shippedBy(o.worker, o.target)
	if record.Phase == argo.PhaseTerminating {
		t.cancel(o.request.termination)
	}
	// The connection's context outlasts a terminate, and still ends with the Lease.
	st, err := o.target.state(o.target.conn.Life)
	if err != nil {
		return nil, err
	}
	if earlier := o.journalled(st); earlier != nil && earlier != st.Current {
		return o.recall(t, earlier), nil
	}
	if t.ctx.Err() == nil {
		result, err = o.dispatch(kube.WithGuard(t.ctx, windowGuard(o.worker.config.Settings, o.target, t)), t, options, st)
	}
	if errors.Is(context.Cause(t.ctx), engine.ErrTerminated) && (result == nil || result.Outcome != state.Succeeded) {
		options.By = engine.TerminatorOf(context.Cause(t.ctx))
		return o.terminate(result, options), nil
	}
	if result == nil && err == nil {
		err = context.Cause(t.ctx)
	}
	return result, err
}

// journalled finds what an earlier leader did of this operation.
func (o *operation) journalled(st *state.State) *state.Operation {
	if st == nil || o.request.fresh {
		return nil
	}
	request := policy.RequestOf(o.request.record)
	return st.Find(func(op *state.Operation) bool { return op.Request == request && op.Outcome != state.Superseded })
}

// recall reports an operation that had ended when its leader was lost, so that its hooks do not run again.
func (o *operation) recall(t *task, done *state.Operation) *event.Result {
	if progress, err := engine.Progress(t.ctx, o.target.engine.Store, done); err == nil {
		t.setProgress(progress)
	}
	return &event.Result{
		Kind:     done.Kind,
		Outcome:  done.Outcome,
		Message:  done.Message,
		Release:  done.Release,
		Revision: done.Revision,
		Retries:  done.Retries,
	}
}

// terminate stops what the journal still shows as running, as when the request came before the operation was resumed.
func (o *operation) terminate(result *event.Result, options engine.Options) *event.Result {
	life := o.target.conn.Life
	result = cmp.Or(result, &event.Result{})
	result.Outcome = state.Terminated
	if st, _ := o.target.state(life); st != nil && st.Current != nil && !o.request.record.Operation.IsDryRun() {
		if _, err := o.target.engine.Terminate(life, options); err != nil {
			result.Notes = append(result.Notes, err.Error())
		}
	}
	return result
}

func (o *operation) dispatch(
	ctx context.Context, t *task, common engine.Options, st *state.State,
) (*event.Result, error) {
	op, app := o.request.record.Operation, o.target.engine
	if op.IsTest() {
		if value := op.InfoValue(argo.InfoTest); value != "true" {
			return nil, fmt.Errorf("%s is %q; it must be true", argo.InfoTest, value)
		}
		return app.Test(ctx, common)
	}
	options, err := o.target.app.SyncOptions(op, st)
	if err != nil {
		return nil, err
	}
	options.Options = publishPlan(ctx, app.Store, op, common)
	options.AwaitApplication = childWaiter{app}.await
	if op.IsRollback() {
		return o.rollBack(ctx, options, st)
	}
	source, err := o.source(ctx, t, o.journalled(st))
	if err != nil {
		return nil, err
	}
	return app.Sync(ctx, source, options)
}

// source pins the operation's revisions. A resumed one stays at those it began with, wherever its branch has gone.
func (o *operation) source(ctx context.Context, t *task, resumed *state.Operation) (engine.Source, error) {
	app, record := o.target.app, o.request.record
	sync := record.Operation.SyncChoices()
	if len(sync.Manifests) > 0 {
		return app.Given(sync.Manifests), nil
	}
	sources := cmp.Or(record.SyncResult, &argo.SyncResult{}).AllSources()
	if sources == nil {
		sources = app.Spec.AllSources()
	}
	if err := app.CheckSources(sources); err != nil {
		return nil, err
	}
	if resumed != nil {
		t.setRevisions(strings.Split(resumed.Revision, ","))
		return o.target.engine.Stored(resumed), nil
	}
	revisions, err := app.Revisions(ctx, o.target.renderer, appspec.Pin(sources, sync.AllRevisions()), t.startedAt)
	if err != nil {
		return nil, err
	}
	t.setRevisions(revisions)
	// A partial sync must use the very manifests that it was decided on.
	d := o.request.desired
	if d == nil || len(sync.Resources) == 0 && !d.isFresh() {
		return o.target.source(sources, revisions, renderOptions{priority: t.priority}), nil
	}
	rendered := *d.loaded.Rendered
	if !slices.Contains(revisions, "") {
		rendered.Revision = strings.Join(revisions, ",")
		rendered.Inputs = app.Inputs(sources, revisions)
	}
	return fixedSource(&rendered), nil
}

func (d *desiredState) isFresh() bool {
	return !d.renderedAt.IsZero() && (!d.loaded.Chart || time.Since(d.renderedAt) <= chartFreshness)
}

func (o *operation) rollBack(ctx context.Context, options engine.SyncOptions, st *state.State) (*event.Result, error) {
	text := o.request.record.Operation.InfoValue(argo.InfoRollback)
	release, err := strconv.Atoi(text)
	if err != nil || release < 0 {
		return nil, fmt.Errorf("%s is %q; it must be the number of a release, or 0 for the previous one",
			argo.InfoRollback, text)
	}
	if st == nil {
		return nil, errors.New("there is no release to go back to: Foresail has not synced this app yet")
	}
	to, err := engine.RollbackTarget(st, release)
	if err != nil {
		return nil, err
	}
	// The state has each source as its URL, chart and path, with spaces between them.
	for described := range strings.SplitSeq(to.Source, ", ") {
		repository, _, _ := strings.Cut(described, " ")
		if err := o.target.app.CheckRepository(repository); repository != "" && err != nil {
			return nil, err
		}
	}
	options.InPlaceOf = o.request.inPlaceOf
	return o.target.engine.Rollback(ctx, to.Release, options)
}
