package move

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/check"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

type fields = map[string]any

// marks are the annotations that stop Argo CD and start Foresail.
var marks = []string{argo.SkipAnnotation, argo.ManagedAnnotation}

var errGone = errors.New("it has been deleted")

// object is an Application or a set with its managed fields.
type object fields

func (o object) annotation(name string) string {
	return manifest.String(fields(o), "metadata", "annotations", name)
}

func (o object) isMarked() bool {
	return o.annotation(argo.ManagedAnnotation) == "true" &&
		(o["kind"] == argo.SetKind.Kind || o.annotation(argo.SkipAnnotation) == "true")
}

// managers returns those that own a field.
func (o object) managers(path ...string) (names []string) {
	for _, entry := range manifest.List(fields(o), "metadata", "managedFields") {
		owned := manifest.Field(entry, "fieldsV1")
		for _, name := range path {
			owned = manifest.Field(owned, "f:"+name)
		}
		if owned != nil {
			names = append(names, manifest.ManagerOf(entry).Name)
		}
	}
	return names
}

// isShipped reports whether a field comes from a parent's manifest.
func (o object) isShipped(path ...string) bool {
	return slices.ContainsFunc(o.managers(path...), func(name string) bool {
		return name == manifest.FieldManager || name == "argocd-controller"
	})
}

func refOf(live *manifest.Live) kube.Ref {
	if isSet(live) {
		return check.Sets.At(live.GetNamespace(), live.GetName())
	}
	return check.Applications.At(live.GetNamespace(), live.GetName())
}

func (m *mover) read(ctx context.Context, live *manifest.Live) (object, error) {
	content, err := m.client.GetRaw(ctx, refOf(live))
	if err == nil && content == nil {
		err = errGone
	}
	return content, err
}

// update sends the merge patch that was decided on the object's present version. A nil patch is not sent.
func (m *mover) update(ctx context.Context, live *manifest.Live, decide func(object) (fields, error)) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := m.read(ctx, live)
		if err != nil {
			return err
		}
		patch, err := decide(current)
		if patch == nil || err != nil {
			return err
		}
		version := manifest.String(fields(current), "metadata", "resourceVersion")
		manifest.Ensure(patch, "metadata")["resourceVersion"] = version
		_, err = m.client.Patch(ctx, refOf(live), patch, kube.WriteOptions{Manager: FieldManager, DryRun: m.DryRun})
		return err
	})
}

// checkWriter refuses a change of the marks that an object's parent would undo.
func (m *mover) checkWriter(ctx context.Context, current object, parent *manifest.Live) error {
	if parent == nil {
		return nil
	}
	above, err := m.read(ctx, parent)
	if err != nil {
		return fmt.Errorf("%s: %w", parent.Key(), err)
	}
	template := manifest.Map(fields(above), "spec", "template", "metadata", "annotations")
	for _, mark := range marks {
		if template[mark] != nil || current.isShipped("metadata", "annotations", mark) {
			return fmt.Errorf("%s writes its annotation %s: change that in Git", parent.Key(), mark)
		}
	}
	options := manifest.SplitList(current.annotation("argocd.argoproj.io/sync-options"))
	for _, option := range manifest.List(fields(above), "spec", "syncPolicy", "syncOptions") {
		options = append(options, manifest.String(option))
	}
	if !m.Back && slices.Contains(options, plan.OptReplace+"=true") {
		return fmt.Errorf("%s syncs it with Replace=true, which drops the marks: put them in Git", parent.Key())
	}
	return nil
}

var preservedPath = []string{"spec", "preservedFields", "annotations"}

func (o object) preserved() (names []string) {
	for _, name := range manifest.List(fields(o), preservedPath...) {
		names = append(names, manifest.String(name))
	}
	return names
}

func preservedPatch(names []string) fields {
	return fields{"spec": fields{"preservedFields": fields{"annotations": names}}}
}

// preserveMarks keeps a set from removing the marks of its Applications. Marks in its template would move them all.
func (m *mover) preserveMarks(ctx context.Context, step *Step, set *manifest.Live) error {
	changed := false
	err := m.update(ctx, set, func(current object) (fields, error) {
		names := current.preserved()
		missing := sets.List(sets.New(marks...).Delete(names...))
		changed = len(missing) > 0
		switch {
		case !changed:
			return nil, nil
		case current.isShipped(preservedPath...):
			return nil, fmt.Errorf("add %s to its preservedFields.annotations in Git, or it removes the marks",
				plan.List(missing))
		}
		return preservedPatch(append(names, missing...)), nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", set.Key(), err)
	}
	if changed {
		step.note("%s gets the marks in its preservedFields", set.Key())
	}
	return nil
}

// forgetMarks undoes preserveMarks, once none of the set's Applications has them.
func (m *mover) forgetMarks(ctx context.Context, set *manifest.Live) error {
	members, err := m.members(ctx, set)
	isMarked := func(app *manifest.Live) bool { return object(app.Object).isMarked() }
	if err != nil || slices.ContainsFunc(members, isMarked) {
		return err
	}
	return m.update(ctx, set, func(current object) (fields, error) {
		if !slices.Equal(current.managers(preservedPath...), []string{FieldManager}) {
			return nil, nil
		}
		names := slices.DeleteFunc(current.preserved(), func(name string) bool { return slices.Contains(marks, name) })
		switch {
		case len(names) > 0:
			return preservedPatch(names), nil
		case len(manifest.Map(fields(current), "spec", "preservedFields")) > 1:
			return preservedPatch(nil), nil
		}
		return fields{"spec": fields{"preservedFields": nil}}, nil
	})
}
