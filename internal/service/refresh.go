package service

import (
	"context"
	"errors"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/sync/engine"
)

// AwaitRefresh compares the app with its stored manifests, as it has no source to look at.
func (a *commandLineApp) AwaitRefresh(ctx context.Context, _ bool, _ engine.Options) (Summary, error) {
	summary, err := a.Summary(ctx)
	if err != nil {
		return summary, err
	}
	comparison, err := a.Status(ctx)
	if err == nil {
		summary.Sync = comparison.Status
		summary.Health = comparison.Health
	}
	return summary, err
}

func (a *applicationApp) AwaitRefresh(ctx context.Context, hard bool, o engine.Options) (Summary, error) {
	if _, err := a.client.AskRefresh(ctx, a.ID(), func(*argo.Application) error { return nil }, hard); err != nil {
		return Summary{}, err
	}
	f := a.follow(ctx, "refresh", o)
	defer f.close()
	f.asked = true
	err := f.await(func(app *argo.Application) (bool, error) {
		return app.Annotations[argo.RefreshAnnotation] == "", nil
	})
	if fault := conditionOf(a.object, argo.InvalidSpecError, argo.ComparisonError); err == nil && fault != "" {
		err = errors.New(fault)
	}
	return summarizeApplication(a.object), f.explain(err)
}
