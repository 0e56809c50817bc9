package preview

import (
	"context"
	"maps"
	"slices"

	"foresail.dev/foresail/internal/fleet"
	"foresail.dev/foresail/internal/lint"
)

// dropProvided leaves out the new findings about what a neighbour provides. It renders those only for such a finding.
func (s *side) dropProvided(ctx context.Context, comparisons []*comparison) error {
	neighbours := map[*comparison][]*fleet.Node{}
	wanted := map[*fleet.Node]bool{}
	for _, c := range comparisons {
		if c != nil && slices.ContainsFunc(c.findings, lint.Finding.Lacks) {
			neighbours[c] = s.neighboursOf(c.head)
			for _, n := range neighbours[c] {
				wanted[n] = true
			}
		}
	}
	nodes := slices.Collect(maps.Keys(wanted))
	found := make([]lint.Provisions, len(nodes))
	err := fleet.Each(ctx, nodes, func(i int, n *fleet.Node) {
		if v, err := s.load(ctx, n); err == nil { // otherwise the finding stands
			found[i] = lint.Examine(lint.Input{Objects: v.rendered.Objects, Settings: v.app.Settings}).Provisions
		}
	})
	provisions := map[*fleet.Node]*lint.Provisions{}
	for i, n := range nodes {
		provisions[n] = &found[i]
	}
	for c, around := range neighbours {
		for _, n := range around {
			c.findings = provisions[n].Drop(c.findings)
		}
	}
	return err
}

// neighboursOf returns the apps of a version's cluster that are above it, or that deploy to its namespace.
func (s *side) neighboursOf(v *version) []*fleet.Node {
	above, namespace := v.node.Lineage(), v.spec.Spec.Destination.Namespace
	return slices.DeleteFunc(s.fleet.Nodes(), func(n *fleet.Node) bool {
		if n == v.node || n.Application == nil || n.Err != nil || n.Skipped {
			return true
		}
		near := slices.Contains(above, n) || n.Application.Spec.Destination.Namespace == namespace
		return !near || (&version{spec: s.walker.Spec(n, s.fleet.Config)}).cluster() != v.cluster()
	})
}
