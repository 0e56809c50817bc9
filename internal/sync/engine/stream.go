package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// stream passes an operation's events to its caller, and folds them into its progress.
type stream struct {
	listener func(event.Event, *event.Progress)
	// fail hears of a panic in the listener.
	fail func(error)
	// moved signals a change of the progress.
	moved chan struct{}
	// createdEarly is the app's own Namespace, if that was created ahead of its step, for the state.
	createdEarly manifest.Key

	mu       sync.Mutex
	progress *event.Progress
	// record is what is saved. It also has what came before a retry or a resume.
	record *event.Record
	warned map[string]bool
	// earlier has, by step, what the operation did before it was resumed.
	earlier map[string]event.Effect
}

func newStream(listener func(event.Event, *event.Progress), fail func(error)) *stream {
	return &stream{
		listener: listener,
		fail:     fail,
		moved:    make(chan struct{}, 1),
		progress: &event.Progress{},
		record:   &event.Record{},
		warned:   map[string]bool{},
	}
}

func (s *stream) emit(e event.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.Type == event.Warning {
		if s.warned[e.Message] {
			return
		}
		s.warned[e.Message] = true
	}
	if e.Effect == event.Unchanged && e.Object == s.createdEarly {
		e.Effect = event.Created
	}
	if before := s.earlier[e.Step]; before != "" && e.Effect == event.Unchanged {
		e.Effect = before
	}
	e.Time = time.Now().UTC()
	s.progress.Add(e)
	s.record.Add(e)
	s.tell(e)
	if e.Type != event.Logged {
		s.signalMove()
	}
}

func (s *stream) signalMove() {
	select {
	case s.moved <- struct{}{}:
	default:
	}
}

func (s *stream) resume(earlier map[string]event.Effect) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.earlier = earlier
}

func (s *stream) tell(e event.Event) {
	if s.listener == nil {
		return
	}
	err := run.Recover(func() error {
		s.listener(e, s.progress)
		return nil
	})
	if err != nil {
		s.fail(err)
	}
}

func (s *stream) note(format string, args ...any) {
	s.emit(event.Event{Type: event.Note, Message: fmt.Sprintf(format, args...)})
}

func (s *stream) warn(messages ...string) {
	for _, message := range messages {
		s.emit(event.Event{Type: event.Warning, Message: message})
	}
}

func (s *stream) snapshot() *event.Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.progress.Clone()
}

func (s *stream) recorded() *event.Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record.Snapshot()
}

// recordIn sends the events from now on to another record, and returns the one that they went to.
func (s *stream) recordIn(record *event.Record) (last *event.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last = s.record
	s.record = record
	return last
}

// saveTo stores the steps' states now and then, for whoever watches from another process, until stop is called.
func (s *stream) saveTo(ctx context.Context, journal *store.Journal) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var saver sync.WaitGroup
	saver.Go(func() {
		if err := run.Recover(func() error { return s.keepSaving(ctx, journal) }); errors.Is(err, run.ErrPanic) {
			s.fail(err)
		}
	})
	return func() {
		cancel()
		saver.Wait()
	}
}

// busyGap spaces the saves of an operation that waits for nothing. They would only slow a busy API server further.
const busyGap = 5 * time.Second

func onlySends(progress *event.Progress) bool {
	waits := func(step event.StepProgress) bool {
		return step.Status == event.Waiting || step.Action == plan.RunHook && step.Status != event.Pending
	}
	return progress.Note == "" && !slices.ContainsFunc(progress.Steps, waits)
}

func (s *stream) keepSaving(ctx context.Context, journal *store.Journal) error {
	savedAt := time.Now()
	for pause := time.Second; kube.Sleep(ctx, pause) == nil; {
		select {
		case <-s.moved:
		case <-ctx.Done():
			return ctx.Err()
		}
		if time.Since(savedAt) < busyGap && onlySends(s.snapshot()) {
			s.signalMove()
			continue
		}
		savedAt = time.Now()
		progress := s.recorded()
		// Larger plans are saved less often, so that watching stays a small part of the work.
		pause = time.Second + time.Duration(len(progress.Steps))*3*time.Millisecond
		if blob, err := journal.Put(progress); err == nil {
			// If this save fails, so will the next one that matters.
			_ = journal.Commit(ctx, func(st *state.State) { st.Current.Progress = blob })
		}
	}
	return ctx.Err()
}
