package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"foresail.dev/foresail/internal/controller/application"
	"foresail.dev/foresail/internal/controller/webhook"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// A webhook reaches one replica, which tells the others by writing the push on a Lease that nobody holds.
// Their watches bring each version of it. If one is missed, the next poll finds the commit.
const (
	relayName       = "foresail-pushes"
	relayAnnotation = "foresail.dev/push"
)

// relayed is the annotation's value.
type relayed struct {
	From string       `json:"from"`
	At   time.Time    `json:"at"`
	Push webhook.Push `json:"push"`
}

func (r *replica) relayRef() kube.Ref { return kube.Leases.At(r.options.Namespace, relayName) }

// relay tells the other replicas of a push.
func (r *replica) relay(ctx context.Context, push webhook.Push) error {
	text, err := json.Marshal(relayed{From: r.name, At: time.Now(), Push: push})
	if err != nil {
		return err
	}
	ref := r.relayRef()
	lease := map[string]any{
		"apiVersion": ref.GroupVersion().String(),
		"kind":       ref.Kind,
		"metadata":   map[string]any{"name": ref.Name, "annotations": map[string]any{relayAnnotation: string(text)}},
	}
	_, _, err = r.client.Apply(ctx, ref, lease, kube.WriteOptions{Manager: application.FieldManager})
	return err
}

// followRelay passes on the pushes that other replicas have heard of.
func (r *replica) followRelay(ctx context.Context) error {
	pushes := make(chan webhook.Push, pushBacklog)
	informer := r.client.NewInformer(ctx, r.relayRef().Only())
	informer.OnChange = func(_, after *manifest.Live) {
		var message relayed
		if after == nil || json.Unmarshal([]byte(after.Annotation(relayAnnotation)), &message) != nil {
			return
		}
		if message.From != r.name {
			offer(pushes, message.Push)
		}
	}
	if err := informer.Follow(ctx); err != nil {
		return fmt.Errorf("read the Lease %s: %w", relayName, err)
	}
	go forEachPush(ctx, pushes, func(push webhook.Push) { r.reconcilers.Pushed(push.Moves) })
	return nil
}
