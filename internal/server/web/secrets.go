package web

import (
	"cmp"
	"context"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/diff"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// storedSecrets masks the values of the Secrets among an app's stored manifests.
type storedSecrets struct {
	redactor diff.Redactor
	learned  state.Blob
}

// learn does nothing for a viewer who cannot read the state.
func (s *storedSecrets) learn(ctx context.Context, app service.App) error {
	kept, st, _ := app.State(ctx)
	if st == nil {
		return nil
	}
	blob := cmp.Or(engine.LastAsked(st).Manifests, st.Manifests)
	return s.learnFrom(ctx, kept, blob)
}

func (s *storedSecrets) learnFrom(ctx context.Context, kept *store.Store, blob state.Blob) error {
	if blob == s.learned || blob == "" {
		return nil
	}
	var objects []*manifest.Object
	if err := kept.Get(ctx, blob, &objects); err != nil {
		return err
	}
	for _, object := range objects {
		s.redactor.Learn(object.Object)
	}
	s.learned = blob
	return nil
}

func (s *storedSecrets) clean(lines []string) {
	for i, line := range lines {
		lines[i] = s.redactor.Clean(line)
	}
}
