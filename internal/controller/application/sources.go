package application

import (
	"context"
	"slices"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
)

// sourceReader resolves and renders an app's sources beside its reconciler, and keeps the result.
type sourceReader struct {
	poller  revisionPoller
	running *sourceRead
	// desired is the last render, which may have failed.
	desired *desiredState
	// epoch grows when desired has to be loaded again: an operation may have stored manifests, or brought kinds,
	// or the manifests were unloaded.
	epoch int
	// checkStable says that a chart was just synced, and is to be rendered again to see whether it comes out the same.
	checkStable bool
	// wasSlow says that the last read outlasted the reconciler's wait.
	wasSlow bool

	resolving, rendering retryState
}

// retryState is about a step that may keep failing.
type retryState struct {
	err     error
	since   time.Time
	backoff policy.Backoff
	// generation is that of the settings at the last try. Other credentials are worth a try at once.
	generation int64
}

func (s *retryState) record(u *update, t *target, err error) {
	if err == nil {
		*s = retryState{}
		return
	}
	if s.err == nil {
		s.since = u.now
	}
	s.err = err
	s.generation = t.catalog.Generation
	s.backoff = s.backoff.Next(time.Now())
	u.requeue(s.backoff.Until)
}

// waits reports whether the last error stands, as the next try is not due.
func (s *retryState) waits(u *update, t *target) bool {
	return s.err != nil && s.generation == t.catalog.Generation && u.priority != highPriority && u.waits(s.backoff)
}

// readResult is what a reconcile learns of the sources. With neither desired nor err, they are still being read.
type readResult struct {
	desired *desiredState
	err     error
	// revisions are set if it is the render that has failed, and failingSince if it is the repository.
	revisions    []string
	failingSince time.Time
}

// read returns what the sources ask for. If they are slow, it returns what was known before, and the read goes on.
func (s *sourceReader) read(r *reconciler, u *update, t *target, st *state.State) readResult {
	s.poller.advance(u, r.pushedAt.Swap(nil), t.catalog.Poll)
	changed, listNow := s.poller.follow(u, r.worker.startedAt)
	if changed {
		s.resolving.err = nil
	}
	spec := specDigest(u, t)
	key := manifest.Hash([]any{spec, u.refresh(), s.epoch})
	if s.running != nil && s.running.key != key {
		s.stop()
	}
	if s.running == nil {
		if s.resolving.waits(u, t) {
			return s.result()
		}
		s.running = startRead(r, key, s.newLoader(r.worker, u, t, st, listNow))
	}
	if !s.running.await() {
		return s.whileSlow(u, spec)
	}
	s.collect(u, t)
	return s.result()
}

// specDigest covers all of an Application and the settings that a desiredState is made from.
func specDigest(u *update, t *target) string {
	return manifest.Hash([]any{u.next.Spec, t.app.Patches, t.app.Cluster.Server, t.catalog.Generation})
}

func (s *sourceReader) newLoader(w *shardWorker, u *update, t *target, st *state.State, listNow bool) *loader {
	l := &loader{
		target:        t,
		state:         st,
		previous:      s.desired,
		spec:          specDigest(u, t),
		epoch:         s.epoch,
		generatePaths: u.next.Annotations[argo.GeneratePathsAnnotation],
		notBefore:     s.poller.notBefore,
		keepFailure:   s.rendering.waits(u, t),
		checkStable:   s.checkStable && !u.finished && u.running == nil,
		timeout:       requestTimeout + w.config.FetchTime,
		render:        renderOptions{hard: u.refresh() == argo.RefreshHard, priority: u.priority},
	}
	if u.next.Compared() {
		l.status = new(u.was)
	}
	if s.wasSlow {
		l.render.priority = lowPriority
	}
	if listNow && u.priority != highPriority {
		l.listings = w.listings
	}
	return l
}

// collect takes in a read that has ended.
func (s *sourceReader) collect(u *update, t *target) {
	read := s.running
	s.running = nil
	s.wasSlow = read.isSlow()
	s.poller.answerRefresh(u)
	if read.loader.notBefore.Before(s.poller.notBefore) {
		u.requeue(u.now) // there was news while it ran
	}
	s.resolving.record(u, t, read.err)
	if read.err != nil {
		s.poller.require(time.Now())
		return
	}
	if read.loader.checkStable {
		s.checkStable = false
	}
	if read.desired != s.desired {
		if s.desired != nil && s.desired.key != read.desired.key {
			s.rendering = retryState{}
		}
		s.rendering.record(u, t, read.desired.err)
	}
	s.desired = read.desired
}

func (s *sourceReader) result() readResult {
	switch {
	case s.resolving.err != nil:
		return readResult{err: s.resolving.err, failingSince: s.resolving.since}
	case s.desired.err != nil:
		return readResult{err: s.desired.err, revisions: s.desired.revisions}
	}
	return readResult{desired: s.desired}
}

// whileSlow says what the app waits for, and returns the last result if that is about the same spec.
func (s *sourceReader) whileSlow(u *update, spec string) readResult {
	var repositories []string
	for _, src := range u.next.Spec.AllSources() {
		repositories = append(repositories, source.Redact(src.RepoURL))
	}
	message := "waiting for the sources to be fetched and rendered: " + strings.Join(slices.Compact(repositories), ", ")
	if address := s.running.fetching.Load(); address != nil {
		message = "waiting for an answer from " + source.Redact(*address)
	}
	u.addCondition(argo.SlowSourceWarning, message)
	if s.resolving.err != nil || s.desired != nil && s.desired.spec == spec && s.desired.epoch == s.epoch {
		return s.result()
	}
	return readResult{}
}

func (s *sourceReader) stop() {
	if s.running != nil {
		s.running.cancel()
	}
	s.running = nil
}

// operationEnded has the desired state loaded again, from the manifests that the operation has stored.
// The task is nil if the operation was only interrupted.
func (s *sourceReader) operationEnded(t *task) {
	s.epoch++
	s.checkStable = t != nil && t.result.Release > 0 && s.desired != nil &&
		slices.Contains(s.desired.types, source.TypeHelm)
}

// unload frees the manifests if the state has them at hand, so that the next read loads them from there.
func (s *sourceReader) unload(t *target) {
	if s.running != nil || s.desired == nil || s.desired.err != nil || t.app.NeedsSignatures() {
		return
	}
	if !t.engine.Store.Holds(s.desired.storedBlob()) {
		return
	}
	rendered := *s.desired.loaded.Rendered
	rendered.Objects = nil
	unloaded := *s.desired
	unloaded.loaded = &engine.Desired{Rendered: &rendered}
	s.desired = &unloaded
	s.epoch++
}

// ownInputs digests the app's own files and parameters as they were last rendered, or is empty.
func (s *sourceReader) ownInputs() string {
	if s.desired == nil || s.desired.err != nil {
		return ""
	}
	return s.desired.loaded.OwnInputs
}

// lookForKinds notices when a CRD that a failed sync lacked has come, as from another app.
func (s *sourceReader) lookForKinds(ctx context.Context, u *update, t *target) {
	const period = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, kind := range s.desired.loaded.App.Unserved() {
		u.requeue(u.now.Add(period))
		if _, err := t.engine.Client.Type(ctx, kind); err == nil {
			s.epoch++
			u.requeue(u.now)
		}
	}
}
