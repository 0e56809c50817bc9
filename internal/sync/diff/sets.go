package diff

import (
	"reflect"

	"foresail.dev/foresail/internal/manifest"
)

// emptyTemplate is what Argo CD's ApplicationSet controller adds to each generator whenever it updates a set.
var emptyTemplate = map[string]any{
	"metadata": map[string]any{},
	"spec":     map[string]any{"destination": map[string]any{}, "project": ""},
}

// dropEmptyTemplates removes those from some generators, and from the generators inside them.
func dropEmptyTemplates(generators []any) {
	for _, generator := range generators {
		for _, settings := range manifest.Map(generator) {
			if reflect.DeepEqual(manifest.Map(settings, "template"), emptyTemplate) {
				delete(manifest.Map(settings), "template")
			}
			dropEmptyTemplates(manifest.List(settings, "generators"))
		}
	}
}
