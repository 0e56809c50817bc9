package service

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service/inspect"
	"foresail.dev/foresail/internal/sync/plan"
)

const (
	// The pause between looks for causes doubles between these, and starts over when a wait changes.
	firstCausePause, longestCausePause = time.Second, 30 * time.Second
	// slowHealth is how long an object that reports no fault may take before its pods are looked at.
	slowHealth = 10 * time.Second
	causeTime  = 10 * time.Second
)

// Causes says why an app's objects are not healthy.
func Causes(ctx context.Context, app App, q inspect.CauseQuery) ([]event.Cause, error) {
	ctx, cancel := context.WithCancel(ctx) // which ends the connections to another cluster
	defer cancel()
	inspected, err := app.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	return inspected.Causes(ctx, q)
}

// Listener hears an operation's events.
type Listener = func(event.Event, *event.Progress)

// causeFinder looks into the objects whose health an operation waits for.
type causeFinder struct {
	client *Client
	id     ID
	next   Listener
	// failing signals a wait that has a new fault.
	failing chan struct{}

	mu      sync.Mutex
	awaited map[manifest.Key]bool
	// whole says that the wait is for the health of the whole app.
	whole bool
	told  map[string]bool
}

// WithCauses returns a listener that passes an operation's events on, and adds the cause of each wait for health.
// It makes no request unless an object is at fault or slow. It stops at the operation's result, or with the context.
func (c *Client) WithCauses(ctx context.Context, id ID, next Listener) Listener {
	f := &causeFinder{
		client: c, id: id, next: next, failing: make(chan struct{}, 1),
		awaited: map[manifest.Key]bool{}, told: map[string]bool{},
	}
	life, stop := context.WithCancel(ctx)
	var looking sync.WaitGroup
	looking.Go(func() { f.run(life) })
	return func(e event.Event, progress *event.Progress) {
		if e.Type == event.Ended {
			stop()
			looking.Wait()
			if !e.Result.Succeeded() {
				f.look(ctx)
			}
		}
		f.pass(e, progress)
	}
}

func (f *causeFinder) pass(e event.Event, progress *event.Progress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case e.Type == event.Note:
		f.whole = e.Wait == event.Health
	case e.Type != event.Stepped:
	case e.Status == event.Done:
		delete(f.awaited, e.Object)
	case e.Status == event.Waiting || e.Status == event.Failed:
		if step := progress.Step(e.Step); step != nil && step.Action == plan.Apply {
			f.awaited[e.Object] = true
		}
	}
	if e.Wait == event.Failing || e.Wait == event.Health {
		select {
		case f.failing <- struct{}{}:
		default:
		}
	}
	f.next(e, progress)
}

func (f *causeFinder) run(ctx context.Context) {
	pause := slowHealth
	for due := time.After(pause); ; {
		select {
		case <-f.failing:
			if pause > firstCausePause {
				pause = firstCausePause
				due = time.After(pause)
			}
		case <-due:
			f.look(ctx)
			pause = min(2*pause, longestCausePause)
			due = time.After(pause)
		case <-ctx.Done():
			return
		}
	}
}

// look says nothing of what it cannot read: the wait's own message still names the symptom.
func (f *causeFinder) look(ctx context.Context) {
	f.mu.Lock()
	whole, awaited := f.whole, maps.Clone(f.awaited)
	f.mu.Unlock()
	if !whole && len(awaited) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, causeTime)
	defer cancel()
	app, err := f.client.Open(ctx, f.id) // the operation's own is for its goroutine
	if err != nil {
		return
	}
	only := func(key manifest.Key) bool { return whole || awaited[key] }
	causes, err := Causes(ctx, app, inspect.CauseQuery{Logs: true, NoHooks: true, Only: only})
	if err != nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, cause := range causes {
		hasNews := cause.Event != "" || cause.Pod != "" && !cause.Starting
		if fault := faultID(cause); hasNews && !f.told[fault] {
			f.told[fault] = true
			e := event.Event{Time: time.Now().UTC(), Type: event.Explained, Object: cause.Object, Cause: &cause}
			f.next(e, &event.Progress{})
		}
	}
}

// faultID stays the same while a container keeps crashing in one way.
func faultID(cause event.Cause) string {
	how := cause.Reason
	if cause.ExitCode != nil {
		how = fmt.Sprint(*cause.ExitCode)
	}
	return fmt.Sprintln(cause.Object.ID(), cause.Container, how, cause.Event != "", len(cause.Log) > 0)
}
