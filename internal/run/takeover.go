package run

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/plan"
)

// TakesOver reports whether an object has fields that Foresail must own before its apply, so that the apply removes them.
func TakesOver(r *plan.Resource, live *manifest.Live) bool {
	return live != nil && (slices.ContainsFunc(live.Managers, Predecessors(r, live)) || ruledOut(r, live) != nil)
}

// Predecessors chooses the managers whose fields Foresail takes over. What kubectl adds after that is somebody's own, and stays.
func Predecessors(r *plan.Resource, live *manifest.Live) func(manifest.Manager) bool {
	return func(m manifest.Manager) bool {
		switch {
		case m.Name == manifest.FieldManager:
			return m.Operation == string(metav1.ManagedFieldsOperationUpdate) && !r.Options.On(plan.OptReplace)
		case strings.HasPrefix(m.Name, "kubectl"):
			return m.Deploys() && live.Owned == "" && !r.Options.Off(plan.OptMigration)
		}
		return m.Deploys()
	}
}

// ruledOut returns, as managed fields, the defaults of a rolling update that the manifest's strategy forbids.
// A default has no owner, so no apply would remove it, and the server would refuse the change of strategy.
func ruledOut(r *plan.Resource, live *manifest.Live) map[string]any {
	for field, other := range map[string]string{"strategy": "Recreate", "updateStrategy": "OnDelete"} {
		gk := r.Key.GroupKind()
		if (gk == manifest.Deployment || gk == manifest.StatefulSet) && manifest.String(r.Manifest.Object, "spec", field, "type") == other &&
			manifest.Field(live.Object, "spec", field, "rollingUpdate") != nil {
			fields := map[string]any{}
			manifest.Ensure(fields, "f:spec", "f:"+field, "f:rollingUpdate")
			return fields
		}
	}
	return nil
}
