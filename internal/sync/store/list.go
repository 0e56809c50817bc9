package store

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/state"
)

// Open reads the state from a head Secret that a list or watch delivered.
func Open(ctx context.Context, client *kube.Client, live *manifest.Live) (*Store, *state.State, error) {
	s := New(client, live.GetNamespace(), "")
	s.name = live.GetName()
	st, err := s.Prime(ctx, live, 0)
	if err != nil {
		return nil, nil, err
	}
	s.instance = s.head.index.Instance
	return s, st, nil
}

// Prime is Load from a head Secret that a list has delivered. relists is the client's count from before that list.
func (s *Store) Prime(ctx context.Context, live *manifest.Live, relists int64) (*state.State, error) {
	var secret corev1.Secret
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &secret); err != nil {
		return nil, fmt.Errorf("%s is not a state Secret", live.Key())
	}
	h, err := s.decode(ctx, &secret)
	if err != nil {
		return nil, s.explain(err)
	}
	h.relists = relists
	s.remember(h)
	return h.state, nil
}

// Heads returns the head Secrets in a namespace, or in all for "".
func Heads(ctx context.Context, client *kube.Client, namespace string) ([]*manifest.Live, error) {
	page, err := client.List(ctx, kube.Query{Type: kube.Secrets, Namespace: namespace, Labels: HeadSelector})
	return page.Items, err
}
