package engine

import (
	"context"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// Release is what a chart is told about its release.
type Release struct {
	Upgrade bool
	Number  int
}

// Rendered is the output of a source. The engine does not change it, so it can be cached.
type Rendered struct {
	Objects []*manifest.Object
	// Source and Revision describe the render for people. They hold no credentials.
	Source, Revision string
	// Inputs digests all that went in, so that a render with random values is still known as the same.
	Inputs string
	// Content digests the files that were read and the sources' parameters, whatever commit they came from.
	Content string
	// OwnInputs is the caller's digest of what the app's authors wrote. The engine only stores it with the operation.
	OwnInputs string
	// Trace may be nil. The engine only stores it, too.
	Trace *state.Trace
	// Chart says that the objects may differ with the Release.
	Chart bool
	// Types has the type of each source. Stored manifests have none.
	Types    []string
	Warnings []string
	// Repeated are those of the Warnings that are about objects in more than one source,
	// and Excluded those about objects that the installation leaves out.
	Repeated, Excluded []string
}

// Source renders an app.
type Source func(context.Context, Release) (*Rendered, error)

// Desired is a render, checked and indexed for one cluster. It is never changed, so it can be kept and compared again.
type Desired struct {
	*Rendered
	App         *plan.App
	Release     Release
	SyncOptions []string
}

func (r Release) mode() plan.Mode {
	if r.Upgrade {
		return plan.Upgrade
	}
	return plan.Install
}

// Load renders a source as the next sync would, and writes nothing.
func (a *App) Load(ctx context.Context, source Source, syncOptions []string) (*Desired, error) {
	st, err := a.state(ctx)
	if err != nil {
		return nil, err
	}
	return newLoader(a, syncOptions).render(ctx, st, source)
}

// Stored returns the source that gives the manifests of an earlier operation.
func (a *App) Stored(op *state.Operation) Source {
	return func(ctx context.Context, _ Release) (*Rendered, error) {
		rendered := &Rendered{
			Source: op.Source, Revision: op.Revision, Inputs: op.Inputs, OwnInputs: op.OwnInputs, Trace: op.Trace,
		}
		if op.Manifests == "" {
			return rendered, nil
		}
		return rendered, a.Store.Get(ctx, op.Manifests, &rendered.Objects)
	}
}
