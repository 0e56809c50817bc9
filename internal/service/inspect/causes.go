package inspect

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/health"
)

const (
	causeLogLines = 10
	// mostCauseLogs bounds the logs that one answer reads, and causeLogTime waits for a node that does not answer.
	mostCauseLogs = 20
	causeLogTime  = 5 * time.Second
)

// CauseQuery says which causes are wanted.
type CauseQuery struct {
	// Only, if set, chooses among the app's own objects.
	Only func(manifest.Key) bool
	// Logs adds the containers' last lines.
	Logs bool
	// NoHooks leaves out the hooks, whose failures an operation reports by itself.
	NoHooks bool
}

// finding is a cause, and where the rest of it is read from.
type finding struct {
	podFault
	// about is the pod, if there is one. under holds the app's object and all that it owns.
	about *Object
	under Tree
}

// Causes says why each of the app's objects that exists is not healthy. An object has one cause for each
// distinct fault of its pods.
func (a *App) Causes(ctx context.Context, q CauseQuery) ([]event.Cause, error) {
	roots, err := a.roots(ctx, func(key manifest.Key) bool {
		return a.Spec.Settings.Health.Has(key.GroupKind()) && (q.Only == nil || q.Only(key))
	})
	if err != nil {
		return nil, err
	}
	roots = slices.DeleteFunc(roots, func(o Object) bool {
		return o.live == nil || o.hook && q.NoHooks || isWell(a.health(o))
	})
	if len(roots) == 0 {
		return nil, nil
	}
	tree, err := a.withOwned(ctx, slices.Clone(roots))
	if err != nil {
		return nil, err
	}
	// Messages and logs may repeat the values of Secrets.
	if _, err := a.roots(ctx, func(key manifest.Key) bool { return key.GroupKind() == manifest.Secret }); err != nil {
		return nil, err
	}
	var findings []*finding
	for _, root := range roots {
		findings = append(findings, findFaults(tree.Under(func(key manifest.Key) bool { return key == root.Key }))...)
	}
	a.learnSecretsOf(ctx, podsOf(findings))
	events, unread := a.EventsIn(ctx, tree)
	if q.Logs {
		a.addLogs(ctx, findings)
	}
	causes := make([]event.Cause, len(findings))
	for i, f := range findings {
		causes[i] = a.complete(f, events, unread)
	}
	return causes, context.Cause(ctx)
}

func (a *App) health(o Object) health.Result {
	return a.Spec.Settings.Health.Check(&o.live.Unstructured)
}

func isWell(result health.Result) bool {
	return slices.Contains([]health.Status{health.None, health.Healthy, health.Suspended}, result.Status)
}

// findFaults groups the pods of one object by their fault. Those that are starting count only if none is at fault.
func findFaults(under Tree) (findings []*finding) {
	pods := under.Pods()
	slices.SortStableFunc(pods, func(a, b Object) int {
		return b.live.GetCreationTimestamp().Compare(a.live.GetCreationTimestamp().Time)
	})
	for i, pod := range pods {
		fault := faultOf(decodePod(pod.live))
		if fault == nil {
			continue
		}
		if same := slices.IndexFunc(findings, func(f *finding) bool { return f.isLike(fault) }); same >= 0 {
			findings[same].cause.OtherPods++
		} else {
			findings = append(findings, &finding{podFault: *fault, about: &pods[i], under: under})
		}
	}
	if slices.ContainsFunc(findings, func(f *finding) bool { return !f.starting }) {
		return slices.DeleteFunc(findings, func(f *finding) bool { return f.starting })
	}
	if findings == nil {
		return []*finding{{under: under}}
	}
	return findings
}

// isLike takes a crash for the same fault whether its container has just ended, or waits for its next start.
func (f *podFault) isLike(other *podFault) bool {
	a, b := f.cause, other.cause
	if a.ExitCode != nil && b.ExitCode != nil {
		return a.Container == b.Container && *a.ExitCode == *b.ExitCode
	}
	return a.Container == b.Container && a.Reason == b.Reason
}

func podsOf(findings []*finding) (pods Tree) {
	for _, f := range findings {
		if f.about != nil {
			pods = append(pods, *f.about)
		}
	}
	return pods
}

func (a *App) addLogs(ctx context.Context, findings []*finding) {
	ctx, cancel := context.WithTimeout(ctx, causeLogTime)
	defer cancel()
	findings = slices.DeleteFunc(slices.Clone(findings), func(f *finding) bool { return !f.hasLog })
	var readers sync.WaitGroup
	for i, f := range findings {
		if i >= mostCauseLogs {
			f.cause.Unread = append(f.cause.Unread, "log: left out, as so many pods are at fault")
			continue
		}
		readers.Go(func() {
			if err := a.addLog(ctx, f); err != nil {
				f.cause.Unread = append(f.cause.Unread, "log: "+a.Clean(err.Error()))
			}
		})
	}
	readers.Wait()
}

func (a *App) addLog(ctx context.Context, f *finding) error {
	client, err := a.actor()
	if err != nil {
		return err
	}
	o := kube.LogOptions{Container: f.cause.Container, Previous: f.previous, TailLines: causeLogLines}
	return a.readLog(ctx, client, *f.about, o, func(line LogLine) {
		f.cause.Log = append(f.cause.Log, line.Text)
		f.cause.Log = f.cause.Log[max(0, len(f.cause.Log)-causeLogLines):]
	})
}

func (a *App) complete(f *finding, events []Event, eventsUnread error) event.Cause {
	root, cause := f.under[0], f.cause
	result := a.health(root)
	cause.Object = root.Key
	cause.Starting = f.starting
	cause.Health = string(result.Status)
	cause.Symptom = a.Clean(result.Message)
	cause.Message = a.Clean(cause.Message)
	cause.Event = f.lastWarning(events)
	if i := slices.IndexFunc(f.under, func(o Object) bool { return o.forbidden != nil }); i >= 0 {
		cause.Unread = append(cause.Unread, "pods: "+f.under[i].forbidden.Error())
	}
	if eventsUnread != nil {
		cause.Unread = append(cause.Unread, "events: "+eventsUnread.Error())
	}
	return cause
}

// lastWarning prefers the pod's own Events. Those of other pods, which are well or have another fault, never count.
func (f *finding) lastWarning(events []Event) string {
	owners := map[types.UID]bool{}
	for i, o := range f.under {
		owners[o.live.GetUID()] = i == 0 || o.Key.GroupKind() != manifest.Pod
	}
	text := ""
	for _, e := range slices.Backward(events) {
		switch {
		case !e.IsWarning():
		case f.about != nil && e.about == f.about.live.GetUID():
			return e.Reason + ": " + e.Message
		case text == "" && owners[e.about]:
			text = e.Reason + ": " + e.Message
		}
	}
	return text
}
