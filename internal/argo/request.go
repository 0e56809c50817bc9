package argo

import "cmp"

// The names in an operation's info that make it something other than a sync.
const (
	// InfoRollback holds the number of the release to go back to, or 0 for the previous one.
	InfoRollback = "foresail.dev/rollback"
	// InfoTest, set to true, runs the Helm test hooks.
	InfoTest = "foresail.dev/test"
	// InfoRequest is a caller's own mark, by which it knows its operation again.
	InfoRequest = "foresail.dev/request"
)

// The marks on an Application with which others ask the controller for something.
const (
	RefreshAnnotation          = "argocd.argoproj.io/refresh"
	DeletionApprovedAnnotation = "argocd.argoproj.io/deletion-approved"
	// ResourcesFinalizer makes a deletion cascade. It may end in /foreground or /background.
	ResourcesFinalizer = "resources-finalizer.argocd.argoproj.io"
)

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

// The marks on an Application that steer the controller.
const (
	SkipAnnotation          = "argocd.argoproj.io/skip-reconcile"
	GeneratePathsAnnotation = "argocd.argoproj.io/manifest-generate-paths"
	ManagedAnnotation       = "foresail.dev/managed"
	PatchesAnnotation       = "foresail.dev/patches"
)

// Running reports whether the operation has begun and not ended. A nil state has not.
func (s *OperationState) Running() bool {
	return s != nil && (s.Phase == PhaseRunning || s.Phase == PhaseTerminating)
}

// ProjectName returns the project that a spec's project field means.
func ProjectName(field string) string { return cmp.Or(field, "default") }

// Automation returns the policy for automatic syncs, or nil if they are off.
func (s Spec) Automation() *Automated {
	if p := s.SyncPolicy; p != nil && p.Automated != nil && (p.Automated.Enabled == nil || *p.Automated.Enabled) {
		return p.Automated
	}
	return nil
}
