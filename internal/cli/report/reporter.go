package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/plan"
)

// Reporter shows events as they come. The result is left to Summary.
type Reporter interface {
	Event(event.Event, *event.Progress)
	// Close ends the output.
	Close()
}

// JSON returns a reporter that prints each event, the result too, as a line of JSON.
func JSON(w io.Writer) Reporter { return jsonReporter{json.NewEncoder(w)} }

type jsonReporter struct{ *json.Encoder }

func (r jsonReporter) Event(e event.Event, _ *event.Progress) { _ = r.Encode(e) } // a closed pipe must not fail a sync
func (jsonReporter) Close()                                   {}

// line returns what an event adds to the permanent record, or "".
func line(e event.Event, p *event.Progress) string {
	switch e.Type {
	case event.Warning:
		return "warning: " + oneLine(e.Message)
	case event.Note:
		return oneLine(e.Message)
	case event.Explained:
		return Cause(*e.Cause)
	case event.Logged:
		return fmt.Sprintf("%s | %s", oneLine(e.Object.String()), oneLine(e.Message))
	case event.Stepped:
		if step := p.Step(e.Step); step != nil && step.Action != plan.Barrier {
			if text := stepText(e, step); text != "" {
				return oneLine(step.String() + " " + text)
			}
		}
	}
	return ""
}

func stepText(e event.Event, step *event.StepProgress) string {
	took := ""
	if elapsed := e.Time.Sub(step.StartedAt); elapsed >= time.Second {
		took = fmt.Sprintf(" (%s)", elapsed.Round(100*time.Millisecond))
	}
	early := ""
	if step.Early {
		early = " early"
	}
	switch {
	case e.Status == event.Failed:
		return "failed" + took
	case e.Status == event.Running && e.Effect == event.Ran:
		return "started (" + string(step.Phase) + " hook)"
	case e.Status != event.Done, e.Effect == event.Unchanged && took == "":
		return ""
	case e.Effect == event.Kept:
		return "kept: " + e.Message
	case e.Message != "":
		return e.Message
	case e.Effect == event.Ran:
		return "succeeded" + took
	case step.Action == plan.Apply && took != "":
		return string(e.Effect) + early + ", ready" + took
	case step.Action == plan.AwaitSecret, step.Action == plan.AwaitObject:
		return "ready" + took
	case e.Effect == "":
		return ""
	}
	return string(e.Effect) + early + took
}

// Lines returns a reporter for pipes and CI logs.
// A wait gets a line once it has lasted a moment, and again when its reason changes.
func Lines(w io.Writer) Reporter { return &lines{w: w, waits: map[string]*time.Timer{}} }

type lines struct {
	mu    sync.Mutex
	w     io.Writer
	waits map[string]*time.Timer
}

const briefWait = 700 * time.Millisecond

func (r *lines) Event(e event.Event, p *event.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Type == event.Stepped {
		if timer := r.waits[e.Step]; timer != nil {
			timer.Stop()
			delete(r.waits, e.Step)
		}
		if e.Status == event.Waiting && e.Message != "" {
			r.announce(e.Step, oneLine(fmt.Sprintf("%s waiting: %s", e.Object, e.Message)))
		}
	}
	if text := line(e, p); text != "" {
		fmt.Fprintln(r.w, text)
	}
}

func (r *lines) announce(step, text string) {
	var timer *time.Timer
	timer = time.AfterFunc(briefWait, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.waits[step] == timer {
			fmt.Fprintln(r.w, text)
		}
	})
	r.waits[step] = timer
}

func (r *lines) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.waits)
}

// Activity lists the steps that are under way, then those that are held back and by what.
func Activity(p *event.Progress, limit int) (active, pending []string, more int) {
	for i := range p.Steps {
		step := &p.Steps[i]
		switch {
		case step.Action == plan.Barrier || !step.Active():
		case len(active) < limit:
			active = append(active, oneLine(step.String()+": "+cmp.Or(step.Message, step.Verb())))
		default:
			more++
		}
	}
	for i := range p.Steps {
		step := &p.Steps[i]
		switch {
		case step.Action == plan.Barrier || step.Status != event.Pending:
		case len(active)+len(pending) < limit:
			blockers := cmp.Or(plan.List(p.WaitsFor(step)), "its turn")
			pending = append(pending, oneLine(step.String()+": waits for "+blockers))
		default:
			more++
		}
	}
	return active, pending, more
}
