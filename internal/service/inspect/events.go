package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// Event is a Kubernetes Event, masked.
type Event struct {
	// Time is when it last happened, and Count how often it has.
	Time    time.Time    `json:"time"`
	Count   int32        `json:"count"`
	Type    string       `json:"type"`
	Reason  string       `json:"reason"`
	Object  manifest.Key `json:"object"`
	Message string       `json:"message"`

	about types.UID
}

// IsWarning tells a fault from news.
func (e Event) IsWarning() bool { return e.Type == corev1.EventTypeWarning }

// Compare orders Events by time.
func (e Event) Compare(other Event) int { return e.Time.Compare(other.Time) }

// DecodeEvent reads an Event of the core API, which may have been written through events.k8s.io.
func DecodeEvent(content map[string]any) Event {
	var e corev1.Event
	_ = kruntime.DefaultUnstructuredConverter.FromUnstructured(content, &e) // the server sent an Event
	series := cmp.Or(e.Series, &corev1.EventSeries{})
	about := e.InvolvedObject
	kind := schema.FromAPIVersionAndKind(about.APIVersion, about.Kind)
	return Event{
		Time:    cmp.Or(series.LastObservedTime.Time, e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time),
		Count:   max(series.Count, e.Count, 1),
		Type:    e.Type,
		Reason:  e.Reason,
		Object:  manifest.Key{Group: kind.Group, Kind: kind.Kind, Namespace: about.Namespace, Name: about.Name},
		Message: e.Message,
		about:   about.UID,
	}
}

// EventsIn returns the Events about the objects of a tree, oldest first. Those of a deleted hook count too.
// With an error, it returns those of the namespaces that could be read.
func (a *App) EventsIn(ctx context.Context, tree Tree) (events []Event, err error) {
	var namespaces []string
	uids, gone := map[types.UID]bool{}, map[manifest.Key]bool{}
	for _, object := range tree {
		namespaces = append(namespaces, cmp.Or(object.Key.Namespace, metav1.NamespaceDefault))
		if object.live == nil {
			gone[object.Key] = true
		} else {
			uids[object.live.GetUID()] = true
		}
	}
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		page, unread := a.reader.List(ctx, kube.Query{Type: kube.Events, Namespace: namespace})
		err = cmp.Or(err, unread)
		for _, live := range page.Items {
			if e := DecodeEvent(live.Object); uids[e.about] || gone[e.Object] {
				events = append(events, e)
			}
		}
	}
	// A failed probe's Event quotes the container's output.
	warned := map[types.UID]bool{}
	for _, e := range events {
		warned[e.about] = warned[e.about] || e.IsWarning()
	}
	a.learnSecretsOf(ctx, slices.DeleteFunc(tree.Pods(), func(pod Object) bool { return !warned[pod.UID()] }))
	for i := range events {
		events[i].Message = a.Clean(events[i].Message)
	}
	slices.SortStableFunc(events, Event.Compare)
	return events, err
}
