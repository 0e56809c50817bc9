package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"foresail.dev/foresail/internal/argo/generate"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/repo/checkout"
)

// WorkTree says which installation a checkout's present files stand for.
type WorkTree struct {
	Checkout *checkout.Checkout
	// URLs are more of the repository's own, besides those of its remotes.
	URLs []string
	// Revisions are the target revisions that the files stand for. By default they follow from the branch.
	Revisions []string
	// Roots, Settings and Clusters are paths on this machine. Without Roots, the repository is searched.
	Roots, Settings []string
	Clusters        string
}

// Walk walks the work tree. It sets the Repository, Cache and Settings of the options.
func (t WorkTree) Walk(ctx context.Context, options Options) (*Walker, *Fleet, error) {
	head, err := t.Checkout.Resolve("HEAD")
	if err != nil {
		return nil, nil, err
	}
	_, files, err := t.Checkout.Compare(head.Commit)
	if err != nil {
		return nil, nil, err
	}
	options.Cache = NewCache()
	options.Repository = &Repository{
		Checkout: t.Checkout, Files: files, URLs: slices.Concat(t.URLs, t.Checkout.URLs),
		Revisions: Followed(t.Checkout, checkout.Ref{}, t.Revisions),
	}
	options.ClustersGiven = t.Clusters != ""
	options.Settings, err = t.readSettings(ctx, NewWalker(options))
	if err != nil {
		return nil, nil, err
	}
	walker := NewWalker(options)
	start, err := t.start(ctx, walker)
	if err != nil {
		return nil, nil, err
	}
	f, err := walker.Walk(ctx, start)
	return walker, f, err
}

func (t WorkTree) readSettings(ctx context.Context, w *Walker) ([]*manifest.Object, error) {
	var given Start
	for _, file := range append(slices.Clone(t.Settings), t.Clusters) {
		if file == "" {
			continue
		}
		objects, err := t.read(ctx, w, file, nil)
		if err == nil {
			err = CheckSettings(file, objects, file == t.Clusters)
		}
		if err != nil {
			return nil, err
		}
		given.Add(objects)
	}
	return given.Settings, nil
}

func (t WorkTree) start(ctx context.Context, w *Walker) (Start, error) {
	found, err := w.Find(ctx)
	switch {
	case err != nil:
		return found, err
	case len(t.Roots)+len(found.Roots)+len(found.Unreadable) == 0:
		return found, ErrNoRoots
	case len(t.Roots) == 0:
		return found, nil
	}
	start := Start{Settings: found.Settings}
	for _, file := range t.Roots {
		objects, err := t.read(ctx, w, file, found.Settings)
		if err != nil {
			return start, err
		}
		if !slices.ContainsFunc(objects, IsNode) {
			return start, fmt.Errorf("%s holds no Application or ApplicationSet", file)
		}
		start.Add(objects)
	}
	return start, nil
}

// ErrNoRoots says that a search has found nothing to start from.
var ErrNoRoots = errors.New("the checkout has no Application or ApplicationSet: " +
	"if they are elsewhere or in a chart, name them with --root")

func (t WorkTree) read(
	ctx context.Context, w *Walker, file string, found []*manifest.Object,
) ([]*manifest.Object, error) {
	name, inside := t.Checkout.Locate(file)
	if !inside || file == "-" {
		data, err := w.options.Renderer.ReadFile(file)
		if err != nil {
			return nil, err
		}
		return manifest.Parse(file, data)
	}
	objects, err := w.Read(ctx, name, found)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such file or folder", file)
	}
	return objects, err
}

// Followed returns the target revisions that a change against a base is for.
func Followed(c *checkout.Checkout, base checkout.Ref, given []string) []string {
	if len(given) > 0 {
		return given
	}
	current := c.CurrentBranch()
	defaults := []string{"main", "master"}
	if named := c.DefaultBranch(); named != "" {
		defaults = []string{named}
	}
	switch {
	case base.Branch == "" || base.Branch == current:
		return slices.Compact(slices.Sorted(slices.Values(append(defaults, cmp.Or(current, "HEAD"), "HEAD"))))
	case len(defaults) == 1 && !slices.Contains(append(defaults, "main", "master"), base.Branch):
		return []string{base.Branch}
	}
	return []string{base.Branch, "HEAD"}
}

// CheckSettings refuses a file that holds nothing of use, as a failed export leaves one.
func CheckSettings(file string, objects []*manifest.Object, forClusters bool) error {
	isCluster := func(o *manifest.Object) bool {
		return len(generate.ClustersOf([]*manifest.Live{{Unstructured: o.Unstructured}})) > 0
	}
	switch {
	case forClusters && !slices.ContainsFunc(objects, isCluster):
		return fmt.Errorf("%s holds no Secret with the label argocd.argoproj.io/secret-type=cluster", file)
	case !slices.ContainsFunc(objects, settings.IsSetting):
		return fmt.Errorf("%s holds no argocd-cm, argocd-cmd-params-cm, AppProject or cluster Secret", file)
	}
	return nil
}
