package appset

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/argo/generate"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/appset/policy"
	"foresail.dev/foresail/internal/manifest"
)

// foreignPoll is how often to look at an Application that another owner holds. Only that one hears of its deletion.
const foreignPoll = 3 * time.Second

// observer puts a set's Applications in the snapshot. It decodes and compares only those that have changed.
type observer struct {
	// result and catalog are what refused and the patches were worked out for.
	result  *generate.Result
	catalog *settings.Catalog
	refused map[string]error
	seen    map[string]observation
}

type observation struct {
	object *manifest.Live
	app    *argo.Application
	patch  map[string]any
}

func (o *observer) observe(ctx context.Context, w *worker, u *update) error {
	all, err := w.config.Applications.All(ctx)
	if err != nil {
		return err
	}
	s := u.snapshot
	if o.result != s.Generated || o.catalog != u.catalog {
		*o = observer{result: s.Generated, catalog: u.catalog, refused: refusals(s.Generated, u.catalog)}
	}
	generated := make(map[string]*generate.Application, len(s.Generated.Applications))
	for i, app := range s.Generated.Applications {
		generated[app.Name] = &s.Generated.Applications[i]
	}
	s.Refused = o.refused
	s.Live = map[string]*policy.Live{}
	u.objects = map[string]*manifest.Live{}
	seen := make(map[string]observation, len(o.seen))
	for _, object := range all.Items() {
		name := object.GetName()
		if object.GetNamespace() != s.Set.Namespace || generated[name] == nil && ownerOf(object) != s.Set.Name {
			continue
		}
		known := o.seen[name]
		if known.object != object {
			known, err = look(u, object, generated[name])
			if err != nil {
				return err
			}
		}
		if owner := metav1.GetControllerOfNoCopy(known.app); owner != nil && ownerOf(object) != s.Set.Name {
			u.requeue(time.Now().Add(foreignPoll))
		}
		seen[name] = known
		u.objects[name] = object
		s.Live[name] = &policy.Live{App: known.app, Patch: known.patch}
	}
	o.seen = seen
	return nil
}

func look(u *update, object *manifest.Live, generated *generate.Application) (known observation, err error) {
	known.object = object
	known.app, _ = argo.Decode(object.Object) // the Application's own status reports a mistake
	if generated != nil {
		known.patch, err = policy.Differences(u.snapshot.Set, u.snapshot.Settings, u.ignore, *generated, object)
	}
	return known, err
}

// refusals finds the generated Applications whose project or cluster does not exist.
func refusals(result *generate.Result, catalog *settings.Catalog) map[string]error {
	type place struct{ project, server, cluster string }
	checked := map[place]error{}
	refused := map[string]error{}
	for _, app := range result.Applications {
		spec := app.Decoded.Spec
		at := place{spec.Project, spec.Destination.Server, spec.Destination.Name}
		err, known := checked[at]
		if !known {
			if _, err = catalog.Project(spec.Project); err == nil {
				_, err = cluster.Find(catalog, spec.Destination)
			}
			checked[at] = err
		}
		if err != nil {
			refused[app.Name] = err
		}
	}
	return refused
}
