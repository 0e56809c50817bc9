package lint

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	m "foresail.dev/foresail/internal/manifest"
)

// Provisions is what apps ship or make, of the kinds that the rule unprovided is about. The zero value is empty.
type Provisions struct {
	shipped sets.Set[m.Key]
	// unknown holds the namespaces in which anything may be provided.
	unknown sets.Set[string]
	// makers are by namespace.
	makers map[string]makers
}

// UnknownProvisions stands for an app that cannot be read, and so may provide anything in its namespace.
func UnknownProvisions(namespace string) Provisions { return Provisions{unknown: sets.New(namespace)} }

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
		p.unknown = sets.New[string]()
		p.makers = map[string]makers{}
	}
	p.shipped.Insert(other.shipped.UnsortedList()...)
	p.unknown.Insert(other.unknown.UnsortedList()...)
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
		return f.Lacks() && (p.shipped.Has(f.missing) || p.unknown.Has(f.missing.Namespace) ||
			p.makers[f.missing.Namespace].mayMake(f.missing) || p.makers[""].mayMake(f.missing))
	})
}

// Lacks reports whether the finding is about an object that another app may provide.
func (f Finding) Lacks() bool { return f.missing != m.Key{} }
