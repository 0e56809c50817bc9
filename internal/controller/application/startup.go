package application

import (
	"context"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/controller/shard"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// statesPerPage is small, as a state's Secret may hold a mebibyte.
const statesPerPage = 100

// pageTime bounds the wait for one page.
const pageTime = 10 * time.Second

// takeOver has each app of the shard reconciled for the first time. It reads their states with a list, and leaves to
// the background the apps that are settled and that no commit has changed.
func (w *shardWorker) takeOver() {
	pending := map[string]*reconciler{}
	for _, live := range w.apps.Items() {
		r := w.reconcilerOf(keyOf(live))
		if live.Object["status"] == nil || isRequested(live) || live.Deleting() {
			w.queue.Add(r.key)
		} else {
			pending[store.Name(w.scope.instance(r.key))] = r
		}
	}
	query := kube.Query{Type: kube.Secrets, Namespace: w.config.StateNamespace}
	query.Labels = shard.Selector(store.HeadSelector, manifest.ShardLabel, w.index, w.config.Shards)
	for next := ""; len(pending) > 0; {
		relists := w.config.Client.Relists()
		ctx, cancel := context.WithTimeout(w.life, pageTime)
		page, _ := w.config.Client.ListPage(ctx, query, statesPerPage, next) // without it, each app reads its own state
		cancel()
		settled := map[string][]*reconciler{}
		for _, head := range page.Items {
			r := pending[head.GetName()]
			if r == nil {
				continue
			}
			if read := r.prime(head, relists); read != nil {
				delete(pending, head.GetName())
				repository := read.sources[0].RepoURL
				settled[repository] = append(settled[repository], r)
			}
		}
		w.triageEach(settled, w.startedAt)
		if next = page.Next; next == "" {
			break
		}
	}
	for _, r := range pending {
		w.queue.Add(r.key)
	}
}

// prime gives an app its state, unless its first reconcile has begun. It returns nil unless the app is settled.
func (r *reconciler) prime(head *manifest.Live, relists int64) *lastRead {
	w := r.worker
	live := w.apps.get(r.key)
	if live == nil || r.begun.Load() {
		return nil
	}
	primed := r.newStore()
	st, err := primed.Prime(w.life, head, relists)
	if err != nil {
		return nil // the reconcile reports it
	}
	r.primed.Store(primed)
	read := settledRead(w, live, st)
	r.lastRead.CompareAndSwap(nil, read)
	return read
}

// settledRead returns what an earlier leader last read of an app's sources, or nil if it has left work to do.
func settledRead(w *shardWorker, live *manifest.Live, st *state.State) *lastRead {
	catalog := w.config.Settings.Catalog()
	application, err := argo.Decode(live.Object)
	settled := isSettled(application) && st.Current == nil && len(st.PutBacks) == 0
	if err != nil || !settled || !w.scope.serves(live, catalog) {
		return nil
	}
	app, err := appspec.Resolve(application, catalog, w.scope.Namespace)
	if err != nil || app.Check() != nil {
		return nil
	}
	read := &lastRead{sources: app.Spec.AllSources(), project: app.ProjectName()}
	read.revisions = application.Status.Sync.AllRevisions()
	if last := lastTraced(st); last != nil && last.Trace.Request == app.RequestDigest(read.sources) {
		read.trace = last.Trace
	}
	return read
}
