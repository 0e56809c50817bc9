package run

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
)

// readiness waits for objects to become healthy.
type readiness struct {
	runner *Runner
	tuning Tuning
	plan   *plan.Plan
	step   *plan.Step
	api    *stepClient
	report *reporter
	pods   *podWatcher
}

func newReadiness(t *task) *readiness {
	e := t.execution
	return &readiness{
		runner: e.runner,
		tuning: e.tuning,
		plan:   e.plan,
		step:   t.step,
		api:    t.api,
		report: t.report,
		pods:   newPodWatcher(t),
	}
}

// await waits until an object that the step has just applied is ready.
func (r *readiness) await(ctx context.Context, ref kube.Ref, live *manifest.Live) error {
	switch gk := ref.GroupKind(); {
	case r.step.Settle && r.report.effect != event.Unchanged:
		r.report.waiting("the identity webhook needs a moment to see it")
		return kube.Sleep(r.api.waits, r.tuning.IdentityDelay)
	case gk == manifest.CronJob:
		return nil // its health is that of its last run, which this sync may be about to fix
	case gk == manifest.Application && r.runner.AwaitApplication != nil:
		r.api.slot.release()
		return r.runner.AwaitApplication(r.api.waits, live, func(why string) { r.report.waiting("%s", why) })
	case plan.WorkloadOf(live).Name != "":
		return r.awaitRollout(ctx, ref, live)
	case gk == manifest.Claim && r.bindsLate(ctx, live):
		return nil
	case !r.runner.Health.Has(gk):
		return nil
	}
	if r.step.Resource.Workload {
		defer r.pods.diagnose(r.api.waits, live)()
	}
	return r.awaitHealth(ref, live)
}

// bindsLate reports whether a claim may stay Pending until a pod mounts it.
func (r *readiness) bindsLate(ctx context.Context, claim *manifest.Live) bool {
	name := manifest.String(claim.Object, "spec", "storageClassName")
	if name == "" || manifest.String(claim.Object, "status", "phase") != "Pending" {
		return false
	}
	class, err := r.api.get(ctx, kube.StorageClasses.At("", name))
	return apierrors.IsForbidden(err) || class != nil && class.Object["volumeBindingMode"] == "WaitForFirstConsumer"
}

func (r *readiness) health(live *manifest.Live) health.Result {
	return r.runner.Health.Check(&live.Unstructured)
}

func (r *readiness) awaitHealth(ref kube.Ref, applied *manifest.Live) error {
	return r.untilHealthy(applied, r.runner.Cache.Await, ref, r.health)
}

type awaiter func(context.Context, kube.Ref, kube.Check) error

// untilHealthy waits until an object is healthy, or has been at fault for longer than its grace period.
func (r *readiness) untilHealthy(
	applied *manifest.Live, await awaiter, ref kube.Ref, assess func(*manifest.Live) health.Result,
) error {
	ctx, giveUp := context.WithCancelCause(r.api.waits)
	defer giveUp(nil)
	var grace graceTimer
	defer grace.stop()
	check := func(live *manifest.Live) (bool, error) {
		if live == nil {
			return false, errors.New("it was deleted while the sync waited for it")
		}
		result := assess(live)
		message := r.messageOf(result)
		switch result.Status {
		case health.Healthy, health.None:
			return true, nil
		case health.Degraded, health.Unknown:
			period := r.plan.Grace(r.step, applied, live, r.tuning.DegradedGrace)
			if period == 0 {
				return false, r.fault(message)
			}
			grace.start(period, func() { giveUp(r.fault(message)) })
		default:
			if result.Status == health.Suspended && (!r.step.Gates || r.step.MayRest) {
				return true, nil
			}
			grace.stop()
		}
		r.report.unhealthy(message, grace.running())
		return false, nil
	}
	if done, err := check(applied); done || err != nil {
		return err
	}
	return await(ctx, ref, check)
}

func (r *readiness) messageOf(result health.Result) string {
	return r.runner.Redactor.Clean(cmp.Or(result.Message, string(result.Status)))
}

func (r *readiness) fault(message string) error {
	if cause := r.report.cause(); cause != "" {
		message += "; " + cause
	}
	return errors.New(message)
}

// graceTimer runs from the first sign of a fault until the fault is over.
type graceTimer struct{ timer *time.Timer }

func (g *graceTimer) start(period time.Duration, over func()) {
	if g.timer == nil {
		g.timer = time.AfterFunc(period, over)
	}
}

func (g *graceTimer) running() bool { return g.timer != nil }

func (g *graceTimer) stop() {
	if g.timer != nil {
		g.timer.Stop()
		g.timer = nil
	}
}

// awaitObject waits for the target of a depends-on that the operation does not write.
func (r *readiness) awaitObject(ctx context.Context) error {
	ref, err := r.api.locate(ctx, r.step.Target())
	if err != nil {
		return err
	}
	return r.api.await(r.api.waits, ref, func(live *manifest.Live) (bool, error) {
		if live == nil {
			r.report.waiting("it does not exist, and is not part of this sync")
			return false, nil
		}
		result := r.health(live)
		if result.Status == health.Healthy || result.Status == health.None {
			return true, nil
		}
		r.report.unhealthy(r.messageOf(result), result.Status == health.Degraded)
		return false, nil
	})
}
