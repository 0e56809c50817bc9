package inspect

import (
	"context"
	"slices"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/diff"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
)

// Choice says which manifests are meant. The zero value is those that the controller last compared.
type Choice struct {
	// Pins replace the sources' revisions. An empty one leaves its source alone.
	Pins []string
	// Fresh asks the repositories again, and renders anew.
	Fresh bool
	// Latest asks the repositories again, and renders only what no sync has stored.
	Latest bool
	// Upload is a gzipped tar archive that stands for the repository.
	Upload []byte
}

// loaded is some manifests, and the engine's app that has read them.
type loaded struct {
	app     *engine.App
	desired *engine.Desired
	// last is the last full sync or rollback, or nil.
	last *state.Operation
}

// NewerError is the failure to render a revision that the controller has not compared yet.
type NewerError struct{ error }

func (e NewerError) Unwrap() error { return e.error }

func (a *App) load(ctx context.Context, choice Choice) (l loaded, err error) {
	if err := a.Spec.Check(); err != nil {
		return l, err
	}
	client, err := a.actor()
	if err != nil {
		return l, err
	}
	l.app = &engine.App{Client: client, Cache: a.newCache(ctx), Store: a.state, Memo: &engine.Memo{}}
	a.Spec.Configure(l.app)
	st, err := a.state.Cached(ctx)
	if err != nil {
		return l, err
	}
	if st != nil {
		l.last = st.Find((*state.Operation).Full)
	}
	from, revisions, err := a.source(ctx, l, choice)
	if err != nil {
		return l, err
	}
	l.desired, err = l.app.Load(ctx, from, a.Spec.Options(a.Spec.Spec.Policy().SyncOptions, st))
	if err != nil && choice.Latest && !slices.Equal(revisions, a.application.Status.Sync.AllRevisions()) {
		return l, NewerError{err}
	}
	if err != nil {
		return l, err
	}
	for _, r := range l.desired.App.Resources {
		a.secrets.Learn(r.Manifest.Object)
	}
	return l, nil
}

func (a *App) source(ctx context.Context, l loaded, choice Choice) (_ engine.Source, revisions []string, err error) {
	sources, compared := a.Spec.Spec.AllSources(), a.application.Status.Sync
	revisions = compared.AllRevisions()
	if choice.Latest {
		revisions, err = a.Spec.Revisions(ctx, a.Renderer, sources, time.Now())
		if err != nil {
			return nil, nil, err
		}
	}
	synced := compared.Status == argo.Synced && slices.Equal(revisions, compared.AllRevisions()) &&
		!a.application.Status.AwaitsRelease()
	switch {
	case choice.Upload != nil:
		revisions = nil
	case choice.Fresh || choice.Pins != nil || !a.application.Compared() || len(revisions) != len(sources):
		revisions, err = a.Spec.Revisions(ctx, a.Renderer, appspec.Pin(sources, choice.Pins), time.Now())
	case l.last != nil && a.hadSameInputs(l.last, revisions, synced):
		return l.app.Stored(l.last), revisions, nil // a chart may render other random values each time
	}
	request := a.Spec.Request(l.app.Client, sources, revisions)
	request.HardRefresh = choice.Fresh
	request.Upload = choice.Upload
	// The right to read an app must not become the right to run templates on its Secrets.
	if choice.Upload != nil || choice.Pins != nil {
		request.Cluster = withoutLookup{request.Cluster}
	}
	if choice.Upload != nil {
		request.Keys = nil
	}
	return a.Spec.Source(a.Renderer, request), revisions, err
}

// withoutLookup shows a chart the cluster's capabilities, and none of its objects.
type withoutLookup struct{ source.Cluster }

func (withoutLookup) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	return map[string]any{}, nil
}

// hadSameInputs also holds for a synced app whose later commits have not touched it.
func (a *App) hadSameInputs(op *state.Operation, revisions []string, synced bool) bool {
	sources := a.Spec.Spec.AllSources()
	return op.Inputs == a.Spec.Inputs(sources, revisions) ||
		synced && op.Inputs == a.Spec.Inputs(sources, strings.Split(op.Revision, ","))
}

// CheckRender fails if the app's sources cannot be rendered as they are now.
func (a *App) CheckRender(ctx context.Context) error {
	client, err := a.actor()
	if err != nil {
		return err
	}
	sources := a.Spec.Spec.AllSources()
	revisions, err := a.Spec.Revisions(ctx, a.Renderer, sources, time.Now())
	if err == nil {
		_, err = a.Renderer.Render(ctx, a.Spec.Request(client, sources, revisions))
	}
	return err
}

// Manifests returns the app's manifests, masked, and the revision that they are of.
func (a *App) Manifests(ctx context.Context, choice Choice) (objects []map[string]any, revision string, err error) {
	l, err := a.load(ctx, choice)
	if err != nil {
		return nil, "", err
	}
	for _, r := range l.desired.App.Resources {
		if !r.Skip {
			objects = append(objects, a.Mask(diff.Essence(r.Manifest.Object)))
		}
	}
	return objects, l.desired.Revision, nil
}

// Diff holds some manifests against the cluster, with the diff of each object that a sync would change.
func (a *App) Diff(ctx context.Context, choice Choice) (*engine.Comparison, error) {
	l, err := a.load(ctx, choice)
	if err != nil {
		return nil, err
	}
	comparison, err := l.app.Compare(ctx, l.desired, true)
	if err == nil && l.last == nil && len(a.application.Status.History) > 0 { // Argo CD keeps no earlier hooks
		isHook := func(item engine.Compared) bool { return item.Status == "" }
		comparison.Resources = slices.DeleteFunc(comparison.Resources, isHook)
	}
	return comparison, err
}
