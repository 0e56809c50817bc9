package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

const setsPause = 2 * time.Second

var errNoSet = fmt.Errorf("there is no such ApplicationSet, or you may not see it%.0w", service.ErrNoSet)

// setRow is an ApplicationSet in a list.
type setRow struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Health is empty until a controller has served the set. Message says what is wrong, or what it waits for.
	Health  string `json:"health,omitempty"`
	Message string `json:"message,omitempty"`
	Count   int    `json:"count"`
}

type setView struct {
	setRow
	// Stages are the steps of a RollingSync. Others holds the Applications that belong to none.
	Stages []stageView  `json:"stages,omitempty"`
	Others []memberView `json:"others,omitempty"`
	// Rollout says what that waits for, if Message says something else.
	Rollout string `json:"rollout,omitempty"`
	// Held names the Applications whose deletion waits for an approval.
	Held   []string `json:"held,omitempty"`
	Digest string   `json:"digest,omitempty"`
}

type stageView struct {
	Selector  string       `json:"selector"`
	MaxUpdate string       `json:"maxUpdate,omitempty"`
	Members   []memberView `json:"members,omitempty"`
}

type memberView struct {
	Name    string            `json:"name"`
	Sync    string            `json:"sync,omitempty"`
	Health  string            `json:"health,omitempty"`
	Phase   argo.RolloutPhase `json:"phase,omitempty"`
	Message string            `json:"message,omitempty"`
}

func rowOf(set *argo.ApplicationSet) setRow {
	status := set.Status
	return setRow{
		Namespace: set.Namespace, Name: set.Name, Health: status.Health.Status, Message: status.Health.Message,
		Count: max(int(status.ResourcesCount), len(status.Resources)),
	}
}

func viewOf(set *argo.ApplicationSet) *setView {
	view := &setView{setRow: rowOf(set), Held: set.Status.WaitingDeletions()}
	view.Digest = argo.DeletionsDigest(view.Held)
	c := set.Status.Condition(argo.RolloutProgressing)
	if c.Status == metav1.ConditionTrue && c.Message != view.Message {
		view.Rollout = c.Message
	}
	for _, step := range set.Spec.Strategy.Steps() {
		stage := stageView{Selector: describeSelector(step.MatchExpressions)}
		if step.MaxUpdate != nil {
			stage.MaxUpdate = step.MaxUpdate.String()
		}
		view.Stages = append(view.Stages, stage)
	}
	unplaced := map[string]memberView{}
	for _, app := range set.Status.Resources {
		health := cmp.Or(app.Health, &argo.HealthStatus{})
		unplaced[app.Name] = memberView{Name: app.Name, Sync: app.Status, Health: health.Status}
	}
	for _, rollout := range set.Status.ApplicationStatus {
		member := unplaced[rollout.Application]
		member.Name = rollout.Application
		member.Phase = rollout.Status
		member.Message = rollout.Message
		unplaced[member.Name] = member
		if step, _ := strconv.Atoi(rollout.Step); step >= 1 && step <= len(view.Stages) {
			view.Stages[step-1].Members = append(view.Stages[step-1].Members, member)
			delete(unplaced, member.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unplaced)) {
		view.Others = append(view.Others, unplaced[name])
	}
	return view
}

func describeSelector(expressions []metav1.LabelSelectorRequirement) string {
	var parts []string
	for _, e := range expressions {
		parts = append(parts, fmt.Sprintf("%s %s (%s)", e.Key, e.Operator, strings.Join(e.Values, ", ")))
	}
	return strings.Join(parts, ", ")
}

// polledPage is a page that is read whole, again and again.
type polledPage func(context.Context) (parts map[string]any, err error)

func (polledPage) stale() error { return nil }

func (read polledPage) follow(ctx context.Context, to *feed) error {
	for sent := (sentParts{}); ; {
		parts, err := read(ctx)
		if err == nil {
			err = sent.update(ctx, to, parts)
		}
		if err != nil || !to.pause(ctx, nil, setsPause) {
			return err
		}
	}
}

func (s *Server) streamSets(w http.ResponseWriter, r *http.Request, v *viewer) error {
	return s.stream(w, r, v, polledPage(func(ctx context.Context) (map[string]any, error) {
		sets, err := v.apps.Sets(ctx, s.options.Namespace)
		if err == nil && len(sets) == 0 { // the viewer may lack the right to list them everywhere
			sets, err = v.apps.Sets(ctx, s.home())
		}
		if err != nil || len(sets) == 0 && s.readiness.doubtful() {
			return nil, err
		}
		rows := []setRow{}
		for _, set := range sets {
			if v.visitor == nil || v.visitor.SeesSet(set) {
				rows = append(rows, rowOf(set))
			}
		}
		return map[string]any{"sets": rows}, nil
	}))
}

func (v *viewer) set(ctx context.Context, id service.ID) (*argo.ApplicationSet, error) {
	if cmp.Or(engine.CheckName(id.Namespace), engine.CheckName(id.Name)) != nil {
		return nil, errNoSet
	}
	set, err := v.apps.Set(ctx, id.Namespace, id.Name)
	if v.visitor == nil {
		return set, err
	}
	if errors.Is(err, service.ErrNoSet) || err == nil && !v.visitor.SeesSet(set) {
		return nil, errNoSet
	}
	return set, err
}

func (s *Server) streamSet(w http.ResponseWriter, r *http.Request, v *viewer) error {
	id := idOf(r)
	return s.stream(w, r, v, polledPage(func(ctx context.Context) (map[string]any, error) {
		set, err := v.set(ctx, id)
		if err != nil {
			return nil, err
		}
		return map[string]any{"set": viewOf(set)}, nil
	}))
}

func (s *Server) postSetApproval(w http.ResponseWriter, r *http.Request, v *viewer) error {
	var q confirmation
	if err := readJSON(r, &q); err != nil {
		return err
	}
	set, err := v.set(r.Context(), idOf(r))
	switch {
	case err != nil:
		return err
	case v.visitor != nil && !v.visitor.MayUpdateSet(set):
		return v.forbidden("update", idOf(r))
	case q.Digest != argo.DeletionsDigest(set.Status.WaitingDeletions()):
		return fmt.Errorf("%w: other deletions wait now", engine.ErrChanged)
	}
	return s.changed(w, r, v, v.apps.ApproveDeletions(r.Context(), set))
}
