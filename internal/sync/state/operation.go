package state

import (
	"slices"
	"time"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/repo/files"
)

// Kind is what an operation was asked to do.
type Kind string

// The kinds of operation.
const (
	Sync     Kind = "sync"
	Rollback Kind = "rollback"
	Test     Kind = "test"
	Delete   Kind = "delete"
)

// Outcome is how an operation or a hook stands.
type Outcome string

// The outcomes.
const (
	Running    Outcome = "Running"
	Succeeded  Outcome = "Succeeded"
	Failed     Outcome = "Failed"
	Terminated Outcome = "Terminated"
	// Interrupted is an operation that timed out or was cancelled, and can be resumed.
	Interrupted Outcome = "Interrupted"
	// Superseded is an operation that a different one took over from.
	Superseded Outcome = "Superseded"
	// Unknown is a hook that vanished before its result was read.
	Unknown Outcome = "Unknown"
)

// Operation is the journal of one sync, rollback, test or deletion.
type Operation struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Request is the caller's name for what it asked, if it gave one. Only the same request resumes an operation.
	Request string `json:"request,omitempty"`
	// Release numbers the successful full syncs and rollbacks, from 1.
	Release  int    `json:"release,omitempty"`
	Source   string `json:"source,omitempty"`
	Revision string `json:"revision,omitempty"`
	// Inputs digests all that went into the render. It stays the same when a chart renders random values.
	Inputs string `json:"inputs,omitempty"`
	// OwnInputs digests only the app's own files and parameters. It is empty if they are not known.
	OwnInputs string `json:"ownInputs,omitempty"`
	// Trace is what the render has read. Only the newest operation with manifests keeps it.
	Trace *Trace `json:"trace,omitempty"`
	// InPlaceOf is, for a rollback, the OwnInputs that the app's sources had when it was asked for.
	InPlaceOf string `json:"inPlaceOf,omitempty"`
	Manifests Blob   `json:"manifests,omitempty"`
	// Digest digests the manifests, whatever their order and origin.
	Digest      string   `json:"digest,omitempty"`
	SyncOptions []string `json:"syncOptions,omitempty"`
	// Selection lists the --resource filters of a selective sync.
	Selection []string `json:"selection,omitempty"`
	Upgrade   bool     `json:"upgrade,omitempty"`
	By        string   `json:"by,omitempty"`
	// TerminatedBy names who asked for its termination, if that is known.
	TerminatedBy string `json:"terminatedBy,omitempty"`

	Outcome    Outcome   `json:"outcome"`
	Message    string    `json:"message,omitempty"`
	Retries    int       `json:"retries,omitempty"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	// Progress holds the steps with their states and times, as event.Progress.
	Progress Blob      `json:"progress,omitempty"`
	Hooks    []HookRun `json:"hooks,omitempty"`
	Saved    []Saved   `json:"saved,omitempty"`
	// Intended has, by step, the effect that each write was planned to have, until the operation ends.
	// It is replaced, never changed.
	Intended map[string]string `json:"intended,omitempty"`
	// Unconfirmed has, by UID, when each deletion marked confirm began to wait for its approval.
	Unconfirmed map[string]time.Time `json:"unconfirmed,omitempty"`
	// RollbackTo is the release that a rollback goes back to.
	RollbackTo int `json:"rollbackTo,omitempty"`
	// Removal says how far a deletion, or an earlier try of it, has come with the app's objects.
	Removal Removal `json:"removal,omitempty"`
}

// Trace is all that some manifests were rendered from. Other revisions that match it would give the same ones.
type Trace struct {
	// Request digests the app's parameters and the settings.
	Request string        `json:"request"`
	Sources []files.Trace `json:"sources"`
	// Capabilities digests the cluster's version and kinds, if the render asked for them.
	Capabilities string `json:"capabilities,omitempty"`
	// Plugins names those that could have claimed a source.
	Plugins []string `json:"plugins,omitempty"`
}

// Removal is a stage of an app's deletion. It is empty until the PreDelete hooks have run.
type Removal string

// The stages.
const (
	// RemovalBegun says that some of the app's objects may be gone.
	RemovalBegun Removal = "begun"
	// RemovalDone says that all are, but for those that have to go last.
	RemovalDone Removal = "done"
)

// HookRun is one run of a hook. It is journalled before the object is created, and again with its UID after.
type HookRun struct {
	Step string `json:"step"`
	// Key holds the final name.
	manifest.Key
	Version string `json:"version"`
	Phase   string `json:"phase"`
	// Retry is the attempt that made this run.
	Retry int    `json:"retry,omitempty"`
	UID   string `json:"uid,omitempty"`

	DeleteOnSuccess bool `json:"deleteOnSuccess,omitempty"`
	DeleteOnFailure bool `json:"deleteOnFailure,omitempty"`
	// Generated says that the name is this run's own, so that no later run replaces the object.
	Generated bool `json:"generated,omitempty"`
	// Spared hooks are left running by terminate.
	Spared bool `json:"spared,omitempty"`
	// TTL is a Job's ttlSecondsAfterFinished, held back until its result is saved.
	TTL *int64 `json:"ttl,omitempty"`

	Outcome    Outcome   `json:"outcome"`
	Message    string    `json:"message,omitempty"`
	ExitCode   *int64    `json:"exitCode,omitempty"`
	Events     []string  `json:"events,omitempty"`
	Log        Blob      `json:"log,omitempty"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	// Earlier holds the first and the latest of the runs that this one was started in place of.
	Earlier []HookRun `json:"earlier,omitempty"`
}

