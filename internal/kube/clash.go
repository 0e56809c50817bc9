package kube

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/manifest"
)

// An apply removes nothing that others wrote. So an edit by hand, such as another port under the same name
// or a value in place of a valueFrom, can leave an object that no apply of its manifest is valid for.

// Clashes names the managers whose edits may be all that the server refused an apply for: they lie in
// the refused part of the object, and the content is valid as a new object.
func (c *Client) Clashes(ctx context.Context, ref Ref, content map[string]any, refusal error) (managers []string) {
	if len(refusedParts(refusal)) == 0 {
		return nil
	}
	current, _ := c.GetRaw(ctx, ref) // without it, the refusal stands
	for _, entry := range manifest.List(current, "metadata", "managedFields") {
		if cutClashing(entry, refusal) != nil {
			managers = append(managers, manifest.ManagerOf(entry).Name)
		}
	}
	if managers == nil || apierrors.IsInvalid(c.TryAnew(ctx, ref, content, true)) {
		return nil
	}
	return managers
}

// TakeClashing makes Foresail the owner of those edits, so that the next apply removes them.
func (c *Client) TakeClashing(ctx context.Context, ref Ref, refusal error) error {
	return c.reassign(ctx, ref, manifest.FieldManager, func(_ map[string]any, entry any) (map[string]any, bool) { return cutClashing(entry, refusal), false })
}

// TryAnew has the server judge content as a new object, whether or not its name is taken.
func (c *Client) TryAnew(ctx context.Context, ref Ref, content map[string]any, lenient bool) error {
	// A clash of names is found only after validation and admission, so with it the object has passed both.
	if _, err := c.Create(ctx, ref, content, WriteOptions{DryRun: true, Lenient: lenient}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// refusedParts returns the paths, without list positions, of what holds each invalid field. A whole spec is too much to blame.
func refusedParts(refusal error) (parts [][]string) {
	if !apierrors.IsInvalid(refusal) || len(ImmutableFields(refusal)) > 0 {
		return nil
	}
	for _, cause := range causesOf(refusal) {
		if path := strings.Split(subscripts.ReplaceAllString(cause.Field, ""), "."); len(path) > 2 {
			parts = append(parts, path[:len(path)-1])
		}
	}
	return parts
}

// cutClashing takes the fields in the refused parts out of someone's entry of managedFields, and returns them.
func cutClashing(entry any, refusal error) (taken map[string]any) {
	manager := manifest.ManagerOf(entry)
	if manager.Name == manifest.FieldManager || manager.Subresource != "" || manager.Operation != string(metav1.ManagedFieldsOperationUpdate) {
		return nil
	}
	for _, path := range slices.CompactFunc(refusedParts(refusal), slices.Equal) {
		if cut := cutFields(manifest.Map(entry, "fieldsV1"), path); cut != nil {
			taken = manifest.UnionFields(taken, cut)
		}
	}
	return taken
}

func cutFields(fields map[string]any, path []string) (cut map[string]any) {
	for field, children := range fields {
		part := manifest.Map(children)
		switch {
		case strings.HasPrefix(field, "k:"):
			part = cutFields(part, path)
		case field != "f:"+path[0]:
			continue
		case len(path) > 1:
			part = cutFields(part, path[1:])
		}
		if part == nil {
			continue
		}
		// What is left with no children would read as a claim to the whole field.
		if cut = manifest.UnionFields(cut, map[string]any{field: part}); len(manifest.Map(children)) == 0 || len(path) == 1 && field == "f:"+path[0] {
			delete(fields, field)
		}
	}
	return cut
}
