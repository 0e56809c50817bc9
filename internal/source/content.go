package source

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/render"
)

// content gathers what one source's objects are made from, for Result.Content.
type content struct {
	// files holds the name and digest of each file that was read.
	files map[string]bool
}

func (c content) addFile(name string, data []byte) {
	c.files[fmt.Sprintf("%s %x", name, sha256.Sum256(data))] = true
}

// digest covers the files and the tool's settings. The revision counts only where a setting uses it as a variable.
func (c content) digest(in *render.Input) string {
	settings := toolSettings(in.Source)
	return manifest.Hash([]any{slices.Sorted(maps.Keys(c.files)), settings, in.Expand(string(settings))})
}

func toolSettings(src argo.Source) []byte {
	settings, _ := json.Marshal([]any{src.Helm, src.Kustomize, src.Directory}) // they were decoded from JSON
	return settings
}

// usesRevision reports whether a source's settings name the commit as a variable.
func usesRevision(src argo.Source) bool {
	return bytes.Contains(toolSettings(src), []byte("ARGOCD_APP_REVISION"))
}

// contentOfOutput stands in where the files that were read say nothing: a plugin is sent the whole repository.
func contentOfOutput(objects []*manifest.Object) string {
	digests := make([]string, len(objects))
	for i, object := range objects {
		digests[i] = manifest.Hash(object.Object)
	}
	return manifest.Hash(digests)
}
