package run

import (
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/diff"
	"foresail.dev/foresail/internal/sync/plan"
)

// Body is what is sent to the server for a resource. A sync and its dry run work it out in the same way.
type Body struct {
	Resource *plan.Resource
	// Live is the object, or nil.
	Live *manifest.Live
	// Respected are the ignore rules whose fields keep their live values.
	Respected diff.Rules
	// Whole says that the body will replace the object.
	Whole bool
}

// NeedsRaw reports whether Content needs the object with its managed fields, which no cache holds.
func (b Body) NeedsRaw() bool {
	return b.Live != nil && (len(b.Respected) > 0 || b.Resource.HasAliases(b.Live))
}

// Content returns the body. raw is the object with its managed fields, or nil.
func (b Body) Content(raw map[string]any, owner manifest.Owner) map[string]any {
	return owner.WithShard(b.respecting(raw, owner))
}

func (b Body) respecting(raw map[string]any, owner manifest.Owner) map[string]any {
	content := diff.Body(b.Resource, b.Live)
	if raw == nil {
		return content
	}
	content = b.Resource.SetAliases(content, b.Live, manifest.List(raw, "metadata", "managedFields"))
	if len(b.Respected) == 0 {
		return content
	}
	object := manifest.New(b.Respected.Respect(content, raw, b.Whole), b.Resource.Manifest.Origin)
	owner.Mark(object) // whatever a broad rule says
	return object.Object
}

// WriteOptions returns the options that a resource's writes are sent with.
func WriteOptions(r *plan.Resource) kube.WriteOptions {
	return kube.WriteOptions{Lenient: r.Options.Off(plan.OptValidate)}
}
