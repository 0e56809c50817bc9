package service

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/kube"
)

var applicationSets = kube.Type{
	GroupVersionKind: argo.SetKind.WithVersion("v1alpha1"),
	Resource:         "applicationsets",
	Namespaced:       true,
}

// ErrNoSet says that an ApplicationSet does not exist.
var ErrNoSet = errors.New("no such ApplicationSet")

// Sets returns the ApplicationSets in a namespace, or in all for "". A user who may not list them sees none.
func (c *Client) Sets(ctx context.Context, namespace string) ([]*argo.ApplicationSet, error) {
	page, err := c.User.List(ctx, kube.Query{Type: applicationSets, Namespace: namespace})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("list the ApplicationSets: %w", err)
	}
	sets := make([]*argo.ApplicationSet, len(page.Items))
	for i, live := range page.Items {
		sets[i], _ = argo.DecodeSet(live.Object) // its status reports a mistake
	}
	return sets, nil
}

// Set returns one ApplicationSet.
func (c *Client) Set(ctx context.Context, namespace, name string) (*argo.ApplicationSet, error) {
	live, err := c.User.Get(ctx, applicationSets.At(namespace, name))
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if live == nil {
		return nil, fmt.Errorf("%w: %s in the namespace %s", ErrNoSet, name, namespace)
	}
	set, _ := argo.DecodeSet(live.Object) // its status reports a mistake
	return set, nil
}

// ApproveDeletions lets the deletions go ahead that a set's status shows as waiting. The controller ignores the
// approval if others wait by now.
func (c *Client) ApproveDeletions(ctx context.Context, set *argo.ApplicationSet) error {
	annotations := map[string]any{argo.ApprovedDeletionsAnnotation: argo.DeletionsDigest(set.Status.WaitingDeletions())}
	patch := map[string]any{"metadata": map[string]any{"uid": set.UID, "annotations": annotations}}
	_, err := c.User.Patch(ctx, applicationSets.At(set.Namespace, set.Name), patch, kube.WriteOptions{})
	return err
}

// Members returns the names of the Applications that a set owns. A user who may not list them sees none.
func (c *Client) Members(ctx context.Context, set *argo.ApplicationSet) (names []string, err error) {
	page, err := c.User.List(ctx, kube.Query{Type: Applications, Namespace: set.Namespace})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("list the Applications: %w", err)
	}
	for _, live := range page.Items {
		if setOf(live) == set.Name && !live.Deleting() {
			names = append(names, live.GetName())
		}
	}
	return names, nil
}

// setOf names the ApplicationSet that owns an Application, or returns "".
func setOf(app metav1.Object) string {
	if owner := metav1.GetControllerOf(app); owner != nil && owner.Kind == argo.SetKind.Kind {
		return owner.Name
	}
	return ""
}
