// Package fleet walks an installation with no controller. It starts from the Applications and ApplicationSets of a
// checkout or a cluster, expands sets and apps of apps to any depth, and knows what each app is made from.
//
// It renders only the apps that may hold further ones, unless it is told to render all. What cannot be expanded is
// never taken for empty: a Node says whether its children are all known.
package fleet

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/generate"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/manifest"
)

// Fleet is what one walk has found.
type Fleet struct {
	Roots []*Node
	// Unreadable holds the files that seem to have roots or settings, and cannot be parsed.
	Unreadable map[string]error
	Config     *Config

	// shipped holds the objects that a search found and that are no roots, each with the parent that ships it.
	shipped map[place]manifest.Key
}

// Config is the settings, projects and clusters that a walk went by.
type Config struct {
	Catalog  *settings.Catalog
	Sets     settings.Sets
	Clusters []generate.Cluster
	// Objects are those that it was made from.
	Objects []*manifest.Live
	// digest covers all that changes the outcome of a walk.
	digest string
}

// Node is an Application or an ApplicationSet.
type Node struct {
	Key manifest.Key
	// Object is the manifest, as its file or its parent has it.
	Object *manifest.Object
	// Application or Set is the decoded object. Both are nil if it is not valid.
	Application *argo.Application
	Set         *argo.ApplicationSet

	// Parent is the app that ships it or the set that generates it. A root has none.
	Parent   *Node
	Children []*Node
	// Inputs is empty for a set.
	Inputs Inputs
	// Err is why it is not valid, or could not be rendered or generated in full.
	Err error
	// Generated is what a valid set's generators gave.
	Generated *generate.Result
	// Expanded says that an app was rendered for its children. Others are not expected to have any.
	Expanded bool
	// Incomplete says that it may have more children than Children holds.
	Incomplete bool
	// Skipped nodes are neither rendered nor expanded.
	Skipped  bool
	Warnings []string

	// settings are the objects of its render that settings.IsSetting accepts.
	settings []*manifest.Object
}

// IsSet reports whether the node is an ApplicationSet, valid or not.
func (n *Node) IsSet() bool { return n.Key.GroupKind() == argo.SetKind }

// Lineage returns the node's root, the nodes between, and the node.
func (n *Node) Lineage() (nodes []*Node) {
	for ; n != nil; n = n.Parent {
		nodes = append(nodes, n)
	}
	slices.Reverse(nodes)
	return nodes
}

// Root returns the node that the walk reached this one from.
func (n *Node) Root() *Node {
	for n.Parent != nil {
		n = n.Parent
	}
	return n
}

// Nodes returns every node, each before its children.
func (f *Fleet) Nodes() []*Node { return withDescendants(f.Roots) }

func withDescendants(nodes []*Node) (all []*Node) {
	for _, n := range nodes {
		all = append(append(all, n), withDescendants(n.Children)...)
	}
	return all
}

// IsNode reports whether an object is an Application or an ApplicationSet.
func IsNode(o *manifest.Object) bool {
	kind := o.Key().GroupKind()
	return kind == manifest.Application || kind == argo.SetKind
}

// Each works on items in parallel: enough at once to keep every core busy while some wait for a repository.
// It returns an error only if the context has ended.
func Each[T any](ctx context.Context, items []T, work func(index int, item T)) error {
	var group errgroup.Group
	group.SetLimit(4 * runtime.GOMAXPROCS(0))
	for i, item := range items {
		group.Go(func() error {
			if ctx.Err() == nil {
				work(i, item)
			}
			return nil
		})
	}
	_ = group.Wait() // the work returns no error
	return context.Cause(ctx)
}
