package source

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/testrepo"
)

func traced(t *testing.T, r *Renderer, sources ...argo.Source) *Result {
	t.Helper()
	request := app(sources...)
	request.Trace = true
	request.Cluster = emptyCluster{}
	return mustRender(t, r, request)
}

type emptyCluster struct{}

func (emptyCluster) Capabilities(context.Context) (string, []string, error) {
	return "v1.34.0", []string{"v1"}, nil
}

func (emptyCluster) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	return map[string]any{}, nil
}

func TestTraceTellsWhichAppsACommitChanges(t *testing.T) {
	repo := testrepo.Git(t)
	files := under("chart", echoChart("echo", "1.0.0"), tree{
		"values/a.yaml": "a: 1", "values/other.yaml": "b: 1", "envs/a.yaml": "c: 1",
		"plain/a.yaml": config("a"), "plain/sub/b.yaml": config("b"),
		"overlay/kustomization.yaml": "resources: [../base]",
		"base/kustomization.yaml":    "resources: [a.yaml]", "base/a.yaml": config("a"),
		"program/main.jsonnet": "import '../lib/a.libsonnet'",
		"lib/a.libsonnet":      "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'a'}}",
	})
	for n := range 100 {
		files[fmt.Sprintf("large/%d/a.yaml", n)] = config(fmt.Sprint("a", n))
	}
	repo.Commit(files)
	link := func(target string) {
		name := filepath.Join(repo.Dir, "link")
		_ = os.Remove(name) // it is not there at first
		must(0, os.Symlink(target, name))
	}
	link("base")
	repo.Commit(nil)
	apps := map[string][]argo.Source{
		"chart":   {from(repo.URL, "path: chart, helm: {valueFiles: [/values/a.yaml]}")},
		"glob":    {from(repo.URL, "path: chart, helm: {valueFiles: ['/envs/*.yaml']}")},
		"missing": {from(repo.URL, "path: chart, helm: {valueFiles: [/late/a.yaml], ignoreMissingValueFiles: true}")},
		"ref": {
			from(repo.URL, "path: chart, helm: {valueFiles: [$v/values/other.yaml]}"), from(repo.URL, "ref: v"),
		},
		"plain":   {from(repo.URL, "path: plain")},
		"deep":    {from(repo.URL, "path: plain, directory: {recurse: true}")},
		"large":   {from(repo.URL, "path: large, directory: {recurse: true}")},
		"overlay": {from(repo.URL, "path: overlay")},
		"linked":  {from(repo.URL, "path: link")},
		"jsonnet": {from(repo.URL, "path: program")},
	}
	r := local(t)
	last := map[string]*Result{}
	for name, sources := range apps {
		last[name] = traced(t, r, sources...)
	}
	for _, step := range []struct {
		files  tree
		relink string
		want   string
	}{
		{files: tree{"README.md": "x", "base/notes.md": "x", "lib/b.libsonnet": "{}"}},
		{files: tree{"values/a.yaml": "a: 2"}, want: "chart"},
		{files: tree{"values/other.yaml": "b: 2"}, want: "ref"},
		{files: tree{"envs/b.yaml": "d: 1"}, want: "glob"},
		{files: tree{"late/a.yaml": "e: 1"}, want: "missing"},
		{files: tree{"chart/templates/new.yaml": config("new")}, want: "chart glob missing ref"},
		{files: tree{"plain/sub/b.yaml": config("c")}, want: "deep"},
		{files: tree{"plain/new.yaml": config("new")}, want: "deep plain"},
		{files: tree{"large/7/new.yaml": config("new")}, want: "large"},
		{files: tree{"base/a.yaml": config("b")}, want: "linked overlay"},
		{files: tree{"overlay/.argocd-source.yaml": "kustomize: {namePrefix: x}"}, want: "overlay"},
		{files: tree{"lib/a.libsonnet": "[]"}, want: "jsonnet"},
		{relink: "overlay", want: "linked"},
	} {
		if step.relink != "" {
			link(step.relink)
		}
		commit := repo.Commit(step.files)
		checker := r.NewTraceChecker()
		var changed []string
		for _, name := range slices.Sorted(maps.Keys(apps)) {
			sources := apps[name]
			revisions := slices.Repeat([]string{commit}, len(sources))
			now := traced(t, r, sources...)
			if !checker.Unchanged(t.Context(), sources, "", revisions, last[name].Trace.Sources) {
				changed = append(changed, name)
				last[name] = now
			} else if manifest.Hash(now.Objects) != manifest.Hash(last[name].Objects) {
				t.Errorf("after %v, %s counts as unchanged, and renders otherwise", step.files, name)
			}
		}
		if got := strings.Join(changed, " "); got != step.want {
			t.Errorf("after %v, the changed apps are %q, want %q", step.files, got, step.want)
		}
	}
}

func TestNoTraceCoversWhatIsNotInTheFiles(t *testing.T) {
	repo, other := testrepo.Git(t), testrepo.Git(t)
	pinned := other.Commit(tree{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": config("a")})
	looks := echoChart("looks", "1.0.0")
	looks["templates/a.yaml"] = config(`a{{ len (lookup "v1" "Secret" "shop" "db") }}`)
	repo.Commit(under("looks", looks, under("chart", echoChart("echo", "1.0.0"), tree{
		"floating/kustomization.yaml": fmt.Sprintf("resources: ['%s?ref=main']", other.URL),
		"pinned/kustomization.yaml":   fmt.Sprintf("resources: ['%s?ref=%s']", other.URL, pinned),
	})))
	r := local(t)
	for fields, want := range map[string]bool{
		"path: chart":    true,
		"path: pinned":   true,
		"path: looks":    false,
		"path: floating": false,
		"path: chart, helm: {parameters: [{name: tag, value: $ARGOCD_APP_REVISION_SHORT}]}": false,
	} {
		if got := traced(t, r, from(repo.URL, fields)).Trace != nil; got != want {
			t.Errorf("%s: has a trace: %v, want %v", fields, got, want)
		}
	}
}
