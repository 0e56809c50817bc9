package lint

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	m "foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

// Installed stands for a cluster that holds a first render, so that in the second a chart's lookup finds what it would
// there. The zero value holds nothing.
type Installed struct {
	app *plan.App
}

// Install returns a cluster with the objects that a sync would leave.
func Install(objects []*m.Object, settings plan.Settings) (*Installed, error) {
	app, err := plan.Load(objects, settings)
	return &Installed{app}, err
}

// Capabilities leaves the chart with Helm's defaults, as in the first render.
func (*Installed) Capabilities(context.Context) (kubeVersion string, apiVersions []string, err error) {
	return "", nil, nil
}

// Lookup finds one object by name.
func (i *Installed) Lookup(_ context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	if i.app == nil {
		return map[string]any{}, nil
	}
	for _, r := range i.app.Resources {
		if r.Stays && r.Key.Name == name && r.Key.Kind == kind && r.Manifest.GetAPIVersion() == apiVersion &&
			cmp.Or(r.Key.Namespace, namespace) == namespace {
			return r.Manifest.Object, nil
		}
	}
	return map[string]any{}, nil
}

func (l *linter) checkStability() {
	if l.in.Again == nil {
		return
	}
	again := map[m.Key][]*m.Object{}
	for _, object := range l.in.Again {
		again[object.Key()] = append(again[object.Key()], object)
	}
	// An object that is missing the second time has a new name, unless the chart left it out on finding it live.
	renamed := len(l.in.Again) == len(l.in.Objects)
	for _, r := range l.applied() {
		copies := again[r.Source.Key()]
		if !r.Stays || len(copies) == 0 && !renamed ||
			slices.ContainsFunc(copies, func(o *m.Object) bool {
				return reflect.DeepEqual(o.Object, r.Source.Object)
			}) {
			continue
		}
		fields := []string{"metadata.name"}
		if len(copies) > 0 {
			fields = differences(r.Source.Object, copies[0].Object, nil)
		}
		l.add(r, unstableRender, Warning, "renders differently each time, in "+plan.List(fields),
			"Every sync changes it: a generated password or certificate is replaced, and changed pods restart.",
			l.either("Set the value in the chart's values, or have the chart keep the live one with lookup.",
				"Set the value in the chart's values: Argo CD renders with no cluster, so lookup finds nothing."))
	}
}

// differences names the fields that differ, never their values.
func differences(a, b any, path []string) (fields []string) {
	if m.Map(a) == nil || m.Map(b) == nil {
		if !reflect.DeepEqual(a, b) {
			fields = []string{strings.Join(path, ".")}
		}
		return fields
	}
	both := maps.Clone(m.Map(a))
	maps.Copy(both, m.Map(b))
	for _, name := range slices.Sorted(maps.Keys(both)) {
		fields = append(fields, differences(m.Field(a, name), m.Field(b, name), append(path, name))...)
	}
	return fields
}
