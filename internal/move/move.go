// Package move hands Applications and sets from Argo CD to Foresail's controller, and back. It writes only to those
// objects, one at a time, and stops at the first that is not as it was.
package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/check"
	"foresail.dev/foresail/internal/controller/shard"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// FieldManager writes the marks. A parent's sync leaves the fields of a manager that is no deployment tool.
const FieldManager = manifest.FieldManager + "-move"

// Options says how to move.
type Options struct {
	// Back moves to Argo CD.
	Back   bool
	DryRun bool
	// Force goes on in spite of what the check before a move finds.
	Force bool
	// Timeout is for each app or set.
	Timeout time.Duration
}

// Outcome is what became of an app or a set.
type Outcome string

// The outcomes.
const (
	Moved     Outcome = "moved"
	WouldMove Outcome = "would-move"
	// Unchanged means that it was there already.
	Unchanged Outcome = "unchanged"
	// Refused means that it was left as it was.
	Refused Outcome = "refused"
	// Failed means that its marks have changed, and that it is not as it was.
	Failed Outcome = "failed"
	// NotTried means that the move stopped before it.
	NotTried Outcome = "not-tried"
)

// Stops reports whether the outcome ends a move.
func (o Outcome) Stops() bool { return o == Refused || o == Failed }

// Step is the move of one app or set.
type Step struct {
	Kind      string  `json:"kind"`
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Outcome   Outcome `json:"outcome"`
	// Problems say why it was refused or has failed.
	Problems []string `json:"problems,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

func (s *Step) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

type mover struct {
	Options
	cluster *check.Cluster
	client  *kube.Client
}

// Run moves some of a cluster's Applications and sets. It calls ended after each step that it has tried.
// A dry run goes on after a refusal, to show them all.
func Run(ctx context.Context, c *check.Cluster, chosen []*manifest.Live, o Options, ended func(Step)) ([]Step, error) {
	running, err := shard.Running(ctx, c.Client, c.Namespace)
	if err != nil {
		return nil, err
	}
	if !running && !o.DryRun {
		return nil, fmt.Errorf("no controller of Foresail's runs in the namespace %s; a move needs one, either way",
			c.Namespace)
	}
	m := &mover{Options: o, cluster: c, client: c.Client}
	var steps []Step
	stopped := false
	for _, live := range order(chosen, c.Parent, o.Back) {
		step := Step{Kind: live.GetKind(), Namespace: live.GetNamespace(), Name: live.GetName(), Outcome: NotTried}
		if !stopped {
			m.move(ctx, &step, live)
			ended(step)
			stopped = step.Outcome.Stops() && !o.DryRun || ctx.Err() != nil
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// order puts children before their parents, so that the apps that matter most move last, and the sets at the end.
// The way back is the reverse.
func order(chosen []*manifest.Live, parent func(*manifest.Live) *manifest.Live, back bool) []*manifest.Live {
	rank := map[*manifest.Live]int{}
	for _, live := range chosen {
		seen := map[*manifest.Live]bool{} // apps may ship each other
		for above := live; above != nil && !seen[above]; above = parent(above) {
			seen[above] = true
		}
		if !isSet(live) {
			rank[live] = -len(seen)
		}
	}
	ordered := slices.Clone(chosen)
	slices.SortStableFunc(ordered, func(a, b *manifest.Live) int { return cmp.Compare(rank[a], rank[b]) })
	if back {
		slices.Reverse(ordered)
	}
	return ordered
}

func isSet(live *manifest.Live) bool { return live.GetKind() == argo.SetKind.Kind }

var errTimeout = errors.New("--timeout has passed")

// move sets the step's outcome. Until the marks are written, any error is a refusal.
func (m *mover) move(ctx context.Context, step *Step, live *manifest.Live) {
	ctx, cancel := context.WithTimeoutCause(ctx, m.Timeout, errTimeout)
	defer cancel()
	step.Outcome = Refused
	err := m.try(ctx, step, live)
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		err = errors.Join(cause, err)
	}
	step.Problems = messages(err)
}

func (m *mover) try(ctx context.Context, step *Step, live *manifest.Live) error {
	current, err := m.read(ctx, live)
	if err != nil {
		return err
	}
	if current.isMarked() != m.Back {
		return m.resume(ctx, step, live, current)
	}
	if err := m.checkWriter(ctx, current, m.cluster.Parent(live)); err != nil {
		return err
	}
	if isSet(live) {
		return m.set(ctx, step, live, current)
	}
	return m.application(ctx, step, live)
}

// resume passes over what has its marks, once the comparison that an earlier move asked for has been made. Until then
// perhaps neither tool serves it.
func (m *mover) resume(ctx context.Context, step *Step, live *manifest.Live, current object) error {
	request := argo.RefreshAnnotation
	if isSet(live) {
		request = argo.SetRefreshAnnotation
	}
	isAnswered := func(o object) bool {
		return isSet(live) && m.Back || !slices.Contains(o.managers("metadata", "annotations", request), FieldManager)
	}
	step.Outcome = Unchanged
	if isAnswered(current) {
		return nil
	}
	unanswered := fmt.Errorf("an earlier move changed its marks, and %s has not compared it since", m.tool())
	if m.DryRun {
		step.Outcome = Failed
		return unanswered
	}
	err := poll(ctx, func() (bool, error) {
		current, err := m.read(ctx, live)
		return isAnswered(current), err
	})
	if err != nil {
		step.Outcome = Failed
		return errors.Join(err, unanswered)
	}
	return nil
}

func messages(err error) (texts []string) {
	if joined, is := err.(interface{ Unwrap() []error }); is {
		for _, each := range joined.Unwrap() {
			texts = append(texts, messages(each)...)
		}
	} else if err != nil {
		texts = append(texts, err.Error())
	}
	return texts
}

// admit turns a verdict into the reasons to refuse a move, and its other notes into the step's.
func (m *mover) admit(step *Step, verdict *check.App) error {
	var reasons []error
	for _, note := range verdict.Notes {
		if stopsMove(note.Cause, verdict.FirstSync) && !m.Force {
			reasons = append(reasons, fmt.Errorf("%s [%s]", note.Message, note.Cause))
		} else {
			step.note("%s [%s]", note.Message, note.Cause)
		}
	}
	if reasons != nil {
		step.note("--force moves it all the same")
	}
	return errors.Join(reasons...)
}

// stopsMove reports whether a note means that the move itself may change something.
func stopsMove(cause check.Cause, first *check.Sync) bool {
	switch cause {
	case check.FirstSync:
		return first.Automatic
	case check.StatusChanges, check.SetChanges, check.RollingSync:
		return true
	default:
		return cause.Verdict() != check.Differs
	}
}

// poll repeats a look until it says that it is done, or fails.
func poll(ctx context.Context, look func() (done bool, err error)) error {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if done, err := look(); ctx.Err() == nil && (done || err != nil) {
			return err
		}
		if kube.Sleep(ctx, pause) != nil {
			return context.Cause(ctx)
		}
	}
}
