package lint

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	m "foresail.dev/foresail/internal/manifest"
)

// Provisions is what apps ship or make, of the kinds that the rule unprovided is about. The zero value is empty.
type Provisions struct {
	shipped sets.Set[m.Key]
	// makers are by namespace.
	makers map[string]makers
}

func (l *linter) provisions() Provisions {
	var p Provisions
	p.Add(Provisions{})
	for _, r := range l.applied() {
		if appKinds.Has(r.Key.GroupKind()) {
			p.shipped.Insert(r.Key)
		}
		p.shipped.Insert(r.Produces...)
		p.makersIn(r.Key.Namespace).read(r)
	}
	return p
}

func (p *Provisions) makersIn(namespace string) makers {
	if _, known := p.makers[namespace]; !known {
		p.makers[namespace] = newMakers()
	}
	return p.makers[namespace]
}

// Add takes in those of another app of the same cluster.
func (p *Provisions) Add(other Provisions) {
	if p.shipped == nil {
		p.shipped = sets.New[m.Key]()
		p.makers = map[string]makers{}
	}
	p.shipped.Insert(other.shipped.UnsortedList()...)
	for namespace, found := range other.makers {
		own := p.makersIn(namespace)
		own.named.Insert(found.named.UnsortedList()...)
		own.stems.Insert(found.stems.UnsortedList()...)
	}
}

// Drop leaves out the findings about an object that is provided after all.
func (p *Provisions) Drop(findings []Finding) []Finding {
	return slices.DeleteFunc(findings, func(f Finding) bool {
		// A cluster-scoped object, such as a ClusterExternalSecret, may make it in any namespace.
		return f.missing != m.Key{} && (p.shipped.Has(f.missing) ||
			p.makers[f.missing.Namespace].mayMake(f.missing) || p.makers[""].mayMake(f.missing))
	})
}
