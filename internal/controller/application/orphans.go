package application

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/orphans"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/run"
)

// orphanScanPeriod is how long one list of a namespace serves its apps, unless one is refreshed.
const orphanScanPeriod = 5 * time.Minute

// observeOrphans enters the project's orphanedResources warning. It never waits for the cluster.
func (r *reconciler) observeOrphans(u *update, t *target, c *engine.Comparison) {
	settings := t.app.Project.OrphanedResources
	if settings == nil || settings.Warn == nil || !*settings.Warn {
		return
	}
	scan := r.worker.orphanScans.latest(r, t, u.refresh() != "")
	u.requeue(u.now.Add(orphanScanPeriod))
	if c == nil || scan == nil {
		for _, old := range u.was.Conditions {
			if old.Type == argo.OrphanedResourceWarning {
				u.addCondition(old.Type, old.Message)
			}
		}
		return
	}
	managed := sets.New[manifest.Key]()
	for _, resource := range c.Resources {
		managed.Insert(resource.Key)
	}
	var messages []string
	if found := orphans.Find(scan.objects, orphans.Query{
		Ignore:    settings.Ignore,
		Counts:    func(key manifest.Key) bool { return !managed.Has(key) && t.app.Permit(key) == nil },
		AppExists: r.worker.hasInstance,
	}); len(found) > 0 {
		messages = append(messages, orphans.Warning(found))
	}
	if scan.err != nil {
		messages = append(messages, "some kinds could not be searched for orphans: "+scan.err.Error())
	}
	if len(messages) > 0 {
		u.addCondition(argo.OrphanedResourceWarning, strings.Join(messages, "; "))
	}
}

// hasInstance reports whether a name in a tracking id is that of an Application, or may be.
func (w *shardWorker) hasInstance(instance string) bool {
	key := Key{Namespace: w.scope.Namespace, Name: instance}
	if namespace, name, qualified := strings.Cut(instance, "_"); qualified {
		key = Key{Namespace: namespace, Name: name}
	}
	all, err := w.config.Applications.All(w.life)
	return err != nil || all.get(key) != nil
}

// orphanScans shares the lists of namespaces between a worker's apps.
type orphanScans struct {
	mu    sync.Mutex
	scans map[scanKey]*namespaceScan
}

type scanKey struct {
	client                   *kube.Client
	namespace, instanceLabel string
}

type namespaceScan struct {
	last *scanResult
	// waiting holds the apps to reconcile once the scan under way has ended. It is nil if there is none.
	waiting sets.Set[Key]
}

type scanResult struct {
	objects []orphans.Object
	err     error
	at      time.Time
}

// latest returns the last result, or nil. It starts a scan if that is too old.
func (s *orphanScans) latest(r *reconciler, t *target, refresh bool) *scanResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := scanKey{t.engine.Client, t.app.Spec.Destination.Namespace, t.catalog.InstanceLabel}
	scan := s.scans[key]
	if scan == nil {
		scan = s.add(key)
	}
	switch {
	case scan.waiting != nil:
		scan.waiting.Insert(r.key)
	case refresh || scan.last == nil || time.Since(scan.last.at) >= orphanScanPeriod:
		scan.waiting = sets.New(r.key)
		r.worker.running.Go(func() { s.run(r.worker, t, key, scan) })
	}
	return scan.last
}

// add also forgets the namespaces that no app asks about any more.
func (s *orphanScans) add(key scanKey) *namespaceScan {
	if s.scans == nil {
		s.scans = map[scanKey]*namespaceScan{}
	}
	maps.DeleteFunc(s.scans, func(_ scanKey, scan *namespaceScan) bool {
		return scan.waiting == nil && time.Since(scan.last.at) > 3*orphanScanPeriod
	})
	s.scans[key] = &namespaceScan{}
	return s.scans[key]
}

func (s *orphanScans) run(w *shardWorker, t *target, key scanKey, scan *namespaceScan) {
	result := &scanResult{}
	result.err = run.Recover(func() error {
		release, err := w.limits.acquire(w.life, t.limitKey(comparing, lowPriority))
		if err != nil {
			return err
		}
		defer release()
		ctx, cancel := context.WithTimeout(w.life, requestTimeout)
		defer cancel()
		result.objects, err = orphans.List(ctx, key.client, key.namespace, key.instanceLabel)
		return err
	})
	result.at = time.Now()
	s.mu.Lock()
	scan.last = result
	waiting := scan.waiting
	scan.waiting = nil
	s.mu.Unlock()
	for app := range waiting {
		w.enqueue(app, 0)
	}
}
