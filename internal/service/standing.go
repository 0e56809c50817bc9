package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// Goal is what a wait is for. In any case it lasts until the app has no operation.
type Goal struct {
	Sync, Health bool
	// Revision is a commit, which may be abbreviated, or a chart's version. It implies Sync.
	Revision string
}

// standing is all that a wait goes by.
type standing struct {
	Summary
	// stale says that the status is not about the spec as it is, or that a refresh is not answered yet.
	stale bool
	// fault is why the app cannot be compared, and refusal why no automatic sync will bring it to its source.
	fault, refusal string
	// unreleased says that a sync is due, though perhaps no object differs.
	unreleased bool
	// failed is the last operation, if that was a sync or rollback that did not succeed.
	failed *Operation
	// symptoms name the objects that are not healthy.
	symptoms []string
	// follows says that Revision comes after the goal's, and refreshed that the wait has asked for a refresh.
	follows, refreshed bool
}

// conditionOf returns the message of the first of some conditions that an Application has, or "".
func conditionOf(app *argo.Application, types ...string) string {
	for _, kind := range types {
		for _, condition := range app.Status.Conditions {
			if condition.Type == kind {
				return cmp.Or(condition.Message, kind)
			}
		}
	}
	return ""
}

// whyWaiting says why the cluster does not run what an Application's source has.
func whyWaiting(app *argo.Application, s Summary) string {
	held := conditionOf(app, argo.InvalidSpecError, argo.ComparisonError,
		argo.SyncError, argo.RolledBackWarning, argo.WaitingWarning, argo.UnreleasedWarning)
	switch op := s.Operation; {
	case s.Running() && op.Kind == state.Sync && op.Revision == s.Revision && !op.DryRun:
		return "its sync is running"
	case s.Running():
		return fmt.Sprintf("the %s before it is still running", op.Kind)
	case app.Operation != nil:
		return "the controller has yet to begin the " + string(kindOf(app.Operation))
	case held != "":
		return held
	case op != nil && op.Outcome != state.Succeeded && op.Revision == s.Revision && !op.DryRun:
		return describeFailure(op)
	case !s.AutoSync:
		return "the app has no automatic syncs"
	}
	return leftByAutoSync(app)
}

func leftByAutoSync(app *argo.Application) string {
	policy := app.Spec.Automation()
	for _, r := range app.Status.Resources {
		switch {
		case r.Status != argo.OutOfSync:
		case r.RequiresPruning && !policy.Prune:
			return r.Key().String() + " has left the source, and automatic syncs do not prune"
		case !r.RequiresPruning && !policy.SelfHeal:
			return r.Key().String() + " was changed in the cluster, and self-heal is off"
		}
	}
	return cmp.Or(conditionOf(app, argo.PruneHeldWarning, argo.UnfinishedWarning), "the controller has yet to act")
}

func describeFailure(op *Operation) string {
	return strings.TrimSuffix(fmt.Sprintf("the %s ended as %s: %s", op.Kind, op.Outcome, op.Message), ": ")
}

func failedOperation(op *Operation) *Operation {
	if op == nil || op.DryRun || op.Kind == state.Test || op.Outcome == state.Succeeded || op.Outcome == state.Running {
		return nil
	}
	return op
}

func (a *applicationApp) standing(ctx context.Context) (standing, error) {
	app, err := a.read(ctx)
	if err != nil {
		return standing{}, err
	}
	s := standing{Summary: summarizeApplication(app), unreleased: app.Status.AwaitsRelease()}
	s.fault = conditionOf(app, argo.InvalidSpecError, argo.ComparisonError)
	s.refusal = conditionOf(app, argo.SyncError, argo.RolledBackWarning)
	s.stale = app.Annotations[argo.RefreshAnnotation] != "" || !app.Compared() && s.fault == ""
	s.failed = failedOperation(s.Operation)
	s.Health, s.symptoms = healthOf(app, nil)
	return s, nil
}

func (a *commandLineApp) standing(ctx context.Context) (standing, error) {
	summary, err := a.Summary(ctx)
	s := standing{Summary: summary, failed: failedOperation(summary.Operation)}
	if err != nil || s.Running() {
		return s, err
	}
	comparison, err := a.Status(ctx)
	if err != nil {
		return s, err
	}
	s.Sync = comparison.Status
	s.Health = comparison.Health
	for _, item := range comparison.Resources {
		if item.Health != health.None && item.Health != health.Healthy {
			s.symptoms = append(s.symptoms, fmt.Sprintf("%s (%s)", item.Key, cmp.Or(item.Message, string(item.Health))))
		}
	}
	return s, nil
}

// isCommit reports whether a revision can be the id of a commit, or the start of one.
func isCommit(revision string) bool {
	return len(revision) >= 4 && strings.Trim(revision, "0123456789abcdef") == ""
}

// names reports whether the goal's revision is one of some, which are separated by commas.
func (g Goal) names(revisions string) bool {
	return g.Revision != "" && slices.ContainsFunc(strings.Split(revisions, ","), func(revision string) bool {
		return revision == g.Revision ||
			isCommit(g.Revision) && isCommit(revision) && strings.HasPrefix(revision, g.Revision)
	})
}

// isSeen reports whether the app has been compared at the goal's revision, or at a later one.
func (g Goal) isSeen(s standing) bool { return g.Revision == "" || g.names(s.Revision) || s.follows }

// isAbout also holds for a failure that a later commit has left standing, as it changed nothing of the app.
func (g Goal) isAbout(op *Operation, s standing) bool {
	return op.Revision == s.Revision || g.names(op.Revision) && s.Sync == engine.Synced
}

// verdict is how a wait stands. The zero value says that the goal is reached.
type verdict struct {
	waitsFor string
	// forHealth says that nothing but health is missing.
	forHealth bool
	failure   error
}

func (g Goal) judge(s standing) verdict {
	switch {
	case s.Running():
		return verdict{waitsFor: "the running " + string(s.Operation.Kind)}
	case s.stale:
		return verdict{waitsFor: "the controller"}
	case s.Pending != "":
		return verdict{waitsFor: "the " + s.Pending + " that was asked for"}
	}
	if g.Sync || g.Revision != "" {
		if v := g.judgeSync(s); v != (verdict{}) {
			return v
		}
	}
	switch {
	case !g.Health, s.Health == health.Healthy, s.Health == health.Suspended, s.Health == health.None:
		return verdict{}
	case s.Health == health.Degraded:
		return verdict{forHealth: true, failure: fmt.Errorf("the app is Degraded: %s", plan.List(s.symptoms))}
	}
	symptoms := cmp.Or(plan.List(s.symptoms), s.fault, "the app is "+string(s.Health))
	return verdict{forHealth: true, waitsFor: "health: " + symptoms}
}

func (g Goal) judgeSync(s standing) verdict {
	seen := g.isSeen(s)
	switch {
	case s.fault != "" && (seen || s.refreshed && s.Revision == ""):
		return verdict{failure: errors.New(s.fault)}
	case !seen:
		at := cmp.Or(s.fault, "the source stands at "+cmp.Or(s.Revision, "no revision yet"))
		return verdict{waitsFor: "the revision " + g.Revision + ": " + at}
	case s.refusal != "":
		return verdict{failure: errors.New(s.refusal)}
	case s.failed != nil && (!s.AutoSync || !s.unreleased) && g.isAbout(s.failed, s):
		return verdict{failure: errors.New(describeFailure(s.failed))}
	case s.Sync != engine.Synced || s.unreleased:
		return verdict{waitsFor: "a sync: " + cmp.Or(s.WhyWaiting, "the app is "+string(s.Sync))}
	}
	return verdict{}
}
