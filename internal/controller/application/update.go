package application

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
)

// An Application must fit in the 1.5 MiB that etcd takes, however large its app.
const (
	maxResources  = 3000
	maxResults    = 2000
	maxTextLength = 4000
	maxLineLength = 300
)

// update is what one reconcile makes of an Application.
type update struct {
	now  time.Time
	live *manifest.Live
	// noticedAt is when live was first seen. It may have waited in its lane since.
	noticedAt time.Time
	// written is the API server's reply, if the update was written.
	written *manifest.Live
	// next is the Application to write, and unreadable why it could be decoded only in part.
	next       *argo.Application
	unreadable error
	// was is the status before the reconcile. Its slices and pointers are replaced, never changed.
	was argo.Status
	// before is the Application's fingerprint as it was read.
	before     string
	conditions []argo.Condition

	// refreshed says that the refresh annotation has been answered.
	refreshed bool
	priority  priority
	// finished says that next has an operation's result. running or ended is that operation's task, if it has one.
	finished       bool
	running, ended *task

	requeueAt time.Time
	// read and poll are set if the sources were looked at, and poll only if they are polled.
	read *lastRead
	poll pollTurn
	// afterWrite holds what to do once the Application is written, and notices what to tell then.
	afterWrite []func()
	notices    []notice
}

func newUpdate(live *manifest.Live, pushed bool) *update {
	u := &update{now: time.Now(), live: live}
	u.noticedAt = u.now
	u.next, u.unreadable = argo.Decode(live.Object)
	u.was = u.next.Status
	u.before = fingerprint(u.next)
	u.requeueAt = u.now.Add(resyncPeriod)
	if pushed || u.refresh() != "" {
		u.priority = highPriority
	}
	return u
}

// fingerprint digests the parts of an Application that a reconcile may change.
func fingerprint(a *argo.Application) string {
	return manifest.Hash([]any{a.Status, a.Operation, a.Annotations, a.Finalizers})
}

// refresh returns the kind of refresh that is asked for, or "".
func (u *update) refresh() string { return u.live.Annotation(argo.RefreshAnnotation) }

// termination is the cause with which a running operation ends, once it is to be terminated.
func (u *update) termination() engine.Termination {
	return engine.Termination{By: u.live.Annotation(argo.TerminatorAnnotation)}
}

// requeue asks for another reconcile no later than a time. The zero time asks for none.
func (u *update) requeue(at time.Time) { u.requeueAt = policy.Earliest(u.requeueAt, at) }

// waits reports whether a backoff still holds, and if so asks for a reconcile at its end.
func (u *update) waits(b policy.Backoff) bool {
	holds := b.Holds(time.Now())
	if holds {
		u.requeue(b.Until)
	}
	return holds
}

func (u *update) then(act func()) { u.afterWrite = append(u.afterWrite, act) }

func (u *update) addCondition(kind, message string) {
	u.conditions = append(u.conditions, argo.Condition{Type: kind, Message: message})
}

// addConditions makes one condition of some messages, or none of none.
func (u *update) addConditions(kind string, messages []string) {
	if len(messages) > 0 {
		u.addCondition(kind, policy.FirstFew(messages))
	}
}

// datedConditions gives each condition the time at which it first appeared.
func (u *update) datedConditions() []argo.Condition {
	conditions := slices.Clone(u.conditions)
	for i := range conditions {
		c := &conditions[i]
		c.Message = truncate(c.Message, maxTextLength)
		c.LastTransitionTime = timestamp()
		old := slices.IndexFunc(u.was.Conditions, func(old argo.Condition) bool { return old.Type == c.Type })
		if old >= 0 && u.was.Conditions[old].LastTransitionTime != nil {
			c.LastTransitionTime = u.was.Conditions[old].LastTransitionTime
		}
	}
	return conditions
}

func (u *update) setHealth(status, message string) {
	since := u.was.Health.LastTransitionTime
	if u.was.Health.Status != status || since == nil {
		since = timestamp()
	}
	u.next.Status.Health = argo.HealthStatus{
		Status:             status,
		Message:            truncate(message, maxTextLength),
		LastTransitionTime: since,
	}
}

func (u *update) setSyncStatus(status string, revisions []string) {
	u.next.Status.Sync = u.next.Spec.StatusAt(status, revisions)
}

// timestamp is the time as a status keeps it.
func timestamp() *metav1.Time { return new(metav1.NewTime(time.Now().Truncate(time.Second))) }

func truncate(text string, length int) string {
	if len(text) > length {
		text = text[:length] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

// shorten cuts a list to a length, and drops the notable items last.
func shorten[T any](items []T, length int, notable func(T) bool) []T {
	if len(items) <= length {
		return items
	}
	first := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !notable(item) })
	return append(first, slices.DeleteFunc(items, notable)...)[:length]
}