// keptRuns bounds a hook's earlier runs, as each has a log.
const keptRuns = 3

// before returns the earlier runs of a run that takes this one's place, or continues it.
func (old HookRun) before(next HookRun) []HookRun {
	runs := old.Earlier
	if old.StartedAt.Equal(next.StartedAt) || old.UID == "" {
		return runs
	}
	old.Earlier = nil
	runs = append(slices.Clone(runs), old)
	if len(runs) > keptRuns {
		return slices.Delete(runs, 1, 2)
	}
	return runs
}

// Saved is the copy of an object from before it was updated early.
type Saved struct {
	manifest.Key
	Version string `json:"version"`
	Copy    Blob   `json:"copy"`
	// Entry is the inventory's entry from then.
	Entry Entry `json:"entry"`
	// Produced is what the early write made. It is empty if the write may not have happened.
	Produced string `json:"produced,omitempty"`
	// Readers are the running workloads that use the object.
	Readers []string `json:"readers,omitempty"`
	// Error is why the last try to put the copy back failed. A sync that applies the object again clears it.
	Error string `json:"error,omitempty"`
}

// Full reports whether the operation is a sync or rollback of the whole app.
func (op *Operation) Full() bool { return op.Digest != "" && op.Selection == nil }

// FullSync is Full without the rollbacks.
func (op *Operation) FullSync() bool { return op.Kind == Sync && op.Full() }

// Hook returns the run of a step.
func (op *Operation) Hook(step string) (HookRun, bool) {
	if i := slices.IndexFunc(op.Hooks, func(run HookRun) bool { return run.Step == step }); i >= 0 {
		return op.Hooks[i], true
	}
	return HookRun{}, false
}

// SetHook records a run, in place of an earlier one of the same step.
func (op *Operation) SetHook(run HookRun) {
	if i := slices.IndexFunc(op.Hooks, func(old HookRun) bool { return old.Step == run.Step }); i >= 0 {
		run.Earlier = op.Hooks[i].before(run)
		op.Hooks[i] = run
		return
	}
	op.Hooks = append(op.Hooks, run)
}

// SavedCopy returns the copy of an object, or nil.
func (op *Operation) SavedCopy(key manifest.Key) *Saved {
	if i := slices.IndexFunc(op.Saved, func(saved Saved) bool { return saved.Key == key }); i >= 0 {
		return &op.Saved[i]
	}
	return nil
}

// Forget drops the copies of objects that will not be put back, and reports whether there were any.
func (op *Operation) Forget(keys ...manifest.Key) bool {
	before := len(op.Saved)
	op.Saved = slices.DeleteFunc(op.Saved, func(saved Saved) bool { return slices.Contains(keys, saved.Key) })
	return len(op.Saved) < before
}

// AwaitApproval records that some deletions wait for an approval. Those that did before keep their time.
func (op *Operation) AwaitApproval(uids []string, now time.Time) {
	if op.Unconfirmed == nil {
		op.Unconfirmed = map[string]time.Time{}
	}
	for _, uid := range uids {
		if _, waiting := op.Unconfirmed[uid]; !waiting {
			op.Unconfirmed[uid] = now
		}
	}
}
