package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/store"
)

// connect returns the connection to an app's cluster. It runs no program that a cluster Secret names: whoever may
// write those must not get to run commands on the user's machine.
func (c *Cluster) connect(destination cluster.Cluster) (*cluster.Connection, error) {
	if destination.Server != cluster.Local && slices.ContainsFunc(c.Catalog.Clusters, func(s settings.Secret) bool {
		program := credentialProgram(s)
		return strings.TrimRight(s.Get("server"), "/") == destination.Server &&
			program != "" && program != cluster.AuthProgram
	}) {
		return nil, fmt.Errorf("the Secret of %s logs in with a program, which is not run here", destination.Server)
	}
	return c.pool.Connect(destination)
}

// ClientOf returns the client with which the controller would reach an app's objects.
func (c *Cluster) ClientOf(spec *appspec.App) (*kube.Client, error) {
	user, err := spec.User()
	if err != nil {
		return nil, err
	}
	connection, err := c.connect(spec.Cluster)
	if err != nil {
		return nil, err
	}
	return connection.Client(user)
}

// Application renders an Application of the cluster as the controller would, and compares it by dry runs.
func (c *Cluster) Application(ctx context.Context, live *manifest.Live) *App {
	a := c.newApp(live)
	application, err := argo.Decode(live.Object)
	if err != nil {
		a.note(InvalidSpec, "%v", err)
		return a
	}
	a.keeps = keepsOfApplication(application, c.Namespace)
	spec, err := appspec.Resolve(application, c.Catalog, c.Namespace)
	switch {
	case c.Catalog.Broken != nil:
		a.note(BrokenSettings, "%v", c.Catalog.Broken)
	case err != nil:
		a.note(InvalidSpec, "%v", err)
	case a.judgeSpec(spec):
		if err := c.compare(ctx, a, application, spec); err != nil {
			a.note(ClusterUnavailable, "%v", err)
		}
	}
	return a
}

// compare returns an error if the app's cluster cannot be asked.
func (c *Cluster) compare(ctx context.Context, a *App, application *argo.Application, spec *appspec.App) error {
	user, err := spec.User()
	if err != nil {
		a.note(Forbidden, "%v", err)
		return nil
	}
	connection, err := c.connect(spec.Cluster)
	if err != nil {
		return err
	}
	client, err := connection.Client(user)
	if err != nil {
		return err
	}
	app := &engine.App{
		Client: client, Cache: connection.Cache, Memo: &engine.Memo{},
		Store: store.New(c.Client, c.StateNamespace, spec.Instance),
	}
	spec.Configure(app)
	return connection.Try(func() error {
		desired, err := c.load(ctx, a, application, spec, app)
		if desired == nil {
			return err
		}
		desired.App.Warnings = ownWarnings(desired.App.Warnings, slices.Concat(desired.Repeated, desired.Excluded))
		p := a.judgeManifests(spec, desired.App)
		if p == nil {
			return nil
		}
		comparison, err := app.Compare(ctx, desired, true)
		if _, isInput := errors.AsType[engine.InputError](err); isInput {
			a.note(InvalidManifest, "%v", err)
			return nil
		}
		if err == nil {
			err = a.excuseReader(ctx, client, comparison)
		}
		if err == nil {
			a.judgeComparison(application, desired.Revision, p, comparison)
		}
		return err
	})
}

// load returns nothing at all if the app is at fault, and notes why.
func (c *Cluster) load(
	ctx context.Context, a *App, application *argo.Application, spec *appspec.App, app *engine.App,
) (*engine.Desired, error) {
	st, err := app.Store.Cached(ctx)
	if err != nil {
		return nil, err
	}
	// A chart's failure to reach the cluster would pass for its own.
	if _, _, err := app.Client.Capabilities(ctx); err != nil {
		return nil, err
	}
	request := spec.Request(app.Client, spec.Spec.AllSources(), nil)
	request.Keys = slices.Concat(request.Keys, c.Request.Keys)
	if usesPlugin(application) {
		request.Plugins = c.Request.Plugins
	}
	var renderErr error
	render := func(ctx context.Context, release engine.Release) (rendered *engine.Rendered, _ error) {
		rendered, renderErr = spec.Source(c.renderer, request)(ctx, release)
		return rendered, renderErr
	}
	desired, err := app.Load(ctx, render, spec.Options(spec.Spec.Policy().SyncOptions, st))
	_, isInput := errors.AsType[engine.InputError](err)
	switch {
	case renderErr != nil:
		a.note(failedRender(renderErr, usesPlugin(application) && len(request.Plugins) == 0), "%v", renderErr)
	case isInput:
		a.note(InvalidManifest, "%v", err)
	default:
		return desired, err
	}
	return nil, nil
}

// excuseReader tells a refusal of the user from one of the manifest. A dry run needs the right to patch, so a user who
// may only read gets the manifest held against the same fields of the object.
func (a *App) excuseReader(ctx context.Context, client *kube.Client, c *engine.Comparison) error {
	var unsure []manifest.Key
	excused := false
	for i := range c.Resources {
		item := &c.Resources[i]
		if item.Refusal == "" {
			continue
		}
		t, err := client.Type(ctx, item.GVK())
		if err != nil {
			continue // the refusal says so
		}
		allowed, err := client.Can(ctx, "patch", t.At(item.Namespace, item.Name))
		switch {
		case err != nil:
			return err
		case allowed:
			continue
		case item.Diff != "":
			unsure = append(unsure, item.Key)
		}
		excused = true
		item.Refusal = ""
		item.Status = engine.Synced
	}
	differs := func(item engine.Compared) bool { return item.Status == engine.OutOfSync }
	if excused && !slices.ContainsFunc(c.Resources, differs) {
		c.Status = engine.Synced
	}
	a.noteObjects(NeedsDryRun, unsure, "these may differ, and a dry run needs the right to patch them")
	return nil
}
