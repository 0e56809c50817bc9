package sso

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
)

// discoveryRetry is how long a provider that did not answer is left alone.
const discoveryRetry = 2 * time.Second

// ErrProviderDown says that the provider's description could not be fetched.
var ErrProviderDown = errors.New("the OIDC provider cannot be read")

// Provider is first asked when someone needs it, so that its outage stops nobody else.
type Provider struct {
	Issuer string
	Client *http.Client

	mu       sync.Mutex
	found    *oidc.Provider
	failure  error
	failedAt time.Time
}

// Discover returns the provider's endpoints and keys.
func (p *Provider) Discover(ctx context.Context) (*oidc.Provider, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.found != nil || time.Since(p.failedAt) < discoveryRetry {
		return p.found, p.failure
	}
	// Others wait for this answer too, so it does not end with one request.
	p.found, p.failure = oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), p.Client), p.Issuer)
	if p.failure != nil {
		p.failure = fmt.Errorf("%w at %s: %w", ErrProviderDown, p.Issuer, p.failure)
		p.failedAt = time.Now()
	}
	return p.found, p.failure
}
