// Package preview says what the changes in a checkout will do to the apps that it deploys. It needs no cluster.
//
// It walks the base and the work tree, pairs their apps, renders the pairs whose inputs differ, and plans each sync
// as if the cluster held the base.
package preview

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/fleet"
	"foresail.dev/foresail/internal/repo/checkout"
	"foresail.dev/foresail/internal/sync/diff"
)

// Options says what to compare.
type Options struct {
	Checkout *checkout.Checkout
	// Base is the branch, tag or commit to compare the work tree with.
	Base string
	// URLs are more of the repository's own, besides those of its remotes.
	URLs []string
	// Revisions are the target revisions that the change is for. By default they follow from Base.
	Revisions []string
	// Roots, Settings and Clusters are paths on this machine. Without Roots, the repository is searched.
	Roots, Settings []string
	Clusters        string
	// Walk needs a Renderer. Its Repository, Cache and Settings are set here.
	Walk fleet.Options
}

// Run compares the base with the work tree. The faults of single apps are in the report.
func Run(ctx context.Context, o Options) (*Report, error) {
	base, err := o.Checkout.Resolve(o.Base)
	if err != nil {
		return nil, err
	}
	both, err := openSides(ctx, o, base)
	if err != nil {
		return nil, err
	}
	report := &Report{Base: o.Base, Commit: base.Commit, Dangers: []Danger{}, Errors: []Failure{}, Apps: []App{}}
	for again := true; again; {
		if err := both.walk(ctx); err != nil {
			return nil, err
		}
		again, err = both.fill(ctx, report)
		if err != nil {
			return nil, err
		}
	}
	if len(both[0].fleet.Roots)+len(both[1].fleet.Roots)+len(report.Errors) == 0 {
		return nil, fleet.ErrNoRoots
	}
	if report.Compared+report.Skipped+len(report.Apps)+len(report.Errors) == 0 {
		report.Warnings = append(report.Warnings, both.unread()...)
	}
	if o.Checkout.Behind(base.Commit) {
		report.Warnings = append(report.Warnings, fmt.Sprintf("%s has commits that HEAD lacks, "+
			"and their changes show as undone: merge it, or rebase on it", o.Base))
	}
	return report, nil
}

// needsRender reports whether a pair is a valid Application whose inputs differ.
func (p *pair) needsRender() bool {
	for _, n := range []*fleet.Node{p.base, p.head} {
		if n != nil && (n.Application == nil || n.Err != nil) {
			return false
		}
	}
	if p.unknown || p.skipped() {
		return false
	}
	return p.base == nil || p.head == nil || p.base.Inputs.Digest != p.head.Inputs.Digest ||
		p.showsValues() || p.leavesItsSet()
}

// showsValues reports whether a diff of the Application may show Helm values. Only a render tells which are secret.
func (p *pair) showsValues() bool {
	hasValues := slices.ContainsFunc(p.head.Application.Spec.AllSources(), func(src argo.Source) bool {
		return src.Helm != nil && (src.Helm.Values != "" || src.Helm.ValuesObject != nil || src.Helm.Parameters != nil)
	})
	return hasValues && !reflect.DeepEqual(p.base.Object.Object, p.head.Object.Object)
}

// fill completes a report, unless a render has shown that the walk must be made again.
func (both sides) fill(ctx context.Context, report *Report) (again bool, _ error) {
	pairs := pairUp(both[0].fleet, both[1].fleet)
	d := &describer{sides: both, secrets: &diff.Redactor{Annotations: slices.Concat(
		both[0].fleet.Config.Catalog.SecretAnnotations, both[1].fleet.Config.Catalog.SecretAnnotations)}}
	comparisons := make([]*comparison, len(pairs))
	err := fleet.Each(ctx, pairs, func(i int, p *pair) {
		if p.needsRender() {
			comparisons[i] = both.compare(ctx, p, d.secrets)
		}
	})
	again = slices.ContainsFunc(comparisons, func(c *comparison) bool { return c != nil && c.unexpanded })
	if again || err != nil {
		return again, err
	}
	if err := both[1].dropProvided(ctx, comparisons); err != nil {
		return false, err
	}
	markFailed(pairs, comparisons)
	link(pairs, both[0].fleet, both[1].fleet)
	d.adopters = adopters(pairs, comparisons)
	d.unrendered = unrendered(pairs, comparisons)
	outcomes := make([]outcome, len(pairs))
	err = fleet.Each(ctx, pairs, func(i int, p *pair) {
		if !p.skipped() {
			outcomes[i] = d.describe(p, comparisons[i])
		}
	})
	report.Warnings = both.warnings(pairs, outcomes, d.secrets)
	both.addUnreadable(report)
	for i, p := range pairs {
		report.add(p, outcomes[i])
		if comparisons[i] != nil {
			report.Compared++
		}
	}
	slices.SortStableFunc(report.Dangers, func(a, b Danger) int {
		return slices.Index(dangerOrder, a.Type) - slices.Index(dangerOrder, b.Type)
	})
	return false, err
}

// markFailed notes that an app which cannot be rendered may have children, whatever its files seem to say.
func markFailed(pairs []*pair, comparisons []*comparison) {
	for i, c := range comparisons {
		if c != nil && c.baseErr != nil {
			pairs[i].base.Incomplete = true
		}
		if c != nil && c.headErr != nil && !c.loaded {
			pairs[i].head.Incomplete = true
		}
	}
}

func adopters(pairs []*pair, comparisons []*comparison) map[placed]string {
	found := map[placed]string{}
	for i, c := range comparisons {
		if c == nil {
			continue
		}
		for _, e := range c.edits {
			if e.before == nil {
				found[placed{c.head.cluster(), e.after.Key}] = pairs[i].name
			}
		}
	}
	return found
}

func (r *Report) add(p *pair, o outcome) {
	r.Dangers = append(r.Dangers, o.dangers...)
	r.Errors = append(r.Errors, o.failures...)
	switch {
	case p.skipped():
		r.Skipped++
	case o.differs:
		r.Apps = append(r.Apps, o.app)
	case !p.unknown && len(o.failures) == 0 && !p.node().IsSet() && !p.node().Incomplete:
		r.Unchanged++
	}
}
