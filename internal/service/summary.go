package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// Operation is an operation as people are shown it. One that only an Application's status tells of has no ID.
type Operation struct {
	ID       string        `json:"id"`
	Kind     state.Kind    `json:"kind"`
	Release  int           `json:"release,omitempty"`
	Outcome  state.Outcome `json:"outcome"`
	Message  string        `json:"message,omitempty"`
	Source   string        `json:"source,omitempty"`
	Revision string        `json:"revision,omitempty"`
	By       string        `json:"by,omitempty"`
	Started  time.Time     `json:"startedAt"`
	Finished time.Time     `json:"finishedAt,omitzero"`
	DryRun   bool          `json:"dryRun,omitempty"`
	// TerminatedBy names who asked for its termination, if that is known.
	TerminatedBy string `json:"terminatedBy,omitempty"`
}

// Summary is an app's row in a list.
type Summary struct {
	ID
	// Sync and Health are empty until the app has been compared.
	Sync    engine.SyncStatus `json:"sync,omitempty"`
	Health  health.Status     `json:"health,omitempty"`
	Release int               `json:"release"`
	// Target is the namespace that the app's objects go to, and Cluster is empty for the one that holds the app.
	Target  string `json:"target,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	Project string `json:"project,omitempty"`
	Source  string `json:"source,omitempty"`
	// Revision is what the source stands at, and Deployed what the cluster runs. A dry run changes neither.
	Revision string `json:"revision,omitempty"`
	Deployed string `json:"deployedRevision,omitempty"`
	// WhyWaiting says why the cluster does not run what the source has, if it does not.
	WhyWaiting string `json:"whyWaiting,omitempty"`
	AutoSync   bool   `json:"autoSync,omitempty"`
	// Pending is what the controller has been asked for and has not begun: an operation, a refresh or a deletion.
	Pending    string   `json:"pending,omitempty"`
	Conditions []string `json:"conditions,omitempty"`
	// Operation is the current or last one.
	Operation *Operation        `json:"operation,omitempty"`
	Labels    map[string]string `json:"-"`

	// Set names the ApplicationSet that owns the Application.
	Set string `json:"applicationSet,omitempty"`

	// Unfinished names the operation that a terminate would end, for engine.Options.Only.
	Unfinished string `json:"-"`
	// Spec is an Application's SpecDigest, and Outdated says that its status is about an earlier spec.
	Spec     string `json:"-"`
	Outdated bool   `json:"-"`

	conditionTypes []string
}

// ConditionTypes returns the type of each of the Conditions.
func (s Summary) ConditionTypes() []string { return s.conditionTypes }

func (s *Summary) addCondition(kind, message string) {
	s.Conditions = append(s.Conditions, kind+": "+message)
	s.conditionTypes = append(s.conditionTypes, kind)
}

// Running reports whether an operation is under way.
func (s Summary) Running() bool { return s.Operation != nil && s.Operation.Outcome == state.Running }

// Describe returns what is shown of one of the app's journalled operations.
func (s Summary) Describe(op *state.Operation) Operation {
	if s.Operation != nil && s.Operation.ID == op.ID {
		return *s.Operation // it knows whether the process is still there
	}
	return Operation{
		ID:       op.ID,
		Kind:     op.Kind,
		Release:  op.Release,
		Outcome:  op.Outcome,
		Message:  op.Message,
		Source:   op.Source,
		Revision: op.Revision,
		By:       op.By,
		Started:  op.StartedAt,
		Finished: op.FinishedAt,

		TerminatedBy: op.TerminatedBy,
	}
}

// Waiting returns the revision that has yet to be synced, or "".
func (s Summary) Waiting() string {
	if s.Revision == s.Deployed {
		return ""
	}
	return s.Revision
}

// Compare orders summaries by namespace and name.
func (s Summary) Compare(o Summary) int {
	return cmp.Or(cmp.Compare(s.Namespace, o.Namespace), cmp.Compare(s.Name, o.Name), cmp.Compare(s.Kind, o.Kind))
}

// summarizeState leaves out sync state and health. An operation whose process is gone shows as interrupted.
func summarizeState(ctx context.Context, kept *store.Store, st *state.State) Summary {
	asked := engine.LastAsked(st)
	s := Summary{
		ID:       ID{CommandLine, kept.Namespace(), st.Name},
		Release:  st.Releases,
		Target:   st.Namespace,
		Source:   asked.Source,
		Revision: asked.Revision,
	}
	if released := st.Find(func(op *state.Operation) bool { return op.Release > 0 }); released != nil {
		s.Deployed = released.Revision
	}
	if all := st.Operations(); len(all) > 0 {
		s.Operation = new(s.Describe(all[0]))
	}
	if st.Current != nil {
		s.Unfinished = st.Current.ID
	}
	owed := st.Owed()
	if s.Running() {
		// If the Lease cannot be read, the operation counts as running.
		if holder, err := kept.Holder(ctx); err == nil && holder == "" {
			s.Operation.Outcome = state.Interrupted
			s.Operation.Message = "its process is gone; run it again to resume, or terminate it"
			owed = st.OwedIfStopped()
		}
	}
	for _, work := range owed {
		s.addCondition(argo.UnfinishedWarning, work.String())
	}
	if failed := failedOperation(s.Operation); failed != nil && s.Waiting() != "" {
		s.WhyWaiting = describeFailure(failed)
	} else if s.Running() && s.Waiting() != "" {
		s.WhyWaiting = "its " + string(s.Operation.Kind) + " is running"
	}
	return s
}

func summarizeApplication(app *argo.Application) Summary {
	spec, status := app.Spec, app.Status
	s := Summary{
		ID:       ID{Application, app.Namespace, app.Name},
		Sync:     engine.SyncStatus(status.Sync.Status),
		Health:   health.Status(status.Health.Status),
		Target:   spec.Destination.Namespace,
		Cluster:  RemoteCluster(spec.Destination),
		Project:  argo.ProjectName(spec.Project),
		Source:   describeSources(spec.AllSources()),
		Revision: joinRevisions(status.Sync.AllRevisions()),
		Deployed: joinRevisions(deployedRevisions(status)),
		Pending:  pendingOf(app),
		AutoSync: spec.Automation() != nil,
		Labels:   app.Labels,

		Set:        setOf(app),
		Unfinished: unfinishedOf(app),
		Spec:       app.SpecDigest(),
		Outdated:   status.Sync.Status != "" && !app.Compared(),
	}
	for _, condition := range status.Conditions {
		s.addCondition(condition.Type, condition.Message)
	}
	if status.OperationState != nil {
		s.Operation = describeState(status.OperationState)
		s.Operation.Source = s.Source
	}
	if s.Waiting() != "" || s.Sync == engine.OutOfSync || status.AwaitsRelease() {
		s.WhyWaiting = whyWaiting(app, s)
	}
	return s
}

// deployedRevisions returns the revisions whose manifests the cluster runs, as far as a status tells.
func deployedRevisions(status argo.Status) []string {
	last := status.OperationState
	switch {
	case status.Sync.Status == argo.Synced && !last.Running() && !status.AwaitsRelease():
		return status.Sync.AllRevisions()
	case len(status.History) > 0:
		return status.History[len(status.History)-1].AllRevisions()
	case last != nil && last.Phase == argo.PhaseSucceeded && last.SyncResult != nil && last.Operation.IsFullSync():
		return last.SyncResult.AllRevisions()
	}
	return nil
}

func pendingOf(app *argo.Application) string {
	shown := app.Status.OperationState
	switch {
	case app.DeletionTimestamp != nil:
		return string(state.Delete)
	case app.Operation != nil && (!shown.Running() || !argo.Equal(shown.Operation, *app.Operation)):
		return string(kindOf(app.Operation))
	case app.Annotations[argo.RefreshAnnotation] != "":
		return "refresh"
	}
	return ""
}

func describeState(s *argo.OperationState) *Operation {
	op := &Operation{
		Kind:    kindOf(&s.Operation),
		Outcome: outcomeOf(s),
		Message: s.Message,
		By:      s.Operation.InitiatedBy.Username,
		Started: s.StartedAt.UTC(),
		DryRun:  s.Operation.IsDryRun(),

		TerminatedBy: s.TerminatedBy(),
	}
	if s.Operation.InitiatedBy.Automated {
		op.By = "auto-sync"
	}
	if s.FinishedAt != nil {
		op.Finished = s.FinishedAt.UTC()
	}
	if s.SyncResult != nil {
		op.Revision = joinRevisions(s.SyncResult.AllRevisions())
	}
	return op
}

func kindOf(op *argo.Operation) state.Kind {
	switch {
	case op.IsRollback():
		return state.Rollback
	case op.IsTest():
		return state.Test
	}
	return state.Sync
}

func outcomeOf(s *argo.OperationState) state.Outcome {
	switch s.Phase {
	case argo.PhaseSucceeded:
		return state.Succeeded
	case argo.PhaseFailed, argo.PhaseError:
		if s.Terminated() {
			return state.Terminated
		}
		return state.Failed
	}
	return state.Running
}

func joinRevisions(revisions []string) string { return strings.Join(revisions, ",") }

// RemoteCluster names a destination's cluster, unless it is the one that holds the Application.
func RemoteCluster(to argo.Destination) string {
	name := cmp.Or(to.Name, to.Server)
	if name != "in-cluster" && strings.TrimSuffix(name, "/") != "https://kubernetes.default.svc" {
		return name
	}
	return ""
}

func describeSources(sources []argo.Source) string {
	texts := make([]string, len(sources))
	for i, src := range sources {
		parts := []string{source.Redact(src.RepoURL), src.Chart, src.Path}
		texts[i] = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
	}
	return strings.Join(texts, ", ")
}
