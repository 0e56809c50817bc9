package appset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/generate"
	"foresail.dev/foresail/internal/argo/project"
	"foresail.dev/foresail/internal/argo/settings"
	apppolicy "foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/controller/appset/policy"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/diff"
)

// reconciler holds what is known of one set between its reconciles. A new leader works all of it out again.
type reconciler struct {
	worker *worker
	uid    types.UID

	generator generator
	observer  observer
	revisions revisionReader
	rival     rivalDetector
	writer    applicationWriter
	status    statusWriter
	approved  sets.Set[types.UID]
	failures  apppolicy.Backoff
}

// update is one reconcile.
type update struct {
	live     *manifest.Live
	catalog  *settings.Catalog
	ignore   diff.Rules
	snapshot *policy.Snapshot
	// objects holds the Applications of the snapshot as they are cached.
	objects   map[string]*manifest.Live
	requeueAt time.Time
}

func (u *update) requeue(at time.Time) { u.requeueAt = apppolicy.Earliest(u.requeueAt, at) }

// reconcile returns when to look again if nothing changes.
func (r *reconciler) reconcile(ctx context.Context, live *manifest.Live) (time.Time, error) {
	w := r.worker
	u := r.begin(live)
	s := u.snapshot
	if s.Invalid == nil && !live.Deleting() {
		r.generator.update(ctx, w, u)
	}
	if err := r.observer.observe(ctx, w, u); err != nil {
		return time.Time{}, err
	}
	if r.rival.active(u, time.Now()) {
		return u.requeueAt, r.rival.report(ctx, w, u)
	}
	d := policy.Decide(s)
	if d.Rollout != nil && d.Rollout.NeedsNewest {
		r.revisions.read(ctx, w, u)
		// The commit being rolled out may also change what a Git generator gives, such as an earlier step's spec.
		if readsGit(s.Set) && r.generator.startedAt.Before(r.revisions.movedAt) {
			r.generator.due = time.Now()
			return r.generator.due, nil
		}
		d = policy.Decide(s)
	}
	if d.Reconfirm {
		r.generator.reconfirm(u)
	}
	if err := r.updateSet(ctx, u, d); err != nil {
		return time.Time{}, err
	}
	r.approved = d.Approved
	d.Refresh = r.revisions.unasked(u, d.Refresh)
	failures, err := r.writer.write(ctx, w, u, d)
	if err != nil || live.Deleting() && len(failures) == 0 {
		return u.requeueAt, err
	}
	d.Problems = append(d.Problems, failures...)
	if err := r.status.write(ctx, w, u, policy.Status(s, d, time.Now())); err != nil {
		return time.Time{}, err
	}
	return u.requeueAt, r.generator.answerRefresh(ctx, w, u)
}

func (r *reconciler) begin(live *manifest.Live) *update {
	config := r.worker.config
	u := &update{live: live, catalog: config.Settings.Catalog()}
	set, specErr := argo.DecodeSet(live.Object)
	u.snapshot = &policy.Snapshot{
		Set: set, Settings: settings.ParseSets(u.catalog.Parameters), Threshold: config.Threshold,
		Generated: new(generate.Result), Approved: r.approved,
	}
	var ignoreErr error
	u.ignore, ignoreErr = policy.IgnoreRules(set)
	allowed := u.snapshot.Settings
	u.snapshot.Invalid = cmp.Or(allowed.Broken, checkNamespace(set, allowed, config.Scope.Namespace),
		specErr, ignoreErr, checkChoices(set.Spec))
	return u
}

func checkNamespace(set *argo.ApplicationSet, config settings.Sets, home string) error {
	matches := func(pattern string) bool { return project.MatchNamespace(pattern, set.Namespace) }
	if set.Namespace == home || slices.ContainsFunc(config.Namespaces, matches) {
		return nil
	}
	return fmt.Errorf("ApplicationSets in the namespace %s are not served: "+
		"add it to applicationsetcontroller.namespaces in argocd-cmd-params-cm", set.Namespace)
}

// checkChoices refuses a misspelt value, which would otherwise turn a safeguard off.
func checkChoices(spec argo.SetSpec) error {
	strategy := spec.Strategy
	switch sync := spec.SyncPolicy.ApplicationsSync; {
	case sync != "" && !sync.Valid():
		return errors.New("syncPolicy.applicationsSync must be sync, create-only, create-update or create-delete")
	case !slices.Contains([]string{"", "AllAtOnce", "RollingSync"}, strategy.Type):
		return errors.New("strategy.type must be AllAtOnce or RollingSync")
	case !slices.Contains([]string{"", "allatonce", "reverse"}, strings.ToLower(strategy.DeletionOrder)):
		return errors.New("strategy.deletionOrder must be AllAtOnce or Reverse")
	}
	return nil
}

// updateSet writes the set's own annotations and finalizers, which the changes to its Applications rely on.
func (r *reconciler) updateSet(ctx context.Context, u *update, d policy.Decision) error {
	metadata := map[string]any{}
	if d.Finalizers != nil {
		metadata["finalizers"] = d.Finalizers
	}
	for name, value := range d.Annotations {
		annotations := manifest.Ensure(metadata, "annotations")
		annotations[name] = value
		if value == "" {
			annotations[name] = nil
		}
	}
	if len(metadata) == 0 {
		return nil
	}
	return r.worker.patchMetadata(ctx, u, metadata)
}

// patchMetadata changes the set, unless it has changed since it was read.
func (w *worker) patchMetadata(ctx context.Context, u *update, metadata map[string]any) error {
	metadata["resourceVersion"] = u.live.GetResourceVersion()
	written, err := w.config.Client.Patch(ctx, refOf(u.live), map[string]any{"metadata": metadata}, writeOptions)
	if err == nil {
		w.remember(u, written)
	}
	return err
}

func (w *worker) remember(u *update, written *manifest.Live) {
	u.live = written
	if !written.Deleting() { // the reply to the write that lets a set go is no object that exists
		w.sets.Put(written)
	}
}

func refOf(set *manifest.Live) kube.Ref { return Type.At(set.GetNamespace(), set.GetName()) }
