package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/kube"
)

const (
	probeInterval, probeTimeout = 2 * time.Second, 6 * time.Second
	// longestStart is how long an API server that has been away may answer that it is not ready.
	longestStart = time.Minute
	// doubtTime is how long after that its refusals do not count.
	doubtTime = 6 * time.Second
	// rightsLifetime is how long an answer about a viewer's rights is relied on.
	rightsLifetime = time.Minute
)

var (
	errAway     = errors.New("the cluster's API server does not answer")
	errStarting = errors.New("the cluster's API server is starting")
)

// readiness follows whether the API server is there. Requests cannot tell, as they wait out a restart.
// One that has just started also refuses everyone, until it has read its RBAC rules.
type readiness struct {
	mu    sync.Mutex
	fault error
	// awayAt is when the server last did not answer, and faultAt when there last was any fault.
	awayAt, faultAt time.Time
}

func (r *readiness) follow(life context.Context, client *kube.Client) {
	for kube.Sleep(life, probeInterval) == nil {
		ctx, cancel := context.WithTimeout(life, probeTimeout)
		code := client.Ready(ctx)
		cancel()
		r.note(code, time.Now())
	}
}

// note does not count every failing check: a server with one may serve well for months, and a proxy may hide them.
func (r *readiness) note(code int, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case code == 0, code > http.StatusInternalServerError:
		r.fault = errAway
		r.awayAt = now
	case code != http.StatusOK && now.Sub(r.awayAt) < longestStart:
		r.fault = errStarting
	default:
		r.fault = nil
		return
	}
	r.faultAt = now
}

func (r *readiness) stale() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fault
}

func (r *readiness) doubtful() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fault != nil || time.Since(r.faultAt) < doubtTime
}

// rightsExpiry says until when an answer about rights that was given now counts.
func (r *readiness) rightsExpiry() time.Time {
	if r.doubtful() {
		return time.Now()
	}
	return time.Now().Add(rightsLifetime)
}

// explain keeps a refusal that may be false from passing for a lack of rights.
func (r *readiness) explain(err error) error {
	if (apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)) && r.doubtful() {
		return fmt.Errorf("%w, and cannot check rights yet", errStarting)
	}
	return err
}
