package plan

import m "foresail.dev/foresail/internal/manifest"

const rolloutKind = "Rollout.argoproj.io"

// WorkloadOf returns the Deployment from which a Rollout takes its pods. For any other object, the key has no name.
func WorkloadOf(live *m.Live) (key m.Key) {
	ref := m.Map(live.Object, "spec", "workloadRef")
	if live.Key().GroupKind().String() != rolloutKind || ref["kind"] != m.Deployment.Kind {
		return key
	}
	return m.Key{
		Group: m.Deployment.Group, Kind: m.Deployment.Kind, Namespace: live.GetNamespace(), Name: m.String(ref, "name"),
	}
}
