package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// The longest pauses of an app's stream, for what no watch reports: events, and a running hook's log.
const busyPause, idlePause = 800 * time.Millisecond, 3 * time.Second

func idOf(r *http.Request) service.ID {
	return service.ID{
		Kind:      service.Kind(r.PathValue("kind")),
		Namespace: r.PathValue("namespace"),
		Name:      r.PathValue("name"),
	}
}

// appView is the head of an app's page.
type appView struct {
	service.Summary
	appRights
	Unfinished string          `json:"unfinished,omitempty"`
	Outdated   bool            `json:"outdated,omitempty"`
	Held       *service.Held   `json:"held,omitempty"`
	History    []operationView `json:"history"`
	// NoState says that there is none yet. NoHistory says why none was read, and NoStatus why there is no comparison.
	NoState   bool   `json:"noState,omitempty"`
	NoHistory string `json:"noHistory,omitempty"`
	NoStatus  string `json:"noStatus,omitempty"`
}

// appRights say which buttons to show.
type appRights struct {
	MayOperate bool `json:"mayOperate"`
	MayEdit    bool `json:"mayEdit"`
	MayDelete  bool `json:"mayDelete"`
}

type operationView struct {
	service.Operation
	Selection []string `json:"selection,omitempty"`
	Retries   int      `json:"retries,omitempty"`
	// Hooks holds names and results. What a hook has written needs a right of its own.
	Hooks []hookView `json:"hooks,omitempty"`
}

type hookView struct {
	Step     string        `json:"step"`
	Name     string        `json:"name"`
	Phase    string        `json:"phase"`
	Outcome  state.Outcome `json:"outcome"`
	ExitCode *int64        `json:"exitCode,omitempty"`
	HasLog   bool          `json:"hasLog,omitempty"`
}

type progressView struct {
	*event.Progress
	Operation string   `json:"operation,omitempty"`
	Critical  []string `json:"critical,omitempty"`
}

// appPage is what one browser is shown of one app.
// A page has one stream, as browsers open only six connections to a host.
type appPage struct {
	viewer    *viewer
	directory *service.Directory
	readiness *readiness
	id        service.ID
	app       service.App
	// operation and step are what the page shows besides the app. An empty operation means the newest.
	operation, step string
	// query has the tab, and the object that is open.
	query url.Values

	rights       appRights
	rightsExpiry time.Time
	store        *store.Store
	state        *state.State
	secrets      storedSecrets
	// diffed digests what the last diff of a command-line app was made from.
	diffed string
}

func (s *Server) streamApp(w http.ResponseWriter, r *http.Request, v *viewer) error {
	query := r.URL.Query()
	return s.stream(w, r, v, &appPage{
		viewer: v, directory: s.directory, readiness: &s.readiness, id: idOf(r),
		operation: query.Get("operation"), step: query.Get("step"), query: query,
	})
}

// stale has nothing to tell: watches only make the page read sooner.
func (*appPage) stale() error { return nil }

// follow sends the parts of the page that have changed.
func (p *appPage) follow(ctx context.Context, to *feed) (err error) {
	p.app, err = p.viewer.open(ctx, p.id, false)
	if err != nil {
		return err
	}
	wake, sent := make(chan struct{}, 1), sentParts{}
	if err := p.app.Watch(ctx, wake); err != nil {
		return err
	}
	if err := p.update(ctx, to, sent); err != nil {
		return err
	}
	group, reading := errgroup.WithContext(ctx)
	objects := &objectsReader{viewer: p.viewer, directory: p.directory, id: p.id, query: p.query}
	group.Go(func() error { return run.Recover(func() error { return objects.follow(reading, to) }) })
	for err == nil && to.pause(reading, wake, p.longestPause()) {
		err = p.update(ctx, to, sent)
	}
	if err != nil {
		return err // the stream ends, and the other reader with it
	}
	return group.Wait()
}

func (p *appPage) longestPause() time.Duration {
	if p.state != nil && p.state.Current != nil {
		return busyPause
	}
	return idlePause
}

func (p *appPage) update(ctx context.Context, to *feed, sent sentParts) error {
	parts, err := p.read(ctx)
	if err != nil {
		return err
	}
	return sent.update(ctx, to, parts)
}

func (p *appPage) readRights(ctx context.Context, app service.Summary) (err error) {
	if time.Now().Before(p.rightsExpiry) {
		return nil
	}
	p.rightsExpiry = p.readiness.rightsExpiry()
	p.rights.MayOperate, err = p.app.MayOperate(ctx)
	if err == nil {
		p.rights.MayEdit, err = p.viewer.mayChange(ctx, Update, p.app, app)
	}
	if err == nil {
		p.rights.MayDelete, err = p.viewer.mayChange(ctx, Delete, p.app, app)
	}
	return err
}

