package notify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application"
	apppolicy "foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/controller/notify/policy"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/run"
)

// Triggers may read the clock, so they are evaluated again while nothing changes: sooner while a sync waits.
const idlePeriod, waitingPeriod = time.Minute, 10 * time.Second

// reconciler serves the notifications of one Application. Only its own goroutine uses its fields, but for the inbox.
type reconciler struct {
	worker *Worker
	ref    kube.Ref
	uid    types.UID
	inbox  inbox
	// outcomes brings the end of each delivery.
	outcomes chan outcome

	outbox policy.Outbox
	unseen []*manifest.Live
	// last is the newest version that was looked at, and lookAt is when to look at it again, if ever.
	last   *manifest.Live
	lookAt time.Time
	// annotation is the record as it was last read from the API server or written to it. It is nil before that.
	annotation *string
	told       []string
	// counted is how many messages the metrics have as pending.
	counted int
}

func newReconciler(w *Worker, live *manifest.Live) *reconciler {
	return &reconciler{
		worker:   w,
		ref:      application.Type.At(live.GetNamespace(), live.GetName()),
		uid:      live.GetUID(),
		inbox:    inbox{wake: make(chan struct{}, 1)},
		outcomes: make(chan outcome),
	}
}

func (r *reconciler) run() {
	w := r.worker
	defer func() { w.metrics.Pending.Sub(float64(r.counted)) }()
	var failures apppolicy.Backoff
	for w.life.Err() == nil {
		versions, closed := r.inbox.take()
		r.unseen = append(r.unseen, versions...)
		var next time.Time
		// A goroutine of its own gives its deep stack back at once. This one sleeps, as do those of all other apps.
		var turn errgroup.Group
		turn.Go(func() error {
			return run.Recover(func() (err error) {
				next, err = r.reconcile(closed)
				return err
			})
		})
		err := turn.Wait()
		switch {
		case err != nil && w.life.Err() == nil:
			w.log.Error("cannot reconcile notifications", "application", r.name(), "error", err)
			r.unseen = r.unseen[max(0, len(r.unseen)-maxVersions):]
			failures = failures.Next(time.Now())
			next = apppolicy.Earliest(next, failures.Until)
		case err != nil:
		case closed && r.outbox.Queued() == 0:
			return
		default:
			failures = apppolicy.Backoff{}
		}
		r.sleep(next)
	}
	r.finish()
}

// reconcile looks at each unseen version in turn, starts what is due and writes the record.
// It returns when to run again at the latest.
func (r *reconciler) reconcile(closed bool) (next time.Time, err error) {
	w := r.worker
	if len(r.unseen) == 0 && !closed && !r.lookAt.IsZero() && !time.Now().Before(r.lookAt) {
		r.unseen = append(r.unseen, r.last)
	}
	if err := r.lookAtUnseen(closed); err != nil {
		return next, err
	}
	if closed {
		r.lookAt = time.Time{}
	}
	due, next := r.outbox.Start(time.Now())
	for _, m := range due {
		r.deliver(m)
	}
	w.metrics.Pending.Add(float64(r.outbox.Queued() - r.counted))
	r.counted = r.outbox.Queued()
	return apppolicy.Earliest(next, r.lookAt), r.saveRecord(w.linger)
}

// lookAtUnseen stops at a version that waits for a later one, unless there will be none.
func (r *reconciler) lookAtUnseen(closed bool) error {
	for len(r.unseen) > 0 {
		whole := make([]*manifest.Live, len(r.unseen))
		for i, version := range r.unseen {
			whole[i] = argo.Unpacked(version)
		}
		live, until := policy.WithRevision(whole, time.Now())
		if live == nil && !closed {
			r.lookAt = until
			return nil
		}
		if err := r.look(r.worker.life, cmp.Or(live, whole[0])); err != nil {
			return err
		}
		r.last = r.unseen[0]
		r.unseen = r.unseen[1:]
	}
	r.unseen = nil
	return nil
}

