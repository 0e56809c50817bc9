package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/argo/generate/restapi"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/application"
	"foresail.dev/foresail/internal/fleet"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/source"
)

// The types that an installation is made of.
var (
	Applications = application.Type
	Sets         = typeOf(argo.SetKind.WithVersion("v1alpha1"), "applicationsets")

	deployments = typeOf(schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}, "deployments")
	configMaps  = typeOf(manifest.ConfigMap.WithVersion("v1"), "configmaps")
	operators   = typeOf(schema.FromAPIVersionAndKind("argoproj.io/v1beta1", "ArgoCD"), "argocds")
)

func typeOf(gvk schema.GroupVersionKind, resource string) kube.Type {
	return kube.Type{GroupVersionKind: gvk, Resource: resource, Namespaced: true}
}

// ClusterOptions says where Argo CD is.
type ClusterOptions struct {
	Client *kube.Client
	// Namespace is Argo CD's. StateNamespace is the flag of Foresail's controller, and defaults to it.
	Namespace, StateNamespace string
	// Render configures the renderers. They get the logins of the installation's Secrets.
	Render source.Options
	// Request gives every render more Keys and Plugins.
	Request source.Request
}

// Cluster is an installation as it was when it was opened. It is safe for concurrent use.
type Cluster struct {
	ClusterOptions
	Catalog            *settings.Catalog
	Applications, Sets []*manifest.Live

	// parents maps an Application or a set to the app that ships it or the set that owns it.
	parents              map[manifest.Key]*manifest.Live
	unread               []settings.Unread
	renderer, generators *source.Renderer
	apis                 *restapi.Pool
	pool                 *cluster.Pool
}

// OpenCluster reads the settings, Applications and sets. Its watches end with the context. The caller must Close it.
func OpenCluster(ctx context.Context, o ClusterOptions) (*Cluster, error) {
	o.StateNamespace = cmp.Or(o.StateNamespace, o.Namespace)
	if _, err := o.Client.Type(ctx, Applications.GroupVersionKind); kube.IsUnknownKind(err) {
		return nil, errors.New("the cluster has no Applications: Argo CD is not installed there")
	} else if err != nil {
		return nil, err
	}
	watcher := settings.NewWatcher(ctx, o.Client, o.Namespace, func() {})
	if err := watcher.Follow(ctx); err != nil {
		return nil, err
	}
	c := &Cluster{
		ClusterOptions: o, Catalog: watcher.Catalog(), unread: watcher.Unread(),
		apis: &restapi.Pool{Offline: o.Render.Offline},
		pool: cluster.NewPool(ctx, o.Client, kube.CacheOptions{Labels: manifest.AppLabel}),
	}
	if err := c.list(ctx); err != nil {
		return nil, err
	}
	catalog := func() *settings.Catalog { return c.Catalog }
	c.renderer = source.New(settings.WithRepositories(o.Render, catalog))
	c.generators = source.New(settings.ForGenerators(o.Render, catalog))
	return c, nil
}

// Close ends the renderers' child processes.
func (c *Cluster) Close() {
	c.renderer.Close()
	c.generators.Close()
}

// list finds the Applications and sets in Argo CD's namespace, and in the others that its settings name.
func (c *Cluster) list(ctx context.Context) (err error) {
	c.Applications, err = c.listIn(ctx, Applications, c.Catalog.Parameters["application.namespaces"])
	if err != nil {
		return err
	}
	c.Sets, err = c.listIn(ctx, Sets, c.Catalog.Parameters["applicationsetcontroller.namespaces"])
	if err != nil {
		return err
	}
	if len(c.Applications)+len(c.Sets) == 0 {
		return fmt.Errorf("the namespace %s has no Application or ApplicationSet: name Argo CD's with -n", c.Namespace)
	}
	c.linkParents()
	return nil
}

func (c *Cluster) listIn(ctx context.Context, t kube.Type, patterns string) ([]*manifest.Live, error) {
	scope := application.Scope{Namespace: c.Namespace, OtherNamespaces: manifest.SplitList(patterns)}
	page, err := c.Client.List(ctx, scope.Query(t))
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("list the %ss: %w", t.Kind, err)
	}
	return slices.DeleteFunc(page.Items, func(live *manifest.Live) bool {
		return !scope.Includes(live.GetNamespace())
	}), nil
}

func (c *Cluster) linkParents() {
	c.parents = map[manifest.Key]*manifest.Live{}
	for _, live := range c.Applications {
		app, _ := argo.Decode(live.Object) // its check reports a mistake
		for _, r := range app.Status.Resources {
			if r.Group == manifest.Application.Group && r.Key() != live.Key() {
				c.parents[r.Key()] = live
			}
		}
		if owner := metav1.GetControllerOfNoCopy(live); owner != nil {
			i := slices.IndexFunc(c.Sets, func(set *manifest.Live) bool { return set.GetUID() == owner.UID })
			if i >= 0 {
				c.parents[live.Key()] = c.Sets[i]
			}
		}
	}
}

// Parent returns the set that owns an Application, or the app that ships it or a set. It may return nil.
func (c *Cluster) Parent(live *manifest.Live) *manifest.Live { return c.parents[live.Key()] }

func (c *Cluster) newApp(live *manifest.Live) *App {
	a := newApp(live.Key())
	a.Served = live.Annotation(argo.ManagedAnnotation) == "true"
	if parent := c.Parent(live); parent != nil {
		a.Parent = parent.Key().String()
	}
	return a
}

// Check gives some of the cluster's Applications and sets their verdicts.
func (c *Cluster) Check(ctx context.Context, chosen []*manifest.Live) (*Report, error) {
	apps := make([]*App, len(chosen))
	err := fleet.Each(ctx, chosen, func(i int, live *manifest.Live) {
		if live.Key().GroupKind() == argo.SetKind {
			apps[i] = c.Set(ctx, live, MembersOf(live, c.Applications))
		} else {
			apps[i] = c.Application(ctx, live)
		}
	})
	if err != nil {
		return nil, err
	}
	keeps := keepsOfSettings(c.Catalog, c.unread)
	warnings := slices.Concat(c.Catalog.Warnings, settings.ParseSets(c.Catalog.Parameters).Warnings)
	for _, t := range []kube.Type{deployments, configMaps, operators} {
		page, err := c.Client.List(ctx, kube.Query{Type: t, Namespace: c.Namespace})
		if err != nil && !apierrors.IsNotFound(err) {
			warnings = append(warnings, "what else must be kept may be incomplete: "+err.Error())
		}
		for _, live := range page.Items {
			keeps = append(keeps, keepsOfObject(live.Key(), live.Object)...)
		}
	}
	return newReport(apps, keeps, warnings), nil
}

// Deployments returns those of Argo CD's namespace.
func (c *Cluster) Deployments(ctx context.Context) ([]*manifest.Live, error) {
	page, err := c.Client.List(ctx, kube.Query{Type: deployments, Namespace: c.Namespace})
	return page.Items, err
}
