package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/argo/actions"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// Under Foresail's usual manager, a change by hand would count as applied by a sync.
var byHand = kube.WriteOptions{Manager: manifest.FieldManager + "-server"}

// read gets an object as the account that the project names, and returns that account's client too.
func (a *App) read(ctx context.Context, object Object) (*kube.Client, *manifest.Live, error) {
	client, err := a.actor()
	if err != nil {
		return nil, nil, err
	}
	live, err := client.Get(ctx, object.ref)
	if err != nil {
		return nil, nil, err
	}
	// One that was made anew since the tree was read is not the one that was chosen, and may be another app's.
	if live == nil || object.Exists() && live.GetUID() != object.UID() {
		return nil, nil, fmt.Errorf("%s: %w %s", object.Key, ErrNotInTree, a.Spec.Name)
	}
	a.secrets.Learn(live.Object)
	return client, live, nil
}

// Get returns an object, masked.
func (a *App) Get(ctx context.Context, object Object) (map[string]any, error) {
	_, live, err := a.read(ctx, object)
	if err != nil {
		return nil, err
	}
	return a.Mask(live.Object), nil
}

// Patch changes an object, and returns it masked.
func (a *App) Patch(ctx context.Context, object Object, patch kube.RawPatch) (map[string]any, error) {
	client, _, err := a.read(ctx, object)
	if err != nil {
		return nil, err
	}
	live, err := client.PatchRaw(ctx, object.ref, patch, byHand)
	if err != nil {
		return nil, a.secrets.Error(err)
	}
	return a.Mask(live.Object), nil
}

// Delete deletes an object, and does not wait.
func (a *App) Delete(ctx context.Context, object Object, o kube.DeleteOptions) error {
	client, live, err := a.read(ctx, object)
	if err != nil {
		return err
	}
	o.UID = string(live.GetUID())
	return client.Delete(ctx, object.ref, o)
}

// Actions lists what can be run on an object.
func (a *App) Actions(ctx context.Context, object Object) ([]actions.Action, error) {
	_, live, err := a.read(ctx, object)
	if err != nil {
		return nil, err
	}
	found, err := actions.List(a.Spec.Settings.Data, live)
	return found, a.secrets.Error(err)
}

// Run runs an action on an object. It writes nothing unless the project permits all that the action makes.
func (a *App) Run(ctx context.Context, object Object, request actions.Request) error {
	client, live, err := a.read(ctx, object)
	if err != nil {
		return err
	}
	effect, err := actions.Run(a.Spec.Settings.Data, live, request)
	if err != nil {
		return a.secrets.Error(err)
	}
	if err := a.create(ctx, client, effect.Create, kube.WriteOptions{DryRun: true}); err != nil {
		return a.secrets.Error(err)
	}
	if err := sendPatch(ctx, client, object.ref, effect.Patch); err != nil {
		return a.secrets.Error(err)
	}
	return a.secrets.Error(a.create(ctx, client, effect.Create, byHand))
}

func (a *App) create(ctx context.Context, client *kube.Client, objects []*manifest.Object, o kube.WriteOptions) error {
	for _, object := range objects {
		served, err := client.Type(ctx, object.GroupVersionKind())
		if err != nil {
			return err
		}
		ref := served.At(object.GetNamespace(), object.GetName())
		if err := a.Spec.Permit(ref.Key()); err != nil {
			return err
		}
		if _, err := client.Create(ctx, ref, object.Object, o); err != nil {
			return err
		}
	}
	return nil
}

// sendPatch sends the status of a merge patch to its subresource, where the kind has one.
func sendPatch(ctx context.Context, client *kube.Client, ref kube.Ref, patch map[string]any) error {
	if status, changed := patch["status"]; changed {
		body, err := json.Marshal(map[string]any{"status": status})
		if err != nil {
			return err
		}
		ofStatus := kube.RawPatch{Type: types.MergePatchType, Body: body, Subresource: "status"}
		_, err = client.PatchRaw(ctx, ref, ofStatus, byHand)
		if err == nil {
			delete(patch, "status")
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	if len(patch) == 0 {
		return nil
	}
	_, err := client.Patch(ctx, ref, patch, byHand)
	return err
}

// Events returns the Events of an object in the app's tree, masked.
func (a *App) Events(ctx context.Context, namespace, name string, uid types.UID) ([]map[string]any, error) {
	tree, err := a.Tree(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(tree, func(o Object) bool {
		return o.live != nil && o.Key.Namespace == namespace && o.Key.Name == name && o.live.GetUID() == uid
	})
	if i < 0 {
		return nil, fmt.Errorf("%s: %w %s", name, ErrNotInTree, a.Spec.Name)
	}
	events, err := EventsOf(ctx, a.reader, tree[i].live)
	for _, e := range events {
		e["message"] = a.Clean(manifest.String(e, "message"))
	}
	return events, err
}

// EventsOf lists the Events about an object.
func EventsOf(ctx context.Context, client *kube.Client, about *manifest.Live) ([]map[string]any, error) {
	selector := fields.Set{"involvedObject.name": about.GetName(), "involvedObject.uid": string(about.GetUID())}
	namespace := cmp.Or(about.GetNamespace(), metav1.NamespaceDefault)
	page, err := client.List(ctx, kube.Query{Type: kube.Events, Namespace: namespace, Fields: selector.String()})
	events := make([]map[string]any, len(page.Items))
	for i, live := range page.Items {
		events[i] = live.Object
	}
	return events, err
}
