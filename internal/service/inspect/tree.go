package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/argo/orphans"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// ErrNotInTree refuses an object that does not belong to the app.
var ErrNotInTree = errors.New("not found as part of the application")

// Object is an object of an app's tree.
type Object struct {
	Key     manifest.Key
	Version string
	// Orphaned says that it is in the app's namespace and belongs to no app.
	Orphaned bool

	hook bool
	ref  kube.Ref
	// live is nil for an object that is missing, orphaned or forbidden.
	live *manifest.Live
	// forbidden is why the object, or some of what it owns, could not be read.
	forbidden error
}

// Tree is an app's objects and all that they own, with owners before what they own.
type Tree []Object

// Tree reads the app's objects.
func (a *App) Tree(ctx context.Context) (Tree, error) {
	tree, err := a.roots(ctx, func(manifest.Key) bool { return true })
	if err != nil {
		return nil, err
	}
	return a.withOwned(ctx, tree)
}

// withOwned adds all that some objects own.
func (a *App) withOwned(ctx context.Context, tree Tree) (Tree, error) {
	finder := &ownedFinder{app: a, listed: map[kube.Query]listing{}}
	seen := map[manifest.Key]bool{}
	for _, root := range tree {
		seen[root.Key] = true
	}
	for i := 0; i < len(tree); i++ {
		owned, err := finder.ownedBy(ctx, &tree[i])
		if err != nil {
			return nil, err
		}
		for _, child := range owned {
			if !seen[child.Key] {
				seen[child.Key] = true
				a.secrets.Learn(child.live.Object)
				tree = append(tree, child)
			}
		}
	}
	return tree, nil
}

// roots reads some of the named objects: with one list for each kind, and then singly those that lack the app's label.
func (a *App) roots(ctx context.Context, wanted func(manifest.Key) bool) (Tree, error) {
	objects := slices.DeleteFunc(a.named(), func(o Object) bool { return !wanted(o.Key) })
	labelled, loaded := a.newCache(ctx), map[kube.Ref]bool{}
	for i := range objects {
		o := &objects[i]
		served, err := a.reader.Type(ctx, o.Key.GroupKind().WithVersion(o.Version))
		if kube.IsUnknownKind(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		o.ref = served.At(o.Key.Namespace, o.Key.Name)
		if o.ref.Key() != o.Key { // the project has judged the key, and its kind's scope is another
			continue
		}
		if kind := served.At(o.Key.Namespace, ""); !loaded[kind] {
			loaded[kind] = true
			_, _ = labelled.Load(ctx, served, o.Key.Namespace) // the single reads report a failure
		}
		o.live = labelled.Peek(o.ref)
		if o.live == nil {
			o.live, err = a.reader.Get(ctx, o.ref)
		}
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		o.forbidden = err
		if o.live != nil {
			a.secrets.Learn(o.live.Object)
		}
	}
	return objects, nil
}

// Orphans returns the objects in the app's namespace that belong to no app, if its project asks for them.
func (a *App) Orphans(ctx context.Context) (found Tree, err error) {
	if a.appExists == nil || a.Spec.Project.OrphanedResources == nil || a.Spec.Forbidden != nil {
		return nil, nil //nolint:nilerr // a forbidden app has no orphans
	}
	all, err := orphans.List(ctx, a.reader, a.Spec.Spec.Destination.Namespace, a.Spec.Settings.InstanceLabel)
	if len(all) == 0 {
		return nil, err
	}
	own := map[manifest.Key]bool{}
	for _, object := range a.named() {
		own[object.Key] = true
	}
	counts := func(key manifest.Key) bool { return !own[key] && a.Spec.Permit(key) == nil }
	query := orphans.Query{Ignore: a.Spec.Project.OrphanedResources.Ignore, Counts: counts, AppExists: a.appExists}
	for _, key := range orphans.Find(all, query) {
		served, err := a.reader.Type(ctx, key.GroupKind().WithVersion(""))
		if err != nil {
			return nil, err
		}
		ref := served.At(key.Namespace, key.Name)
		found = append(found, Object{Key: key, Version: served.Version, Orphaned: true, ref: ref})
	}
	return found, nil
}

// Find returns an object that exists and is in the app's tree, or ErrNotInTree.
func (a *App) Find(ctx context.Context, key manifest.Key) (Object, error) {
	// The Secrets are read as well, since the object may repeat their values.
	wanted := func(other manifest.Key) bool { return other == key || other.GroupKind() == manifest.Secret }
	near := func(ctx context.Context) (Tree, error) { return a.roots(ctx, wanted) }
	for _, search := range []func(context.Context) (Tree, error){near, a.Tree, a.Orphans} {
		objects, err := search(ctx)
		if err != nil {
			return Object{}, err
		}
		for _, object := range objects {
			switch {
			case object.Key != key:
			case object.live != nil || object.Orphaned:
				return object, nil
			case object.forbidden != nil:
				return Object{}, object.forbidden
			}
		}
	}
	return Object{}, fmt.Errorf("%s %s: %w %s", key.GroupKind(), key.Name, ErrNotInTree, a.Spec.Name)
}

// Under returns the objects that match, and all that they own.
func (t Tree) Under(matches func(manifest.Key) bool) (under Tree) {
	chosen := map[types.UID]bool{}
	isChosen := func(owner metav1.OwnerReference) bool { return chosen[owner.UID] }
	for _, object := range t {
		if object.live == nil {
			continue
		}
		if matches(object.Key) || slices.ContainsFunc(object.live.GetOwnerReferences(), isChosen) {
			chosen[object.live.GetUID()] = true
			under = append(under, object)
		}
	}
	return under
}

// Exists reports whether the object was found in the cluster.
func (o Object) Exists() bool { return o.live != nil }

// Forbidden returns why the object, or the pods that it owns, could not be read. Otherwise it returns nil.
func (o Object) Forbidden() error { return o.forbidden }
