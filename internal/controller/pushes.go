package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/webhook"
	"foresail.dev/foresail/internal/kube"
)

const (
	argoSecret = "argocd-secret"
	// pushBacklog bounds the pushes that wait to be passed on.
	pushBacklog = 256
)

// webhook returns the handler for Git hosts' notices, which any replica may serve.
func (r *replica) webhook(life context.Context) (webhook.Handler, error) {
	secret, err := r.webhookSecrets(life)
	if err != nil {
		return webhook.Handler{}, fmt.Errorf("read the webhook secrets: %w", err)
	}
	pushes := make(chan webhook.Push, pushBacklog)
	go forEachPush(life, pushes, func(push webhook.Push) { r.passOn(life, push) })
	enqueue := func(push webhook.Push) bool { return offer(pushes, push) }
	return webhook.Handler{Secret: secret, Pushed: enqueue}, nil
}

// webhookSecrets returns a function that reads a key of argocd-secret.
func (r *replica) webhookSecrets(life context.Context) (func(key string) string, error) {
	namespace := r.options.Namespace
	own := r.client.NewInformer(life, kube.Secrets.At(namespace, argoSecret).Only())
	others := r.client.NewInformer(life,
		kube.Query{Type: kube.Secrets, Namespace: namespace, Labels: "app.kubernetes.io/part-of=argocd"})
	for _, informer := range []*kube.Informer{own, others} {
		if err := informer.Follow(life); err != nil {
			return nil, err
		}
	}
	read := func(informer *kube.Informer, name, key string) string {
		if live := informer.Get(kube.Secrets.At(namespace, name).Key()); live != nil {
			return settings.DecodeSecret(live).Get(key)
		}
		return ""
	}
	return func(key string) string {
		value := read(own, argoSecret, key)
		// $NAME:KEY stands for a key of another Secret. If that is missing, no request is genuine.
		if name, key, refers := strings.Cut(value, ":"); refers && strings.HasPrefix(name, "$") {
			return cmp.Or(read(others, name[1:], key), webhook.NoMatch)
		}
		return value
	}, nil
}

// passOn tells this replica's apps of a push, then the other replicas, and then the sets.
func (r *replica) passOn(ctx context.Context, push webhook.Push) {
	if hasAll := r.reconcilers.Pushed(push.Moves); !hasAll {
		if err := r.relay(ctx, push); err != nil {
			r.options.Log.Warn("cannot pass a webhook on to the other replicas", "error", err)
		}
	}
	if r.sets != nil {
		r.sets.Notify(ctx, push.Concerns)
	}
}

// offer reports whether a queue had room for a push.
func offer(pushes chan<- webhook.Push, push webhook.Push) bool {
	select {
	case pushes <- push:
		return true
	default:
		return false
	}
}

func forEachPush(ctx context.Context, pushes <-chan webhook.Push, handle func(webhook.Push)) {
	for {
		select {
		case push := <-pushes:
			handle(push)
		case <-ctx.Done():
			return
		}
	}
}
