package source

import (
	"context"
	"errors"

	"foresail.dev/foresail/internal/render/sops"
	"foresail.dev/foresail/internal/repo/signature"
)

// ErrUnavailable marks a render that failed for want of a repository or a key. Another machine may have them.
var ErrUnavailable = errors.New("something that the source needs is out of reach")

// unavailableError keeps the words of its cause.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() error      { return e.error }
func (unavailableError) Is(target error) bool { return target == ErrUnavailable }

// fetchFailed notes the error of a fetch, if there is one, and returns it.
func (s *session) fetchFailed(err error) error {
	if err != nil && !errors.Is(err, signature.ErrUnverified) {
		s.lacking.Store(true)
	}
	return err
}

func (s *session) decrypt(ctx context.Context, name string, data []byte) ([]byte, error) {
	plain, err := s.sops.Decrypt(ctx, name, data)
	if errors.Is(err, sops.ErrNoKey) {
		s.lacking.Store(true)
	}
	return plain, err
}
