package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/generate"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/repo/checkout"
	"foresail.dev/foresail/internal/repo/files"
)

// setKey is the same for two sets that generate the same, so that both sides of a comparison get one answer of a host.
type setKey struct {
	digest string
	// files is nil for a set that has no Git generator.
	files *checkout.Files
}

// expandSet returns the Applications of a valid set.
func (w *Walker) expandSet(ctx context.Context, n *Node, config *Config) (children []*Node) {
	key := setKey{digest: manifest.Hash([]any{n.Key, n.Object.Object["spec"], config.digest})}
	readsGit := slices.ContainsFunc(argo.Flatten(n.Set.Spec.Generators), func(g argo.Generator) bool {
		return g.Git != nil
	})
	if readsGit && w.options.Repository != nil {
		key.files = w.options.Repository.Files
	}
	result := w.options.Cache.sets.get(key, func() *generate.Result {
		return generate.Applications(ctx, n.Set, w.setInputs(n, config))
	})
	n.Generated = result
	n.Warnings = result.Warnings
	n.Incomplete = !result.Complete()
	failures := []error{config.Sets.Broken}
	for _, failure := range result.Failed {
		failures = append(failures, failure)
	}
	for _, app := range result.Applications {
		object := manifest.New(app.Content, n.Object.Origin)
		children = append(children, &Node{Key: object.Key(), Object: object, Application: app.Decoded, Parent: n})
	}
	for _, invalid := range result.Invalid {
		if invalid.Name == "" {
			failures = append(failures, invalid)
			continue
		}
		key := n.Key
		key.Kind = manifest.Application.Kind
		key.Name = invalid.Name
		object := manifest.New(nil, n.Object.Origin)
		children = append(children, &Node{Key: key, Object: object, Parent: n, Err: invalid.Err, Incomplete: true})
	}
	n.Err = errors.Join(failures...)
	return children
}

func (w *Walker) setInputs(n *Node, config *Config) generate.Inputs {
	inputs := generate.Inputs{
		Namespace: cmp.Or(w.options.ControllerNamespace, n.Key.Namespace), Settings: config.Sets,
		Templates: w.options.Renderer, Repositories: trees{w}, Objects: w.options.Cluster, APIs: w.options.APIs,
	}
	// With no Secret at all, the clusters are unknown rather than none.
	if w.options.ClustersGiven || w.options.Cluster == nil && len(config.Clusters) > 0 {
		inputs.Clusters = func(context.Context) ([]generate.Cluster, error) { return config.Clusters, nil }
	}
	return inputs
}

// trees gives Git generators the checkout for its own URL.
type trees struct{ walker *Walker }

func (t trees) OpenTree(ctx context.Context, url, revision, project string) (*files.Tree, error) {
	options := t.walker.options
	if own := options.Repository.open(url, revision); own != nil {
		return own.Tree(options.Renderer.Budget()), nil
	}
	return options.Renderer.OpenTree(ctx, url, revision, project)
}
