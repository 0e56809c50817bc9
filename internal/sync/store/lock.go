package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	coordination "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// DefaultLeaseDuration is how long a silent holder keeps an app.
const DefaultLeaseDuration = 15 * time.Second

const (
	terminateAnnotation  = "foresail.dev/terminate"
	terminatorAnnotation = "foresail.dev/terminated-by"
	// abandoned is an age of a renewal that no clock skew explains, so that nobody has to watch the Lease run out.
	abandoned = 10 * time.Minute
)

// The causes with which a lock ends its context.
var (
	errLockLost   = errors.New("another process took over this app")
	ErrTerminated = errors.New("terminated")
)

// Termination is ErrTerminated with the name of who asked for it, which may be empty.
type Termination struct{ By string }

func (t Termination) Error() string {
	if t.By == "" {
		return ErrTerminated.Error()
	}
	return ErrTerminated.Error() + " by " + t.By
}

func (Termination) Unwrap() error { return ErrTerminated }

// LockOptions say who asks for a lock and how.
type LockOptions struct {
	// Holder names the caller to those who wait.
	Holder string
	// Duration replaces DefaultLeaseDuration. It counts in whole seconds.
	Duration time.Duration
	// Labels go on the Lease.
	Labels map[string]string
	// Terminate asks the present holder to terminate its operation, in the name of By.
	Terminate bool
	By        string
	// BeforeTerminate, if set, is called before each holder is asked. Its error ends the wait.
	BeforeTerminate func() error
	// Waiting is told who holds the lock.
	Waiting func(holder string)
}

// Lock is a held Lease.
type Lock struct {
	// Inherited says that the last holder never released it, and so may have died in the middle of a save.
	Inherited bool

	store    *Store
	identity string
	duration time.Duration
	labels   map[string]string
	end      context.CancelCauseFunc
	stop     context.CancelFunc
	done     chan struct{}

	mu   sync.Mutex
	lost error
	// deadline is when writes stop, a third of the duration before anyone else may take over.
	deadline time.Time
	renewed  chan struct{}
}

// LeaseRef locates the app's Lease.
func (s *Store) LeaseRef() kube.Ref { return kube.Leases.At(s.namespace, s.name) }

func holderOf(lease *manifest.Live) string {
	return manifest.String(lease.Object, "spec", "holderIdentity")
}

func readable(identity string) string {
	name, _, _ := strings.Cut(identity, " #")
	return name
}

// Holder returns who holds the app and has renewed in time, or "".
func (s *Store) Holder(ctx context.Context) (string, error) {
	lease, err := s.client.Get(ctx, s.LeaseRef())
	if lease == nil || sinceRenewal(lease) > leaseDuration(lease) {
		return "", err
	}
	return readable(holderOf(lease)), nil
}

// Renewed reports whether a Lease was renewed in time, by this machine's clock.
func Renewed(lease *manifest.Live) bool { return sinceRenewal(lease) <= leaseDuration(lease) }

func sinceRenewal(lease *manifest.Live) time.Duration {
	renewed, _ := time.Parse(time.RFC3339, manifest.String(lease.Object, "spec", "renewTime"))
	return time.Since(renewed)
}

func leaseDuration(lease *manifest.Live) time.Duration {
	return time.Duration(manifest.Int(lease.Object, "spec", "leaseDurationSeconds")) * time.Second
}

// Lock waits for its turn and takes the app. It calls end when the lock is lost, or when someone asks to terminate.
func (s *Store) Lock(ctx context.Context, o LockOptions, end context.CancelCauseFunc) (*Lock, error) {
	l := &Lock{
		store:    s,
		identity: o.Holder + " #" + rand.Text()[:8],
		duration: cmp.Or(o.Duration, DefaultLeaseDuration),
		labels:   o.Labels,
		end:      end,
		done:     make(chan struct{}),
		renewed:  make(chan struct{}),
	}
	var expired *manifest.Live
	for {
		err := l.claim(ctx, expired)
		if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || expired != nil && apierrors.IsNotFound(err) {
			expired, err = l.awaitTurn(ctx, o)
			if err == nil {
				continue
			}
		}
		if err != nil {
			return nil, fmt.Errorf("lock the app with Lease %s/%s: %w", s.namespace, s.name, err)
		}
		break
	}
	l.Inherited = expired != nil
	var life context.Context
	life, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go l.keep(life)
	return l, nil
}

// claim creates the Lease, or replaces the version of it that was seen to run out.
func (l *Lock) claim(ctx context.Context, expired *manifest.Live) error {
	s, now := l.store, time.Now()
	lease := &coordination.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Name: s.name, Namespace: s.namespace},
		Spec: coordination.LeaseSpec{
			HolderIdentity:       &l.identity,
			LeaseDurationSeconds: new(int32(l.duration.Seconds())),
			RenewTime:            new(metav1.NewMicroTime(now)),
		},
	}
	lease.Labels = map[string]string{OwnerLabel: s.owner()}
	maps.Copy(lease.Labels, l.labels)
	write := s.client.Create
	if expired != nil {
		lease.ResourceVersion = expired.GetResourceVersion()
		write = s.client.Update
	}
	_, err := write(ctx, s.LeaseRef(), lease, kube.WriteOptions{})
	if err == nil {
		l.extend(now)
	}
	return err
}

func (l *Lock) extend(sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deadline = sent.Add(l.duration * 2 / 3)
	close(l.renewed)
	l.renewed = make(chan struct{})
}

var errExpired = errors.New("the lease ran out")

// awaitTurn returns when the Lease is gone, or with the Lease once it has stayed unchanged for its duration
// by our own clock.
func (l *Lock) awaitTurn(ctx context.Context, o LockOptions) (last *manifest.Live, err error) {
	watching, expire := context.WithCancelCause(ctx)
	defer expire(nil)
	timer := time.AfterFunc(time.Hour, func() { expire(errExpired) })
	defer timer.Stop()
	told := ""
	err = l.store.client.Await(watching, l.store.LeaseRef(), func(lease *manifest.Live) (bool, error) {
		last = lease
		if lease == nil || holderOf(lease) == "" || holderOf(lease) == l.identity || sinceRenewal(lease) > abandoned {
			return true, nil
		}
		timer.Reset(leaseDuration(lease))
		if told == holderOf(lease) {
			return false, nil
		}
		told = holderOf(lease)
		if o.Waiting != nil {
			o.Waiting(readable(told))
		}
		if !o.Terminate {
			return false, nil
		}
		if o.BeforeTerminate != nil {
			if err := o.BeforeTerminate(); err != nil {
				return false, err
			}
		}
		// The request names its holder, so that it cannot hit the next one.
		request := map[string]any{terminateAnnotation: told, terminatorAnnotation: o.By}
		patch := map[string]any{"metadata": map[string]any{"annotations": request}}
		_, err := l.store.client.Patch(watching, l.store.LeaseRef(), patch, kube.WriteOptions{})
		if apierrors.IsNotFound(err) {
			err = nil
		}
		return false, err
	})
	if errors.Is(err, errExpired) {
		err = nil
	}
	return last, err
}
