package controller

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/controller/notify"
	"foresail.dev/foresail/internal/controller/recorder"
)

func (r *replica) setUpNotifications(life context.Context) {
	if o := r.options; o.Notifications {
		r.notifier = notify.New(life, notify.Options{
			Client:         r.client,
			Settings:       r.settings,
			Renderer:       r.renderer,
			Namespace:      o.Namespace,
			StateNamespace: r.stateNamespace(),
			Changed:        r.reconcilers.SettingsChanged,
		})
	}
}

// followNotifications lets syncs go on under the role of an earlier release, which may not read the ConfigMap.
func (r *replica) followNotifications(ctx context.Context) error {
	if r.notifier == nil {
		return nil
	}
	err := r.notifier.Follow(ctx)
	if apierrors.IsForbidden(err) {
		r.options.Log.Warn("notifications are off", "error", err)
		r.notifier = nil
		return nil
	}
	return err
}

// serveApplications reconciles a shard's apps and sends their notifications, until the context ends.
func (r *replica) serveApplications(ctx context.Context, index int, events *recorder.Recorder) {
	if r.notifier == nil {
		r.reconcilers.Serve(ctx, index, events)
		return
	}
	worker := r.notifier.NewWorker(ctx, r.options.Log, events, r.metrics.Notifications)
	defer worker.Wait()
	var running sync.WaitGroup
	defer running.Wait()
	if index == 0 {
		running.Go(worker.WarnOfProblems)
	}
	r.reconcilers.Serve(ctx, index, events, worker)
}
