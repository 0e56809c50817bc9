package application

import (
	"context"
	"sync"
	"time"

	"foresail.dev/foresail/internal/kube"
)

type workKind int

const (
	rendering workKind = iota
	comparing
	writing
	operating
)

var concurrency = map[workKind]int{rendering: 4, comparing: 8, writing: 8, operating: 8}

// priority keeps work from waiting behind work of another priority.
type priority int

const (
	normalPriority priority = iota
	// highPriority is for what someone has just asked for. It passes a rollout of many apps.
	highPriority
	// lowPriority is for an app whose sources were slow the last time.
	lowPriority
)

// limitKey names one sort of work on one cluster or repository, so that a dead host holds up only its own apps.
type limitKey struct {
	work                workKind
	cluster, repository string
	priority            priority
}

// concurrencyLimits bounds the work of each key. The zero value is ready.
type concurrencyLimits struct{ slots sync.Map }

// acquire waits for a slot. The function that releases it may be called more than once.
func (l *concurrencyLimits) acquire(ctx context.Context, key limitKey) (release func(), err error) {
	known, _ := l.slots.LoadOrStore(key, make(chan struct{}, concurrency[key.work]))
	slots := known.(chan struct{})
	select {
	case slots <- struct{}{}:
		return sync.OnceFunc(func() { <-slots }), nil
	case <-ctx.Done():
		return func() {}, context.Cause(ctx)
	}
}

// rateLimiter gathers the apps that want a fresh listing of one repository, so that a burst shares a few requests.
// Unlike a token bucket, it lets all who wait go at once.
type rateLimiter struct {
	mu   sync.Mutex
	next map[string]time.Time
}

// wait returns at the first turn that is not before a time, which may have passed.
func (l *rateLimiter) wait(ctx context.Context, repository string, notBefore time.Time) error {
	return kube.Sleep(ctx, time.Until(l.turn(repository, notBefore, time.Now())))
}

func (l *rateLimiter) turn(repository string, notBefore, now time.Time) time.Time {
	const gap = 500 * time.Millisecond
	l.mu.Lock()
	defer l.mu.Unlock()
	turn := l.next[repository]
	if turn.Before(notBefore) {
		turn = latest(turn.Add(gap), now)
	}
	if l.next == nil {
		l.next = map[string]time.Time{}
	}
	l.next[repository] = turn
	return turn
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
