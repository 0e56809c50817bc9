package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// keep renews the Lease and listens for a request to terminate, until the lock is released or lost.
func (l *Lock) keep(life context.Context) {
	defer close(l.done)
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() {
		// If the watch fails, each renewal still shows the request.
		lost := func(lease *manifest.Live) (bool, error) { return !l.inspect(lease), nil }
		_ = l.store.client.Await(life, l.store.LeaseRef(), lost)
	})
	for kube.Sleep(life, l.duration/5) == nil {
		if !l.renew(life) {
			return
		}
	}
}

// inspect reports whether the Lease is still ours, and acts on what it says.
func (l *Lock) inspect(lease *manifest.Live) bool {
	if lease == nil || holderOf(lease) != l.identity {
		l.lose(errLockLost)
		return false
	}
	if lease.Annotation(terminateAnnotation) == l.identity {
		l.end(Termination{By: lease.Annotation(terminatorAnnotation)})
	}
	return true
}

func (l *Lock) lose(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lost == nil {
		l.lost = cause
		close(l.renewed)
		l.renewed = make(chan struct{})
		l.end(cause)
	}
}

// renew reports false once the Lease is another's, or may not be renewed.
// After any other failure, the next renewal tries again.
func (l *Lock) renew(life context.Context) bool {
	ctx, cancel := context.WithTimeout(life, l.duration)
	defer cancel()
	lease, err := l.store.client.Get(ctx, l.store.LeaseRef())
	now := time.Now()
	if err == nil {
		if !l.inspect(lease) {
			return false
		}
		_, err = l.store.client.Patch(ctx, l.store.LeaseRef(), map[string]any{
			"metadata": map[string]any{"resourceVersion": lease.GetResourceVersion()},
			"spec":     map[string]any{"renewTime": metav1.NewMicroTime(now)},
		}, kube.WriteOptions{})
	}
	switch {
	case err == nil:
		l.extend(now)
	case apierrors.IsForbidden(err) && !l.inTime(): // a server that has just started refuses everyone for a moment
		l.lose(fmt.Errorf("renew the Lease %s/%s: %w", l.store.namespace, l.store.name, err))
		return false
	}
	return true
}

// Guard admits a write only well inside the Lease. Past the deadline it waits for a renewal, so that a
// slow API server delays the operation, and a holder that was frozen learns of its successor before it writes.
func (l *Lock) Guard(ctx context.Context) error {
	for {
		l.mu.Lock()
		lost, renewed := l.lost, l.renewed
		l.mu.Unlock()
		if lost != nil || l.inTime() {
			return lost
		}
		select {
		case <-renewed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (l *Lock) inTime() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The wall clock counts too: the monotonic one stops while a laptop sleeps.
	now := time.Now()
	return now.Before(l.deadline) && now.Round(0).Before(l.deadline.Round(0))
}

// Release gives the app to whoever waits. If that fails, the Lease runs out by itself.
func (l *Lock) Release(ctx context.Context) {
	l.stop()
	<-l.done
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.duration/3)
	defer cancel()
	for {
		lease, _ := l.store.client.Get(ctx, l.store.LeaseRef())
		if lease == nil || holderOf(lease) != l.identity {
			return
		}
		err := l.store.client.Delete(ctx, l.store.LeaseRef(), kube.DeleteOptions{Version: lease.GetResourceVersion()})
		if !apierrors.IsConflict(err) {
			return
		}
	}
}
