package argo

import (
	"strings"

	"foresail.dev/foresail/internal/manifest"
)

// An Application has each of these twice: as one field for a single source, and as a list for several.

func oneOrSeveral(one string, several []string) []string {
	if len(several) > 0 || one == "" {
		return several
	}
	return []string{one}
}

func sourcesOf(one *Source, several []Source) []Source {
	return Spec{Source: one, Sources: several}.AllSources()
}

// AllRevisions returns the revision that was asked for each source, or nil.
func (s SyncOperation) AllRevisions() []string { return oneOrSeveral(s.Revision, s.Revisions) }

// AllSources returns the sources that replace the spec's, or nil.
func (s SyncOperation) AllSources() []Source { return sourcesOf(s.Source, s.Sources) }

// AllRevisions returns the revision of each source.
func (r SyncResult) AllRevisions() []string { return oneOrSeveral(r.Revision, r.Revisions) }

// AllSources returns the sources that were synced.
func (r SyncResult) AllSources() []Source { return sourcesOf(r.Source, r.Sources) }

// AllRevisions returns the revision of each source.
func (h History) AllRevisions() []string { return oneOrSeveral(h.Revision, h.Revisions) }

// AllSources returns the sources that were synced.
func (h History) AllSources() []Source { return sourcesOf(h.Source, h.Sources) }

// AllRevisions returns the revision at which each source was compared.
func (s SyncStatus) AllRevisions() []string { return oneOrSeveral(s.Revision, s.Revisions) }

// AllSourceTypes returns the type of each source, or nil.
func (s Status) AllSourceTypes() []string { return oneOrSeveral(s.SourceType, s.SourceTypes) }

// ResultAt puts sources and their revisions in the fields that the spec's own form calls for.
func (s Spec) ResultAt(sources []Source, revisions []string) SyncResult {
	if len(s.Sources) > 0 || len(sources) > 1 {
		return SyncResult{Sources: sources, Revisions: revisions}
	}
	result := SyncResult{Revision: strings.Join(revisions, ",")}
	if len(sources) == 1 {
		result.Source = &sources[0]
	}
	return result
}

// StatusAt returns the outcome of comparing the spec at some revisions.
func (s Spec) StatusAt(status string, revisions []string) SyncStatus {
	at := s.ResultAt(s.AllSources(), revisions)
	return SyncStatus{
		Status:    status,
		Revision:  at.Revision,
		Revisions: at.Revisions,
		ComparedTo: ComparedTo{
			Source:            at.Source,
			Sources:           at.Sources,
			Destination:       s.Destination,
			IgnoreDifferences: s.IgnoreDifferences,
		},
	}
}

// Compared reports whether the status is about the spec as it is now.
func (a *Application) Compared() bool {
	to := a.Status.Sync.ComparedTo
	return to.Destination == a.Spec.Destination && Equal(sourcesOf(to.Source, to.Sources), a.Spec.AllSources())
}

// Target digests all that a sync of the revisions in the status would deploy.
func (a *Application) Target() string {
	spec := a.Spec
	return manifest.Hash([]any{
		a.Status.Sync.AllRevisions(), spec.AllSources(), spec.Destination, a.Annotations[PatchesAnnotation],
		spec.Policy().SyncOptions, spec.Policy().ManagedNamespaceMetadata,
	})
}

// SpecDigest digests this very Application and all that people have written of what it deploys.
func (a *Application) SpecDigest() string {
	return manifest.Hash([]any{a.UID, a.Spec, a.Annotations[PatchesAnnotation]})
}

// SyncResourceOf names an object for a selective sync.
func SyncResourceOf(key manifest.Key) SyncResource {
	return SyncResource{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
}

// Equal compares values as they would be written.
func Equal[T any](a, b T) bool { return manifest.Hash(a) == manifest.Hash(b) }
