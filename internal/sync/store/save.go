package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/state"
)

// ErrConflict says that the stored state is no longer the one that was loaded.
var ErrConflict = errors.New("the app's state was changed or deleted by someone else during the operation")

// Save replaces the state that was last loaded or saved. The caller must not change st afterwards.
func (s *Store) Save(ctx context.Context, st *state.State) error {
	_, err := s.replace(ctx, s.root(), st)
	return err
}

// replace saves a state in place of the one with a root, and returns the new root. A read since then may have
// found another, as after a restore of the cluster.
func (s *Store) replace(ctx context.Context, base state.Blob, st *state.State) (state.Blob, error) {
	if err := s.takeTurn(ctx); err != nil {
		return "", err
	}
	defer s.endTurn()
	old := s.current()
	if old == nil || old.index.Root != base {
		return "", ErrConflict
	}
	root, err := s.Put(st)
	if err != nil || root == base {
		return root, err
	}
	used := st.Blobs()
	used[root] = true
	next := &head{
		index:   index{Format: Format, Instance: s.instance, Root: root, Parts: map[state.Blob]int{}},
		data:    map[string][]byte{},
		state:   st,
		relists: s.client.Relists(),
	}
	err = s.place(ctx, old, next, used)
	if err == nil {
		err = s.writeHead(ctx, old, next)
	}
	if err != nil {
		return "", fmt.Errorf("save the state in Secret %s/%s: %w", s.namespace, s.name, err)
	}
	s.mu.Lock()
	s.head = next
	maps.DeleteFunc(s.pending, func(blob state.Blob, _ []byte) bool { return used[blob] || st.Current == nil })
	s.mu.Unlock()
	for blob, parts := range old.index.Parts {
		for number := 0; !used[blob] && number < parts; number++ {
			_ = s.deleteSecret(ctx, partName(s.name, blob, number)) // Sweep gets what stays
		}
	}
	return root, nil
}

// place gives each blob its place: where it is already, in the head, or in new parts.
func (s *Store) place(ctx context.Context, old, next *head, used map[state.Blob]bool) error {
	var fresh []state.Blob
	room := inlineBudget
	for blob := range used {
		switch packed := old.data[string(blob)]; {
		case packed != nil:
			next.data[string(blob)] = packed
			room -= len(packed)
		case old.index.Parts[blob] > 0:
			next.index.Parts[blob] = old.index.Parts[blob]
		default:
			fresh = append(fresh, blob)
		}
	}
	slices.Sort(fresh)
	for _, blob := range fresh {
		s.mu.Lock()
		packed := s.pending[blob]
		s.mu.Unlock()
		switch {
		case blob == next.index.Root && len(packed) <= inlineRootBytes:
			next.data[string(blob)] = packed
		case packed != nil && len(packed) <= min(inlineBlobBytes, room):
			next.data[string(blob)] = packed
			room -= len(packed)
		default:
			for part := range slices.Chunk(packed, partBytes) {
				if err := s.writePart(ctx, partName(s.name, blob, next.index.Parts[blob]), part); err != nil {
					return err
				}
				next.index.Parts[blob]++
			}
		}
	}
	return nil
}

func (s *Store) writePart(ctx context.Context, name string, part []byte) error {
	secret := s.newSecret(name, "part", map[string][]byte{partKey: part})
	secret.Immutable = new(true)
	if _, err := s.client.Create(ctx, s.secret(name), secret, kube.WriteOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

func (s *Store) deleteSecret(ctx context.Context, name string) error {
	return s.client.Delete(ctx, s.secret(name), kube.DeleteOptions{})
}

func (s *Store) newSecret(name, role string, data map[string][]byte) *corev1.Secret {
	labels := map[string]string{RoleLabel: role, OwnerLabel: s.owner()}
	if s.Shard != "" {
		labels[manifest.ShardLabel] = s.Shard
	}
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: s.namespace, Labels: labels, Annotations: s.annotations},
		Type:       secretType,
		Data:       data,
	}
}

func (s *Store) writeHead(ctx context.Context, old, next *head) (err error) {
	next.data[indexKey], err = json.Marshal(next.index)
	if err != nil {
		return err
	}
	secret, write := s.newSecret(s.name, "head", next.data), s.client.Create
	secret.ResourceVersion = old.version
	if old.version != "" {
		write = s.client.Update
	}
	live, err := write(ctx, s.Ref(), secret, kube.WriteOptions{})
	if err == nil {
		next.version = live.GetResourceVersion()
		return nil
	}
	deleted := old.version != "" && apierrors.IsNotFound(err)
	if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && !deleted {
		return err
	}
	var stored corev1.Secret
	if _, err := s.client.Read(ctx, s.Ref(), &stored); err != nil {
		return err
	}
	switch {
	case bytes.Equal(stored.Data[indexKey], next.data[indexKey]): // the write went through, and its reply was lost
		next.version = stored.ResourceVersion
		return nil
	case old.version != "" && bytes.Equal(stored.Data[indexKey], old.data[indexKey]): // only its metadata changed
		return s.writeHead(ctx, &head{version: stored.ResourceVersion, data: old.data}, next)
	}
	s.remember(nil)
	return ErrConflict
}

// Sweep deletes the parts that the state does not name, which a crash during a save leaves.
func (s *Store) Sweep(ctx context.Context) error {
	h := s.current()
	if h == nil {
		return nil
	}
	named := map[string]bool{}
	for blob, parts := range h.index.Parts {
		for number := range parts {
			named[partName(s.name, blob, number)] = true
		}
	}
	parts := kube.Query{Type: kube.Secrets, Namespace: s.namespace}
	parts.Labels = RoleLabel + "=part," + OwnerLabel + "=" + s.owner()
	page, err := s.client.ListMetadata(ctx, parts, 0, "")
	for _, part := range page.Items {
		if !named[part.GetName()] {
			err = errors.Join(err, s.deleteSecret(ctx, part.GetName()))
		}
	}
	return err
}

// Remove deletes the state.
func (s *Store) Remove(ctx context.Context) error {
	if err := s.deleteSecret(ctx, s.name); err != nil {
		return fmt.Errorf("delete the state in Secret %s/%s: %w", s.namespace, s.name, err)
	}
	s.remember(&head{relists: s.client.Relists()})
	return s.Sweep(ctx)
}
