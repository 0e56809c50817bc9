package move

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/fleet"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
)

// snapshot is an app at one moment.
type snapshot struct {
	app *argo.Application
	// objects is nil if they cannot be read.
	objects map[manifest.Key]objectState
}

// objectState is what a move must not change about an object, and who manages it.
type objectState struct {
	uid types.UID
	// podTemplate is a digest, which is empty for what is no workload.
	podTemplate string
	// managed says that Foresail owns some of its fields.
	managed bool
}

// readObjects reads those that an app's status lists, without hooks and what another app owns.
func (m *mover) readObjects(ctx context.Context, app *argo.Application) (map[manifest.Key]objectState, error) {
	spec, err := appspec.Resolve(app, m.cluster.Catalog, m.cluster.Namespace)
	if err != nil {
		return nil, err
	}
	client, err := m.cluster.ClientOf(spec)
	if err != nil {
		return nil, err
	}
	listed := slices.DeleteFunc(slices.Clone(app.Status.Resources), func(r argo.ResourceStatus) bool { return r.Hook })
	found := make([]*manifest.Live, len(listed))
	failures := make([]error, len(listed))
	err = fleet.Each(ctx, listed, func(i int, r argo.ResourceStatus) {
		t, err := client.Type(ctx, r.Key().GroupKind().WithVersion(r.Version))
		if err == nil {
			found[i], err = client.Get(ctx, t.At(r.Namespace, r.Name))
		}
		if !kube.IsUnknownKind(err) {
			failures[i] = err
		}
	})
	if err != nil {
		return nil, err
	}
	objects := map[manifest.Key]objectState{}
	for i, live := range found {
		if failures[i] != nil {
			return nil, fmt.Errorf("read %s: %w", listed[i].Key(), failures[i])
		}
		if live == nil || !slices.Contains([]string{"", spec.Instance}, manifest.TrackedBy(live)) {
			continue
		}
		state := objectState{uid: live.GetUID(), managed: live.Owned != ""}
		if plan.LongRunning(live.Key().GroupKind()) {
			state.podTemplate = manifest.Hash(manifest.Field(live.Object, "spec", "template"))
		}
		objects[listed[i].Key()] = state
	}
	return objects, nil
}

// readAgain reads the objects of an earlier snapshot, and then the Application, so that its status is no older.
func (m *mover) readAgain(ctx context.Context, live *manifest.Live, before *snapshot) (_ *snapshot, err error) {
	after := &snapshot{}
	if before.objects != nil {
		after.objects, err = m.readObjects(ctx, before.app)
		if err != nil {
			return nil, err
		}
	}
	current, err := m.read(ctx, live)
	after.app, _ = argo.Decode(current) // its conditions report a mistake
	return after, err
}

func (s *snapshot) keys() []manifest.Key {
	return slices.SortedFunc(maps.Keys(s.objects), manifest.Key.Compare)
}

// hasOperated reports whether an operation has started between two states of an app.
func hasOperated(before, after *argo.Application) bool {
	was, is := before.Status.OperationState, after.Status.OperationState
	return isBusy(after) || is != nil && (was == nil || !is.StartedAt.Equal(&was.StartedAt))
}

// writesBetween returns what has happened that no waiting will undo.
func writesBetween(before, after *snapshot) error {
	var changes []error
	if hasOperated(before.app, after.app) {
		changes = append(changes, errors.New("a sync has started"))
	}
	for _, key := range before.keys() {
		was := before.objects[key]
		switch is, exists := after.objects[key]; {
		case !exists:
			changes = append(changes, fmt.Errorf("%s is gone, or is another app's now", key))
		case is.uid != was.uid:
			changes = append(changes, fmt.Errorf("%s was made anew", key))
		case is.podTemplate != was.podTemplate:
			changes = append(changes, fmt.Errorf("the pod template of %s has changed", key))
		}
	}
	return errors.Join(changes...)
}

// statusChanges returns how an app's status has become worse.
func statusChanges(before, after *argo.Application) error {
	var changes []error
	was, is := before.Status, after.Status
	if was.Sync.Status != "" && is.Sync.Status != was.Sync.Status && is.Sync.Status != argo.Synced &&
		was.Sync.Status != argo.Unknown {
		changes = append(changes, fmt.Errorf("it was %s, and is %s", was.Sync.Status, is.Sync.Status))
	}
	old := health.Status(was.Health.Status)
	if old != "" && health.Worse(old, health.Status(is.Health.Status)) != old {
		changes = append(changes, fmt.Errorf("it was %s, and is %s", old, is.Health.Status))
	}
	for _, c := range is.Conditions {
		if c.IsError() && !was.HasCondition(c.Type) {
			changes = append(changes, fmt.Errorf("%s: %s", c.Type, c.Message))
		}
	}
	return errors.Join(changes...)
}

// handOverLeft names an object whose fields have yet to change hands. Foresail takes over only what is Synced, and
// not while the app waits for something, such as a sync window.
func handOverLeft(s *snapshot, back bool) error {
	status := s.app.Status
	if !back && (status.Sync.Status != argo.Synced || status.HasCondition(argo.WaitingWarning)) {
		return nil
	}
	for _, r := range status.Resources {
		switch state, exists := s.objects[r.Key()]; {
		case !exists:
		case back && state.managed:
			return fmt.Errorf("the fields of %s are still Foresail's", r.Key())
		case !back && !state.managed && r.Status == argo.Synced:
			return fmt.Errorf("%s is not yet in Foresail's care", r.Key())
		}
	}
	return nil
}
