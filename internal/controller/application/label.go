package application

import (
	"context"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// removeShardLabel takes this shard's mark off another shard's Application, such as a copy under a new name.
// Until then, its own shard is not sent it.
func (r *reconciler) removeShardLabel(live *manifest.Live) error {
	ctx, cancel := context.WithTimeout(r.worker.life, requestTimeout)
	defer cancel()
	metadata := map[string]any{"uid": live.GetUID(), "labels": map[string]any{manifest.AppShardLabel: nil}}
	options := kube.WriteOptions{Manager: FieldManager, Lenient: true}
	_, err := r.worker.config.Client.Patch(ctx, refOf(r.key), map[string]any{"metadata": metadata}, options)
	return err
}

// needsLabel reports whether an Application is to get its shard's mark. One that has lost it is left without:
// whoever took it off, such as Argo CD's ApplicationSet controller, would do so again.
func (s *statusWriter) needsLabel(w *shardWorker, live *manifest.Live) bool {
	s.labelled = s.labelled || live.Label(manifest.AppShardLabel) == w.label
	return !s.labelled
}

// setShardLabel changes a body whose metadata is its own. The empty value removes the label.
func setShardLabel(body map[string]any, value string) {
	manifest.CloneField(manifest.Map(body, "metadata"), "labels")
	labels := manifest.Ensure(body, "metadata", "labels")
	labels[manifest.AppShardLabel] = value
	if value == "" {
		delete(labels, manifest.AppShardLabel)
	}
}
