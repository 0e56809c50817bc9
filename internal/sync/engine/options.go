package engine

import (
	"context"
	"errors"
	"time"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/store"
)

// The causes with which an operation's context ends it.
var (
	// ErrTerminated stops running hooks and puts early updates back. Any other cause leaves it resumable.
	ErrTerminated = store.ErrTerminated
	ErrTimeout    = errors.New("timed out")
)

// ErrNoApp says that the cluster has no state of the app.
var ErrNoApp = errors.New("no such app")

// ErrEmpty refuses a sync that would prune because its source renders nothing.
var ErrEmpty = errors.New("the source renders no objects, so this sync would prune the whole app; " +
	"to do that, set allowEmpty (--allow-empty)")

// InputError is a fault of the manifests or options, which no retry fixes.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// Options are common to all operations.
type Options struct {
	// Events hears of all that happens, one event at a time, with the progress so far.
	// It must be quick and keep neither.
	Events func(event.Event, *event.Progress)
	// Request names what was asked. An unfinished operation is resumed only by the same request.
	// Any other supersedes it.
	Request string
	By      string
	// Mark, if set, is the caller's own name for an Application's operation, which Only takes too.
	Mark string
	// Only, if set, limits Terminate to one operation. With any other, the error is ErrChanged.
	Only string
	// Timeout is unlimited if zero. With PauseForHooks it does not count while a hook's pod runs.
	Timeout       time.Duration
	PauseForHooks bool
	// TimeoutFails makes a timeout a failure, with SyncFail hooks and putting back.
	// Otherwise the operation stays resumable.
	TimeoutFails bool
	// Confirm blocks until deletions marked confirm are approved. If it is nil, they are left.
	// They began to wait at since, which a resumed operation remembers. An approval from before then does not count.
	Confirm func(ctx context.Context, since time.Time) error
	// ShippedBy, if set, is asked before any prune, deletion or forced recreation. It may be called concurrently.
	ShippedBy func(context.Context, Leaving) OtherApp
}

// Leaving is an object that is about to be deleted.
type Leaving = plan.Leaving

// OtherApp is an app that ships, or could ship, an object which is about to be deleted.
type OtherApp = plan.OtherApp

// Retry says how a failed sync is tried again. The zero value never does.
type Retry struct {
	// Limit is unbounded if negative.
	Limit int
	// Delay returns the wait before a retry, counted from 1.
	Delay func(retry int) time.Duration
}

// SyncOptions vary a sync.
type SyncOptions struct {
	Options
	// SyncOptions are Argo CD's, as Name=value.
	SyncOptions []string
	Prune       bool
	// AllowEmpty lets a source that renders nothing prune the app's objects.
	AllowEmpty bool
	// Wait makes the sync last until the app is healthy.
	Wait   bool
	DryRun bool
	// Selection holds filters for plan.ParseSelection.
	Selection []string
	NoHooks   bool
	Retry     Retry
	// Careful adds the server's dry run to a small first install that has no hooks to protect.
	Careful bool
	// Force adds Force=true to the sync options, be they SyncOptions or stored ones.
	Force bool
	// Confirmed, if set, is all that the sync may do.
	Confirmed *Confirmed
	// InPlaceOf is stored with a rollback: the OwnInputs of the manifests that it holds back.
	InPlaceOf string
	// NamespaceMetadata is kept on the Namespace of CreateNamespace=true.
	NamespaceMetadata *NamespaceMetadata
	// AwaitApplication, if set, replaces the health wait for a child Application.
	AwaitApplication func(ctx context.Context, child *manifest.Live, waiting func(string)) error
}

// NamespaceMetadata are labels and annotations.
type NamespaceMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}
