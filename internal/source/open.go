package source

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/render"
	"foresail.dev/foresail/internal/repo"
)

// opened is a source whose files are at hand.
type opened struct {
	source argo.Source
	index  int
	// folder has no tree if the source is one file of manifests. Then text holds that file.
	folder render.Folder
	text   []byte
	// file names a source that is one Jsonnet program in its folder.
	file string
}

// onlyLends reports whether a source has no objects, and is there for other sources to read its files.
func (o opened) onlyLends() bool {
	return o.source.Ref != "" && o.source.Path == "" && o.source.Chart == ""
}

func (s *session) openAll(ctx context.Context) ([]opened, error) {
	all := make([]opened, len(s.request.Sources))
	for i, src := range s.request.Sources {
		var pin string
		if i < len(s.request.Revisions) {
			pin = s.request.Revisions[i]
		}
		o, err := s.open(ctx, src, pin)
		if err != nil {
			return nil, err
		}
		o.index = i
		all[i] = o
		if src.Ref != "" && o.folder.Tree != nil {
			s.refs[src.Ref] = o.folder
		}
	}
	return all, nil
}

func (s *session) open(ctx context.Context, src argo.Source, pin string) (opened, error) {
	if s.request.Upload != nil {
		return s.openUpload(src)
	}
	if isLocal(src) {
		return s.openLocal(ctx, src)
	}
	defer s.fetching(src.RepoURL)()
	at := locationOf(src)
	at.Pin = pin
	checkout, err := s.repos.Open(ctx, at)
	if err != nil {
		return opened{}, explain(src, s.fetchFailed(err))
	}
	if s.request.Trace {
		s.tracer.follow(checkout)
	}
	return opened{source: src, folder: s.folderOf(src, checkout)}, nil
}

// folderOf returns the folder that a remote source names in its checkout.
func (s *session) folderOf(src argo.Source, checkout *repo.Checkout) render.Folder {
	dir := path.Clean("./" + src.Path)
	if src.Chart != "" {
		dir = "."
	}
	return render.Folder{
		Tree: checkout.Tree, Dir: dir, Label: cmp.Or(src.Chart, dir), Revision: checkout.Revision,
		Fetcher: &fetcher{session: s, helm: src.Helm, checkout: checkout},
	}
}

// explain says which source an error is about, unless its file already does.
func explain(src argo.Source, err error) error {
	name := strings.TrimSpace(repo.DisplayURL(src.RepoURL) + " " + src.Chart)
	if isLocal(src) {
		name = localLabel(src)
	}
	if strings.HasPrefix(err.Error(), name) || name == "." {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
