package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/generate"
	"foresail.dev/foresail/internal/argo/generate/restapi"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/source"
)

const (
	defaultNamespace = "argocd"
	// These end a chart whose Applications render ever new ones.
	maxDepth, maxNodes = 50, 100_000
)

// Options configures a Walker. Only Renderer is required.
type Options struct {
	Renderer *source.Renderer
	// Request gives every render its Keys, Plugins and Flags.
	Request source.Request
	// Repository is nil without a checkout. Every source is then fetched.
	Repository *Repository
	Cache      *Cache

	// Settings holds argocd-cm, argocd-cmd-params-cm, AppProjects and cluster Secrets. They win over those it finds.
	Settings []*manifest.Object
	// ClustersGiven says that Settings has all the cluster Secrets, even if it has none.
	ClustersGiven bool
	// Cluster is what generators read their Secrets from. It may be nil.
	Cluster generate.Objects
	// APIs connects generators to Git hosts and plugins. It may be nil.
	APIs *restapi.Pool
	// ControllerNamespace defaults to the namespace of each root.
	ControllerNamespace string

	// Skip holds patterns for the names of the apps and sets to leave alone.
	Skip []string
	// RenderAll trusts no guess: every app is rendered for its children, and any change counts as one of its inputs.
	RenderAll bool
}

// Walker walks one state of an installation. It is safe for concurrent use.
type Walker struct {
	options Options
	scans   memo[location, scanned]
}

// NewWalker returns a Walker. It reads nothing yet.
func NewWalker(options Options) *Walker {
	options.Cache = cmp.Or(options.Cache, NewCache())
	return &Walker{options: options}
}

// Start is what a walk starts from: Find's result, or the objects of a cluster.
type Start struct {
	// Roots holds Applications and ApplicationSets.
	Roots    []*manifest.Object
	Settings []*manifest.Object
	// Unreadable becomes Fleet.Unreadable.
	Unreadable map[string]error
	// Guessed says that the roots are all that a search found. Those that another ships are then dropped.
	Guessed bool
}

// Walk expands the roots. The faults of an app or a set are in its Node.
func (w *Walker) Walk(ctx context.Context, start Start) (*Fleet, error) {
	f, err := w.walk(ctx, start, w.configOf(start.Settings))
	if err != nil {
		return nil, err
	}
	// An installation that manages itself has its true settings in a render, after Helm or Kustomize.
	found := slices.Clone(start.Settings)
	for _, n := range f.Nodes() {
		found = append(found, n.settings...)
	}
	config := w.configOf(found)
	if config.digest != f.Config.digest {
		return w.walk(ctx, start, config)
	}
	f.Config = config
	return f, nil
}

func (w *Walker) configOf(found []*manifest.Object) *Config {
	// A later Secret replaces one of its name. ConfigMaps are merged, as a base and its patches would be.
	var objects []*manifest.Live
	for i, o := range slices.Concat(found, w.options.Settings) {
		if o.GetKind() == manifest.Secret.Kind {
			if w.options.ClustersGiven && i < len(found) {
				continue
			}
			objects = slices.DeleteFunc(objects, func(earlier *manifest.Live) bool {
				return earlier.GetKind() == o.GetKind() && earlier.GetName() == o.GetName()
			})
		}
		objects = append(objects, &manifest.Live{Unstructured: o.Unstructured})
	}
	c := &Config{Catalog: settings.CatalogOf(objects), Clusters: generate.ClustersOf(objects), Objects: objects}
	c.Sets = settings.ParseSets(c.Catalog.Parameters)
	c.digest = manifest.Hash([]any{c.Catalog.Digest, c.Catalog.Parameters, c.Clusters})
	return c
}

