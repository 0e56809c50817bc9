// Package event is the one stream that an operation reports through, and what can be read from it.
package event

import (
	"time"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// Type says which fields of an event are set.
type Type string

// The types of event.
const (
	// Planned carries a plan that is about to run. An operation may run several: retries, SyncFail hooks, clean-up.
	Planned Type = "plan"
	// Stepped says that a step's status or message changed.
	Stepped Type = "step"
	// Logged carries a line of a hook's log.
	Logged  Type = "log"
	Warning Type = "warning"
	// Note is news of the operation as a whole, such as a wait for the lock.
	Note Type = "note"
	// Explained carries the cause of a wait for health. The operation's caller adds it, as it holds log lines.
	Explained Type = "cause"
	// Ended carries the result, and comes last.
	Ended Type = "result"
)

// Status is where a step stands.
type Status string

// The statuses.
const (
	Pending Status = "pending"
	Running Status = "running"
	Waiting Status = "waiting"
	Done    Status = "done"
	Failed  Status = "failed"
	// Stopped steps were cut short, or never started, because the operation ended.
	Stopped Status = "stopped"
	// Unknown is a hook that outlived its operation, and whose result cannot be read.
	Unknown Status = "unknown"
)

// Effect is what a step did to its object.
type Effect string

// The effects.
const (
	Created   Effect = "created"
	Updated   Effect = "updated"
	Unchanged Effect = "unchanged"
	Recreated Effect = "recreated"
	Ran       Effect = "ran"
	Deleted   Effect = "deleted"
	Kept      Effect = "kept"
	Restored  Effect = "restored"
)

// Wait is what a waiting step waits for, where a caller may act on it.
type Wait string

// The waits.
const (
	// HookStarting is a hook that nothing is seen to hold up, but none of whose containers runs yet.
	HookStarting Wait = "hook-starting"
	// HookRunning is a hook that is doing its work.
	HookRunning Wait = "hook-running"
	// Approval is a deletion marked confirm.
	Approval Wait = "approval"
	// Failing is an object that reports a fault, or whose pods do. The step waits in case that passes.
	Failing Wait = "failing"
	// Health goes with a note, and says that only the health of the whole app is waited for.
	Health Wait = "health"
)

// Event is one piece of news. It never holds a Secret's value.
type Event struct {
	Time    time.Time    `json:"time"`
	Type    Type         `json:"type"`
	Step    string       `json:"step,omitempty"`
	Object  manifest.Key `json:"object,omitzero"`
	Status  Status       `json:"status,omitempty"`
	Effect  Effect       `json:"effect,omitempty"`
	Message string       `json:"message,omitempty"`
	Wait    Wait         `json:"wait,omitempty"`
	// KeptBecause goes with the effect Kept.
	KeptBecause plan.KeepCause `json:"keptBecause,omitempty"`
	// HookSucceeded says that a hook that does work has succeeded, just now or before the operation was resumed.
	HookSucceeded bool `json:"hookSucceeded,omitempty"`
	// Retry numbers the retry that a note announces, and RetryAt is when that begins.
	Retry   int        `json:"retry,omitempty"`
	RetryAt time.Time  `json:"retryAt,omitzero"`
	Plan    *plan.Plan `json:"plan,omitempty"`
	Result  *Result    `json:"result,omitempty"`
	Cause   *Cause     `json:"cause,omitempty"`
}

// Result is how an operation ended.
type Result struct {
	Kind state.Kind `json:"kind"`
	// Operation is empty if it ended before anything was written.
	Operation string        `json:"operation,omitempty"`
	Outcome   state.Outcome `json:"outcome"`
	// Message gives the cause of a failure. It holds no log lines, so it may go to readers who may not see logs.
	Message  string `json:"message,omitempty"`
	Release  int    `json:"release,omitempty"`
	Revision string `json:"revision,omitempty"`
	Retries  int    `json:"retries,omitempty"`
	// Changes lists what was done, but for unchanged objects, which are counted.
	Changes   []Change `json:"changes,omitempty"`
	Unchanged int      `json:"unchanged"`
	// NotDone lists the objects that were still to be written or deleted.
	NotDone []manifest.Key `json:"notDone,omitempty"`
	Notes   []string       `json:"notes,omitempty"`
	// Owed is what the operation leaves undone, to be tried again.
	Owed []state.Owed `json:"owed,omitempty"`
	// LogTail holds the last lines of the hook that failed.
	LogTail []string `json:"logTail,omitempty"`
	Seconds float64  `json:"seconds"`
}

// Succeeded reports whether the operation did.
func (r *Result) Succeeded() bool { return r.Outcome == state.Succeeded }

// Change is what an operation did to one object.
type Change struct {
	Object manifest.Key `json:"object"`
	Effect Effect       `json:"effect"`
	Detail string       `json:"detail,omitempty"`
	// KeptBecause goes with the effect Kept.
	KeptBecause plan.KeepCause `json:"keptBecause,omitempty"`
}
