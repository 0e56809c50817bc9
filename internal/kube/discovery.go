package kube

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Type is a kind as one cluster serves it.
type Type struct {
	schema.GroupVersionKind
	Resource   string
	Namespaced bool
}

// Types that every cluster serves.
var (
	Namespaces     = builtIn("", "Namespace", "namespaces", false)
	Secrets        = builtIn("", "Secret", "secrets", true)
	ConfigMaps     = builtIn("", "ConfigMap", "configmaps", true)
	Pods           = builtIn("", "Pod", "pods", true)
	Events         = builtIn("", "Event", "events", true)
	Jobs           = builtIn("batch", "Job", "jobs", true)
	Leases         = builtIn("coordination.k8s.io", "Lease", "leases", true)
	StorageClasses = builtIn("storage.k8s.io", "StorageClass", "storageclasses", false)
)

func builtIn(group, kind, resource string, namespaced bool) Type {
	return Type{schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind}, resource, namespaced}
}

func groupPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return path.Join("/api", gv.Version)
	}
	return path.Join("/apis", gv.Group, gv.Version)
}

// checkNames keeps a name from leading a request to another path.
func checkNames(names ...string) error {
	for _, name := range names {
		if problems := rest.IsValidPathSegmentName(name); len(problems) > 0 {
			return fmt.Errorf("the name %q %s", name, problems[0])
		}
	}
	return nil
}

func (t Type) path(namespace, name string) string {
	if !t.Namespaced || namespace == "" {
		return path.Join(groupPath(t.GroupVersion()), t.Resource, name)
	}
	return path.Join(groupPath(t.GroupVersion()), "namespaces", namespace, t.Resource, name)
}

// catalog remembers discovery, one group version at a time: a sync never pays for groups it does not use.
type catalog struct {
	groups sync.Map // schema.GroupVersion to []Type
	flight singleflight.Group
	// relists is here because all clients of a cluster share the catalog.
	relists atomic.Int64
	// version is set once the cluster has passed CheckVersion.
	version atomic.Pointer[string]
	// connected says how the last request went. It is nil before the first.
	connected atomic.Pointer[bool]

	mu     sync.Mutex
	all    *overview
	readAt time.Time
}

// Type finds a kind. A miss is checked with the server again, so a new CRD is seen at once.
// With no version, any served one will do. For a kind that is not served, the error is errUnknownKind.
func (c *Client) Type(ctx context.Context, gvk schema.GroupVersionKind) (Type, error) {
	if err := checkNames(gvk.Group, gvk.Version); err != nil {
		return Type{}, err
	}
	if gvk.Version == "" {
		return c.anyVersion(ctx, gvk.GroupKind())
	}
	matches := func(t Type) bool { return t.Kind == gvk.Kind }
	types := c.KnownTypes(gvk.GroupVersion())
	if !slices.ContainsFunc(types, matches) {
		var err error
		if types, err = c.discover(ctx, gvk.GroupVersion()); err != nil {
			return Type{}, err
		}
	}
	if i := slices.IndexFunc(types, matches); i >= 0 {
		return types[i], nil
	}
	return Type{}, fmt.Errorf("%s in %s: %w", gvk.Kind, gvk.GroupVersion(), errUnknownKind)
}

// KnownTypes returns the kinds of a group version as last discovered.
func (c *Client) KnownTypes(gv schema.GroupVersion) []Type {
	known, _ := c.catalog.groups.Load(gv)
	types, _ := known.([]Type)
	return types
}

