package application

import (
	"context"
	"sync"
	"time"
)

// urgency says why a reconcile is due. Each urgency has lanes of its own, so that none waits behind another.
type urgency int

const (
	notDue urgency = iota
	// background is for an app in which nothing is known to have changed. It runs behind all other work.
	background
	// specChanged is for a new or changed Application.
	specChanged
	// followUp is for news of an app's objects or its task, and for its timers.
	followUp
	// sourcesChanged is for an app whose files a commit has changed, or may have.
	sourcesChanged
	// requested is for a refresh or an operation that someone has asked for.
	requested
)

const (
	// laneWidth bounds the reconciles of one lane, and so the memory that a burst takes.
	laneWidth       = 24
	backgroundWidth = 4
	// activeTime is how long a reconcile counts as work. A longer one is waiting for a host. It then holds up
	// the background no more, and gives up a slot there, as that lane is shared by all hosts.
	activeTime = 2 * time.Second
	// quietTime is how long all other work must have paused before the background goes on.
	// However busy the worker is, one background reconcile starts in each starvationTime.
	quietTime      = 100 * time.Millisecond
	starvationTime = 250 * time.Millisecond
)

// laneKey has the repository and the cluster, so that a dead host holds up only its own apps.
type laneKey struct {
	urgency             urgency
	repository, cluster string
}

// ticket is an app's place in a lane.
type ticket struct {
	app  Key
	lane laneKey
	// start must not block. It calls release once the reconcile no longer counts for the lane.
	start func(release func())
}

type lane struct {
	running int
	waiting []*ticket
}

// scheduler decides when a reconcile that is due starts.
type scheduler struct {
	mu    sync.Mutex
	lanes map[laneKey]*lane
	// tickets holds each app's valid ticket. One that was overtaken by a more urgent one is left in its lane.
	tickets map[Key]*ticket
	// foreground counts the other reconciles that are active, and busyAt is when other work was last seen.
	foreground int
	busyAt     time.Time
	wake       chan struct{}
}

func newScheduler() *scheduler {
	return &scheduler{
		lanes: map[laneKey]*lane{}, tickets: map[Key]*ticket{}, wake: make(chan struct{}, 1),
	}
}

// add queues an app, unless it already waits with at least that urgency.
func (s *scheduler) add(t *ticket) {
	if t.lane.urgency == background {
		t.lane = laneKey{urgency: background}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := s.tickets[t.app]; held != nil && held.lane.urgency >= t.lane.urgency {
		return
	}
	s.tickets[t.app] = t
	l := s.lanes[t.lane]
	if l == nil {
		l = &lane{}
		s.lanes[t.lane] = l
	}
	l.waiting = append(l.waiting, t)
	s.fill(t.lane)
}

// fill starts what a lane has room for. The background is left to run.
func (s *scheduler) fill(key laneKey) {
	if key.urgency == background {
		signal(s.wake)
		return
	}
	for s.startNext(key, laneWidth) {
	}
}

// startNext reports whether it has started a reconcile.
func (s *scheduler) startNext(key laneKey, width int) bool {
	l := s.lanes[key]
	for l != nil && l.running < width && len(l.waiting) > 0 {
		t := l.waiting[0]
		l.waiting[0] = nil
		l.waiting = l.waiting[1:]
		if s.tickets[t.app] != t {
			continue
		}
		delete(s.tickets, t.app)
		s.start(t, l)
		return true
	}
	if l != nil && l.running == 0 && len(l.waiting) == 0 {
		delete(s.lanes, key)
	}
	return false
}

func (s *scheduler) start(t *ticket, l *lane) {
	l.running++
	free := sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		l.running--
		s.fill(t.lane)
	})
	inactive := free
	if t.lane.urgency != background {
		s.foreground++
		inactive = sync.OnceFunc(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.foreground--
			s.busyAt = time.Now()
		})
	}
	overdue := time.AfterFunc(activeTime, inactive)
	t.start(func() {
		overdue.Stop()
		inactive()
		free()
	})
}

// noteWork tells of work outside a reconcile, which the background gives way to.
func (s *scheduler) noteWork() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busyAt = time.Now()
}

// run starts the background reconciles, until the context ends.
func (s *scheduler) run(ctx context.Context) {
	for waitingSince := time.Now(); ; {
		var retry <-chan time.Time
		switch started, held := s.startBackground(time.Since(waitingSince) >= starvationTime); {
		case started:
			waitingSince = time.Now()
			continue
		case held:
			retry = time.After(quietTime / 2)
		}
		select {
		case <-retry:
		case <-s.wake:
			if retry == nil {
				waitingSince = time.Now()
			}
		case <-ctx.Done():
			return
		}
	}
}

// startBackground reports whether it has started a reconcile, or else whether other work has held one back.
func (s *scheduler) startBackground(starved bool) (started, held bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := laneKey{urgency: background}
	if busy := s.foreground > 0 || time.Since(s.busyAt) < quietTime; busy && !starved {
		return false, s.lanes[key] != nil
	}
	return s.startNext(key, backgroundWidth), false
}

// signal wakes the reader of a channel that has room for one.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
