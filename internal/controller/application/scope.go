package application

import (
	"context"
	"slices"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/project"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// Scope says which Applications a controller serves.
type Scope struct {
	// Namespace is the controller's own. OtherNamespaces are patterns for where else Applications may live.
	Namespace       string
	OtherNamespaces []string
	// OnlyMarked leaves the Applications without Foresail's marks to Argo CD.
	OnlyMarked bool
}

// Includes reports whether a namespace's Applications are in the scope.
func (s Scope) Includes(namespace string) bool {
	matches := func(pattern string) bool { return project.MatchNamespace(pattern, namespace) }
	return namespace == s.Namespace || slices.ContainsFunc(s.OtherNamespaces, matches)
}

// Query selects at least the scope's objects of a type.
func (s Scope) Query(t kube.Type) kube.Query {
	if len(s.OtherNamespaces) > 0 {
		return kube.Query{Type: t}
	}
	return kube.Query{Type: t, Namespace: s.Namespace}
}

func (s Scope) list(ctx context.Context, client *kube.Client) ([]*manifest.Live, error) {
	page, err := client.List(ctx, s.Query(Type))
	outside := func(live *manifest.Live) bool { return !s.Includes(live.GetNamespace()) }
	return slices.DeleteFunc(page.Items, outside), err
}

func (s Scope) instance(key Key) string {
	return argo.InstanceName(key.Namespace, key.Name, s.Namespace)
}

// label is what an app's objects carry, and what decides its shard.
func (s Scope) label(key Key) string { return manifest.Owner{Instance: s.instance(key)}.Label() }

// serves reports whether an Application is Foresail's to reconcile.
func (s Scope) serves(live *manifest.Live, catalog *settings.Catalog) bool {
	skipped := live.Annotation(argo.SkipAnnotation) == "true"
	if skipped || s.OnlyMarked {
		return skipped && live.Annotation(argo.ManagedAnnotation) == "true"
	}
	destination, _ := clusterOf(live, catalog) // the app's status reports an unknown one
	return !destination.Skipped
}
