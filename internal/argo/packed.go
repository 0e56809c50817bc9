package argo

import (
	"encoding/json"
	"maps"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"foresail.dev/foresail/internal/manifest"
)

// PackStatus turns an Application's status into JSON, which takes a fraction of the memory. Decode reads either form.
func PackStatus(live *manifest.Live) {
	if status, decoded := live.Object["status"].(map[string]any); decoded {
		text, _ := json.Marshal(status) // decoded JSON always encodes
		live.Object["status"] = json.RawMessage(text)
	}
}

// Unpacked returns an Application as it was before PackStatus.
func Unpacked(live *manifest.Live) *manifest.Live {
	text, packed := live.Object["status"].(json.RawMessage)
	if !packed {
		return live
	}
	var status map[string]any
	_ = kjson.Unmarshal(text, &status) // PackStatus has encoded it
	whole := *live
	whole.Object = maps.Clone(live.Object)
	whole.Object["status"] = status
	return &whole
}