func (r *reconciler) look(ctx context.Context, live *manifest.Live) error {
	w := r.worker
	e := w.evaluate(ctx, live)
	if len(e.results) > 0 {
		if err := r.loadRecord(ctx, live, e.results); err != nil {
			return err
		}
	}
	for _, m := range r.outbox.Look(live, e.results, time.Now()) {
		r.giveUp(m, "too many later ones wait")
	}
	if e.complete {
		r.outbox.Withdraw(func(trigger string, to policy.Receiver) bool {
			return e.subscribed[subscription{trigger: trigger, to: to}]
		})
	}
	w.warn(live, e.problems, r.told)
	r.told = e.problems
	switch {
	case e.waiting:
		r.lookAt = time.Now().Add(waitingPeriod)
	case len(e.results) > 0 || !e.complete:
		r.lookAt = time.Now().Add(idlePeriod)
	default:
		r.lookAt = time.Time{}
	}
	return nil
}

// loadRecord takes a version's word that something was sent. For anything else it asks the API server: the version may
// be older than this replica's last write, or than the last leader's.
func (r *reconciler) loadRecord(ctx context.Context, live *manifest.Live, results []policy.Result) error {
	seen := live.Annotation(policy.Annotation)
	if r.annotation != nil && *r.annotation == seen {
		return nil
	}
	record := policy.ParseRecord(seen)
	unsent := func(result policy.Result) bool { return result.Holds && !record.Has(result) }
	if r.annotation == nil && !slices.ContainsFunc(results, unsent) {
		r.outbox.Load(record)
		return nil
	}
	current, err := r.worker.notifier.options.Client.Get(ctx, r.ref)
	switch {
	case err != nil:
		return err
	case current != nil && current.GetUID() == r.uid:
		seen = current.Annotation(policy.Annotation)
	case r.annotation != nil: // it is gone, and what is known stands
		return nil
	}
	r.annotation = &seen
	r.outbox.Load(policy.ParseRecord(seen))
	return nil
}

func (r *reconciler) saveRecord(ctx context.Context) error {
	record, unsaved := r.outbox.Record()
	if !unsaved {
		return nil
	}
	text := record.String()
	annotations := map[string]*string{policy.Annotation: nil}
	if text != "" {
		annotations[policy.Annotation] = &text
	}
	patch := map[string]any{"metadata": map[string]any{"uid": r.uid, "annotations": annotations}}
	_, err := r.worker.notifier.options.Client.Patch(ctx, r.ref, patch,
		kube.WriteOptions{Manager: application.FieldManager, Lenient: true})
	if err != nil && !r.isGone(ctx) {
		return fmt.Errorf("record what was sent: %w", err)
	}
	r.annotation = &text
	r.outbox.Saved(record)
	return nil
}

// isGone also covers a name that another Application has taken.
func (r *reconciler) isGone(ctx context.Context) bool {
	current, err := r.worker.notifier.options.Client.Get(ctx, r.ref)
	return err == nil && (current == nil || current.GetUID() != r.uid)
}

func (r *reconciler) sleep(until time.Time) {
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(time.Until(until))
	}
	select {
	case <-due:
	case <-r.inbox.wake:
	case o := <-r.outcomes:
		r.collect(o)
	case <-r.worker.life.Done():
	}
}

// finish records the deliveries that end while the replica stops, so that the next leader does not repeat them.
func (r *reconciler) finish() {
	w := r.worker
	for {
		if err := r.saveRecord(w.linger); err != nil {
			w.log.Warn("a notification may be sent again", "application", r.name(), "error", err)
		}
		if r.outbox.Sending() == 0 {
			return
		}
		select {
		case o := <-r.outcomes:
			r.collect(o)
		case <-w.linger.Done():
			return
		}
	}
}

func (r *reconciler) name() string { return r.ref.Namespace + "/" + r.ref.Name }
