package kube

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"foresail.dev/foresail/internal/manifest"
)

// ArgoHookFinalizer is what Argo CD leaves on hooks. With Argo CD gone, nothing else would remove it.
const ArgoHookFinalizer = "argocd.argoproj.io/hook-finalizer"

// patchMetadata sends the metadata that edit makes of the current object, unless that is nil.
func (c *Client) patchMetadata(ctx context.Context, ref Ref, o WriteOptions, edit func(current map[string]any) map[string]any) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := c.GetRaw(ctx, ref)
		if current == nil {
			return err
		}
		metadata := edit(current)
		if metadata == nil {
			return nil
		}
		metadata["resourceVersion"] = manifest.String(current, "metadata", "resourceVersion")
		_, err = c.Patch(ctx, ref, map[string]any{"metadata": metadata}, o)
		return err
	})
}

// TakeOver makes Foresail the owner of the chosen managers' fields, and of some more, so that the next apply removes those it lacks.
func (c *Client) TakeOver(ctx context.Context, ref Ref, chosen func(manifest.Manager) bool, more map[string]any) error {
	return c.reassign(ctx, ref, manifest.FieldManager, func(current map[string]any, entry any) (map[string]any, bool) {
		if chosen(manifest.ManagerOf(entry)) {
			return manifest.UnionFields(manifest.FieldsOf(current, entry), more), true
		}
		return more, false
	})
}

// HandOver is the reverse: it gives Foresail's fields to another manager.
func (c *Client) HandOver(ctx context.Context, ref Ref, heir string) error {
	return c.reassign(ctx, ref, heir, func(current map[string]any, entry any) (map[string]any, bool) {
		if manifest.ManagerOf(entry).Name == manifest.FieldManager {
			return manifest.FieldsOf(current, entry), true
		}
		return nil, false
	})
}

// reassign adds to an heir's fields those that take returns for each entry of managedFields. An entry that is spent goes.
func (c *Client) reassign(ctx context.Context, ref Ref, heir string, take func(current map[string]any, entry any) (fields map[string]any, spent bool)) error {
	own := manifest.Manager{Name: heir, Operation: string(metav1.ManagedFieldsOperationApply)}
	return c.patchMetadata(ctx, ref, WriteOptions{}, func(current map[string]any) map[string]any {
		var entries []any
		var fields map[string]any
		for _, entry := range manifest.List(current, "metadata", "managedFields") {
			taken, spent := take(current, entry)
			if fields = manifest.UnionFields(fields, taken); manifest.ManagerOf(entry) == own {
				fields = manifest.UnionFields(fields, manifest.FieldsOf(current, entry))
			} else if !spent {
				entries = append(entries, entry)
			}
		}
		if len(fields) == 0 {
			return nil
		}
		return map[string]any{"managedFields": append(entries, map[string]any{
			"manager": own.Name, "operation": own.Operation, "apiVersion": current["apiVersion"],
			"time": metav1.Now(), "fieldsType": "FieldsV1", "fieldsV1": fields,
		})}
	})
}

// PreviewTakeOver returns what an apply would make of an object after TakeOver, or nil if the server will not say.
// No dry run can take over, so the fields that would go are cut from a dry run's result, and a second one puts the defaults back.
func (c *Client) PreviewTakeOver(ctx context.Context, ref Ref, content map[string]any, chosen func(manifest.Manager) bool) (*manifest.Live, error) {
	var applied map[string]any
	dryRun := WriteOptions{DryRun: true}
	_, err := c.do(ctx, dryRun.apply(ref, content), &applied)
	var preview *manifest.Live
	if err == nil {
		var stale, kept map[string]any
		for _, entry := range manifest.List(applied, "metadata", "managedFields") {
			if manager := manifest.ManagerOf(entry); manager.Name != manifest.FieldManager && chosen(manager) {
				stale = manifest.UnionFields(stale, manifest.FieldsOf(applied, entry))
			} else {
				kept = manifest.UnionFields(kept, manifest.FieldsOf(applied, entry))
			}
		}
		preview, err = c.Update(ctx, ref, manifest.Without(applied, stale, kept), dryRun)
	}
	if IsRefusal(err) {
		return nil, nil
	}
	return preview, err
}

// ReleaseArgoFinalizer removes ArgoHookFinalizer, and no other.
func (c *Client) ReleaseArgoFinalizer(ctx context.Context, ref Ref) error {
	return c.patchMetadata(ctx, ref, WriteOptions{}, func(current map[string]any) map[string]any {
		finalizers := manifest.List(current, "metadata", "finalizers")
		if i := slices.Index(finalizers, any(ArgoHookFinalizer)); i >= 0 {
			return map[string]any{"finalizers": slices.Delete(finalizers, i, i+1)}
		}
		return nil
	})
}

// Disown removes one owner from an object's references, if there is such an object.
func (c *Client) Disown(ctx context.Context, ref Ref, ownerUID string) error {
	return c.patchMetadata(ctx, ref, WriteOptions{Manager: manifest.FieldManager + "-prune"}, func(current map[string]any) map[string]any {
		owners := manifest.List(current, "metadata", "ownerReferences")
		return map[string]any{"ownerReferences": slices.DeleteFunc(owners, func(owner any) bool { return manifest.String(owner, "uid") == ownerUID })}
	})
}
