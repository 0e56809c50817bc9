package engine

import "foresail.dev/foresail/internal/sync/plan"

// StoredDiff is the content of store.LastDiff: how the cluster differs from the sources at a revision.
type StoredDiff struct {
	Revision string     `json:"revision"`
	Objects  []Compared `json:"objects"`
	// Target is the Application's, since one revision gives other manifests once the spec has changed.
	Target string `json:"target,omitempty"`
}

// StoredPlan is the content of store.LastDryRun: the plan that a request's dry run made.
type StoredPlan struct {
	Request string     `json:"request"`
	Plan    *plan.Plan `json:"plan"`
}

// Differs reports whether a sync would change the object, or prune it.
func (c Compared) Differs() bool { return c.Change != "" || c.Diff != "" }
