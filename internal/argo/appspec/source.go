package appspec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/render/sops"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/engine"
)

// ProjectName is the project whose credentials the app uses.
func (a *App) ProjectName() string { return argo.ProjectName(a.Spec.Project) }

// CheckSources refuses sources that the app cannot or may not use.
func (a *App) CheckSources(sources []argo.Source) error {
	if len(sources) == 0 {
		return errors.New("the spec has neither source nor sources")
	}
	for _, src := range sources {
		if src.RepoURL == "" {
			return errors.New("a source has no repoURL")
		}
		if err := a.CheckRepository(src.RepoURL); err != nil {
			return err
		}
	}
	return nil
}

// CheckRepository refuses a repository that the app's project does not permit.
func (a *App) CheckRepository(address string) error {
	if a.Project == nil {
		return nil
	}
	return a.catalog.Permits(a.Project, address)
}

// Warnings names the app's settings that have no effect.
func (a *App) Warnings() []string {
	return slices.Clone(a.Settings.Warnings)
}

// Pin returns the sources with their revisions replaced. An empty or missing pin leaves its source alone.
func Pin(sources []argo.Source, pins []string) []argo.Source {
	sources = slices.Clone(sources)
	for i := range min(len(sources), len(pins)) {
		sources[i].TargetRevision = cmp.Or(pins[i], sources[i].TargetRevision)
	}
	return sources
}

// Revisions returns what each source's revision names, by a listing of its repository no older than notBefore.
func (a *App) Revisions(
	ctx context.Context, renderer *source.Renderer, sources []argo.Source, notBefore time.Time,
) ([]string, error) {
	revisions := make([]string, len(sources))
	for i, src := range sources {
		revision, err := renderer.Resolve(ctx, src, a.ProjectName(), notBefore)
		if err != nil {
			return nil, err
		}
		revisions[i] = revision
	}
	return revisions, nil
}

// Request asks for the render of some sources. Offline, the client is nil.
func (a *App) Request(client *kube.Client, sources []argo.Source, revisions []string) source.Request {
	request := source.Request{
		App:       a.Name,
		Instance:  a.Instance,
		Project:   a.ProjectName(),
		Namespace: a.Spec.Destination.Namespace,
		Sources:   sources,
		Revisions: revisions,
		Patches:   a.Patches,
		Settings:  a.Settings.Rendering,
	}
	request.PreviousTypes = a.sourceTypes
	if a.catalog != nil {
		request.Keys = a.catalog.SOPSKeys(a.ProjectName())
	}
	if client != nil {
		request.Cluster = limitedCluster{client, a.Permit}
	}
	return request
}

// Source renders a request, less the kinds that argocd-cm excludes.
func (a *App) Source(renderer *source.Renderer, request source.Request) engine.Source {
	render := engine.SourceOf(renderer, request)
	return func(ctx context.Context, release engine.Release) (*engine.Rendered, error) {
		rendered, err := render(ctx, release)
		if err != nil {
			return nil, err
		}
		rendered.Objects = slices.DeleteFunc(rendered.Objects, func(o *manifest.Object) bool {
			excluded := a.Settings.Excludes(a.Cluster.Server, o.Key().GroupKind())
			if excluded {
				warning := o.Key().String() + " is left out, as argocd-cm excludes its kind"
				rendered.Excluded = append(rendered.Excluded, warning)
			}
			return excluded
		})
		rendered.Warnings = append(rendered.Warnings, rendered.Excluded...)
		if a.Project != nil {
			rendered.Inputs = a.Inputs(request.Sources, strings.Split(rendered.Revision, ","))
			rendered.OwnInputs = a.ownInputs(rendered.Content)
		}
		if rendered.Trace != nil {
			rendered.Trace.Request = a.RequestDigest(request.Sources)
		}
		return rendered, nil
	}
}

// NeedsSignatures reports whether the app's project demands signed commits of any source.
func (a *App) NeedsSignatures() bool {
	return a.Project != nil && (len(a.Project.SignatureKeys) > 0 || a.Project.SourceIntegrity != nil)
}

// Given is the source of an operation that brings its own manifests.
func (a *App) Given(manifests []string) engine.Source {
	return func(context.Context, engine.Release) (*engine.Rendered, error) {
		if a.NeedsSignatures() {
			return nil, errors.New("operation.sync.manifests is not permitted in a project that demands signed commits")
		}
		var parser manifest.Parser
		for i, text := range manifests {
			if err := parser.Add(fmt.Sprintf("operation.sync.manifests[%d]", i), []byte(text)); err != nil {
				return nil, err
			}
		}
		for _, object := range parser.Objects {
			if err := sops.CheckDecrypted(object); err != nil {
				return nil, err
			}
		}
		return &engine.Rendered{Objects: parser.Objects, Inputs: a.ClusterPrefix() + manifest.Hash(manifests)}, nil
	}
}

// ClusterPrefix starts the Inputs of every render for the app's cluster.
func (a *App) ClusterPrefix() string { return manifest.Hash(a.Cluster.Server)[:8] + "-" }

// Inputs digests all that goes into a render. Journals hold it, so what it covers must not change for an existing app.
func (a *App) Inputs(sources []argo.Source, revisions []string) string {
	inputs := []any{a.ProjectName(), a.Spec.Destination.Namespace, sources, revisions, a.Patches, a.Settings.Filters}
	return a.ClusterPrefix() + manifest.Hash(inputs)
}

// RequestDigest covers what a render is told, apart from the revisions.
func (a *App) RequestDigest(sources []argo.Source) string {
	return manifest.Hash([]any{a.Inputs(sources, nil), a.Settings.Rendering})
}

// ownInputs digests what the app's authors wrote. Other commits and the installation's settings leave it alone.
func (a *App) ownInputs(content string) string {
	if content == "" {
		return ""
	}
	return a.ClusterPrefix() + manifest.Hash([]any{a.Spec.Destination.Namespace, content, a.Patches})
}
