package application

import (
	"cmp"
	"errors"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
)

// repositoryGrace is how long a repository may fail before the app's sync status turns Unknown.
const repositoryGrace = 3 * time.Minute

// observation is the policy's snapshot, with what is needed to carry a decision out.
type observation struct {
	snapshot policy.Snapshot
	// target is nil if the Application names no usable project or cluster.
	target *target
	// desired is nil unless the snapshot has Desired.
	desired *desiredState
}

// observe gathers the snapshot, and enters in the update what the status says of it.
func (r *reconciler) observe(u *update, catalog *settings.Catalog) *observation {
	m := r.memory
	u.next.Status.ControllerNamespace = r.worker.scope.Namespace
	if m.tasks.collect(u) {
		m.sources.operationEnded(u.ended)
	}
	seen := &observation{snapshot: m.tasks.snapshot(u)}
	s := &seen.snapshot
	seen.target, s.Unresolved = newTarget(r.worker, m, u.next, catalog)
	s.Invalid = u.unreadable
	if t := seen.target; t != nil {
		m.target = t
		_, badDependency := dependenciesOf(u.live)
		s.Invalid = cmp.Or(u.unreadable, t.app.Check(), badDependency)
		s.Windows = t.windows(t.app.Project)
	}
	switch {
	case policy.NeedsComparison(s, u.now):
		r.observeSources(u, seen)
		if s.Task != nil { // a hook may have begun while the sources were read
			s.Task.Hooks = m.tasks.current.status().Hooks
		}
	case u.next.DeletionTimestamp != nil:
		u.refreshed = true
	case s.Invalid != nil || s.Unresolved != nil:
		u.refreshed = true
		u.setSyncStatus(argo.Unknown, nil)
		u.setHealth(argo.Unknown, "")
	default:
		// A request is about to start. The comparison follows at once.
		u.conditions = u.was.Conditions
		u.then(func() { r.worker.enqueue(r.key, 0) })
	}
	return seen
}

// observeSources compares the app with its sources or, while those cannot be read, with its stored manifests.
func (r *reconciler) observeSources(u *update, seen *observation) {
	m := r.memory
	t := seen.target
	s := &seen.snapshot
	u.addConditions(argo.UnsupportedWarning, t.app.Warnings())
	u.addConditions(argo.ProjectWarning, t.app.ProjectWarnings())
	var err error
	s.State, err = t.state(r.worker.life)
	if err != nil {
		m.comparer.failed(u, err)
		return
	}
	read := m.sources.read(r, u, t, s.State)
	u.read = &lastRead{sources: t.app.Spec.AllSources(), project: t.app.ProjectName()}
	if read.desired == nil {
		r.observeStored(u, seen, read)
	} else {
		u.read.revisions = read.desired.revisions
		u.read.trace = read.desired.loaded.Trace
		r.observeDesired(u, seen, read.desired)
	}
	r.observeOrphans(u, t, s.Comparison)
	if s.Comparison == nil || !s.App.Idle() {
		return
	}
	if err := r.observeIdle(u, seen); err != nil {
		s.Comparison = nil
		m.comparer.failed(u, err)
	}
}

func (r *reconciler) observeDesired(u *update, seen *observation, desired *desiredState) {
	s := &seen.snapshot
	seen.desired = desired
	s.Desired = desired.forPolicy(seen.target, s.State)
	u.conditions = append(u.conditions, desired.notes...)
	keepHookFinalizers(u.next, desired.loaded.App)
	// Until an operation has saved what it applied, each of its objects would cost a dry run.
	if s.Operating() && !s.Task.Stalled(u.now) {
		return
	}
	c, err := seen.target.compare(r.worker.life, desired.loaded, compareOptions{priority: u.priority})
	if err != nil {
		r.memory.comparer.failed(u, err)
		return
	}
	r.memory.comparer.succeeded()
	s.Comparison = c
	reportComparison(u, c, desired)
	if policy.StaysRolledBack(s) { // even if only a hook differs: the commit is not what runs
		setOutOfSync(u)
	}
}

// observeStored keeps up health and self-heal while the sources cannot be read.
func (r *reconciler) observeStored(u *update, seen *observation, read readResult) {
	s := &seen.snapshot
	keepStatus := u.next.Compared() && read.revisions == nil &&
		(read.err == nil || u.now.Sub(read.failingSince) < repositoryGrace)
	if read.err != nil {
		u.addCondition(argo.ComparisonError, read.err.Error())
	}
	switch {
	case read.revisions != nil:
		u.setSyncStatus(argo.Unknown, read.revisions)
	case !keepStatus:
		u.setSyncStatus(argo.Unknown, u.was.Sync.AllRevisions())
	}
	if s.Operating() {
		return
	}
	c, err := seen.target.compare(r.worker.life, nil, compareOptions{priority: u.priority})
	switch {
	case err == nil:
		s.Comparison = c
		reportResources(u, c)
	case !errors.Is(err, engine.ErrNoApp) || !keepStatus:
		u.setHealth(argo.Unknown, "")
	}
}

// observeIdle adds what only the decisions between operations need. Each part costs something, so it is asked for.
func (r *reconciler) observeIdle(u *update, seen *observation) error {
	t, s := seen.target, &seen.snapshot
	auto := s.App.Spec.Automation()
	if auto == nil {
		return nil
	}
	if auto.SelfHeal && s.Task == nil && s.Comparison.Status == engine.OutOfSync {
		s.Drifted = t.drifted(r.worker.life, s.State)
	}
	depends := policy.MaySync(s) && u.live.Annotation(plan.DependsOnAnnotation) != ""
	prunes := auto.Prune && s.Desired != nil && !policy.MaySync(s) && len(policy.ToPrune(s.Comparison)) > 0
	if !depends && !prunes && len(s.Comparison.Shared) == 0 {
		return nil
	}
	apps, err := r.worker.config.Applications.All(r.worker.life)
	if err != nil {
		return err
	}
	if depends {
		s.Dependencies = r.memory.dependencies.observe(apps, u.live, s.Desired.Revisions)
	}
	s.Taken = takenObjects(apps, t, s.Comparison)
	if prunes {
		s.PruneHeld = heldPrunes(apps, t, s)
	}
	return nil
}

// comparer spaces the tries at a cluster or a state that cannot be read.
type comparer struct{ retries policy.Backoff }

func (c *comparer) succeeded() { c.retries = policy.Backoff{} }

func (c *comparer) failed(u *update, cause error) {
	kind := argo.ComparisonError
	if errors.Is(cause, plan.ErrNoNamespace) {
		kind = argo.InvalidSpecError
	}
	u.addCondition(kind, cause.Error())
	u.setSyncStatus(argo.Unknown, u.was.Sync.AllRevisions())
	u.setHealth(argo.Unknown, "")
	if !u.waits(c.retries) {
		c.retries = c.retries.Next(time.Now())
		u.requeue(c.retries.Until)
	}
}
