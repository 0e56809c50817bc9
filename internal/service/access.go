package service

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/sync/state"
)

// MayList reports whether the user may list the apps of a kind in a namespace, or in all for "".
func (c *Client) MayList(ctx context.Context, kind Kind, namespace string) (bool, error) {
	return c.User.Can(ctx, "list", queryFor(kind, namespace).Type.At(namespace, ""))
}

// MayOperate asks only about the state. An operation checks the rights to each object before it writes any.
func (a *commandLineApp) MayOperate(ctx context.Context) (bool, error) {
	return a.engine.Client.Can(ctx, "update", a.engine.Store.Ref())
}

// MayReadLog is always true: the user has read the state that holds the log.
func (*commandLineApp) MayReadLog(context.Context, state.HookRun) (bool, error) { return true, nil }

func (a *applicationApp) MayOperate(ctx context.Context) (bool, error) {
	return a.client.User.Can(ctx, "patch", a.ref)
}

// MayReadLog admits those who could have read the log while its pod was there, and, since that
// cannot be asked of another cluster, those who may get the subresource log of the Application.
func (a *applicationApp) MayReadLog(ctx context.Context, hook state.HookRun) (bool, error) {
	if a.client.StateReader == nil {
		return true, nil
	}
	allowed, err := a.client.User.CanSubresource(ctx, "get", a.ref, "log")
	if allowed || err != nil || RemoteCluster(a.object.Spec.Destination) != "" {
		return allowed, err
	}
	return a.client.User.CanSubresource(ctx, "get", kube.Pods.At(hook.Namespace, ""), "log")
}

func (a *commandLineApp) Watch(ctx context.Context, wake chan<- struct{}) error {
	a.watched = true
	return watch(ctx, a.engine.Client, a.engine.Store.Ref(), wake)
}

func (a *applicationApp) Watch(ctx context.Context, wake chan<- struct{}) error {
	if err := watch(ctx, a.client.User, a.ref, wake); err != nil {
		return err
	}
	return watch(ctx, a.stateReader(), a.stateStore().Ref(), wake)
}

// watch stays silent for a user who may get the object but not list it.
func watch(ctx context.Context, client *kube.Client, ref kube.Ref, wake chan<- struct{}) error {
	informer := client.NewInformer(ctx, ref.Only())
	informer.Subscribe(ref.Key(), wake)
	if err := informer.Follow(ctx); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

// MayChange reports whether the user may update or delete an Application.
func (c *Client) MayChange(ctx context.Context, verb string, id ID) (bool, error) {
	return c.User.Can(ctx, verb, Applications.At(id.Namespace, id.Name))
}
