package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/state"
)

// Store is the stored state of one app. It is safe for concurrent use.
type Store struct {
	// Shard, if set before the first save, is the value of manifest.ShardLabel on the Secrets.
	Shard string

	client              *kube.Client
	namespace, instance string
	name                string
	// annotations go on each Secret.
	annotations map[string]string

	// turn admits one load or save at a time, so that no load brings back the head from before a save.
	turn chan struct{}

	mu sync.Mutex
	// head is what was last read or written. It is nil until then.
	head *head
	// pending holds the blobs that were put but not yet saved.
	pending map[state.Blob][]byte
}

// head is one version of the head Secret. It is never changed. With no Secret, it is empty.
type head struct {
	version string
	index   index
	data    map[string][]byte
	state   *state.State
	// relists is the client's count from before the Secret was read or written.
	relists int64
}

// New returns the store of the app with a tracking instance, kept in a namespace.
func New(client *kube.Client, namespace, instance string) *Store {
	return &Store{
		client:    client,
		namespace: namespace,
		instance:  instance,
		name:      Name(instance),
		turn:      make(chan struct{}, 1),
		pending:   map[state.Blob][]byte{},
	}
}

// Namespace is where the state is kept.
func (s *Store) Namespace() string { return s.namespace }

// Ref locates the head Secret.
func (s *Store) Ref() kube.Ref { return s.secret(s.name) }

func (s *Store) secret(name string) kube.Ref { return kube.Secrets.At(s.namespace, name) }

func (s *Store) owner() string { return manifest.Owner{Instance: s.instance}.Label() }

func (s *Store) current() *head {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.head
}

// root names the state that was last read or written.
func (s *Store) root() state.Blob {
	if h := s.current(); h != nil {
		return h.index.Root
	}
	return ""
}

func (s *Store) takeTurn(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Store) endTurn() { <-s.turn }

func (s *Store) remember(h *head) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.head = h
}

// Load reads the state, which is nil if there is none. The result is shared: clone it before changing it.
// While the stored state stays the same, so does the pointer.
func (s *Store) Load(ctx context.Context) (*state.State, error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer s.endTurn()
	var damaged string
	for relists := s.client.Relists(); ; {
		var secret corev1.Secret
		found, err := s.client.Read(ctx, s.Ref(), &secret)
		if err != nil {
			return nil, fmt.Errorf("read the state in namespace %s: %w", s.namespace, err)
		}
		h := &head{}
		// After a restore, one resource version can stand for other content.
		if known := s.current(); known != nil && bytes.Equal(known.data[indexKey], secret.Data[indexKey]) &&
			known.version == secret.ResourceVersion {
			*h = *known
		} else if found {
			h, err = s.decode(ctx, &secret)
		}
		if errors.Is(err, errDamaged) && damaged != secret.ResourceVersion {
			damaged = secret.ResourceVersion // a save may have replaced the parts while they were read
			continue
		}
		if err != nil {
			return nil, s.explain(err)
		}
		h.relists = relists
		s.remember(h)
		return h.state, nil
	}
}

// Cached is Load without a request, if the state was read or written before. It serves an app's only writer.
// Once a watch of the cluster has broken, it reads again: the cluster may have been restored from a backup.
func (s *Store) Cached(ctx context.Context) (*state.State, error) {
	saving := len(s.turn) > 0 // a save finds out for itself, and a sync window may hold it for long
	if h := s.current(); h != nil && (h.relists == s.client.Relists() || saving) {
		return h.state, nil
	}
	return s.Load(ctx)
}

func (s *Store) explain(err error) error {
	advice := ""
	if errors.Is(err, errDamaged) {
		advice = "; delete that Secret, and the next sync rebuilds the inventory from the objects' tracking ids"
	}
	return fmt.Errorf("the state in Secret %s/%s cannot be used: %w%s", s.namespace, s.name, err, advice)
}

func (s *Store) decode(ctx context.Context, secret *corev1.Secret) (*head, error) {
	ix, err := parseIndex(secret.Data[indexKey])
	if err != nil {
		return nil, err
	}
	h := &head{version: secret.ResourceVersion, index: ix, data: secret.Data, state: &state.State{}}
	return h, s.read(ctx, h, ix.Root, h.state)
}

// Put encodes a value and returns its name. It is stored by the first Save whose state refers to it.
func (s *Store) Put(value any) (state.Blob, error) {
	blob, packed, err := pack(value)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending[blob] = packed
	return blob, err
}

// Get decodes a blob that the loaded state refers to, or that was put since.
func (s *Store) Get(ctx context.Context, blob state.Blob, into any) error {
	s.mu.Lock()
	h, packed := s.head, s.pending[blob]
	s.mu.Unlock()
	if packed != nil || h == nil {
		return unpack(blob, packed, into)
	}
	if err := s.read(ctx, h, blob, into); err != nil {
		return s.explain(err)
	}
	return nil
}

func (s *Store) read(ctx context.Context, h *head, blob state.Blob, into any) error {
	packed := h.data[string(blob)]
	for number := range h.index.Parts[blob] {
		var part corev1.Secret
		if _, err := s.client.Read(ctx, s.secret(partName(s.name, blob, number)), &part); err != nil {
			return err
		}
		packed = append(packed[:len(packed):len(packed)], part.Data[partKey]...)
	}
	return unpack(blob, packed, into)
}

// Holds reports whether Get would find a blob of the state without a request.
func (s *Store) Holds(blob state.Blob) bool {
	h := s.current()
	return h != nil && h.data[string(blob)] != nil
}
