package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The marks on a managed object.
const (
	AppLabel               = "foresail.dev/app"
	ShardLabel             = "foresail.dev/shard"
	TrackingAnnotation     = "argocd.argoproj.io/tracking-id"
	InstallationAnnotation = "argocd.argoproj.io/installation-id"
)

// AppShardLabel has the shard that serves an Application. As a parent's object, it has the parent's in ShardLabel.
const AppShardLabel = "foresail.dev/app-shard"

// Owner is the app that objects are marked for.
type Owner struct {
	// Instance is the app's name in tracking ids.
	Instance string
	// Namespace is the destination namespace.
	Namespace string
	// Installation is Argo CD's installationID, if one is set.
	Installation string
	// InstanceLabel, if set, is a label that also gets the instance, as with Argo CD's label tracking.
	InstanceLabel string
	// Shard, if set, is the value of ShardLabel.
	Shard string
}

// Label is the value of AppLabel.
func (o Owner) Label() string {
	if len(validation.IsValidLabelValue(o.Instance)) == 0 {
		return o.Instance
	}
	return Hash(o.Instance)
}

// trackingID is Argo CD's id for an object of this app.
func (o Owner) trackingID(k Key) string {
	return fmt.Sprintf("%s:%s/%s:%s/%s", o.Instance, k.Group, k.Kind, cmp.Or(k.Namespace, o.Namespace), k.Name)
}

// Mark writes the app's marks on an object. As under Argo CD, a CRD gets no tracking id: many apps may ship it.
func (o Owner) Mark(object *Object) {
	labels := Ensure(object.Object, "metadata", "labels")
	labels[AppLabel] = o.Label()
	key := object.Key()
	if key.GroupKind() == CRD {
		return
	}
	annotations := Ensure(object.Object, "metadata", "annotations")
	annotations[TrackingAnnotation] = o.trackingID(key)
	if o.Installation != "" {
		annotations[InstallationAnnotation] = o.Installation
	}
	if o.InstanceLabel != "" {
		labels[o.InstanceLabel] = strings.TrimRight(o.Instance[:min(len(o.Instance), validation.LabelValueMaxLength)],
			"-_.")
	}
}

// WithShard returns an object's content with the shard's label. That is no part of a manifest, so another count of
// shards rewrites nothing. A CRD gets none: apps of several shards may ship it.
func (o Owner) WithShard(content map[string]any) map[string]any {
	if o.Shard == "" || content["kind"] == CRD.Kind {
		return content
	}
	content = maps.Clone(content)
	CloneField(CloneField(content, "metadata"), "labels")
	Ensure(content, "metadata", "labels")[ShardLabel] = o.Shard
	return content
}

// Owns reports whether a live object's own tracking id names this app.
func (o Owner) Owns(live *Live) bool {
	return TrackedBy(live) == o.Instance && live.Annotation(InstallationAnnotation) == o.Installation
}

// TrackedBy returns the app that a live object belongs to, or "". An id that a controller
// copied from another object names that object, and does not count.
func TrackedBy(live *Live) string {
	parts := strings.SplitN(live.Annotation(TrackingAnnotation), ":", 3)
	if len(parts) != 3 {
		return ""
	}
	key := live.Key()
	namespace, name, _ := strings.Cut(parts[2], "/")
	if parts[1] != key.Group+"/"+key.Kind || name != key.Name || key.Namespace != "" && namespace != key.Namespace {
		return ""
	}
	return parts[0]
}
