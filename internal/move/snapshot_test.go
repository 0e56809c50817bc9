package move

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
)

func TestWhatIsNotAsItWas(t *testing.T) {
	web := manifest.Key{Group: "apps", Kind: "Deployment", Name: "web"}
	atRest := func() *snapshot {
		s := &snapshot{&argo.Application{}, map[manifest.Key]objectState{web: {uid: "1", podTemplate: "a"}}}
		s.app.Status.Sync.Status = argo.Synced
		s.app.Status.Health.Status = "Progressing"
		return s
	}
	for want, change := range map[string]func(*snapshot){
		"":                                    func(s *snapshot) { s.app.Status.Health.Status = "Healthy" },
		"it was Progressing, and is Degraded": func(s *snapshot) { s.app.Status.Health.Status = "Degraded" },
		"it was Synced, and is Unknown":       func(s *snapshot) { s.app.Status.Sync.Status = argo.Unknown },
		"Deployment/web was made anew":        func(s *snapshot) { s.objects[web] = objectState{uid: "2"} },
		"Deployment/web is gone, or is another app's now": func(s *snapshot) { clear(s.objects) },
		"the pod template of Deployment/web has changed":  func(s *snapshot) { s.objects[web] = objectState{uid: "1"} },
		"a sync has started": func(s *snapshot) {
			s.app.Status.OperationState = &argo.OperationState{Phase: "Succeeded", StartedAt: metav1.Now()}
		},
		"SyncError: no": func(s *snapshot) {
			s.app.Status.Conditions = []argo.Condition{
				{Type: argo.SyncError, Message: "no"}, {Type: argo.ManifestWarning},
			}
		},
	} {
		before, after := atRest(), atRest()
		change(after)
		got := slices.Concat(messages(writesBetween(before, after)), messages(statusChanges(before.app, after.app)))
		if strings.Join(got, "; ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestChildrenMoveFirstAndSetsLast(t *testing.T) {
	parents := map[string]string{"set": "root", "member": "set", "child": "root", "root": "root"}
	byName := map[string]*manifest.Live{}
	var all []*manifest.Live
	for _, name := range []string{"set", "root", "child", "member"} {
		kind := manifest.Application.Kind
		if name == "set" {
			kind = argo.SetKind.Kind
		}
		byName[name] = manifest.NewLive(fields{"kind": kind, "metadata": fields{"name": name}})
		all = append(all, byName[name])
	}
	parent := func(live *manifest.Live) *manifest.Live { return byName[parents[live.GetName()]] }
	for back, want := range map[bool]string{false: "member child root set", true: "set root child member"} {
		var got []string
		for _, live := range order(all, parent, back) {
			got = append(got, live.GetName())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
