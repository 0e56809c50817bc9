package event

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

// StepProgress is a step and how far it has come.
type StepProgress struct {
	*plan.Step
	Status      Status         `json:"status"`
	Effect      Effect         `json:"effect,omitempty"`
	Message     string         `json:"message,omitempty"`
	Wait        Wait           `json:"wait,omitempty"`
	KeptBecause plan.KeepCause `json:"keptBecause,omitempty"`
	StartedAt   time.Time      `json:"startedAt,omitzero"`
	FinishedAt  time.Time      `json:"finishedAt,omitzero"`
	// Earlier holds the tries before this one. Only a Record keeps them.
	Earlier []Try `json:"earlier,omitempty"`
}

// Progress folds events into the state of each step. The zero value is ready; it is not safe for concurrent use.
// Its JSON is part of the stored format.
type Progress struct {
	Steps    []StepProgress `json:"steps"`
	Warnings []string       `json:"warnings,omitempty"`
	Hints    []string       `json:"hints,omitempty"`
	Kept     []plan.Kept    `json:"kept,omitempty"`
	// Note is the latest news of the whole operation, until a step moves.
	Note string `json:"note,omitempty"`
	// HookSucceeded says that a hook of the operation that does work, such as a migration, has succeeded.
	HookSucceeded bool `json:"hookSucceeded,omitempty"`
	// RetryAt is when the next try begins, from a failure until that try has a plan.
	RetryAt time.Time `json:"retryAt,omitzero"`

	index map[string]int
}

// UnmarshalJSON refuses an empty step, which only a forged state has.
func (p *Progress) UnmarshalJSON(data []byte) error {
	type plain Progress
	if err := json.Unmarshal(data, (*plain)(p)); err != nil {
		return err
	}
	if slices.ContainsFunc(p.Steps, func(step StepProgress) bool { return step.Step == nil }) {
		return errors.New("a step is empty")
	}
	return nil
}

// Step returns a step by its id, or nil.
func (p *Progress) Step(id string) *StepProgress {
	if p.index == nil {
		p.index = make(map[string]int, len(p.Steps))
		for i, step := range p.Steps {
			p.index[step.ID] = i
		}
	}
	if i, found := p.index[id]; found {
		return &p.Steps[i]
	}
	return nil
}

// Clone returns a copy that later events leave alone.
func (p *Progress) Clone() *Progress {
	clone := *p
	clone.Steps = slices.Clone(p.Steps)
	clone.Warnings = slices.Clip(p.Warnings)
	clone.Kept = slices.Clip(p.Kept)
	clone.index = nil
	return &clone
}

// Add takes in an event.
func (p *Progress) Add(e Event) {
	p.HookSucceeded = p.HookSucceeded || e.HookSucceeded
	switch e.Type {
	case Planned:
		p.RetryAt = time.Time{}
		p.addPlan(e.Plan)
	case Warning:
		p.Warnings = append(p.Warnings, e.Message)
	case Note:
		p.Note = e.Message
		p.RetryAt = e.RetryAt
	case Stepped:
		if step := p.Step(e.Step); step != nil {
			p.Note = ""
			step.add(e)
		}
	}
}

func (p *Progress) addPlan(next *plan.Plan) {
	for _, step := range next.Steps {
		if known := p.Step(step.ID); known != nil {
			// A retry starts the step over, but what it did the first time stays done.
			*known = StepProgress{Step: step, Status: Pending, Effect: known.Effect, Earlier: known.Earlier}
			continue
		}
		p.index[step.ID] = len(p.Steps)
		p.Steps = append(p.Steps, StepProgress{Step: step, Status: Pending})
	}
	for _, kept := range next.Kept {
		if !slices.Contains(p.Kept, kept) {
			p.Kept = append(p.Kept, kept)
		}
	}
	if next.Hints != nil {
		p.Hints = next.Hints
	}
}

func (s *StepProgress) add(e Event) {
	s.Status = e.Status
	s.Wait = e.Wait
	s.KeptBecause = e.KeptBecause
	if e.Status != Stopped || e.Message != "" {
		s.Message = e.Message
	}
	if e.Effect != "" && (e.Effect != Unchanged || s.Effect == "") {
		s.Effect = e.Effect
	}
	if s.StartedAt.IsZero() && e.Status != Stopped {
		s.StartedAt = e.Time
	}
	if !s.Active() && !s.StartedAt.IsZero() {
		s.FinishedAt = e.Time
	}
}

