package application

import (
	"context"
	"slices"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/state"
)

// triageTime bounds the wait for a slow host. After it, the apps that are left count as changed.
const triageTime = 3 * time.Second

// lastRead is what an app's sources were at its last reconcile. The app's project permits them.
type lastRead struct {
	sources []argo.Source
	project string
	// revisions is nil if the sources could not be rendered. The trace is then nil too, and may be in any case.
	revisions []string
	trace     *state.Trace
}

// triage tells the apps that a commit has changed from the rest, without a reconcile.
// It is for use under one context, and not safe for concurrent use.
type triage struct {
	renderer  *source.Renderer
	checker   *source.TraceChecker
	notBefore time.Time
	resolved  map[revisionKey]string
}

type revisionKey struct{ project, url, chart, target, tagPrefix string }

func newTriage(renderer *source.Renderer, notBefore time.Time) *triage {
	return &triage{renderer, renderer.NewTraceChecker(), notBefore, map[revisionKey]string{}}
}

// triage has some apps of one repository reconciled, those first that a listing from after notBefore shows changed.
func (w *shardWorker) triage(apps []*reconciler, notBefore time.Time) {
	left := make(chan *reconciler, len(apps))
	var last []*reconciler // they may have to wait for another host
	for _, r := range apps {
		if read := r.lastRead.Load(); read != nil && len(read.sources) > 1 {
			last = append(last, r)
		} else {
			left <- r
		}
	}
	for _, r := range last {
		left <- r
	}
	close(left)
	defer time.AfterFunc(triageTime, func() {
		for r := range left {
			w.schedule(r.key, sourcesChanged)
		}
	}).Stop()
	t := newTriage(w.config.Renderer, notBefore)
	for r := range left {
		w.scheduler.noteWork()
		w.schedule(r.key, t.urgency(w, r))
	}
}

// urgency waits for the hosts, but has the app itself go ahead if they are slow.
func (t *triage) urgency(w *shardWorker, r *reconciler) urgency {
	defer time.AfterFunc(triageTime, func() { w.schedule(r.key, sourcesChanged) }).Stop()
	if read := r.lastRead.Load(); read != nil && t.unchanged(w.life, read) {
		return background
	}
	return sourcesChanged
}

func (t *triage) unchanged(ctx context.Context, read *lastRead) bool {
	if read.revisions == nil {
		return false
	}
	revisions := make([]string, len(read.sources))
	for i, src := range read.sources {
		revisions[i] = t.resolve(ctx, src, read.project)
	}
	switch {
	case slices.Contains(revisions, ""):
		return false
	case slices.Equal(revisions, read.revisions):
		return true
	}
	return read.trace != nil && t.checker.Unchanged(ctx, read.sources, read.project, revisions, read.trace.Sources)
}

// confirmsStatus reports whether a refresh would leave the objects that an Application's status lists as they are.
// That is known only of the worker's own apps.
func (t *triage) confirmsStatus(ctx context.Context, w *shardWorker, app *argo.Application) bool {
	r := w.find(w.scope.label(policy.KeyOf(app)))
	if r == nil || !app.Compared() {
		return false
	}
	read := r.lastRead.Load()
	return read != nil && read.trace != nil && argo.Equal(read.sources, app.Spec.AllSources()) &&
		slices.Equal(read.revisions, app.Status.Sync.AllRevisions()) && t.unchanged(ctx, read)
}

// resolve returns "" for a revision that is not known.
func (t *triage) resolve(ctx context.Context, src argo.Source, project string) string {
	key := revisionKey{project, src.RepoURL, src.Chart, src.TargetRevision, src.TagPrefix}
	revision, known := t.resolved[key]
	if !known {
		revision, _ = t.renderer.Resolve(ctx, src, project, t.notBefore) // the reconcile reports it
		t.resolved[key] = revision
	}
	return revision
}

// triageEach is triage for the apps of several repositories, none of which waits for another.
func (w *shardWorker) triageEach(byRepository map[string][]*reconciler, notBefore time.Time) {
	for _, apps := range byRepository {
		w.spawn(func() { w.triage(apps, notBefore) })
	}
}

// pushed has the apps look at their repository whose sources a push may have moved.
func (w *shardWorker) pushed(moves func(argo.Source) bool) {
	now := time.Now()
	judged := map[revisionKey]bool{}
	moved := func(src argo.Source) bool {
		key := revisionKey{url: src.RepoURL, target: src.TargetRevision}
		if _, known := judged[key]; !known {
			judged[key] = moves(src)
		}
		return judged[key]
	}
	byRepository := map[string][]*reconciler{}
	for _, r := range w.all() {
		sources := r.sources()
		if i := slices.IndexFunc(sources, moved); i >= 0 {
			r.pushedAt.Store(&now)
			byRepository[sources[i].RepoURL] = append(byRepository[sources[i].RepoURL], r)
		}
	}
	w.triageEach(byRepository, now)
}

// sources may be called beside a reconcile.
func (r *reconciler) sources() []argo.Source {
	if read := r.lastRead.Load(); read != nil {
		return read.sources
	}
	if live := r.worker.apps.get(r.key); live != nil {
		return specOf(live).AllSources()
	}
	return nil
}
