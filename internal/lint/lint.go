// Package lint finds what will go wrong when an app is synced, by Foresail or by Argo CD, without a cluster.
package lint

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/lint/waves"
	m "foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

// Severity says how sure it is that harm follows.
type Severity string

// The severities.
const (
	// Error is certain from the manifests alone.
	Error Severity = "error"
	// Warning depends on the cluster, on a later change or on what a program does.
	Warning Severity = "warning"
)

// Finding is one fault in one object.
type Finding struct {
	Rule     Rule     `json:"rule"`
	Severity Severity `json:"severity"`
	m.Origin
	Object      m.Key  `json:"object"`
	Message     string `json:"message"`
	Consequence string `json:"consequence"`
	Fix         string `json:"fix"`
	// Apps names those that have the finding, when a whole installation is linted.
	Apps []string `json:"apps,omitempty"`

	// missing is the object that nothing in the app provides, if that is the fault.
	missing m.Key
}

// Input is an app to check.
type Input struct {
	Objects []*m.Object
	// Again is a second render of the same source, or nil.
	Again    []*m.Object
	Settings plan.Settings
	// Argo checks against Argo CD's rules.
	Argo bool
}

type linter struct {
	in       Input
	order    *waves.Order
	findings []Finding
}

// Result is an app's findings, and what it provides to others.
type Result struct {
	Findings   []Finding
	Provisions Provisions
}

// Run returns the findings in the order of the files.
func Run(in Input) []Finding { return Examine(in).Findings }

// Examine is Run for an app that has neighbours.
func Examine(in Input) Result {
	l := &linter{in: in}
	l.refuse(l.load())
	if l.order == nil {
		return Result{Findings: Merge(l.findings)}
	}
	l.checkSchemas()
	l.checkAnnotations()
	l.checkOrder()
	l.checkLifetimes()
	l.checkProviders()
	l.checkStability()
	return Result{Merge(l.findings), l.provisions()}
}

// Merge sorts findings by file, and makes one of those that several apps have from the same manifest.
func Merge(findings []Finding) (merged []Finding) {
	compare := func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Object.Compare(b.Object),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Consequence, b.Consequence))
	}
	for _, f := range slices.SortedStableFunc(slices.Values(findings), compare) {
		if len(merged) == 0 || compare(merged[len(merged)-1], f) != 0 {
			merged = append(merged, f)
			continue
		}
		last := &merged[len(merged)-1]
		last.Apps = slices.Compact(slices.Sorted(slices.Values(slices.Concat(last.Apps, f.Apps))))
	}
	return merged
}

// LocateTemplates turns Helm's names for files, which start with the chart's name, into paths under its folder.
func LocateTemplates(findings []Finding, dir string) {
	for i, f := range findings {
		if _, inChart, _ := strings.Cut(f.File, "/"); inChart != "" {
			findings[i].File = path.Join(dir, inChart)
		}
	}
}

// load finds the order of a first install. Argo CD has one even for an app that cannot be planned.
func (l *linter) load() (err error) {
	if l.in.Argo {
		l.order, err = waves.Argo(l.in.Objects, l.in.Settings)
		if err == nil {
			_, err = plan.ForSync(plan.Input{App: l.order.App, Mode: plan.Install})
		}
		return err
	}
	app, err := plan.Load(l.in.Objects, l.in.Settings)
	if err != nil {
		return err
	}
	p, err := plan.ForSync(plan.Input{App: app, Mode: plan.Install})
	if err == nil {
		l.order = waves.Of(app, p)
	}
	return err
}

func (l *linter) refuse(err error) {
	if joined, is := err.(interface{ Unwrap() []error }); is {
		for _, each := range joined.Unwrap() {
			l.refuse(each)
		}
	} else if err != nil {
		fault, is := errors.AsType[*m.Error](err)
		if !is {
			fault = &m.Error{Err: err}
		}
		l.findings = append(l.findings, Finding{
			Rule: invalid, Severity: Error, Origin: fault.Origin, Object: fault.Key, Message: fault.Err.Error(),
			Consequence: l.either("The sync is refused before any write.",
				"Argo CD does not do what the manifest asks."),
			Fix: "Correct the manifest, then lint again: this fault may hide others.",
		})
	}
}

func (l *linter) add(r *plan.Resource, rule Rule, severity Severity, message, consequence, fix string) {
	l.findings = append(l.findings, Finding{
		Rule: rule, Severity: severity, Origin: r.Source.Origin, Object: r.Key,
		Message: message, Consequence: consequence, Fix: fix,
	})
}

func (l *linter) either(foresail, argo string) string {
	if l.in.Argo {
		return argo
	}
	return foresail
}

// applied returns the resources that some operation writes.
func (l *linter) applied() []*plan.Resource {
	return slices.DeleteFunc(slices.Clone(l.order.App.Resources), func(r *plan.Resource) bool {
		return r.Skip || l.in.Argo && !slices.ContainsFunc(l.order.Find(r.Key), func(t *waves.Task) bool {
			return t.Resource == r
		})
	})
}

func errorIf(certain bool) Severity {
	if certain {
		return Error
	}
	return Warning
}

func names(keys []m.Key) string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = key.String()
	}
	return plan.List(texts)
}