// Active reports whether the step has started and not ended.
func (s *StepProgress) Active() bool { return s.Status == Running || s.Status == Waiting }

// HookRuns reports whether the step is a hook that is doing its work, as opposed to one that something holds up.
func (s *StepProgress) HookRuns() bool {
	return s.Action == plan.RunHook && (s.Wait == HookStarting || s.Wait == HookRunning)
}

// HookRunning reports whether a container of one of the operation's hooks is running.
func (p *Progress) HookRunning() bool {
	return slices.ContainsFunc(p.Steps, func(step StepProgress) bool { return step.Wait == HookRunning })
}

// Sleeping reports whether the operation only waits for its next try.
func (p *Progress) Sleeping(now time.Time) bool { return now.Before(p.RetryAt) }

// Count returns how many steps are done, of how many. Barriers do not count.
func (p *Progress) Count() (done, total int) {
	for _, step := range p.Steps {
		if step.Action != plan.Barrier {
			total++
			if step.Status == Done {
				done++
			}
		}
	}
	return done, total
}

// WaitsFor names what holds a pending step back, looking through barriers.
func (p *Progress) WaitsFor(step *StepProgress) []string {
	return slices.Compact(slices.Sorted(slices.Values(p.blockers(step, map[string]bool{}))))
}

func (p *Progress) blockers(step *StepProgress, seen map[string]bool) (names []string) {
	if seen[step.ID] {
		return nil
	}
	seen[step.ID] = true
	for _, edge := range step.Needs {
		needed := p.Step(edge.Step)
		switch {
		case needed == nil || needed.Status == Done || edge.Until == plan.Applied && needed.Effect != "":
		case needed.Action != plan.Barrier:
			names = append(names, needed.String())
		case len(needed.Needs) > 0:
			// An earlier barrier that is still closed says all there is to say.
			first := p.Step(needed.Needs[0].Step)
			if first != nil && first.Action == plan.Barrier && first.Status != Done {
				needed = first
			}
			names = append(names, p.blockers(needed, seen)...)
		}
	}
	return names
}

// Waits returns a line for each step that is waiting, or was when the operation stopped.
func (p *Progress) Waits() (lines []string) {
	for _, step := range p.Steps {
		if (step.Status == Waiting || step.Status == Stopped) && step.Message != "" {
			lines = append(lines, step.String()+": "+step.Message)
		}
	}
	return lines
}

// Summary says in one line how far the operation is and what it waits for.
func (p *Progress) Summary() string {
	const shown = 3
	done, total := p.Count()
	parts := []string{fmt.Sprintf("%d of %d steps done", done, total)}
	if p.Note != "" {
		return parts[0] + "; " + p.Note
	}
	waits := p.Waits()
	for _, wait := range waits[:min(len(waits), shown)] {
		parts = append(parts, "waiting for "+wait)
	}
	if len(waits) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(waits)-shown))
	}
	return strings.Join(parts, "; ")
}

// Tally fills in what a result says of objects.
func (p *Progress) Tally(r *Result) {
	// An object that a SyncFail hook needs may have a step in that plan too.
	written := map[manifest.Key]int{}
	for i, step := range p.Steps {
		first, seen := written[step.Key]
		if step.Action == plan.Apply && step.Effect != "" && (!seen || p.Steps[first].Effect == Unchanged) {
			written[step.Key] = i
		}
	}
	for i, step := range p.Steps {
		switch counted, seen := written[step.Key]; {
		case step.Action == plan.Apply && seen && counted != i:
		case step.Effect == Unchanged:
			r.Unchanged++
		case step.Effect == Kept || step.Effect == Restored:
			r.Changes = append(r.Changes, Change{step.Key, step.Effect, step.Message, step.KeptBecause})
		case step.Effect != "":
			r.Changes = append(r.Changes, Change{Object: step.Key, Effect: step.Effect})
		case step.Status != Done && (step.Writes() || step.Action == plan.Delete):
			r.NotDone = append(r.NotDone, step.Key)
		}
	}
	for _, kept := range p.Kept {
		r.Changes = append(r.Changes, Change{kept.Key, Kept, kept.Reason, kept.Cause})
	}
}
