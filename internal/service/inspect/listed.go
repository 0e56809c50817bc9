package inspect

import (
	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/state"
)

func listedInStatus(status argo.Status) (objects []Object) {
	for _, r := range status.Resources {
		objects = append(objects, Object{Key: r.Key(), Version: r.Version, hook: r.Hook})
	}
	if last := status.OperationState; last != nil && last.SyncResult != nil {
		for _, r := range last.SyncResult.Resources {
			if r.HookType != "" {
				key := manifest.Key{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
				objects = append(objects, Object{Key: key, Version: r.Version, hook: true})
			}
		}
	}
	return objects
}

func listedInState(st *state.State) (objects []Object) {
	for _, entry := range st.Entries() {
		objects = append(objects, Object{Key: entry.Key, Version: entry.Version})
	}
	if all := st.Operations(); len(all) > 0 {
		for _, hook := range all[0].Hooks {
			objects = append(objects, Object{Key: hook.Key, Version: hook.Version, hook: true})
		}
	}
	return objects
}

// named returns the listed objects that the project permits, each once.
func (a *App) named() (objects []Object) {
	seen := map[manifest.Key]bool{}
	for _, o := range a.listed {
		if o.Key.Name != "" && !seen[o.Key] && a.Spec.Permit(o.Key) == nil {
			seen[o.Key] = true
			objects = append(objects, o)
		}
	}
	return objects
}
