package controller

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/application"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// releaseProjects removes Argo CD's finalizer from each deleted AppProject, once no Application names it.
func (r *replica) releaseProjects(ctx context.Context) {
	const gap = 500 * time.Millisecond // between two looks, for as long as a deleted project waits
	changed := make(chan struct{}, 1)
	defer r.settings.Subscribe(changed)()
	var failures policy.Backoff
	for ctx.Err() == nil {
		deleted := r.settings.DeletedProjects()
		if len(deleted) == 0 {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
		for _, project := range deleted {
			if failures.Holds(time.Now()) {
				break
			}
			if err := r.releaseProject(ctx, project); err != nil && ctx.Err() == nil {
				r.options.Log.Warn("cannot release a deleted project", "project", project.GetName(), "error", err)
				failures = failures.Next(time.Now())
			}
		}
		_ = kube.Sleep(ctx, gap) // the loop checks the context
	}
}

func (r *replica) releaseProject(ctx context.Context, project *manifest.Live) error {
	namespace := r.options.Namespace
	needsIt := func(app *manifest.Live) bool {
		// An app that ships its own project would wait for itself to go.
		instance := argo.InstanceName(app.GetNamespace(), app.GetName(), namespace)
		removesIt := app.Deleting() && manifest.TrackedBy(project) == instance
		return argo.ProjectName(manifest.String(app.Object, "spec", "project")) == project.GetName() && !removesIt
	}
	others := slices.DeleteFunc(project.GetFinalizers(), argo.IsFinalizer(argo.ResourcesFinalizer))
	if len(others) == len(project.GetFinalizers()) {
		return nil
	}
	cached, err := r.applications.All(ctx)
	if err != nil || slices.ContainsFunc(cached.Items(), needsIt) {
		return err
	}
	// A project does not go on the word of the cache.
	current, err := r.applications.List(ctx)
	if err != nil || slices.ContainsFunc(current, needsIt) {
		return err
	}
	metadata := map[string]any{"resourceVersion": project.GetResourceVersion(), "finalizers": others}
	ref := settings.Projects.At(namespace, project.GetName())
	options := kube.WriteOptions{Manager: application.FieldManager}
	_, err = r.client.Patch(ctx, ref, map[string]any{"metadata": metadata}, options)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil // the watch brings the news
	}
	return err
}
