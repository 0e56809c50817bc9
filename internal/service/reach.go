package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/service/inspect"
)

// ErrOutOfReach says that the user has no credentials for an Application's cluster.
var ErrOutOfReach = errors.New("the app's cluster is out of reach")

func (a *commandLineApp) Inspect(ctx context.Context) (*inspect.App, error) {
	st, err := a.engine.State(ctx)
	if err != nil {
		return nil, err
	}
	return inspect.CommandLine(a.engine.Client, st, a.engine.Health), nil
}

func (a *applicationApp) Inspect(ctx context.Context) (*inspect.App, error) {
	c := a.client
	switch {
	case c.Inspector != nil:
		return c.Inspector.Open(a.object)
	case RemoteCluster(a.object.Spec.Destination) != "":
		found, err := a.readInstallation(ctx)
		if err != nil {
			return nil, err
		}
		return a.inspectIn(ctx, found)
	}
	// The user's own rights are the limit here, so the project need not be read.
	config, err := settings.Read(ctx, c.User, c.controllerNamespace(a.object))
	if config == nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	spec := appspec.New(a.object, c.instance(a.object), cmp.Or(config, settings.Parse(nil)))
	spec.Cluster.Server = cluster.Local
	return inspect.AsUser(c.User, spec, a.object, a.stateStore()), nil
}

// installation is what a user may read of the configuration of an Application's controller.
type installation struct {
	catalog *settings.Catalog
	spec    *appspec.App
	// unresolved is why the spec lacks its project, and the credentials of its cluster and repositories.
	unresolved error
}

func (a *applicationApp) readInstallation(ctx context.Context) (found installation, err error) {
	namespace := a.client.controllerNamespace(a.object)
	found.catalog, found.unresolved, err = settings.ReadCatalog(ctx, a.client.User, namespace)
	if err != nil {
		return found, err
	}
	if found.unresolved == nil {
		found.spec, found.unresolved = appspec.Resolve(a.object, found.catalog, namespace)
	}
	if found.unresolved != nil {
		found.spec = appspec.New(a.object, a.client.instance(a.object), found.catalog.Settings)
		found.spec.Cluster.Server = serverOf(found.catalog, a.object.Spec.Destination)
	}
	return found, nil
}

func serverOf(catalog *settings.Catalog, to argo.Destination) string {
	if RemoteCluster(to) == "" {
		return cluster.Local
	}
	described, _ := cluster.Find(catalog, to) // without its Secret, only what the Application says is known
	return cmp.Or(described.Server, to.Server)
}

// inspectIn prefers the user's own credentials to those of the cluster's Secret, so that audit logs name the user.
func (a *applicationApp) inspectIn(ctx context.Context, found installation) (*inspect.App, error) {
	own, err := a.client.ownCluster(found.spec.Cluster.Server)
	if err != nil {
		return nil, err
	}
	name := RemoteCluster(a.object.Spec.Destination)
	switch {
	case own != nil:
		return inspect.AsUser(own, found.spec, a.object, a.stateStore()), nil
	case found.unresolved != nil:
		return nil, fmt.Errorf("%w: %s: %v", ErrOutOfReach, name, found.unresolved) //nolint:errorlint // only a reason
	case found.spec.Cluster.RunsProgram(): // whoever wrote the Secret must not get to run programs as the user
		return nil, fmt.Errorf("%w: the Secret of %s gets its credentials from a program, "+
			"which only the controller and the server run", ErrOutOfReach, name)
	}
	connection, err := cluster.NewPool(ctx, a.client.User, kube.CacheOptions{}).Connect(found.spec.Cluster)
	if err != nil {
		return nil, err
	}
	return inspect.Through(connection, found.spec, a.object, a.stateStore())
}

func (c *Client) ownCluster(server string) (*kube.Client, error) {
	switch {
	case server == cluster.Local:
		return c.User, nil
	case c.OwnCluster == nil:
		return nil, nil
	}
	return c.OwnCluster(server)
}
