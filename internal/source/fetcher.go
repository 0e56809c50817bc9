package source

import (
	"context"
	"crypto/sha256"
	"fmt"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/render"
	"foresail.dev/foresail/internal/repo"
	"foresail.dev/foresail/internal/repo/remote"
)

// fetcher is the render.Fetcher of one folder. It notes what each reference that can move has given.
type fetcher struct {
	session *session
	// helm is the block of the app's source, which says where credentials may go.
	helm *argo.HelmSource
	// checkout is nil for a local folder.
	checkout *repo.Checkout
}

func (f *fetcher) Download(ctx context.Context, url string) ([]byte, error) {
	defer f.session.fetching(url)()
	data, err := f.session.repos.Download(ctx, url)
	if err == nil {
		f.note("file %s: sha256:%x", repo.DisplayURL(url), sha256.Sum256(data))
	}
	return data, f.session.fetchFailed(err)
}

func (f *fetcher) Chart(ctx context.Context, chart render.ChartRef) (render.Folder, error) {
	src := argo.Source{RepoURL: chart.Repository, Chart: chart.Name, TargetRevision: chart.Version, Helm: f.helm}
	defer f.session.fetching(src.RepoURL)()
	checkout, err := f.session.repos.OpenDependency(ctx, locationOf(src))
	if err != nil {
		return render.Folder{}, f.session.fetchFailed(err)
	}
	if !remote.IsVersion(chart.Version) {
		f.note("chart %s %s: %s", repo.DisplayURL(chart.Repository), chart.Name, checkout.Revision)
	}
	return f.session.folderOf(src, checkout), nil
}

func (f *fetcher) Base(ctx context.Context, url string) (render.Folder, error) {
	src := parseBase(url)
	defer f.session.fetching(src.RepoURL)()
	checkout, err := f.session.repos.OpenBase(ctx, f.checkout, locationOf(src))
	if err != nil {
		return render.Folder{}, explain(src, f.session.fetchFailed(err))
	}
	if checkout.Revision != src.TargetRevision {
		f.note("base %s: %s", repo.DisplayURL(src.RepoURL), checkout.Revision)
	}
	folder := f.session.folderOf(src, checkout)
	folder.Dir, _, err = folder.Tree.Resolve(folder.Dir)
	if err != nil {
		return render.Folder{}, explain(src, err)
	}
	return folder, nil
}

func (f *fetcher) note(format string, args ...any) {
	f.session.inputs = append(f.session.inputs, fmt.Sprintf(format, args...))
}
