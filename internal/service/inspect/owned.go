package inspect

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

var (
	replicaSets = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	revisions   = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}
	analysisRun = schema.GroupKind{Group: "argoproj.io", Kind: "AnalysisRun"}
	experiments = schema.GroupKind{Group: "argoproj.io", Kind: "Experiment"}
)

// ownedKinds says where to look for what a kind owns. The server keeps no cache of whole clusters.
var ownedKinds = map[schema.GroupKind][]schema.GroupKind{
	manifest.Deployment:  {replicaSets},
	replicaSets:          {manifest.Pod},
	manifest.StatefulSet: {manifest.Pod, revisions, manifest.Claim},
	manifest.DaemonSet:   {manifest.Pod, revisions},
	manifest.CronJob:     {manifest.Job},
	manifest.Job:         {manifest.Pod},
	manifest.Service:     {{Group: "discovery.k8s.io", Kind: "EndpointSlice"}},
	manifest.Application: {},
	argo.SetKind:         {manifest.Application},
	analysisRun:          {manifest.Job},
	experiments:          {replicaSets, analysisRun},

	{Kind: "ReplicationController"}:         {manifest.Pod},
	{Group: "argoproj.io", Kind: "Rollout"}: {replicaSets, analysisRun, experiments},
}

// ownedByOperators is for the custom kinds that ownedKinds lacks.
var ownedByOperators = []schema.GroupKind{
	manifest.Deployment, manifest.StatefulSet, manifest.DaemonSet, manifest.CronJob, manifest.Job, manifest.Pod,
	manifest.Service, manifest.Secret, manifest.ConfigMap, manifest.Claim,
}

// ownedFinder lists each kind of a namespace at most once.
type ownedFinder struct {
	app    *App
	listed map[kube.Query]listing
}

type listing struct {
	byOwner   map[types.UID][]Object
	forbidden error
}

func (f *ownedFinder) ownedBy(ctx context.Context, owner *Object) (owned []Object, err error) {
	if owner.live == nil || owner.Key.Namespace == "" {
		return nil, nil
	}
	kinds, known := ownedKinds[owner.Key.GroupKind()]
	if !known && !manifest.BuiltIn(owner.Key.Group) {
		kinds = ownedByOperators
	}
	for _, kind := range kinds {
		found, err := f.list(ctx, kind, owner.Key.Namespace)
		if err != nil {
			return nil, err
		}
		if known && (kind == manifest.Pod || kind == replicaSets) {
			owner.forbidden = cmp.Or(owner.forbidden, found.forbidden)
		}
		owned = append(owned, found.byOwner[owner.live.GetUID()]...)
	}
	return owned, nil
}

func (f *ownedFinder) list(ctx context.Context, kind schema.GroupKind, namespace string) (listing, error) {
	// A project's lists of kinds do not count here: they say what an app may ship, and not what that may own.
	if spec := f.app.Spec; spec.Settings.Excludes(spec.Cluster.Server, kind) {
		return listing{}, nil
	}
	version := "v1"
	if kind.Group == manifest.Application.Group {
		version = "v1alpha1"
	}
	served, err := f.app.reader.Type(ctx, kind.WithVersion(version))
	if kube.IsUnknownKind(err) {
		return listing{}, nil
	}
	if err != nil {
		return listing{}, err
	}
	query := kube.Query{Type: served, Namespace: namespace}
	if found, known := f.listed[query]; known {
		return found, nil
	}
	page, err := f.app.reader.List(ctx, query)
	if err != nil && !apierrors.IsForbidden(err) {
		return listing{}, err
	}
	byOwner := map[types.UID][]Object{}
	for _, live := range page.Items {
		object := Object{Key: live.Key(), Version: version, ref: served.At(namespace, live.GetName()), live: live}
		for _, owner := range live.GetOwnerReferences() {
			byOwner[owner.UID] = append(byOwner[owner.UID], object)
		}
	}
	f.listed[query] = listing{byOwner, err}
	return f.listed[query], nil
}
