package diff

import (
	"strings"
	"testing"

	"foresail.dev/foresail/internal/manifest"
)

func TestTheEmptyTemplatesThatArgoCDAddsAreNoDifference(t *testing.T) {
	set := func(template string) map[string]any {
		objects, err := manifest.Parse("set.yaml", []byte(strings.ReplaceAll(`
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: fleet}
spec:
  generators: [{matrix: {generators: [{list: {elements: [] MORE}}] MORE}}]`, "MORE", template)))
		if err != nil {
			t.Fatal(err)
		}
		return Essence(objects[0].Object)
	}
	for project, same := range map[string]bool{`""`: true, "team": false} {
		written := set(", template: {metadata: {}, spec: {destination: {}, project: " + project + "}}")
		if got := (Change{written, set("")}).Same(); got != same {
			t.Errorf("with the project %s, Same is %t", project, got)
		}
	}
}
