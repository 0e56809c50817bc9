package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/service/inspect"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/diff"
	"foresail.dev/foresail/internal/sync/engine"
)

// storedDiffWait is how long the controller may take to store the diff of what it has just compared.
const storedDiffWait = 10 * time.Second

var errNoSource = errors.New("a command-line app keeps its manifests and not its source: " +
	"for another revision, give SOURCE")

func (a *commandLineApp) Manifests(ctx context.Context, revision string) (objects []map[string]any, err error) {
	if revision != "" {
		return nil, errNoSource
	}
	st, err := a.engine.State(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := a.engine.Stored(engine.LastAsked(st))(ctx, engine.Release{})
	if err != nil {
		return nil, err
	}
	inspected := inspect.CommandLine(a.engine.Client, st, a.engine.Health)
	for _, object := range stored.Objects {
		inspected.Mask(object.Object) // an earlier object may repeat a later Secret's value
	}
	for _, object := range stored.Objects {
		objects = append(objects, inspected.Mask(diff.Essence(object.Object)))
	}
	return objects, nil
}

func (a *commandLineApp) Compare(ctx context.Context, revision string) (*engine.Comparison, error) {
	if revision != "" {
		return nil, errNoSource
	}
	return a.engine.Status(ctx, true)
}

// newRenderer uses the installation's credentials if the user may read them, and else the user's own logins.
func (c *Client) newRenderer(found installation) *source.Renderer {
	if found.unresolved != nil {
		return source.New(c.Rendering)
	}
	return source.New(settings.WithRepositories(c.Rendering, func() *settings.Catalog { return found.catalog }))
}

// withSources opens the app so that this process renders it. The caller closes its Renderer.
func (a *applicationApp) withSources(ctx context.Context, found installation) (*inspect.App, error) {
	inspected, err := a.inspectIn(ctx, found)
	if err == nil {
		inspected.Renderer = a.client.newRenderer(found)
	}
	return inspected, err
}

func (a *applicationApp) choose(revision string) (inspect.Choice, error) {
	if revision == "" {
		return inspect.Choice{Latest: true}, nil
	}
	pins, sources := strings.Split(revision, ","), len(a.object.Spec.AllSources())
	if len(pins) != sources {
		return inspect.Choice{}, fmt.Errorf("give as many revisions as the Application has sources (%d), "+
			"separated by commas", sources)
	}
	return inspect.Choice{Pins: pins}, nil
}

func (a *applicationApp) Manifests(ctx context.Context, revision string) ([]map[string]any, error) {
	choice, err := a.choose(revision)
	if err != nil {
		return nil, err
	}
	found, err := a.readInstallation(ctx)
	if err != nil {
		return nil, err
	}
	inspected, err := a.withSources(ctx, found)
	if err != nil {
		return nil, err
	}
	defer inspected.Renderer.Close()
	objects, _, err := inspected.Manifests(ctx, choice)
	if err != nil && revision == "" && a.object.Status.Sync.Status == argo.Synced {
		// The repository may be out of the user's reach, and the last sync has stored what the controller sees.
		if stored, _, storedErr := inspected.Manifests(ctx, inspect.Choice{}); storedErr == nil {
			a.client.warn("these are the manifests that the controller last compared: " + err.Error())
			return stored, nil
		}
	}
	return objects, err
}

// Compare renders in this process, so that it needs no write to see a new commit.
// A user who cannot do that gets the diff that the controller has stored.
func (a *applicationApp) Compare(ctx context.Context, revision string) (*engine.Comparison, error) {
	comparison, err := a.compareHere(ctx, revision)
	if err == nil || revision != "" || ctx.Err() != nil {
		return comparison, err
	}
	if fault := conditionOf(a.object, argo.InvalidSpecError, argo.ComparisonError); fault != "" {
		return nil, errors.New(fault)
	}
	if errors.As(err, new(inspect.NewerError)) || !a.object.Compared() {
		return nil, err
	}
	comparison, storedErr := a.awaitStoredDiff(ctx)
	if storedErr != nil {
		return nil, errors.Join(err, storedErr)
	}
	comparison.Warnings = append(comparison.Warnings,
		"this is the controller's last comparison, as none can be made from here: "+err.Error())
	return comparison, nil
}

func (a *applicationApp) compareHere(ctx context.Context, revision string) (*engine.Comparison, error) {
	choice, err := a.choose(revision)
	if err != nil {
		return nil, err
	}
	found, err := a.readInstallation(ctx)
	if err != nil || found.unresolved != nil { // without the settings, the diff would not be the controller's
		return nil, cmp.Or(err, found.unresolved)
	}
	inspected, err := a.withSources(ctx, found)
	if err != nil {
		return nil, err
	}
	defer inspected.Renderer.Close()
	return inspected.Diff(ctx, choice)
}

func (a *applicationApp) awaitStoredDiff(ctx context.Context) (*engine.Comparison, error) {
	lacksDiff := func(item engine.Compared) bool { return !item.Differs() && item.Kept == "" }
	for deadline := time.Now().Add(storedDiffWait); ; {
		objects, err := a.Diff(ctx)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(objects, lacksDiff) {
			comparison, err := a.Status(ctx)
			comparison.Resources = objects
			return comparison, err
		}
		if time.Now().After(deadline) {
			return nil, errors.New("the app is OutOfSync, and the controller has not stored its diff yet")
		}
		if err := kube.Sleep(ctx, time.Second/2); err != nil {
			return nil, err
		}
		if _, err := a.read(ctx); err != nil {
			return nil, err
		}
	}
}

// follows reports whether the revisions that the app stands at have a commit in their history.
func (a *applicationApp) follows(ctx context.Context, commit string) (follows bool, err error) {
	sources, revisions := a.object.Spec.AllSources(), a.object.Status.Sync.AllRevisions()
	if len(sources) != len(revisions) {
		return false, nil
	}
	found, err := a.readInstallation(ctx)
	if err != nil {
		return false, err
	}
	renderer := a.client.newRenderer(found)
	defer renderer.Close()
	for i, src := range sources {
		if !isCommit(revisions[i]) {
			continue
		}
		follows, unknown := renderer.Follows(ctx, src, found.spec.ProjectName(), revisions[i], commit)
		if follows {
			return true, nil
		}
		err = cmp.Or(err, unknown)
	}
	return false, err
}

func (*commandLineApp) follows(context.Context, string) (bool, error) { return false, nil }
