package run

import (
	"context"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
)

// awaitRollout waits for a Rollout that takes its pods from a Deployment. A release changes only that Deployment,
// so the Rollout's own generation does not show that its status is still about the last one.
func (r *readiness) awaitRollout(ctx context.Context, ref kube.Ref, applied *manifest.Live) error {
	key := plan.WorkloadOf(applied)
	source, err := r.api.locate(ctx, plan.Target{Key: key, Version: "v1"})
	var workload *manifest.Live
	if err == nil {
		workload, err = r.api.get(ctx, source)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	return r.untilHealthy(applied, r.runner.Cache.Await, ref, func(live *manifest.Live) health.Result {
		seen, err := strconv.ParseInt(manifest.String(live.Object, "status", "workloadObservedGeneration"), 10, 64)
		if err == nil && workload != nil && seen < workload.GetGeneration() {
			message := fmt.Sprintf("waiting for its controller to see the change to %s", key)
			return health.Result{Status: health.Progressing, Message: message}
		}
		return r.health(live)
	})
}