func (w *Walker) walk(ctx context.Context, start Start, config *Config) (*Fleet, error) {
	f := &Fleet{Config: config, Unreadable: start.Unreadable}
	for _, object := range start.Roots {
		f.Roots = append(f.Roots, newNode(object, nil, cmp.Or(w.options.ControllerNamespace, defaultNamespace)))
	}
	level := f.Roots
	for count := 0; len(level) > 0; {
		count += len(level)
		if count > maxNodes {
			return nil, fmt.Errorf("there are more than the limit of %d Applications and sets", maxNodes)
		}
		if err := Each(ctx, level, func(_ int, n *Node) { w.visit(ctx, n, config) }); err != nil {
			return nil, err
		}
		var next []*Node
		for _, n := range level {
			next = append(next, n.Children...)
		}
		level = next
	}
	if start.Guessed {
		f.dropShipped()
	}
	return f, nil
}

func newNode(object *manifest.Object, parent *Node, namespace string) *Node {
	n := &Node{Key: object.Key(), Object: object, Parent: parent}
	n.Key.Namespace = cmp.Or(n.Key.Namespace, namespace)
	return n
}

// visit fills in a node and lists its children.
func (w *Walker) visit(ctx context.Context, n *Node, config *Config) {
	n.Skipped = slices.ContainsFunc(w.options.Skip, func(pattern string) bool {
		matches, _ := path.Match(pattern, n.Key.Name)
		return matches
	})
	lineage := n.Lineage()
	switch {
	case n.Err != nil:
	case len(lineage) > maxDepth:
		n.Err = fmt.Errorf("apps of apps nest deeper than the limit of %d", maxDepth)
	default:
		n.Err = n.decode()
	}
	switch {
	case n.Err != nil || n.Skipped:
		n.Incomplete = true
	case n.IsSet():
		n.Children = w.expandSet(ctx, n, config)
	default:
		n.Children = w.expandApplication(ctx, n, config)
	}
	// An app may ship itself or its parent, which the walk has then been through.
	n.Children = slices.DeleteFunc(n.Children, func(child *Node) bool {
		return slices.ContainsFunc(lineage, func(above *Node) bool { return above.Key == child.Key })
	})
}

func (n *Node) decode() error {
	if n.Application != nil { // its set has
		return nil
	}
	content := maps.Clone(n.Object.Object)
	manifest.CloneField(content, "metadata")["namespace"] = n.Key.Namespace
	if n.IsSet() {
		set, err := argo.DecodeSet(content)
		if err == nil {
			n.Set = set
		}
		return err
	}
	app, err := argo.Decode(content)
	if err == nil && len(app.Spec.AllSources()) == 0 {
		err = errors.New("the spec has neither source nor sources")
	}
	if err == nil {
		n.Application = app
	}
	return err
}

func (w *Walker) expandApplication(ctx context.Context, n *Node, config *Config) (children []*Node) {
	n.Inputs = w.inputsOf(w.Spec(n, config))
	if n.Inputs.children == unlikely && !w.options.RenderAll && !w.options.Cache.renders.has(n.Inputs.Digest) {
		return nil
	}
	n.Expanded = true
	rendered, err := w.renderOnce(ctx, n, config)
	switch {
	case err == nil:
	case n.Inputs.children == likely || w.options.RenderAll:
		n.Err = err
		n.Incomplete = true
		return nil
	default:
		n.Warnings = append(n.Warnings, "cannot tell whether it has apps of its own: "+err.Error())
		n.Incomplete = true
		return nil
	}
	namespace := cmp.Or(n.Application.Spec.Destination.Namespace, n.Key.Namespace)
	for _, object := range rendered.Objects {
		if IsNode(object) {
			children = append(children, newNode(object, n, namespace))
		} else if settings.IsSetting(object) {
			n.settings = append(n.settings, object)
		}
	}
	return lastOfEach(children)
}

// lastOfEach keeps the last of the nodes with one key, as a sync does.
func lastOfEach(nodes []*Node) []*Node {
	last := map[manifest.Key]*Node{}
	for _, n := range nodes {
		last[n.Key] = n
	}
	return slices.DeleteFunc(nodes, func(n *Node) bool { return last[n.Key] != n })
}
