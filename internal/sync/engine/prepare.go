package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// attempt is one try of a sync, as far as it can be worked out without a write.
type attempt struct {
	op      *operation
	options *SyncOptions
	only    func(manifest.Key) bool
	desired *Desired
	// st is the state to work on. Its inventory takes in what the look at the cluster shows.
	st *state.State

	observer *observer
	live     view
	// present says which Secrets and ConfigMaps with a guessed maker exist.
	present  map[manifest.Key]bool
	verdicts verdicts
	plan     *plan.Plan
}

// prepare looks at the cluster, plans, and checks the plan. lost says that the app has no stored state.
func (t *attempt) prepare(ctx context.Context, lost bool) (err error) {
	app := t.desired.App
	if err := app.CheckNamespaces(); err != nil {
		return InputError{err}
	}
	t.observer = newObserver(t.op.app, app)
	t.live, err = t.observer.survey(ctx, t.st, surveyOptions{lost: lost, thorough: true})
	if err != nil {
		return err
	}
	t.present, err = findGuessed(ctx, t.op.app.Client, app)
	if err != nil {
		return err
	}
	learnSecrets(&t.op.redactor, app, t.live)
	t.observer.tidyInventory(t.st, t.live, time.Now().UTC())
	if err := t.checkShared(); err != nil {
		return err
	}
	dryRunner := newDryRunner(t.op.app, false)
	t.verdicts, err = dryRunner.assess(ctx, app, t.st, t.live)
	if err != nil {
		return err
	}
	if err := t.makePlan(); err != nil {
		return err
	}
	// No object leaves the inventory on the word of a cache.
	changed, err := t.observer.refresh(ctx, t.live, released(t.plan))
	if changed {
		err = t.makePlan()
	}
	if err == nil {
		err = t.check(ctx)
	}
	if err == nil && (t.options.DryRun || t.plan.WorthDryRun(t.options.Careful)) {
		err = t.preflight(ctx, dryRunner)
	}
	if err != nil {
		return err
	}
	return t.options.Confirmed.limitDeletions(t)
}

func (t *attempt) input() plan.Input {
	in := plan.Input{
		App:       t.desired.App,
		Mode:      t.desired.Release.mode(),
		Live:      t.live,
		Present:   t.present,
		Changes:   t.verdicts.changes(t.desired.App, t.st, t.live),
		Inventory: t.st.Entries(),
		Prune:     t.options.Prune,
		Wait:      t.options.Wait,
		Only:      t.only,
		NoHooks:   t.options.NoHooks,
	}
	if t.op.result.Kind == state.Rollback {
		in.Mode = plan.Rollback
	}
	return in
}

func (t *attempt) makePlan() (err error) {
	t.plan, err = plan.ForSync(t.input())
	// An unknown kind is worth a retry: another app may be installing its CRD.
	if _, unknown := errors.AsType[*plan.UnknownKindError](err); err != nil && !unknown {
		return InputError{err}
	}
	return err
}

func (t *attempt) check(ctx context.Context) error {
	prunes := slices.ContainsFunc(t.plan.Steps, func(step *plan.Step) bool { return step.Action == plan.Delete })
	if len(t.desired.App.Resources) == 0 && prunes && !t.options.AllowEmpty {
		return InputError{ErrEmpty}
	}
	if t.only != nil && len(t.plan.Steps)+len(t.plan.Kept) == 0 {
		return InputError{fmt.Errorf("no object of the app matches %s", plan.List(t.options.Selection))}
	}
	if err := checkPermitted(t.op.app, t.plan); err != nil {
		return err
	}
	return checkAccess(ctx, t.op.app, t.plan)
}

func (t *attempt) preflight(ctx context.Context, dryRunner *dryRunner) error {
	if err := dryRunner.preflight(ctx, t.desired.App, t.plan, t.live, t.verdicts); err != nil {
		return err
	}
	for _, v := range t.verdicts {
		if kube.IsImmutable(v.refusal) { // what must be recreated cannot go early
			return t.makePlan()
		}
	}
	return nil
}

func (t *attempt) checkShared() error {
	for _, message := range shared(t.desired.App, t.live) {
		if t.desired.App.Options.On(plan.OptFailOnShared) {
			return InputError{fmt.Errorf("%s, and FailOnSharedResource is set", message)}
		}
		t.op.events.warn(message + "; this sync takes it over")
	}
	return nil
}

// shared describes the app's objects that another app has applied.
func shared(app *plan.App, live view) (messages []string) {
	for _, r := range app.Resources {
		if object := live[r.Key]; object != nil && !r.Skip {
			if owner := manifest.TrackedBy(object); owner != "" && !app.Owner.Owns(object) {
				messages = append(messages, fmt.Sprintf("%s belongs to the app %s", r.Key, owner))
			}
		}
	}
	return slices.Compact(messages)
}
