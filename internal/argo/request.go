package argo

import (
	"cmp"
	"slices"
	"strings"
)

// The names in an operation's info that Foresail gives a meaning.
const (
	// InfoRollback holds the number of the release to go back to, or 0 for the previous one.
	InfoRollback = "foresail.dev/rollback"
	// InfoTest, set to true, runs the Helm test hooks.
	InfoTest = "foresail.dev/test"
	// InfoRequest is a caller's own mark, by which it knows its operation again.
	InfoRequest = "foresail.dev/request"
	// InfoApproved, set to true, approves this operation's deletions that are marked confirm.
	InfoApproved = "foresail.dev/approved"
	// InfoConfirmed holds, as JSON, what someone was shown of this operation. It may do nothing else.
	InfoConfirmed = "foresail.dev/confirmed"
	// InfoAttempt digests all that an automatic sync was decided on.
	InfoAttempt = "foresail.dev/attempt"
	// InfoResumes names the request of an interrupted operation that this one goes on with.
	InfoResumes = "foresail.dev/resumes"
	// InfoRollout marks a sync that an ApplicationSet started, and digests what it rolls out.
	InfoRollout = "foresail.dev/rollout"
	// InfoRolledBackFrom holds the Target that a rollback leaves, which a RollingSync must not bring back.
	InfoRolledBackFrom = "foresail.dev/rolled-back-from"
)

// The annotations of an Application that the controller reads.
const (
	RefreshAnnotation          = "argocd.argoproj.io/refresh"
	DeletionApprovedAnnotation = "argocd.argoproj.io/deletion-approved"
	SkipAnnotation             = "argocd.argoproj.io/skip-reconcile"
	GeneratePathsAnnotation    = "argocd.argoproj.io/manifest-generate-paths"
	MigrationManagerAnnotation = "argocd.argoproj.io/client-side-apply-migration-manager"
	ManagedAnnotation          = "foresail.dev/managed"
	DeleteHooksRanAnnotation   = "foresail.dev/delete-hooks-ran"
	PatchesAnnotation          = "foresail.dev/patches"
	// TerminatorAnnotation goes with the phase Terminating, and names who set that. It lasts until the operation ends.
	TerminatorAnnotation = "foresail.dev/terminated-by"
)

// The values of RefreshAnnotation.
const (
	RefreshNormal = "normal"
	RefreshHard   = "hard"
)

// Argo CD's finalizers. Foresail uses the same, so that an app can go back.
const (
	// ResourcesFinalizer makes a deletion cascade. It may end in /foreground or /background.
	ResourcesFinalizer  = "resources-finalizer.argocd.argoproj.io"
	PreDeleteFinalizer  = "pre-delete-finalizer.argocd.argoproj.io"
	PostDeleteFinalizer = "post-delete-finalizer.argocd.argoproj.io"
)

// IsFinalizer returns a test for some finalizers, each with or without a suffix after a slash.
func IsFinalizer(names ...string) func(string) bool {
	return func(finalizer string) bool {
		name, _, _ := strings.Cut(finalizer, "/")
		return slices.Contains(names, name)
	}
}

// IsOwnFinalizer reports whether a finalizer is one that the controller removes.
var IsOwnFinalizer = IsFinalizer(ResourcesFinalizer, PreDeleteFinalizer, PostDeleteFinalizer)

// InstanceName is an Application's name in tracking ids and in the state.
func InstanceName(namespace, name, controllerNamespace string) string {
	if namespace == controllerNamespace {
		return name
	}
	return namespace + "_" + name
}

// InfoValue returns one entry of the operation's info, or "".
func (o *Operation) InfoValue(name string) string {
	for _, info := range o.Info {
		if info.Name == name {
			return info.Value
		}
	}
	return ""
}

// SyncChoices returns the operation's sync field, which is empty if it has none.
func (o *Operation) SyncChoices() SyncOperation { return *cmp.Or(o.Sync, &SyncOperation{}) }

// IsRollback reports whether the operation asks for a rollback.
func (o *Operation) IsRollback() bool { return o.InfoValue(InfoRollback) != "" }

// IsTest reports whether the operation asks for Helm's tests.
func (o *Operation) IsTest() bool { return o.InfoValue(InfoTest) != "" }

// IsDryRun reports whether the operation is to change nothing.
func (o *Operation) IsDryRun() bool { return o.SyncChoices().DryRun }

// IsFullSync reports whether the operation really syncs the whole app.
func (o *Operation) IsFullSync() bool {
	return o.Sync != nil && !o.Sync.DryRun && len(o.Sync.Resources) == 0 && !o.IsRollback() && !o.IsTest()
}

// Running reports whether the operation has begun and not ended. A nil state has not.
func (s *OperationState) Running() bool {
	return s != nil && (s.Phase == PhaseRunning || s.Phase == PhaseTerminating)
}

// terminatedMessage starts the message of an operation that ended on request. Argo CD's status has no other sign of
// that, and the operation in it must stay as it was asked for: callers know theirs by comparing it.
const terminatedMessage = "Operation terminated"

// Terminated reports whether the operation ended on request. Its phase is Failed, as in Argo CD.
func (s *OperationState) Terminated() bool { return strings.HasPrefix(s.Message, terminatedMessage) }

// TerminatedBy returns who asked for the termination, or "" if the message names nobody.
func (s *OperationState) TerminatedBy() string {
	rest, named := strings.CutPrefix(s.Message, terminatedMessage+" by ")
	if !named {
		return ""
	}
	name, _, _ := strings.Cut(rest, "; ")
	return name
}

// Idle reports whether the Application has no operation, whether asked for, running or waiting to be resumed.
func (a *Application) Idle() bool { return a.Operation == nil && !a.Status.OperationState.Running() }

// ProjectName returns the project that a spec's project field means.
func ProjectName(field string) string { return cmp.Or(field, "default") }

// Policy returns the sync policy, which is empty if the spec has none.
func (s Spec) Policy() SyncPolicy { return *cmp.Or(s.SyncPolicy, &SyncPolicy{}) }

// Automation returns the policy for automatic syncs, or nil if they are off.
func (s Spec) Automation() *Automated {
	automated := s.Policy().Automated
	if automated == nil || automated.Enabled != nil && !*automated.Enabled {
		return nil
	}
	return automated
}
