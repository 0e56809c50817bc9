package inspect

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
)

// reasonNotReady is for a container that runs and fails its probes. Kubernetes has no word for it.
const reasonNotReady = "NotReady"

// podFault is what a pod's status says is wrong.
type podFault struct {
	cause event.Cause
	// starting says that the pod may only need more time.
	starting bool
	// hasLog says that the container has run, and previous that its last end is that of an earlier run.
	hasLog, previous bool
}

func decodePod(live *manifest.Live) *corev1.Pod {
	pod := &corev1.Pod{}
	_ = kruntime.DefaultUnstructuredConverter.FromUnstructured(live.Object, pod) // the server sent a Pod
	return pod
}

// faultOf returns nil for a pod that is ready, has succeeded or is being deleted.
// It leaves out a container's termination message: the container writes that, so it is as private as its log.
func faultOf(pod *corev1.Pod) *podFault {
	if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded {
		return nil
	}
	var fault *podFault
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if found := containerFault(container); found != nil && (fault == nil || fault.starting && !found.starting) {
			fault = found
		}
	}
	switch unscheduled := falseCondition(pod, corev1.PodScheduled); {
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "": // as when it is evicted
		fault = cmp.Or(fault, &podFault{})
		fault.starting = false
		fault.cause.Reason = pod.Status.Reason
		fault.cause.Message = pod.Status.Message
	case unscheduled != nil:
		fault = &podFault{cause: event.Cause{Reason: unscheduled.Reason, Message: unscheduled.Message}}
	case fault != nil:
	case pod.Status.Phase != corev1.PodRunning:
		phase := cmp.Or(pod.Status.Phase, corev1.PodPending)
		fault = &podFault{cause: event.Cause{Reason: string(phase)}, starting: phase == corev1.PodPending}
	default:
		unready := falseCondition(pod, corev1.PodReady) // as with a readiness gate
		if unready == nil {
			return nil
		}
		cause := event.Cause{Reason: cmp.Or(unready.Reason, reasonNotReady), Message: unready.Message}
		fault = &podFault{cause: cause, starting: true}
	}
	fault.cause.Pod = pod.Name
	return fault
}

func containerFault(status corev1.ContainerStatus) *podFault {
	fault := &podFault{cause: event.Cause{Container: status.Name, Restarts: status.RestartCount}}
	end := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	switch state := status.State; {
	case status.Ready, state.Terminated != nil && end.ExitCode == 0:
		return nil
	case state.Terminated != nil:
		fault.cause.Reason = cmp.Or(end.Reason, "Error")
	case state.Running != nil:
		fault.cause.Reason = reasonNotReady
		fault.starting = end == nil
	case state.Waiting != nil:
		fault.cause.Reason = cmp.Or(state.Waiting.Reason, "Waiting")
		fault.cause.Message = state.Waiting.Message
		fault.starting = slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Waiting.Reason)
	default:
		return nil
	}
	if end != nil {
		fault.cause.ExitCode = &end.ExitCode
		fault.cause.ExitReason = end.Reason
	}
	fault.hasLog = end != nil || status.State.Running != nil
	fault.previous = end != nil && status.State.Running != nil
	return fault
}

func falseCondition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i, condition := range pod.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionFalse {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}
