package event

import (
	"cmp"
	"slices"
	"time"

	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// keptTries bounds the earlier tries of a step: the first, and the latest ones.
const keptTries = 6

// Try is how a step went before a retry or a resume started it over.
type Try struct {
	Status     Status    `json:"status"`
	Message    string    `json:"message,omitempty"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

// Record folds events into the progress that is stored for an operation's history.
// Unlike the progress of the work at hand, it forgets nothing when a step is planned again.
// The zero value is ready; it is not safe for concurrent use.
type Record struct {
	progress Progress
	// renamed has the ids of the SyncFail plan's steps that the sync's own plan has too.
	renamed map[string]string
}

// Continue returns the record of an operation that another process began. It takes the saved progress over.
func Continue(saved *Progress, op *state.Operation) *Record {
	saved.Settle(op)
	for i := range saved.Steps {
		if step := &saved.Steps[i]; step.Active() { // nothing follows that hook until its step starts over
			step.Status = Stopped
		}
	}
	return &Record{progress: *saved}
}

// Snapshot returns a copy that later events leave alone.
func (r *Record) Snapshot() *Progress { return r.progress.Clone() }

// Add takes in an event.
func (r *Record) Add(e Event) {
	if id, renamed := r.renamed[e.Step]; renamed {
		e.Step = id
	}
	switch e.Type {
	case Planned:
		e.Plan = r.rename(e.Plan)
		for _, step := range e.Plan.Steps {
			if known := r.progress.Step(step.ID); known != nil {
				known.keepTry()
			}
		}
	case Warning:
		if slices.Contains(r.progress.Warnings, e.Message) {
			return
		}
	}
	r.progress.Add(e)
	if step := r.progress.Step(e.Step); step != nil && e.Type == Stepped {
		step.recallTry()
	}
}

// rename gives a step of the SyncFail plan its own place, where the sync has one for the same object.
func (r *Record) rename(p *plan.Plan) *plan.Plan {
	r.renamed = map[string]string{}
	for _, step := range p.Steps {
		if known := r.progress.Step(step.ID); known != nil && step.Phase == plan.SyncFail && known.Phase != step.Phase {
			r.renamed[step.ID] = string(plan.SyncFail) + "/" + step.ID
		}
	}
	if len(r.renamed) == 0 {
		return p
	}
	idOf := func(id string) string {
		if renamed, found := r.renamed[id]; found {
			return renamed
		}
		return id
	}
	own := *p
	own.Steps = nil
	for _, step := range p.Steps {
		copied := *step
		copied.ID = idOf(step.ID)
		copied.Needs = slices.Clone(step.Needs)
		for i := range copied.Needs {
			copied.Needs[i].Step = idOf(copied.Needs[i].Step)
		}
		own.Steps = append(own.Steps, &copied)
	}
	return &own
}

// keepTry leaves out a try that found nothing to do, as most of a large app's do.
func (s *StepProgress) keepTry() {
	idle := s.Status == Done && s.Change == plan.Unchanged && s.FinishedAt.Sub(s.StartedAt) < time.Second
	if s.StartedAt.IsZero() || s.Action == plan.Barrier || idle {
		return
	}
	s.Earlier = append(slices.Clone(s.Earlier), Try{s.Status, s.Message, s.StartedAt, s.FinishedAt})
	if len(s.Earlier) > keptTries {
		s.Earlier = slices.Delete(s.Earlier, 1, 2)
	}
}

// recallTry shows a step as it was last done, if this try did not get to it or had nothing left to do.
func (s *StepProgress) recallTry() {
	last := len(s.Earlier) - 1
	if last < 0 || s.Earlier[last].Status != Done {
		return
	}
	unreached := s.Status == Stopped && s.StartedAt.IsZero()
	quick := s.FinishedAt.Sub(s.StartedAt) < time.Second
	if unreached || s.Status == Done && (s.Action == plan.RunHook || s.Change == plan.Unchanged && quick) {
		s.Status = Done
		s.Message = s.Earlier[last].Message
		s.StartedAt = s.Earlier[last].StartedAt
		s.FinishedAt = s.Earlier[last].FinishedAt
		s.Earlier = s.Earlier[:last:last]
	}
}

// Settle corrects the progress of an operation that no process works on. Steps are saved only now and then,
// while each hook's run is journalled, and a hook goes on when its operation is cut short.
func (p *Progress) Settle(op *state.Operation) {
	p.Note = ""
	p.RetryAt = time.Time{}
	for i := range p.Steps {
		if step := &p.Steps[i]; step.Active() || step.Status == Pending {
			step.Status = Stopped
			step.Wait = ""
		}
	}
	for _, run := range op.Hooks {
		if p.Step(run.Step) == nil {
			lost := &plan.Step{ID: run.Step, Action: plan.RunHook, Key: run.Key, Hook: true}
			lost.Phase = plan.Phase(run.Phase)
			p.addPlan(&plan.Plan{Steps: []*plan.Step{lost}})
			p.Step(run.Step).Status = Stopped
		}
		if step := p.Step(run.Step); step.Status == Stopped && run.UID != "" {
			step.settle(run)
		}
	}
}

func (s *StepProgress) settle(run state.HookRun) {
	s.Effect = Ran
	if s.StartedAt.IsZero() {
		s.StartedAt = run.StartedAt
		s.Earlier = slices.DeleteFunc(slices.Clone(s.Earlier), func(try Try) bool {
			return try.FinishedAt.After(run.StartedAt) // it is this very run
		})
	}
	if !run.FinishedAt.IsZero() {
		s.FinishedAt = run.FinishedAt
	}
	s.Status = cmp.Or(statusOfRun[run.Outcome], Stopped)
	switch run.Outcome {
	case state.Succeeded:
		s.Message = ""
	case state.Running:
		s.FinishedAt = time.Time{}
		s.Message = cmp.Or(run.Message, "it went on when its operation was cut short")
	default:
		s.Message = cmp.Or(run.Message, s.Message)
	}
}

var statusOfRun = map[state.Outcome]Status{
	state.Running: Running, state.Succeeded: Done, state.Failed: Failed,
	state.Unknown: Unknown, state.Terminated: Stopped,
}
