package kube

import (
	"context"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// staleGrace is how long an informer may be between two watches before Stale reports it.
const staleGrace = 3 * time.Second

// Stale says why an informer that follows its query may be missing changes now, or returns nil.
func (i *Informer) Stale() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	resource := i.query.Type.Resource
	switch {
	case !i.following, apierrors.IsNotFound(i.failure):
		return nil
	case i.refusal != nil:
		return fmt.Errorf("the watch of %s is refused: %w", resource, i.refusal)
	case i.current, time.Since(i.staleSince) < staleGrace:
		return nil
	case i.failure != nil:
		return fmt.Errorf("the %s cannot be listed: %w", resource, i.failure)
	}
	return fmt.Errorf("the watch of %s is down", resource)
}

// noteRefusal records the server's answer to a watch request.
func (i *Informer) noteRefusal(err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.refusal = nil
	if apierrors.ReasonForError(err) != "" && !apierrors.IsResourceExpired(err) {
		i.refusal = err
	}
}

// Ready asks once whether the API server is ready, and returns the status of its answer. Without one that is 0.
func (c *Client) Ready(ctx context.Context) (code int) {
	_, code, _ = c.send(ctx, request{verb: http.MethodGet, path: "/readyz"}, nil)
	return code
}
