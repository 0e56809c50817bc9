package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

// Choose returns the Applications and sets that have one of some names, or all for none, and that match a selector.
// A name is NAME, NAMESPACE/NAME or applicationset/NAME. A set brings its Applications along.
func (c *Cluster) Choose(names []string, selector string) ([]*manifest.Live, error) {
	wanted, err := labels.Parse(selector)
	if err != nil {
		return nil, fmt.Errorf("the selector %q: %w", selector, err)
	}
	var candidates []*manifest.Live
	for _, name := range names {
		live, err := c.find(name)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, live)
	}
	if len(names) == 0 {
		candidates = slices.Concat(c.Applications, c.Sets)
	}
	var chosen []*manifest.Live
	seen := map[*manifest.Live]bool{}
	for _, live := range candidates {
		if !wanted.Matches(labels.Set(live.GetLabels())) {
			continue
		}
		group := []*manifest.Live{live}
		if live.GetKind() == Sets.Kind {
			group = append(MembersOf(live, c.Applications), live)
		}
		for _, each := range group {
			if !seen[each] {
				seen[each] = true
				chosen = append(chosen, each)
			}
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no Application or ApplicationSet matches %s", selector)
	}
	return chosen, nil
}

func (c *Cluster) find(written string) (*manifest.Live, error) {
	among := slices.Concat(c.Applications, c.Sets) // an Application wins over a set of its name
	name := written
	switch prefix, rest, _ := strings.Cut(written, "/"); strings.ToLower(prefix) + "/" {
	case "application/":
		among = c.Applications
		name = rest
	case "applicationset/", "appset/":
		among = c.Sets
		name = rest
	}
	if name == "" { // the word was a name, and no prefix
		among = slices.Concat(c.Applications, c.Sets)
		name = written
	}
	var known []string
	for _, live := range among {
		full := live.GetNamespace() + "/" + live.GetName()
		if full == name || full == c.Namespace+"/"+name {
			return live, nil
		}
		known = append(known, strings.TrimPrefix(full, c.Namespace+"/"))
	}
	return nil, fmt.Errorf("the namespace %s has no Application or ApplicationSet %q%s",
		c.Namespace, written, plan.Suggest(name, known))
}
