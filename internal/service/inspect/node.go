package inspect

import (
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/health"
)

// Node is what Argo CD's API tells of an object in a tree.
type Node struct {
	Ref
	ParentRefs      []Ref              `json:"parentRefs,omitempty"`
	Info            []argo.Info        `json:"info,omitempty"`
	Networking      Networking         `json:"networkingInfo,omitzero"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Images          []string           `json:"images,omitempty"`
	Health          *argo.HealthStatus `json:"health,omitempty"`
	CreatedAt       metav1.Time        `json:"createdAt,omitzero"`
}

// Ref names an object. One that is missing has no UID.
type Ref struct {
	manifest.Key
	Version string    `json:"version,omitempty"`
	UID     types.UID `json:"uid,omitempty"`
}

// Networking says how traffic reaches an object, and where it goes on to.
type Networking struct {
	TargetLabels map[string]any    `json:"targetLabels,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
	Ingress      []any             `json:"ingress,omitempty"`
}

// Nodes describes the objects of a tree.
func (a *App) Nodes(tree Tree) []Node {
	nodes := []Node{}
	for _, object := range tree {
		node := Node{Ref: Ref{Key: object.Key, Version: object.Version}}
		switch {
		case object.live != nil:
			a.describe(&node, object.live)
		case object.forbidden != nil:
			node.Health = &argo.HealthStatus{Status: string(health.Unknown), Message: object.forbidden.Error()}
		case object.hook: // it has been cleaned up, or has yet to run
			continue
		case !object.Orphaned:
			node.Health = &argo.HealthStatus{Status: string(health.Missing)}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (a *App) describe(node *Node, live *manifest.Live) {
	node.UID = live.GetUID()
	node.ResourceVersion = live.GetResourceVersion()
	node.CreatedAt = live.GetCreationTimestamp()
	node.Networking.Ingress = manifest.List(live.Object, "status", "loadBalancer", "ingress")
	for _, owner := range live.GetOwnerReferences() {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		key := manifest.Key{Group: kind.Group, Kind: kind.Kind, Namespace: node.Namespace, Name: owner.Name}
		node.ParentRefs = append(node.ParentRefs, Ref{Key: key, Version: kind.Version, UID: owner.UID})
	}
	if result := a.Spec.Settings.Health.Check(&live.Unstructured); result.Status != health.None {
		node.Health = &argo.HealthStatus{Status: string(result.Status), Message: a.Clean(result.Message)}
	}
	if revision := live.Annotation("deployment.kubernetes.io/revision"); revision != "" {
		node.Info = append(node.Info, argo.Info{Name: "Revision", Value: "Rev:" + revision})
	}
	switch node.GroupKind() {
	case manifest.Service:
		node.Networking.TargetLabels = manifest.Map(live.Object, "spec", "selector")
	case manifest.Pod:
		describePod(node, live)
	}
}

func describePod(node *Node, live *manifest.Live) {
	pod := decodePod(live)
	node.Networking.Labels = pod.Labels
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if !slices.Contains(node.Images, container.Image) {
			node.Images = append(node.Images, container.Image)
		}
	}
	row := summarizePod(live)
	node.Info = append(node.Info,
		argo.Info{Name: "Status Reason", Value: row.State},
		argo.Info{Name: "Node", Value: pod.Spec.NodeName},
		argo.Info{Name: "Containers", Value: fmt.Sprintf("%d/%d", row.Ready, row.Containers)})
	if row.Restarts > 0 {
		node.Info = append(node.Info, argo.Info{Name: "Restart Count", Value: strconv.Itoa(row.Restarts)})
	}
}
