// Package diff compares live objects with what a sync would make of them, and keeps Secrets out of what is shown.
package diff

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"foresail.dev/foresail/internal/manifest"
)

var (
	noiseFields = []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields",
		"selfLink"}
	noiseAnnotations = []string{"kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision",
		"foresail.dev/run"}
)

// Essence returns a copy of an object without its status and bookkeeping. Foresail's labels count as
// bookkeeping, so that an app taken over from another tool does not differ for those alone.
func Essence(content map[string]any) map[string]any {
	if content == nil {
		return nil
	}
	content = runtime.DeepCopyJSON(content)
	delete(content, "status")
	meta := manifest.Map(content, "metadata")
	for _, field := range noiseFields {
		delete(meta, field)
	}
	for _, name := range noiseAnnotations {
		delete(manifest.Map(meta, "annotations"), name)
	}
	for _, name := range []string{manifest.AppLabel, manifest.ShardLabel, manifest.AppShardLabel} {
		delete(manifest.Map(meta, "labels"), name)
	}
	dropEmpty(meta)
	if content["kind"] == "ApplicationSet" {
		dropEmptyTemplates(manifest.List(content, "spec", "generators"))
	}
	return content
}

func dropEmpty(meta map[string]any) {
	for _, field := range []string{"labels", "annotations"} {
		if len(manifest.Map(meta, field)) == 0 {
			delete(meta, field)
		}
	}
}

// Change is an object before and after a sync, as essences. Either may be nil. It holds Secrets' values.
type Change struct {
	Before, After map[string]any
}

// Same reports whether nothing changes.
func (c Change) Same() bool { return reflect.DeepEqual(c.Before, c.After) }

// Project returns the part of a live object that has the shape of a manifest, so that the server's defaults do not show
// as differences.
func Project(live, shape map[string]any) map[string]any { return manifest.Map(project(live, shape)) }

func project(live, shape any) any {
	switch value := live.(type) {
	case map[string]any:
		part := map[string]any{}
		for key, child := range manifest.Map(shape) {
			if value[key] != nil {
				part[key] = project(value[key], child)
			}
		}
		return part
	case []any:
		part := slices.Clone(value)
		for i, item := range manifest.List(shape) {
			if i < len(part) {
				part[i] = project(part[i], item)
			}
		}
		return part
	}
	return live
}
