package move

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/check"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

func (m *mover) set(ctx context.Context, step *Step, live *manifest.Live, current object) error {
	if m.Back {
		return m.setBack(ctx, step, live)
	}
	if err := m.refuseRival(ctx); err != nil {
		return err
	}
	members, err := m.members(ctx, live)
	if err != nil {
		return err
	}
	if err := m.admit(step, m.cluster.Set(ctx, manifest.NewLive(current), members)); err != nil {
		return err
	}
	err = m.annotate(ctx, live, fields{argo.ManagedAnnotation: "true", argo.SetRefreshAnnotation: "true"})
	switch {
	case err != nil:
		return err
	case m.DryRun:
		step.Outcome = WouldMove
		return nil
	}
	step.Outcome = Failed
	if err := m.verifySet(ctx, live, members); err != nil {
		return err
	}
	step.Outcome = Moved
	return nil
}

func (m *mover) setBack(ctx context.Context, step *Step, live *manifest.Live) error {
	if err := m.annotate(ctx, live, fields{argo.ManagedAnnotation: nil}); err != nil {
		return err
	}
	step.note("nothing serves it until you start Argo CD's ApplicationSet controller, once all sets are back")
	step.Outcome = Moved
	if m.DryRun {
		step.Outcome = WouldMove
	}
	return nil
}

func (m *mover) annotate(ctx context.Context, live *manifest.Live, annotations fields) error {
	return m.update(ctx, live, func(object) (fields, error) {
		return fields{"metadata": fields{"annotations": annotations}}, nil
	})
}

// refuseRival fails while Argo CD's ApplicationSet controller runs, which no annotation keeps away from a set.
func (m *mover) refuseRival(ctx context.Context) error {
	deployments, err := m.cluster.Deployments(ctx)
	if err != nil {
		return fmt.Errorf("look for Argo CD's ApplicationSet controller: %w", err)
	}
	for _, d := range deployments {
		runs := manifest.Field(d.Object, "spec", "replicas") != int64(0) ||
			manifest.Field(d.Object, "status", "replicas") != nil
		if runs && strings.Contains(d.GetName(), "applicationset-controller") {
			return fmt.Errorf("the ApplicationSet controller of Argo CD runs, and would go on writing it; first run: "+
				"kubectl scale deployment %s -n %s --replicas=0", d.GetName(), d.GetNamespace())
		}
	}
	return nil
}

// members reads the Applications that a set owns now.
func (m *mover) members(ctx context.Context, set *manifest.Live) ([]*manifest.Live, error) {
	page, err := m.client.List(ctx, kube.Query{Type: check.Applications, Namespace: set.GetNamespace()})
	return check.MembersOf(set, page.Items), err
}

func (m *mover) verifySet(ctx context.Context, live *manifest.Live, before []*manifest.Live) error {
	var current object
	err := poll(ctx, func() (_ bool, err error) {
		current, err = m.read(ctx, live)
		return current.annotation(argo.SetRefreshAnnotation) == "", err
	})
	if errors.Is(err, errTimeout) {
		return fmt.Errorf("%w, and Foresail has not generated it: see the controller's --applicationsets", err)
	}
	if err != nil {
		return err
	}
	after, err := m.members(ctx, live)
	if err != nil {
		return err
	}
	changes := memberChanges(before, after)
	if was, is := errorOf(live.Object), errorOf(current); was == "" && is != "" {
		changes = append(changes, errors.New(is))
	}
	return errors.Join(changes...)
}

// errorOf returns the message of a set's error, or "".
func errorOf(content fields) string {
	var status argo.SetStatus
	_ = argo.Convert(content["status"], &status) // what does not decode reports no error
	if c := status.Condition(argo.ErrorOccurred); c.Status == metav1.ConditionTrue {
		return c.Message
	}
	return ""
}

func memberChanges(before, after []*manifest.Live) (changes []error) {
	left := map[string]*manifest.Live{}
	for _, app := range before {
		left[app.GetName()] = app
	}
	for _, app := range after {
		was := left[app.GetName()]
		delete(left, app.GetName())
		switch {
		case was == nil:
			changes = append(changes, fmt.Errorf("%s was created", app.Key()))
		case app.Deleting() && !was.Deleting():
			changes = append(changes, fmt.Errorf("%s is being deleted", app.Key()))
		case manifest.Hash(app.Object["spec"]) != manifest.Hash(was.Object["spec"]):
			changes = append(changes, fmt.Errorf("the spec of %s has changed", app.Key()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		changes = append(changes, fmt.Errorf("%s was deleted", left[name].Key()))
	}
	return changes
}
