package run

import (
	"context"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/diff"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// Peek returns a hook's run as the cluster has it now, for one whose result no operation has saved. It writes nothing.
func Peek(ctx context.Context, client *kube.Client, rules *health.Checker, hook state.HookRun) (state.HookRun, error) {
	kind, err := client.Type(ctx, hook.GroupKind().WithVersion(hook.Version))
	if err != nil {
		return hook, err
	}
	live, err := client.Get(ctx, kind.At(hook.Namespace, hook.Name))
	switch {
	case err != nil:
		return hook, err
	case !isRun(live, hook) && hook.UID == "":
		hook.Outcome = state.Terminated
		hook.Message = "it was never created"
		return hook, nil
	case !isRun(live, hook):
		hook.Outcome = state.Unknown
		hook.Message = ErrUnknownResult.Error()
		return hook, nil
	}
	hook.UID = string(live.GetUID())
	switch rules.Check(&live.Unstructured).Status {
	case health.Healthy, health.None:
		hook.Outcome = state.Succeeded
	case health.Degraded, health.Unknown:
		hook.Outcome = state.Failed
		hook.Message = "it failed after its operation was cut short"
	default:
		hook.Message = "it is still running, though its operation was cut short"
		return hook, nil
	}
	hook.ExitCode = exitCodeOf(ctx, client, live)
	return hook, nil
}

func exitCodeOf(ctx context.Context, client *kube.Client, hook *manifest.Live) *int64 {
	if !plan.Batch(hook.Key().GroupKind()) {
		return nil
	}
	pods, _ := client.List(ctx, podsOf(hook)) // without the right to read pods, the outcome stands alone
	return viewPods(hook, pods.Items, nil, &diff.Redactor{}).exitCode
}
