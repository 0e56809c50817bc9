package lint

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	m "foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

var (
	// Classes, roles and stores are left out: they are mostly the cluster's, not an app's.
	appKinds = sets.New(m.Secret, m.ConfigMap, m.ServiceAccount, m.Claim, m.SecretProviderClass)
	// inEveryNamespace is what the cluster provides.
	inEveryNamespace = sets.New("ServiceAccount/default", "ConfigMap/kube-root-ca.crt",
		"ConfigMap/openshift-service-ca.crt")
)

func (l *linter) checkProviders() {
	makers := l.makers()
	users := map[m.Key][]*plan.Resource{}
	for _, r := range l.applied() {
		for _, ref := range r.Refs {
			switch {
			case !ref.Blocks() || !appKinds.Has(ref.Key.GroupKind()) || inEveryNamespace.Has(ref.Key.String()):
			case len(l.order.App.Producers(ref.Key)) > 0, l.order.App.LikelyProducers(ref.Key) != nil,
				makers.mayMake(ref.Key):
			case len(l.order.App.Find(ref.Key)) == 0:
				users[ref.Key] = append(users[ref.Key], r)
			default:
				l.checkKeys(r, ref)
			}
		}
	}
	for key, all := range users {
		message := fmt.Sprintf("needs %s, which nothing in the app provides", key)
		if len(all) > 1 {
			message += fmt.Sprintf(" (%d objects need it)", len(all))
		}
		l.add(all[0], unprovided, Warning, message,
			fmt.Sprintf("It cannot start unless that already exists in %s.", key.Namespace),
			"Check the name. Add the object to the app, or name what makes it in "+plan.DependsOnAnnotation+".")
		l.findings[len(l.findings)-1].missing = key
	}
}

// checkKeys passes over an object that is shipped empty, or with empty values, for something else to fill.
func (l *linter) checkKeys(r *plan.Resource, ref plan.Ref) {
	shipped := sets.New[string]()
	for _, target := range l.order.App.Find(ref.Key) {
		if m.String(target.Manifest.Object, "type") == "kubernetes.io/service-account-token" {
			return
		}
		shipped = shipped.Union(sets.KeySet(m.Map(target.Manifest.Object,
			"data"))).Union(sets.KeySet(m.Map(target.Manifest.Object, "binaryData")))
	}
	if missing := slices.DeleteFunc(slices.Clone(ref.Keys), shipped.Has); len(missing) > 0 && len(shipped) > 0 {
		l.add(r, unprovided, Warning,
			fmt.Sprintf("reads %s from %s, which has no such key", plan.List(missing), ref.Key),
			"It cannot start unless something else adds the key.",
			"Correct the key, add it, or mark the reference optional.")
	}
}

// makers holds the signs that something in the app makes an object while it runs.
type makers struct {
	// named are the words in workloads' arguments, and the texts in custom resources and annotations.
	named sets.Set[string]
	// stems start the names of what operators and StatefulSets make.
	stems sets.Set[string]
}

func newMakers() makers { return makers{sets.New[string](), sets.New[string]()} }

func (l *linter) makers() makers {
	found := newMakers()
	for _, r := range l.order.App.Resources {
		found.read(r)
	}
	return found
}

func (found makers) read(r *plan.Resource) {
	content := r.Manifest.Object
	found.named.Insert(plan.Words(r)...)
	eachText(m.Field(content, "metadata", "annotations"), found.named)
	if !m.BuiltIn(r.Key.Group) && !r.Passive && !r.Workload {
		eachText(content["spec"], found.named)
		found.stems.Insert(r.Key.Name)
	}
	for _, claim := range m.List(content, "spec", "volumeClaimTemplates") {
		found.stems.Insert(m.String(claim, "metadata", "name") + "-" + r.Key.Name)
	}
}

func eachText(value any, into sets.Set[string]) {
	m.Visit(value, "", func(item any) {
		into.Insert(m.String(item))
		for _, child := range m.Map(item) {
			eachText(child, into)
		}
	})
}

func (found makers) mayMake(key m.Key) bool {
	if key.GroupKind() == m.SecretProviderClass {
		return false
	}
	for i, c := range key.Name + "-" {
		if c == '-' && found.stems.Has(key.Name[:i]) {
			return true
		}
	}
	return found.named.Has(key.Name) || strings.Contains(key.Name, ".") &&
		found.named.HasAll(strings.Split(key.Name, ".")...)
}
