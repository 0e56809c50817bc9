package argo

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"foresail.dev/foresail/internal/manifest"
)

// Status is the part of an Application that the controller writes.
type Status struct {
	Sync                 SyncStatus       `json:"sync,omitzero"`
	Health               HealthStatus     `json:"health,omitzero"`
	Resources            []ResourceStatus `json:"resources,omitempty"`
	OperationState       *OperationState  `json:"operationState,omitempty"`
	History              []History        `json:"history,omitempty"`
	Conditions           []Condition      `json:"conditions,omitempty"`
	ReconciledAt         *metav1.Time     `json:"reconciledAt,omitempty"`
	ObservedAt           *metav1.Time     `json:"observedAt,omitempty"`
	SourceType           string           `json:"sourceType,omitempty"`
	SourceTypes          []string         `json:"sourceTypes,omitempty"`
	Summary              Summary          `json:"summary,omitzero"`
	ControllerNamespace  string           `json:"controllerNamespace,omitempty"`
	ResourceHealthSource string           `json:"resourceHealthSource,omitempty"`
	// SourceHydrator belongs to Argo CD's hydrator, and is kept as found.
	SourceHydrator *runtime.RawExtension `json:"sourceHydrator,omitempty"`
}

// HasCondition reports whether there is a condition of a type.
func (s Status) HasCondition(kind string) bool {
	return slices.ContainsFunc(s.Conditions, func(c Condition) bool { return c.Type == kind })
}

// AwaitsRelease reports whether a condition says that a sync is due and does not run. No object need differ.
func (s Status) AwaitsRelease() bool {
	signs := []string{SyncError, RolledBackWarning, WaitingWarning, UnreleasedWarning}
	return slices.ContainsFunc(signs, s.HasCondition)
}

// The outcomes of a comparison.
const (
	Synced    = "Synced"
	OutOfSync = "OutOfSync"
	Unknown   = "Unknown"
)

// SyncStatus is the outcome of the last comparison.
type SyncStatus struct {
	Status     string     `json:"status"`
	Revision   string     `json:"revision,omitempty"`
	Revisions  []string   `json:"revisions,omitempty"`
	ComparedTo ComparedTo `json:"comparedTo,omitzero"`
}

// ComparedTo is the spec that a comparison used.
type ComparedTo struct {
	Source            *Source            `json:"source,omitempty"`
	Sources           []Source           `json:"sources,omitempty"`
	Destination       Destination        `json:"destination"`
	IgnoreDifferences []IgnoreDifference `json:"ignoreDifferences,omitempty"`
}

// HealthStatus is the health of an app or an object.
type HealthStatus struct {
	Status             string       `json:"status,omitempty"`
	Message            string       `json:"message,omitempty"`
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`
}

// ResourceStatus is the state of one managed object.
type ResourceStatus struct {
	Group                        string        `json:"group,omitempty"`
	Version                      string        `json:"version,omitempty"`
	Kind                         string        `json:"kind,omitempty"`
	Namespace                    string        `json:"namespace,omitempty"`
	Name                         string        `json:"name,omitempty"`
	Status                       string        `json:"status,omitempty"`
	Health                       *HealthStatus `json:"health,omitempty"`
	Hook                         bool          `json:"hook,omitempty"`
	SyncWave                     int64         `json:"syncWave,omitempty"`
	RequiresPruning              bool          `json:"requiresPruning,omitempty"`
	RequiresDeletionConfirmation bool          `json:"requiresDeletionConfirmation,omitempty"`
}

// Key returns the object's key.
func (r ResourceStatus) Key() manifest.Key {
	return manifest.Key{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// History records one successful, full sync.
type History struct {
	ID              int64        `json:"id"`
	Revision        string       `json:"revision,omitempty"`
	Revisions       []string     `json:"revisions,omitempty"`
	Source          *Source      `json:"source,omitempty"`
	Sources         []Source     `json:"sources,omitempty"`
	DeployStartedAt *metav1.Time `json:"deployStartedAt,omitempty"`
	DeployedAt      metav1.Time  `json:"deployedAt"`
	InitiatedBy     Initiator    `json:"initiatedBy,omitzero"`
}

// The types of condition.
const (
	InvalidSpecError        = "InvalidSpecError"
	ComparisonError         = "ComparisonError"
	SyncError               = "SyncError"
	DeletionError           = "DeletionError"
	SharedResourceWarning   = "SharedResourceWarning"
	RepeatedResourceWarning = "RepeatedResourceWarning"
	OrphanedResourceWarning = "OrphanedResourceWarning"
	ExcludedResourceWarning = "ExcludedResourceWarning"
)

// The types of condition that Foresail adds. As in Argo CD, the ending tells how grave they are.
const (
	WaitingWarning        = "WaitingWarning"
	RolledBackWarning     = "RolledBackWarning"
	ManifestWarning       = "ManifestWarning"
	UnstableRenderWarning = "UnstableRenderWarning"
	UnsupportedWarning    = "UnsupportedWarning"
	UnfinishedWarning     = "UnfinishedWarning"
	UnreleasedWarning     = "UnreleasedWarning"
	PruneHeldWarning      = "PruneHeldWarning"
	ProjectWarning        = "ProjectWarning"
	SlowSourceWarning     = "SlowSourceWarning"
)

// Condition is an error or a warning about an app.
type Condition struct {
	Type               string       `json:"type"`
	Message            string       `json:"message"`
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`
}

// IsError reports whether the condition is an error, and no mere warning.
func (c Condition) IsError() bool { return strings.HasSuffix(c.Type, "Error") }

// Summary lists what an app runs and exposes.
type Summary struct {
	Images       []string `json:"images,omitempty"`
	ExternalURLs []string `json:"externalURLs,omitempty"`
	IsAppOfApps  bool     `json:"isAppOfApps,omitempty"`
}
