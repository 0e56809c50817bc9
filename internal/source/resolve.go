package source

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/render"
	"foresail.dev/foresail/internal/repo"
)

func locationOf(src argo.Source) repo.Location {
	return repo.Location{
		URL: src.RepoURL, Chart: src.Chart, Revision: src.TargetRevision, TagPrefix: src.TagPrefix,
		PassCredentials: src.Helm != nil && src.Helm.PassCredentials, HelmNaming: src.FromArg,
	}
}

// Resolve returns what a source's revision names: a commit, a chart's version or an artifact's digest.
// A kept listing serves if its request was started at or after notBefore. Local sources resolve to "".
func (r *Renderer) Resolve(ctx context.Context, src argo.Source, project string, notBefore time.Time) (string, error) {
	if isLocal(src) {
		if !r.options.AllowLocal {
			return "", fmt.Errorf("%s: %w", src.RepoURL, errLocal)
		}
		return "", nil
	}
	revision, err := r.repos.Resolve(ctx, locationOf(src), project, notBefore)
	if err != nil {
		return "", explain(src, err)
	}
	return revision, nil
}

// Changed reports whether any of the paths differs between two commits. A path may be a glob, and is relative to
// the source's path or, with a leading slash, to the repository. Where it cannot tell, the answer is true.
func (r *Renderer) Changed(
	ctx context.Context, src argo.Source, project, from, to string, paths []string,
) (bool, error) {
	if isLocal(src) || from == to {
		return isLocal(src), nil
	}
	folder := render.Folder{Dir: path.Clean("./" + src.Path)}
	var located []string
	for _, name := range paths {
		if name = strings.TrimSpace(name); name != "" {
			located = append(located, folder.Locate(name))
		}
	}
	changed, err := r.repos.Changed(ctx, locationOf(src), project, from, to, located)
	if err != nil {
		return true, explain(src, err)
	}
	return changed, nil
}

// Follows reports whether a commit of a source's repository has an earlier one in its recent history.
func (r *Renderer) Follows(ctx context.Context, src argo.Source, project, commit, earlier string) (bool, error) {
	follows, err := r.repos.Follows(ctx, locationOf(src), project, commit, earlier)
	if err != nil {
		return false, explain(src, err)
	}
	return follows, nil
}
