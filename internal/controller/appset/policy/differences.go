package policy

import (
	"encoding/json"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/generate"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/diff"
)

// keptAnnotations are requests and records that others put on an Application.
var keptAnnotations = []string{
	argo.RefreshAnnotation, argo.DeletionApprovedAnnotation, argo.TerminatorAnnotation,
	"argocd.argoproj.io/hydrate", "notified.notifications.argoproj.io",
}

// rolls reports whether the set starts its Applications' syncs itself.
func rolls(set *argo.ApplicationSet, config settings.Sets) bool {
	return config.RollingSync && len(set.Spec.Strategy.Steps()) > 0
}

// Desired returns a copy of a generated Application as it should be stored.
func Desired(set *argo.ApplicationSet, config settings.Sets, app generate.Application) map[string]any {
	content := runtime.DeepCopyJSON(app.Content)
	if rolls(set, config) {
		delete(content, "operation")
		if automated := manifest.Map(content, "spec", "syncPolicy", "automated"); automated != nil {
			automated["enabled"] = false
		}
	}
	return content
}

// IgnoreRules compiles a set's ignoreApplicationDifferences.
func IgnoreRules(set *argo.ApplicationSet) (diff.Rules, error) {
	entries := slices.Clone(set.Spec.IgnoreApplicationDifferences)
	for i := range entries {
		entries[i].Group = manifest.Application.Group
		entries[i].Kind = manifest.Application.Kind
	}
	return diff.Compile(entries)
}

// Differences returns the merge patch that makes a live Application what was generated, or nil if it means the same.
func Differences(
	set *argo.ApplicationSet, config settings.Sets, ignore diff.Rules, app generate.Application, live *manifest.Live,
) (map[string]any, error) {
	current := managedPart(live.Object)
	desired := unstructured.Unstructured{Object: managedPart(Desired(set, config, app))}
	preserved := set.Spec.PreservedFields
	desired.SetLabels(preserve(desired.GetLabels(), live.GetLabels(),
		preserved.Labels, config.Preserved.Labels, []string{manifest.AppShardLabel}))
	desired.SetAnnotations(preserve(desired.GetAnnotations(), live.GetAnnotations(),
		preserved.Annotations, config.Preserved.Annotations, keptAnnotations))
	desired.SetFinalizers(finalizers(desired.GetFinalizers(), live.GetFinalizers()))
	if rules := ignore.For(live.Key()); len(rules) > 0 {
		desired.Object = rules.Respect(desired.Object, current, true)
	}
	rolling := rolls(set, config)
	if was, valid := meaning(current, rolling); valid {
		if next, _ := meaning(desired.Object, rolling); was == next {
			return nil, nil
		}
	}
	return mergePatch(current, desired.Object)
}

// managedPart returns the fields that a set writes. It shares their values with the object.
func managedPart(content map[string]any) map[string]any {
	metadata := map[string]any{}
	for _, key := range []string{"name", "namespace", "labels", "annotations", "finalizers"} {
		if value := manifest.Field(content, "metadata", key); value != nil {
			metadata[key] = value
		}
	}
	return map[string]any{"metadata": metadata, "spec": content["spec"]}
}

func preserve(desired, live map[string]string, keys ...[]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, desired)
	for _, key := range slices.Concat(keys...) {
		if value, found := live[key]; found {
			merged[key] = value
		}
	}
	if len(merged) == 0 {
		return nil
	}
	return merged
}

// finalizers adds the template's, and removes only the one that cascades. The others are those of controllers.
func finalizers(desired, live []string) (all []string) {
	cascades := argo.IsFinalizer(argo.ResourcesFinalizer)
	for _, name := range slices.Concat(live, desired) {
		if !slices.Contains(all, name) && (!cascades(name) || slices.Contains(desired, name)) {
			all = append(all, name)
		}
	}
	return all
}

// meaning digests an Application without the spellings that differ between writers, such as an empty helm block.
func meaning(content map[string]any, rolling bool) (digest string, valid bool) {
	app, err := argo.Decode(content)
	spec := &app.Spec
	spec.Project = argo.ProjectName(spec.Project)
	if rolling && spec.SyncPolicy != nil && spec.Automation() == nil {
		spec.SyncPolicy.Automated = nil // Argo CD before 3.1 removed the block
	}
	spec.SyncPolicy = nilIfEmpty(spec.SyncPolicy)
	if spec.Source != nil {
		dropEmptyTools(spec.Source)
	}
	for i := range spec.Sources {
		dropEmptyTools(&spec.Sources[i])
	}
	return manifest.Hash([]any{app.ObjectMeta, spec}), err == nil
}

func dropEmptyTools(source *argo.Source) {
	source.Helm = nilIfEmpty(source.Helm)
	source.Kustomize = nilIfEmpty(source.Kustomize)
	source.Directory = nilIfEmpty(source.Directory)
}

func nilIfEmpty[T any](value *T) *T {
	if argo.Equal(value, new(T)) {
		return nil
	}
	return value
}

func mergePatch(from, to map[string]any) (patch map[string]any, err error) {
	before, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(to)
	if err != nil {
		return nil, err
	}
	text, err := jsonpatch.CreateMergePatch(before, after)
	if err == nil {
		err = kjson.Unmarshal(text, &patch)
	}
	if len(patch) == 0 {
		return nil, err
	}
	return patch, err
}
