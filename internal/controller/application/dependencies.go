package application

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

// dependenciesOf returns the Applications that one names in depends-on. Other kinds are for its parent to wait for.
func dependenciesOf(live *manifest.Live) (keys []Key, err error) {
	all, err := plan.ParseDependencies(live.Annotation(plan.DependsOnAnnotation))
	for _, d := range all {
		if strings.EqualFold(d.Kind, manifest.Application.Kind) &&
			(d.AnyGroup || d.Group == manifest.Application.Group) {
			keys = append(keys, Key{Namespace: cmp.Or(d.Namespace, live.GetNamespace()), Name: d.Name})
		} else if manifest.TrackedBy(live) == "" {
			return nil, fmt.Errorf("%s names %s, but an Application that no parent syncs "+
				"can depend only on Applications", plan.DependsOnAnnotation, d.Key)
		}
	}
	return keys, err
}

// dependencyTracker remembers for which revisions each of an app's dependencies was last refreshed.
type dependencyTracker struct{ refreshedFor map[Key][]string }

// observe returns an app and all that it depends on, and has it reconciled when one of those changes.
func (t *dependencyTracker) observe(
	apps *Applications, self *manifest.Live, revisions []string,
) map[Key]policy.Dependency {
	pending, _ := dependenciesOf(self) // a mistake makes the spec invalid
	graph := map[Key]policy.Dependency{keyOf(self): {DependsOn: pending}}
	for len(pending) > 0 {
		key := pending[0]
		pending = pending[1:]
		if _, seen := graph[key]; seen {
			continue
		}
		apps.watch(key, keyOf(self))
		dependency := policy.Dependency{Refreshed: slices.Equal(t.refreshedFor[key], revisions)}
		if live := apps.get(key); live != nil {
			dependency.App = decode(live)
			dependency.DependsOn, _ = dependenciesOf(live) // its own status reports a mistake
		}
		graph[key] = dependency
		pending = slices.Concat(pending, dependency.DependsOn)
	}
	return graph
}

// refresh has some dependencies look at the commit that the app is about to sync.
func (t *dependencyTracker) refresh(w *shardWorker, u *update, seen *observation, keys []Key) {
	for _, key := range keys {
		if err := w.config.Applications.refresh(w.life, key); err != nil {
			u.addCondition(argo.WaitingWarning, fmt.Sprintf("Application/%s cannot be refreshed: %s", key.Name, err))
			u.requeue(u.now.Add(policy.StallTime))
			continue
		}
		if t.refreshedFor == nil {
			t.refreshedFor = map[Key][]string{}
		}
		t.refreshedFor[key] = seen.desired.revisions
	}
}
