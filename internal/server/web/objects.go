package web

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"foresail.dev/foresail/internal/argo/actions"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/service/inspect"
	"foresail.dev/foresail/internal/sync/health"
)

const (
	objectsPause, objectsTimeout = 2 * time.Second, 20 * time.Second
	// A page shows the last lines of a few pods.
	shownLines, shownPods = 500, 10
)

// liveView is what was read from the app's own cluster.
type liveView struct {
	Causes []event.Cause `json:"causes,omitempty"`
	Pods   []inspect.Pod `json:"pods,omitempty"`
	Object *objectView   `json:"object,omitempty"`
	// Unread says why some of that is missing.
	Unread string `json:"unread,omitempty"`
}

// objectView is one object, with the pods, Events and logs of all that it owns.
type objectView struct {
	manifest.Key
	// UID is empty if the object does not exist, or is not the app's.
	UID        types.UID        `json:"uid,omitempty"`
	Manifest   string           `json:"manifest,omitempty"`
	Actions    []actions.Action `json:"actions,omitempty"`
	MayDelete  bool             `json:"mayDelete,omitempty"`
	Events     []inspect.Event  `json:"events,omitempty"`
	Containers []string         `json:"containers,omitempty"`
	Log        []string         `json:"log,omitempty"`
	// Notes say what is left out.
	Notes []string `json:"notes,omitempty"`
}

// objectsReader reads beside the rest of a page, so that a cluster that is away does not hold that up.
type objectsReader struct {
	viewer    *viewer
	directory *service.Directory
	id        service.ID
	query     url.Values
	// secrets knows the stored manifests' values, as the viewer may have no right to the live Secrets.
	secrets storedSecrets
}

func (o *objectsReader) follow(ctx context.Context, to *feed) error {
	app, err := o.viewer.open(ctx, o.id, false)
	if err != nil {
		return err
	}
	for sent := (sentParts{}); ; {
		started := time.Now()
		view := &liveView{}
		if err := o.read(ctx, app, view); err != nil {
			view.Unread = err.Error()
		}
		if err := sent.update(ctx, to, map[string]any{"live": view}); err != nil {
			return err
		}
		if err := kube.Sleep(ctx, max(objectsPause, min(objectsTimeout, 2*time.Since(started)))); err != nil {
			return err
		}
	}
}

func (o *objectsReader) read(ctx context.Context, app service.App, view *liveView) error {
	ctx, cancel := context.WithTimeoutCause(ctx, objectsTimeout, errSlow)
	defer cancel()
	summary, err := app.Summary(ctx)
	well := o.isWell(summary)
	if err != nil || well && !o.query.Has("resources") {
		return err
	}
	opened, err := app.Inspect(ctx)
	if err != nil {
		return err
	}
	if err := o.secrets.learn(ctx, app); err != nil {
		return err
	}
	if !well {
		logs := o.viewer.require(Right{Verb: ReadLogs}, summary) == nil
		view.Causes, err = opened.Causes(ctx, inspect.CauseQuery{Logs: logs})
		for _, cause := range view.Causes {
			o.secrets.clean(cause.Log)
		}
	}
	if err != nil || !o.query.Has("resources") {
		return err
	}
	tree, err := opened.Tree(ctx)
	if err != nil {
		return err
	}
	view.Pods = opened.PodsIn(tree)
	if o.query.Has("name") {
		view.Object, err = o.readObject(ctx, opened, summary, tree)
	}
	return err
}

func (o *objectsReader) isWell(summary service.Summary) bool {
	if known := o.directory.Compared(o.id); known != nil {
		return known.Health == health.Healthy
	}
	return summary.Health == health.Healthy
}

func (o *objectsReader) readObject(
	ctx context.Context, app *inspect.App, summary service.Summary, tree inspect.Tree,
) (*objectView, error) {
	q := o.query
	key := manifest.Key{Group: q.Get("group"), Kind: q.Get("kind"), Namespace: q.Get("namespace"), Name: q.Get("name")}
	view := &objectView{Key: key}
	i := slices.IndexFunc(tree, func(object inspect.Object) bool { return object.Key == key })
	if i < 0 {
		return view, nil
	}
	view.note("Not all can be read", tree[i].Forbidden())
	if !tree[i].Exists() {
		return view, nil
	}
	view.UID = tree[i].UID()
	view.MayDelete = o.viewer.require(Right{Verb: DeleteObject, Object: key}, summary) == nil
	content, err := app.Get(ctx, tree[i])
	if err != nil {
		return view, err
	}
	delete(manifest.Map(content, "metadata"), "managedFields")
	text, err := yaml.Marshal(content)
	if err != nil {
		return view, err
	}
	view.Manifest = string(text)
	view.Actions, err = app.Actions(ctx, tree[i])
	view.note("The actions cannot be listed", err)
	view.Actions = slices.DeleteFunc(view.Actions, func(action actions.Action) bool {
		return o.viewer.require(Right{Verb: RunAction, Object: key, Action: action.Name}, summary) != nil
	})
	under := tree.Under(func(other manifest.Key) bool { return other == key })
	view.Events, err = app.EventsIn(ctx, under)
	view.note("The events cannot be read", err)
	view.Events = view.Events[max(0, len(view.Events)-shownEvents):]
	if pods := under.Pods(); len(pods) > 0 {
		view.Containers = pods[0].Containers()
		err = o.viewer.require(Right{Verb: ReadLogs}, summary)
		if err == nil {
			err = o.readLog(ctx, app, pods, view)
		}
		view.note("The log cannot be read", err)
	}
	return view, nil
}

func (v *objectView) note(what string, err error) {
	if err != nil {
		v.Notes = append(v.Notes, what+": "+err.Error())
	}
}

func (o *objectsReader) readLog(ctx context.Context, app *inspect.App, pods inspect.Tree, view *objectView) error {
	if len(pods) > shownPods {
		view.Notes = append(view.Notes, fmt.Sprintf("The log is that of %d of the %d pods.", shownPods, len(pods)))
		pods = pods[:shownPods]
	}
	options := kube.LogOptions{
		Container: o.query.Get("container"), Previous: o.query.Has("previous"), TailLines: shownLines + 1,
	}
	err := app.Logs(ctx, pods, options, func(line inspect.LogLine) bool {
		switch {
		case line.Unread:
			view.Notes = append(view.Notes, "The log of "+line.Pod+" cannot be read: "+line.Text)
		case len(pods) > 1:
			view.Log = append(view.Log, line.Pod+": "+line.Text)
		default:
			view.Log = append(view.Log, line.Text)
		}
		return true
	})
	if len(view.Log) > shownLines {
		view.Notes = append(view.Notes, fmt.Sprintf("The log is cut to its last %d lines.", shownLines))
		view.Log = view.Log[len(view.Log)-shownLines:]
	}
	o.secrets.clean(view.Log)
	return err
}
