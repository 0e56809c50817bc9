// Package plan decides what an operation does and in which order. It is pure: manifests, live objects
// and earlier state go in, and a graph of steps comes out, with a reason on each edge.
package plan

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"foresail.dev/foresail/internal/manifest"
)

// Plan is a graph of steps. Each step comes after all that it needs.
type Plan struct {
	Steps []*Step `json:"steps"`
	// Kept lists what is no longer wanted but stays, and why.
	Kept     []Kept   `json:"kept,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Hints are dependencies that may exist but cannot be inferred safely.
	Hints []string `json:"hints,omitempty"`

	// OnFailure and IdleHooks are set only in a plan that is shown and not run. See AddOtherHooks.
	OnFailure []*Step    `json:"onFailure,omitempty"`
	IdleHooks []IdleHook `json:"idleHooks,omitempty"`
}

// IdleHook is a hook that an operation does not run.
type IdleHook struct {
	Key manifest.Key `json:"object"`
	// Runs has its Argo CD phases and Helm events.
	Runs []string `json:"runs"`
}

// Phase is a part of an operation.
type Phase string

// The phases.
const (
	PreSync    Phase = "PreSync"
	Sync       Phase = "Sync"
	PostSync   Phase = "PostSync"
	SyncFail   Phase = "SyncFail"
	PreDelete  Phase = "PreDelete"
	PostDelete Phase = "PostDelete"
	Test       Phase = "Test"
	Removal    Phase = "Removal"
	Cleanup    Phase = "Cleanup"
)

// Action is what a step does.
type Action string

// The actions.
const (
	// Apply creates an object or updates it in place.
	Apply Action = "apply"
	// RunHook creates a hook anew, once per operation, and waits for its result.
	RunHook Action = "hook"
	// AwaitSecret waits until a producer's Secret is current.
	AwaitSecret Action = "await-secret"
	// AwaitObject waits until an object that the operation does not write is healthy.
	AwaitObject Action = "await"
	// Barrier does nothing. It joins many edges into one.
	Barrier Action = "barrier"
	// Delete prunes or deletes an object.
	Delete Action = "delete"
	// SettleHook lets a running hook end, and stops one that never started.
	SettleHook Action = "settle-hook"
	// StopHook stops a running hook.
	StopHook Action = "stop-hook"
	// DeleteHook carries out a hook's delete policy.
	DeleteHook Action = "delete-hook"
	// ExpireHook gives a finished Job its TTL.
	ExpireHook Action = "expire-hook"
	// Restore puts back an object that was updated early.
	Restore Action = "restore"
)

// Change is what an Apply step is expected to do.
type Change string

// The changes.
const (
	Create    Change = "create"
	Update    Change = "update"
	Unchanged Change = "unchanged"
	Recreate  Change = "recreate"
)

// Milestone is how far a step must have come.
type Milestone string

// The milestones.
const (
	// Applied means written; for a CRD, established.
	Applied Milestone = "applied"
	// Ready means healthy at the generation just applied; for a hook, complete.
	Ready Milestone = "ready"
)

// Cause is the sort of rule that made an edge.
type Cause string

// The causes.
const (
	ByWave      Cause = "wave"
	ByReference Cause = "reference"
	ByDependsOn Cause = "depends-on"
	// ByConvention is an order that other tools keep, such as Helm's for hooks of equal weight.
	ByConvention Cause = "habit"
)

// Edge holds a step back until another has reached a milestone.
type Edge struct {
	Step  string    `json:"step"`
	Until Milestone `json:"until"`
	Cause Cause     `json:"cause"`
	// Reason completes "NEEDED: before STEP, ...", as in "which runs as it".
	Reason string `json:"reason"`
}

// Step is one node of a plan.
type Step struct {
	ID      string       `json:"id"`
	Action  Action       `json:"action"`
	Key     manifest.Key `json:"object,omitzero"`
	Version string       `json:"version,omitempty"`
	// Title names a barrier.
	Title string `json:"title,omitempty"`
	// Phase and Wave say where the step runs, which for an early one is not where it was written.
	Phase  Phase  `json:"phase"`
	Wave   int    `json:"wave"`
	Hook   bool   `json:"hook,omitempty"`
	Change Change `json:"change,omitempty"`
	Needs  []Edge `json:"needs,omitempty"`

	// Early marks an object that was moved ahead of its own wave.
	Early bool `json:"early,omitempty"`
	// Reversible objects are copied before the write, and put back if the operation fails.
	Reversible bool `json:"reversible,omitempty"`
	// InPlace forbids an Apply step to recreate its object after all.
	InPlace bool `json:"-"`
	// Readers are the running workloads that may see an early change.
	Readers []string `json:"readers,omitempty"`
	// Opens lists, on a barrier, the early objects whose own wave begins after it.
	Opens []manifest.Key `json:"opens,omitempty"`

	// Await says that the step lasts until its object is ready. Gates says that another step waits for that.
	Await bool `json:"await,omitempty"`
	Gates bool `json:"gates,omitempty"`
	// MayRest says that the object counts as ready while it is suspended, although it gates.
	MayRest bool `json:"-"`
	// Settle marks a ServiceAccount that an identity webhook must have seen before a hook runs as it.
	Settle bool `json:"settle,omitempty"`
	// NewKind says that the kind, or its schema, may not be served yet when the step starts.
	NewKind bool `json:"newKind,omitempty"`

	// Producer and Keys say what an AwaitSecret step waits for.
	Producer *Target  `json:"producer,omitempty"`
	Keys     []string `json:"keys,omitempty"`
	// Refreshes says that a change of the producer is meant to change the Secret, as that of a database is not.
	Refreshes bool `json:"-"`
	// Unprovided lists the Secrets and ConfigMaps that a hook needs, and that no step before it is known to make.
	Unprovided []manifest.Key `json:"-"`

	// UID is the precondition of a deletion.
	UID         string `json:"uid,omitempty"`
	Propagation string `json:"propagation,omitempty"`
	// Confirm holds a deletion until someone approves it.
	Confirm bool `json:"confirm,omitempty"`
	// UnlessUsed leaves the object while a running pod refers to it.
	UnlessUsed bool `json:"unlessUsed,omitempty"`
	// Owned lists the objects that the app ships and that the garbage collector would delete with this one.
	Owned []Target `json:"-"`
	// Deletion is what the runner holds against the object again, just before it deletes or recreates it.
	Deletion *Deletion `json:"-"`
	// Run is the step of the hook run that a clean-up step is about.
	Run string `json:"run,omitempty"`

	// Resource is the manifest of an Apply or RunHook step. It is no part of the plan's JSON: it may be a Secret.
	Resource *Resource `json:"-"`
}

// Target is an object with the version to ask for. An empty version means the preferred one.
type Target struct {
	manifest.Key
	Version string `json:"version,omitempty"`
}

// GVK returns the target's type.
func (t Target) GVK() schema.GroupVersionKind { return t.GroupKind().WithVersion(t.Version) }

// Target returns the step's object.
func (s *Step) Target() Target { return Target{s.Key, s.Version} }

// String names the step for people.
func (s *Step) String() string {
	if s.Action == Barrier {
		return s.Title
	}
	return s.Key.String()
}

// Stage names the phase and wave that the step runs in.
func (s *Step) Stage() string { return stage{s.Phase, s.Wave}.String() }

// Before reports whether the step runs in an earlier phase or wave than another.
func (s *Step) Before(o *Step) bool { return stage{s.Phase, s.Wave}.before(stage{o.Phase, o.Wave}) }

// Writes reports whether the step is expected to create or update its object.
func (s *Step) Writes() bool {
	return s.Action == RunHook || s.Action == Apply && s.Change != Unchanged
}

type stage struct {
	phase Phase
	wave  int
}

func (s stage) String() string {
	if s.wave == 0 {
		return string(s.phase)
	}
	return fmt.Sprintf("%s wave %d", s.phase, s.wave)
}

func (s stage) compare(o stage) int {
	rank := func(p Phase) int {
		switch p {
		case Sync:
			return 1
		case PostSync:
			return 2
		}
		return 0
	}
	switch {
	case s.phase != o.phase:
		return rank(s.phase) - rank(o.phase)
	case s.wave < o.wave:
		return -1
	case s.wave > o.wave:
		return 1
	}
	return 0
}

func (s stage) before(o stage) bool { return s.compare(o) < 0 }