// read begins by reading the app as the viewer, so that a right that was taken away ends the stream.
func (p *appPage) read(ctx context.Context) (parts map[string]any, err error) {
	summary, err := p.app.Summary(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.readRights(ctx, summary); err != nil {
		return nil, err
	}
	view := &appView{
		Summary: summary, appRights: p.rights, Unfinished: summary.Unfinished, Outdated: summary.Outdated,
		History: []operationView{},
	}
	parts = map[string]any{"app": view, "progress": nil, "step": nil}
	p.addStatus(ctx, view, parts)
	p.store, p.state, err = p.app.State(ctx)
	if err != nil {
		view.NoHistory = err.Error()
		view.NoState = errors.Is(err, engine.ErrNoApp)
		if view.NoState || apierrors.IsForbidden(err) || view.Kind == service.Application {
			return parts, nil
		}
		return nil, err
	}
	view.Held, err = service.HeldIn(ctx, p.store, p.state)
	if err != nil {
		return nil, err
	}
	view.addHistory(p.state)
	shown := func(op *state.Operation) bool { return p.operation == "" || op.ID == p.operation }
	if op := p.state.Find(shown); op != nil {
		err = p.addProgress(ctx, view, op, parts)
	}
	return parts, err
}

func (p *appPage) addProgress(ctx context.Context, view *appView, op *state.Operation, parts map[string]any) error {
	past, err := service.PastOf(ctx, p.app, view.Summary, p.store, op)
	if err != nil {
		return err
	}
	shown := slices.IndexFunc(view.History, func(listed operationView) bool { return listed.ID == op.ID })
	view.History[shown].Hooks = viewsOfHooks(past.Hooks)
	progress := past.Progress
	for i := range progress.Steps {
		if step := &progress.Steps[i]; step.HookRuns() {
			step.Status = event.Running
			step.Message = ""
		}
	}
	parts["progress"] = progressView{Progress: progress, Operation: op.ID, Critical: criticalPath(progress)}
	if step := progress.Step(p.step); step != nil {
		parts["step"], err = p.readStep(ctx, view.Summary, op, step)
	}
	return err
}

// addStatus compares the app only if it must, as a large one takes a while.
func (p *appPage) addStatus(ctx context.Context, view *appView, parts map[string]any) {
	resources, diff := p.query.Has("resources"), p.query.Has("diff")
	if known := p.directory.Compared(view.ID); known != nil && !resources && !diff && p.directory.Stale() == nil {
		view.Sync = known.Sync
		view.Health = known.Health
		return
	}
	comparison, err := p.app.Status(ctx)
	if err == nil {
		view.Sync = comparison.Status
		view.Health = comparison.Health
	}
	if err == nil && resources {
		parts["resources"] = append([]engine.Compared{}, comparison.Resources...)
	}
	if err == nil && diff {
		err = p.addDiff(ctx, view.Summary, comparison, parts)
	}
	if err != nil {
		view.NoStatus = err.Error()
		parts["resources"] = nil
		parts["diff"] = nil
		p.diffed = ""
	}
}

// addDiff leaves a command-line app's diff as it is while nothing changes, since it takes dry runs.
func (p *appPage) addDiff(ctx context.Context, app service.Summary, c *engine.Comparison, parts map[string]any) error {
	inputs := []any{app.Operation, c}
	for _, r := range c.Resources {
		if r.Differs() && r.Live != nil {
			inputs = append(inputs, r.Live.GetResourceVersion())
		}
	}
	digest := manifest.Hash(inputs)
	if app.Kind == service.CommandLine && digest == p.diffed {
		return nil
	}
	p.diffed = digest
	view, err := readDiff(ctx, p.app, app)
	parts["diff"] = view
	return err
}

func (v *appView) addHistory(st *state.State) {
	v.Release = st.Releases
	for _, op := range st.Operations() {
		view := operationView{Operation: v.Describe(op), Selection: op.Selection, Retries: op.Retries}
		view.Hooks = viewsOfHooks(op.Hooks)
		v.History = append(v.History, view)
	}
}

func getDiff(w http.ResponseWriter, r *http.Request, v *viewer) error {
	app, err := v.open(r.Context(), idOf(r), false)
	if err != nil {
		return err
	}
	items, err := app.Diff(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, append([]engine.Compared{}, items...))
}