func (c *Client) discover(ctx context.Context, gv schema.GroupVersion) ([]Type, error) {
	// The request is shared, so it must not end with the first caller's context.
	result := c.catalog.flight.DoChan(gv.String(), func() (any, error) {
		ctx := context.WithoutCancel(ctx)
		supported := make(chan error, 1)
		go func() { supported <- c.CheckVersion(ctx) }()
		var list metav1.APIResourceList
		_, err := c.do(ctx, request{verb: http.MethodGet, path: groupPath(gv)}, &list)
		if err := <-supported; err != nil {
			return nil, err
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		c.catalog.groups.Store(gv, typesOf(gv, list.APIResources, "get"))
		return nil, nil
	})
	select {
	case done := <-result:
		return c.KnownTypes(gv), done.Err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func typesOf(gv schema.GroupVersion, resources []metav1.APIResource, verb string) (types []Type) {
	for _, r := range resources {
		if !strings.Contains(r.Name, "/") && slices.Contains(r.Verbs, verb) {
			types = append(types, Type{gv.WithKind(r.Kind), r.Name, r.Namespaced})
		}
	}
	return types
}

func (c *Client) anyVersion(ctx context.Context, gk schema.GroupKind) (Type, error) {
	if gk.Group == "" {
		return c.Type(ctx, gk.WithVersion("v1"))
	}
	var group metav1.APIGroup
	if _, err := c.do(ctx, request{verb: http.MethodGet, path: path.Join("/apis", gk.Group)}, &group); err != nil &&
		!apierrors.IsNotFound(err) {
		return Type{}, err
	}
	for _, version := range group.Versions {
		if t, err := c.Type(ctx, gk.WithVersion(version.Version)); !IsUnknownKind(err) {
			return t, err
		}
	}
	return Type{}, fmt.Errorf("%s: %w", gk, errUnknownKind)
}

// overview is all that a cluster serves.
type overview struct {
	Version string
	// APIVersions lists each group version, alone and with each of its kinds, as Helm's templates expect.
	APIVersions []string
	// Types holds each kind that can be listed and deleted, once, in its preferred version.
	Types []Type
	// Partial is set when some group did not answer.
	Partial error
}

// discoverAll reads every group. Calls that wait together share one reading, which began after each of them:
// a chart must see the CRD that the app before it has just installed.
func (c *Client) discoverAll(ctx context.Context) (*overview, error) {
	return c.discoverSince(ctx, time.Now())
}

func (c *Client) discoverSince(ctx context.Context, asked time.Time) (*overview, error) {
	c.catalog.mu.Lock()
	defer c.catalog.mu.Unlock()
	if c.catalog.readAt.After(asked) {
		return c.catalog.all, nil
	}
	began := time.Now()
	var version struct {
		GitVersion string `json:"gitVersion"`
	}
	client, err := discovery.NewDiscoveryClientForConfigAndClient(c.config, c.http)
	if err != nil {
		return nil, err
	}
	var beside errgroup.Group
	beside.Go(func() error {
		if _, err := c.do(ctx, request{verb: http.MethodGet, path: "/version"}, &version); err != nil {
			return err
		}
		return c.acceptVersion(version.GitVersion)
	})
	_, lists, err := client.ServerGroupsAndResourcesWithContext(ctx)
	if err := beside.Wait(); err != nil {
		return nil, err
	}
	// Only the other request waits for an outage to end.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		_, lists, err = client.ServerGroupsAndResourcesWithContext(ctx)
	}
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, c.explain(err)
	}
	all, seen := &overview{Version: version.GitVersion, Partial: err}, map[schema.GroupKind]bool{}
	for _, list := range lists {
		gv, _ := schema.ParseGroupVersion(list.GroupVersion)
		c.catalog.groups.Store(gv, typesOf(gv, list.APIResources, "get"))
		all.APIVersions = append(all.APIVersions, list.GroupVersion)
		for _, r := range list.APIResources {
			all.APIVersions = append(all.APIVersions, list.GroupVersion+"/"+r.Kind)
		}
		for _, t := range typesOf(gv, list.APIResources, "delete") {
			if !seen[t.GroupKind()] {
				seen[t.GroupKind()], all.Types = true, append(all.Types, t)
			}
		}
	}
	c.catalog.all = all
	c.catalog.readAt = began
	return all, nil
}

// TypeOfKind finds a kind in whichever group serves it, Kubernetes' own first.
func (c *Client) TypeOfKind(ctx context.Context, kind string) (Type, error) {
	all, err := c.discoverAll(ctx)
	if err != nil {
		return Type{}, err
	}
	if i := slices.IndexFunc(all.Types, func(t Type) bool { return strings.EqualFold(t.Kind, kind) }); i >= 0 {
		return all.Types[i], nil
	}
	return Type{}, fmt.Errorf("%s: %w", kind, errUnknownKind)
}
