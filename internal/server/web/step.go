package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
)

const shownEvents = 20

// stepView is what is known of a step besides its progress.
type stepView struct {
	ID        string   `json:"id"`
	Operation string   `json:"operation"`
	Events    []string `json:"events,omitempty"`
	Log       []string `json:"log,omitempty"`
	// NoLog says why the log is withheld.
	NoLog string `json:"noLog,omitempty"`
	// Earlier holds the runs of a hook that a retry or a resume started again.
	Earlier []runView `json:"earlier,omitempty"`
}

type runView struct {
	StartedAt time.Time     `json:"startedAt"`
	Outcome   state.Outcome `json:"outcome"`
	ExitCode  *int64        `json:"exitCode,omitempty"`
	Log       []string      `json:"log,omitempty"`
}

func viewsOfHooks(runs []state.HookRun) (views []hookView) {
	for _, hook := range runs {
		views = append(views,
			hookView{hook.Step, hook.String(), hook.Phase, hook.Outcome, hook.ExitCode, hook.Log != ""})
	}
	return views
}

func (p *appPage) readStep(
	ctx context.Context, app service.Summary, op *state.Operation, step *event.StepProgress,
) (view *stepView, err error) {
	view = &stepView{ID: step.ID, Operation: op.ID}
	hook, ran := op.Hook(step.ID)
	if ran {
		if allowed, err := p.app.MayReadLog(ctx, hook); !allowed {
			view.NoLog = "You may not read this log. It takes the right to get pods/log in " + hook.Namespace +
				", or applications/log in " + app.Namespace + "."
			if p.viewer.visitor != nil {
				view.NoLog = "You may not read this log. It takes the right to get the app's logs."
			}
			return view, err
		}
	}
	// The cluster's events tell of the object as it is now, which only the newest operation made it.
	view.Events = hook.Events
	if len(hook.Events) == 0 && app.Cluster == "" && op == p.state.Operations()[0] && step.Key.Name != "" {
		view.Events, err = p.clean(ctx, op, p.liveEvents(ctx, cmp.Or(hook.Key, step.Key), hook.UID))
		if err != nil {
			return nil, err
		}
	}
	for _, run := range hook.Earlier {
		log, err := engine.HookLog(ctx, p.store, run)
		if err != nil {
			return nil, err
		}
		view.Earlier = append(view.Earlier, runView{run.StartedAt, run.Outcome, run.ExitCode, log})
	}
	if hook.Outcome == state.Running {
		view.Log, err = p.clean(ctx, op, p.app.LogSoFar(ctx, hook))
	} else {
		view.Log, err = engine.HookLog(ctx, p.store, hook)
	}
	return view, err
}

// clean takes Secrets' values out of lines that come from the cluster. What was saved has had that done.
func (p *appPage) clean(ctx context.Context, op *state.Operation, lines []string) ([]string, error) {
	if len(lines) == 0 {
		return nil, nil
	}
	if err := p.secrets.learnFrom(ctx, p.store, cmp.Or(op.Manifests, p.state.Manifests)); err != nil {
		return nil, err
	}
	p.secrets.clean(lines)
	return lines, nil
}

// liveEvents returns nothing to a viewer who may not list events.
func (p *appPage) liveEvents(ctx context.Context, key manifest.Key, uid string) (lines []string) {
	about := fields.Set{"involvedObject.kind": key.Kind, "involvedObject.name": key.Name}
	if uid != "" {
		about["involvedObject.uid"] = uid
	}
	page, _ := p.viewer.apps.User.List(ctx, kube.Query{
		Type:      kube.Events,
		Namespace: cmp.Or(key.Namespace, "default"),
		Fields:    about.AsSelector().String(),
	})
	slices.SortStableFunc(page.Items, func(a, b *manifest.Live) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	for _, e := range page.Items[max(0, len(page.Items)-shownEvents):] {
		lines = append(lines, manifest.String(e.Object, "reason")+": "+manifest.String(e.Object, "message"))
	}
	return lines
}
