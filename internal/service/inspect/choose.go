package inspect

import (
	"slices"
	"strings"

	"foresail.dev/foresail/internal/argo/actions"
	"foresail.dev/foresail/internal/manifest"
)

// shortKinds are kubectl's short names of the kinds that have pods or actions.
var shortKinds = map[string]string{
	"cj": "cronjob", "deploy": "deployment", "ds": "daemonset", "po": "pod", "ro": "rollout", "rs": "replicaset",
	"sts": "statefulset", "svc": "service",
}

// Named returns a test for the objects that a user means by NAME, KIND/NAME or KIND/NAMESPACE/NAME.
func Named(text string) func(manifest.Key) bool {
	parts := strings.Split(strings.TrimSpace(text), "/")
	written := strings.ToLower(parts[0])
	return func(key manifest.Key) bool {
		kind := strings.ToLower(key.Kind)
		spellings := []string{kind, kind + "s", kind + "." + key.Group, kind + "s." + key.Group}
		ofKind := slices.Contains(spellings, written) || shortKinds[written] == kind
		switch len(parts) {
		case 1:
			return key.Name == parts[0]
		case 2:
			return ofKind && key.Name == parts[1]
		}
		return ofKind && key.Namespace == parts[1] && key.Name == strings.Join(parts[2:], "/")
	}
}

// WithoutHooks returns the objects that exist, less the hooks and all that those own.
func (t Tree) WithoutHooks() Tree {
	hooks, ofHooks := map[manifest.Key]bool{}, map[manifest.Key]bool{}
	for _, o := range t {
		hooks[o.Key] = o.hook
	}
	for _, o := range t.Under(func(key manifest.Key) bool { return hooks[key] }) {
		ofHooks[o.Key] = true
	}
	return slices.DeleteFunc(slices.Clone(t), func(o Object) bool { return o.live == nil || ofHooks[o.Key] })
}

// Offer is an action that an object has.
type Offer struct {
	Object Object
	Action actions.Action
}

// Offers lists the actions of the objects of a tree, as those were when it was read.
func (a *App) Offers(tree Tree) (offers []Offer, err error) {
	for _, object := range tree {
		if object.live == nil {
			continue
		}
		found, err := actions.List(a.Spec.Settings.Data, object.live)
		if err != nil {
			return nil, a.secrets.Error(err)
		}
		for _, action := range found {
			offers = append(offers, Offer{object, action})
		}
	}
	return offers, nil
}
