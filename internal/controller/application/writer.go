package application

import (
	"context"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/health"
)

// statusWriter writes one Application, and spaces the writes that can wait.
type statusWriter struct {
	// version is the Application as the last reconcile left it. It is empty if that failed.
	version string
	// generation is the highest that was seen. An Application's grows with each change of its spec or status.
	generation int64
	writtenAt  time.Time
	// labelled says that the Application has been seen with its shard's label.
	labelled bool
}

func (s *statusWriter) wrote(live *manifest.Live) bool {
	return s.version == live.GetResourceVersion() && s.generation == live.GetGeneration()
}

func (s *statusWriter) wentBack(live *manifest.Live) bool { return live.GetGeneration() < s.generation }

func (s *statusWriter) begin(live *manifest.Live) {
	s.version = ""
	s.generation = live.GetGeneration()
}

// write stores what the update has changed, if anything: an idle app costs no write, not even of a time.
func (s *statusWriter) write(w *shardWorker, u *update) error {
	if u.refreshed {
		delete(u.next.Annotations, argo.RefreshAnnotation)
	}
	u.next.Status.Conditions = u.datedConditions()
	relabel := s.needsLabel(w, u.live)
	if !relabel && (fingerprint(u.next) == u.before || s.postpone(u)) {
		s.version = u.live.GetResourceVersion()
		return nil
	}
	u.next.Status.ReconciledAt = timestamp()
	release, err := w.limits.acquire(w.life, limitKey{work: writing, priority: u.priority})
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithTimeout(w.life, requestTimeout)
	defer cancel()
	options := kube.WriteOptions{Manager: FieldManager, Lenient: true}
	body := requestBody(u)
	if relabel {
		setShardLabel(body, w.label)
	}
	written, err := w.config.Client.Update(ctx, refOf(keyOf(u.live)), body, options)
	if err != nil {
		return err
	}
	s.writtenAt = time.Now()
	s.labelled = true
	u.written = written
	// The reply to the write that lets a deleted Application go is no object that exists.
	if written.GetDeletionTimestamp() == nil {
		w.apps.informer.Put(written)
		s.generation = written.GetGeneration()
	}
	s.version = written.GetResourceVersion()
	return nil
}

// requestBody is the Application with the update's changes. It carries the version that was read, so a newer request
// is never overwritten. The spec goes back exactly as it came, whatever fields it has.
func requestBody(u *update) map[string]any {
	body := unstructured.Unstructured{Object: maps.Clone(u.live.Object)}
	body.Object["metadata"] = maps.Clone(manifest.Map(u.live.Object, "metadata"))
	body.SetAnnotations(u.next.Annotations)
	body.SetFinalizers(u.next.Finalizers)
	body.Object["status"] = u.next.Status
	switch {
	case u.next.Operation == nil:
		delete(body.Object, "operation")
	case manifest.Map(body.Object, "operation") == nil:
		body.Object["operation"] = u.next.Operation
	}
	return body.Object
}

// postpone discards an update whose news can wait, and asks for another reconcile when that is due.
func (s *statusWriter) postpone(u *update) bool {
	at := s.nextWrite(u)
	if time.Now().After(at) {
		return false
	}
	u.requeue(at)
	u.next.Status = u.was
	u.afterWrite = nil
	u.notices = nil
	return true
}

// nextWrite returns when an update is worth a write. The zero time means at once.
func (s *statusWriter) nextWrite(u *update) (at time.Time) {
	status := u.next.Status
	switch {
	case u.ended != nil && u.priority == normalPriority && status.OperationState.Phase == argo.PhaseSucceeded &&
		status.Health.Status == string(health.Progressing):
		// An automatic sync's objects get a moment to turn healthy, so that one write may say both.
		return u.ended.finishedAt.Add(time.Second)
	case len(u.afterWrite)+len(u.notices) > 0:
		return at
	case u.running != nil && !u.refreshed:
		at = s.nextProgress(u.running, len(status.Resources))
	}
	// While only single objects have news, as in a rollout, a large app's writes are spaced further.
	spaced := s.writtenAt.Add(perObject(len(status.Resources), 5*time.Millisecond))
	if spaced.After(at) && time.Now().Before(spaced) && onlyResourcesChanged(u) {
		return spaced
	}
	return at
}

// nextProgress allows a write each second for what an operation waits for.
// That it is busy is worth fewer, as they would slow it down.
func (s *statusWriter) nextProgress(t *task, objects int) time.Time {
	const busyGap = 5 * time.Second
	at := s.writtenAt.Add(time.Second + perObject(objects, 2*time.Millisecond))
	if t.status().Waiting {
		return at
	}
	if admitted := t.admittedAt.Load(); admitted != nil {
		at = latest(at, *admitted)
	}
	return at.Add(busyGap)
}

func onlyResourcesChanged(u *update) bool {
	rest := *u.next
	rest.Status.Resources = u.was.Resources
	rest.Status.Summary = u.was.Summary
	return fingerprint(&rest) == u.before
}
