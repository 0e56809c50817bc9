// Package service lists and operates apps of both kinds: those that the command line syncs, by running
// the engine, and Applications, by asking the controller through the Kubernetes API.
package service

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service/inspect"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// Kind says who syncs an app.
type Kind string

// The kinds of app.
const (
	CommandLine Kind = "cli"
	Application Kind = "application"
)

// Applications is the type of Argo CD's Applications.
var Applications = kube.Type{
	GroupVersionKind: manifest.Application.WithVersion("v1alpha1"),
	Resource:         "applications",
	Namespaced:       true,
}

// ID names an app. The namespace of an Application is its own, not its destination's.
type ID struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// App is one app, for one goroutine. Its operations last until the work ends, and return a result even with an error.
type App interface {
	ID() ID
	Summary(context.Context) (Summary, error)
	// State is shared and must not be changed. With none, the error is engine.ErrNoApp.
	State(context.Context) (*store.Store, *state.State, error)
	Status(context.Context) (*engine.Comparison, error)
	// Diff returns the objects that a sync would change, each with its diff.
	Diff(context.Context) ([]engine.Compared, error)
	// Compare and Manifests take an Application's source as it is now, or at a revision, and a command-line app's
	// stored manifests. They write nothing, and mask Secrets.
	Compare(ctx context.Context, revision string) (*engine.Comparison, error)
	Manifests(ctx context.Context, revision string) ([]map[string]any, error)
	// Inspect reaches the objects that the app has now, in whichever cluster. The result serves one request.
	Inspect(context.Context) (*inspect.App, error)
	// Watch signals a channel, which needs room for one, when the app or its state changes.
	Watch(ctx context.Context, wake chan<- struct{}) error
	// MayOperate and MayReadLog ask Kubernetes about the user's rights.
	MayOperate(context.Context) (bool, error)
	MayReadLog(context.Context, state.HookRun) (bool, error)
	// LogSoFar returns what a running hook has written, as far as the user can reach and read it.
	LogSoFar(context.Context, state.HookRun) []string
	// Refresh asks for a new look at the app's source. It does not wait.
	Refresh(context.Context) error
	// AwaitRefresh returns what a new look has found, with an error if the app cannot be compared.
	// A hard one renders again.
	AwaitRefresh(ctx context.Context, hard bool, o engine.Options) (Summary, error)
	// Sync takes an Application to its source, and a command-line app to its stored manifests.
	// A revision pins the source. Several sources take one each, separated by commas.
	Sync(ctx context.Context, revision string, o engine.SyncOptions) (*event.Result, error)
	Rollback(ctx context.Context, release int, o engine.SyncOptions) (*event.Result, error)
	Test(context.Context, engine.Options) (*event.Result, error)
	Delete(context.Context, engine.DeleteOptions) (*event.Result, error)
	// Terminate returns how the unfinished operation ended, or nil if there was none.
	Terminate(context.Context, engine.Options) (*event.Result, error)

	standing(context.Context) (standing, error)
	follows(ctx context.Context, commit string) (bool, error)
	ownEvents(context.Context) ([]inspect.Event, error)
}

// Client reaches apps as one user.
type Client struct {
	User *kube.Client
	// StateReader, if set, reads the state of each Application that User may get. It needs ControllerNamespace:
	// whoever may write an Application could otherwise point it at the state of another.
	StateReader *kube.Client
	// ControllerNamespace replaces an Application's status.controllerNamespace.
	ControllerNamespace string
	// StateNamespace is the controller's --state-namespace.
	StateNamespace string
	// Detached operations do not wait for their turn. Those of an Application end once the controller has been asked.
	Detached bool
	// Inspector, if set, reaches Applications' objects as the server does, and not as User.
	Inspector *inspect.Inspector
	// OwnCluster, if set, returns the user's own client of another cluster, or nil if there is none.
	// The server's address is empty if the destination has only a name, and its Secret cannot be read.
	OwnCluster func(server string) (*kube.Client, error)
	// Rendering is for the sources of Applications that this process reads.
	Rendering source.Options
	// Warn, if set, hears when an answer is not quite the one that was asked for.
	Warn func(string)

	// These serve command-line apps. Holder names the caller to those who wait for the app.
	Holder string
	Health *health.Checker
	Tuning run.Tuning
}

func (c *Client) warn(text string) {
	if c.Warn != nil {
		c.Warn(text)
	}
}

// Open returns an app whose kind is known. Its watches end with the context.
func (c *Client) Open(ctx context.Context, id ID) (App, error) {
	if err := errors.Join(engine.CheckName(id.Name), engine.CheckName(id.Namespace)); err != nil {
		return nil, fmt.Errorf("%w: %q in the namespace %q", engine.ErrNoApp, id.Name, id.Namespace)
	}
	switch id.Kind {
	case CommandLine:
		return c.commandLine(ctx, id.Namespace, id.Name), nil
	case Application:
		a := &applicationApp{client: c, ref: Applications.At(id.Namespace, id.Name)}
		_, err := a.read(ctx)
		return a, err
	}
	return nil, fmt.Errorf("%w: %q is no kind of app", engine.ErrNoApp, id.Kind)
}

// Find returns the command-line app of that name, or else the Application. With neither, it returns
// the command-line app all the same, since its objects may have outlived its state.
func (c *Client) Find(ctx context.Context, namespace, name string) (App, error) {
	if err := engine.CheckName(name); err != nil {
		return nil, err
	}
	own := c.commandLine(ctx, namespace, name)
	st, err := own.engine.Store.Load(ctx)
	if st != nil && st.Namespace == namespace || err != nil && !apierrors.IsForbidden(err) {
		return own, nil // its own methods report the error
	}
	app, err := c.Open(ctx, ID{Application, namespace, name})
	if errors.Is(err, engine.ErrNoApp) || apierrors.IsForbidden(err) {
		return own, nil
	}
	return app, err
}
