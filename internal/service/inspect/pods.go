package inspect

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/health"
)

// Pod is a pod's row in a list. It holds none of its messages: a container may put anything in its last one.
type Pod struct {
	manifest.Key
	// Owner is the app's own object that the pod belongs to, which may be the pod itself.
	Owner      manifest.Key  `json:"owner"`
	Health     health.Status `json:"health"`
	State      string        `json:"state"`
	Ready      int           `json:"ready"`
	Containers int           `json:"containers"`
	Restarts   int           `json:"restarts"`
	Created    time.Time     `json:"createdAt"`
}

// PodsIn describes the pods of a tree.
func (a *App) PodsIn(tree Tree) (pods []Pod) {
	roots := map[types.UID]manifest.Key{}
	for _, object := range tree {
		if object.live == nil {
			continue
		}
		root := object.Key
		for _, owner := range object.live.GetOwnerReferences() {
			root = cmp.Or(roots[owner.UID], root)
		}
		roots[object.UID()] = root
		if object.Key.GroupKind() == manifest.Pod {
			pod := summarizePod(object.live)
			pod.Owner = root
			pod.Health = a.health(object).Status
			pods = append(pods, pod)
		}
	}
	return pods
}

func summarizePod(live *manifest.Live) Pod {
	decoded := decodePod(live)
	pod := Pod{
		Key:        live.Key(),
		State:      cmp.Or(decoded.Status.Reason, string(decoded.Status.Phase)),
		Containers: len(decoded.Spec.Containers),
		Created:    decoded.CreationTimestamp.UTC(),
	}
	for _, container := range decoded.Status.ContainerStatuses {
		pod.Restarts += int(container.RestartCount)
		if container.Ready {
			pod.Ready++
		}
		if waiting := container.State.Waiting; waiting != nil {
			pod.State = cmp.Or(waiting.Reason, pod.State)
		}
	}
	if live.Deleting() {
		pod.State = "Terminating"
	}
	return pod
}

// UID is empty for an object that was not read.
func (o Object) UID() types.UID {
	if o.live == nil {
		return ""
	}
	return o.live.GetUID()
}
