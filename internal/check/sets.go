package check

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/generate"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/appset/policy"
	"foresail.dev/foresail/internal/manifest"
)

const progressiveSyncsKey = "applicationsetcontroller.enable.progressive.syncs"

// judgeSet notes what keeps a valid set from generating as it does under Argo CD.
func (a *App) judgeSet(set *argo.ApplicationSet, result *generate.Result, catalog *settings.Catalog) {
	a.keeps = append(a.keeps, keepSets.shownBy(set.Name))
	config := settings.ParseSets(catalog.Parameters)
	if config.Broken != nil {
		a.note(BrokenSettings, "%v", config.Broken)
	}
	if slices.ContainsFunc(argo.Flatten(set.Spec.Generators), func(g argo.Generator) bool {
		return g.SCMProvider != nil && g.SCMProvider.AWSCodeCommit != nil
	}) {
		a.note(Unsupported, "the SCM provider awsCodeCommit is not supported")
		return
	}
	for _, failure := range result.Failed {
		a.note(GeneratorFails, "%v", failure)
	}
	for _, invalid := range result.Invalid {
		a.note(InvalidSpec, "%v", invalid)
	}
	for _, warning := range result.Warnings {
		a.note(Warning, "%s", warning)
	}
	if len(set.Spec.Strategy.Steps()) > 0 && catalog.Parameters[progressiveSyncsKey] == "" {
		a.note(RollingSync, "its RollingSync takes effect, which Argo CD ignores without progressive syncs; "+
			"to keep it off, set %s to false", progressiveSyncsKey)
	}
}

// Set checks an ApplicationSet of the cluster against the Applications that it owns there.
func (c *Cluster) Set(ctx context.Context, live *manifest.Live, owned []*manifest.Live) *App {
	a := c.newApp(live)
	set, err := argo.DecodeSet(live.Object)
	if err != nil {
		a.note(InvalidSpec, "%v", err)
		return a
	}
	config := settings.ParseSets(c.Catalog.Parameters)
	result := generate.Applications(ctx, set, generate.Inputs{
		Namespace: c.Namespace, Settings: config, Templates: c.generators, Repositories: c.generators,
		Objects: c.Client, APIs: c.apis,
	})
	a.judgeSet(set, result, c.Catalog)
	ignore, err := policy.IgnoreRules(set)
	if err != nil {
		a.note(InvalidSpec, "%v", err)
		return a
	}
	members := map[string]*manifest.Live{}
	for _, member := range owned {
		members[member.GetName()] = member
	}
	var created, updated, deleted []manifest.Key
	for _, app := range result.Applications {
		member := members[app.Name]
		delete(members, app.Name)
		if member == nil {
			created = append(created, manifest.Key{Kind: manifest.Application.Kind, Name: app.Name})
		} else if patch, err := policy.Differences(set, config, ignore, app, member); patch != nil || err != nil {
			updated = append(updated, member.Key())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		deleted = append(deleted, members[name].Key())
	}
	allowed := config.PolicyOf(set)
	a.noteObjects(SetChanges, created, "Foresail would create")
	if allowed.Updates() {
		a.noteObjects(SetChanges, updated, "Foresail would update")
	}
	if allowed.Deletes() && result.Complete() && len(result.Invalid) == 0 {
		a.noteObjects(SetChanges, deleted, "Foresail would delete")
	}
	return a
}

// MembersOf returns those of some Applications that a set owns.
func MembersOf(set *manifest.Live, apps []*manifest.Live) []*manifest.Live {
	return slices.DeleteFunc(slices.Clone(apps), func(app *manifest.Live) bool {
		owner := metav1.GetControllerOfNoCopy(app)
		return owner == nil || owner.UID != set.GetUID()
	})
}
