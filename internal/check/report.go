// Package check says whether an installation of Argo CD can move to Foresail, app by app. It writes nothing.
//
// It reads either a checkout, through the walk of package fleet, or a cluster. Only a cluster can tell what the first
// sync would write.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

// Verdict says whether an app or a set can move.
type Verdict string

// The verdicts.
const (
	// Moves means that nothing particular to the app changes.
	Moves Verdict = "moves"
	// Differs means that it moves, and that something changes.
	Differs Verdict = "differs"
	// Unchecked means that something which it needs is out of this machine's reach.
	Unchecked Verdict = "unchecked"
	Blocked   Verdict = "blocked"
)

// verdicts are in order, the gravest first.
var verdicts = []Verdict{Blocked, Unchecked, Differs, Moves}

// Cause names a sort of note.
type Cause string

// The causes that block.
const (
	InvalidSpec     Cause = "invalid-spec"
	Unsupported     Cause = "unsupported"
	Forbidden       Cause = "forbidden"
	RenderFails     Cause = "render-fails"
	InvalidManifest Cause = "invalid-manifest"
	Refused         Cause = "refused"
	BrokenSettings  Cause = "broken-settings"
)

// The causes that leave an app unchecked.
const (
	SourceUnavailable  Cause = "source-unavailable"
	NeedsPlugin        Cause = "needs-plugin"
	ClusterUnavailable Cause = "cluster-unavailable"
	NeedsDryRun        Cause = "needs-dry-run"
	GeneratorFails     Cause = "generator-fails"
)

// The causes of differences.
const (
	FirstSync     Cause = "first-sync"
	StatusChanges Cause = "status"
	SetChanges    Cause = "set-changes"
	RollingSync   Cause = "rolling-sync"
	Warning       Cause = "warning"
	Early         Cause = "early"
	LastingHook   Cause = "lasting-hook"
	HelmHooks     Cause = "helm-hooks"
	ChildrenGate  Cause = "children-gate"
	Autoscaled    Cause = "autoscaled"
	SyncOption    Cause = "sync-option"
	NeverPruned   Cause = "never-pruned"
	RandomValues  Cause = "random-values"
	SharedObjects Cause = "shared-objects"
)

// Verdict returns what a note of this cause makes of an app.
func (c Cause) Verdict() Verdict {
	switch c {
	case InvalidSpec, Unsupported, Forbidden, RenderFails, InvalidManifest, Refused, BrokenSettings:
		return Blocked
	case SourceUnavailable, NeedsPlugin, ClusterUnavailable, NeedsDryRun, GeneratorFails:
		return Unchecked
	default:
		return Differs
	}
}

// Note is one reason for a verdict.
type Note struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
}

// App is the verdict on an Application or an ApplicationSet.
type App struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Parent is the app that ships it or the set that generates it, as Kind/name.
	Parent string `json:"parent,omitempty"`
	// File holds a root of a checkout.
	File    string  `json:"file,omitempty"`
	Verdict Verdict `json:"verdict"`
	Notes   []Note  `json:"notes,omitempty"`
	// Served says that it is marked for Foresail already.
	Served bool `json:"served,omitempty"`
	// FirstSync is nil if a sync would write nothing and none would start, and without a cluster.
	FirstSync *Sync `json:"firstSync,omitempty"`

	// cluster and ships tell which apps share objects.
	cluster string
	ships   []manifest.Key
	keeps   []Keep
}

// Sync is what the first sync would do.
type Sync struct {
	// Automatic says that it starts as soon as the app has moved.
	Automatic bool           `json:"automatic"`
	Writes    []Write        `json:"writes"`
	Hooks     []manifest.Key `json:"hooks,omitempty"`

	setsNamespace bool
}

// Write is one object that a sync would change. Its diff holds no Secret's value.
type Write struct {
	Object manifest.Key `json:"object"`
	// Change is create, update, recreate or prune.
	Change plan.Change `json:"change"`
	Diff   string      `json:"diff,omitempty"`
}

const prune plan.Change = "prune"

func newApp(key manifest.Key) *App {
	return &App{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Verdict: Moves}
}

// Title names the app with its kind.
func (a *App) Title() string { return a.Kind + "/" + a.Name }

func (a *App) note(cause Cause, format string, args ...any) {
	a.Notes = append(a.Notes, Note{cause, fmt.Sprintf(format, args...)})
	slices.SortStableFunc(a.Notes, func(x, y Note) int { return compareVerdicts(x.Cause.Verdict(), y.Cause.Verdict()) })
	a.Verdict = a.Notes[0].Cause.Verdict()
}

// noteObjects adds a note that names some objects, unless there are none.
func (a *App) noteObjects(cause Cause, keys []manifest.Key, what string) {
	if len(keys) > 0 {
		a.note(cause, "%s: %s", what, names(keys))
	}
}

func compareVerdicts(a, b Verdict) int { return slices.Index(verdicts, a) - slices.Index(verdicts, b) }

func names(keys []manifest.Key) string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = key.String()
	}
	return plan.List(slices.Compact(slices.Sorted(slices.Values(texts))))
}

// Report is the verdict on an installation.
type Report struct {
	// Counts has the number of apps and sets with each verdict.
	Counts map[Verdict]int `json:"counts"`
	// Apps has the gravest first.
	Apps []*App `json:"apps"`
	// Keep lists what else must be kept or moved.
	Keep     []Keep   `json:"keep"`
	Warnings []string `json:"warnings,omitempty"`
}

func newReport(apps []*App, keeps []Keep, warnings []string) *Report {
	noteShared(apps)
	r := &Report{Counts: map[Verdict]int{}, Apps: append([]*App{}, apps...), Warnings: warnings}
	slices.SortStableFunc(r.Apps, func(a, b *App) int {
		return cmp.Or(compareVerdicts(a.Verdict, b.Verdict), cmp.Compare(a.Name, b.Name))
	})
	for _, verdict := range verdicts {
		r.Counts[verdict] = 0
	}
	for _, app := range r.Apps {
		r.Counts[app.Verdict]++
		keeps = append(keeps, app.keeps...)
	}
	r.Keep = mergeKeeps(keeps)
	return r
}

// Summary counts the verdicts in words.
func (r *Report) Summary() string {
	parts := []string{
		fmt.Sprint(r.Counts[Moves], " can move unchanged"), fmt.Sprint(r.Counts[Differs], " with differences"),
		fmt.Sprint(r.Counts[Blocked], " blocked"),
	}
	if r.Counts[Unchecked] > 0 {
		parts = append(parts, fmt.Sprint(r.Counts[Unchecked], " not checked"))
	}
	return fmt.Sprintf("Apps and sets: %s", strings.Join(parts, ", "))
}
