package engine

import (
	"cmp"
	"context"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/diff"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/run"
)

// dryRunner asks the API server what an apply would do.
type dryRunner struct {
	client *kube.Client
	owner  manifest.Owner
	ignore diff.Rules
	memo   *Memo
	tuning run.Tuning
	// details asks for diffs that people will read.
	details bool
}

func newDryRunner(a *App, details bool) *dryRunner {
	return &dryRunner{
		client:  a.Client,
		owner:   a.Owner,
		ignore:  a.Ignore,
		memo:    a.Memo,
		tuning:  a.Tuning,
		details: details,
	}
}

// try returns an error only if the server could not be asked. A refusal is part of the verdict.
func (d *dryRunner) try(ctx context.Context, r *plan.Resource, live *manifest.Live) (verdict, error) {
	t, err := d.client.Type(ctx, r.Manifest.GroupVersionKind())
	if kube.IsUnknownKind(err) {
		return verdict{}, nil
	}
	if err != nil {
		return verdict{}, err
	}
	ref, rules := t.At(r.Key.Namespace, r.Key.Name), d.ignore.For(r.Key)
	leftToOthers := rules.WithAutoscaling(r, live)
	body := run.Body{Resource: r, Live: live, Respected: rules} // an ignored field may be one that cannot change
	var current, raw map[string]any
	if live != nil {
		current = live.Object
	}
	if live != nil && (len(leftToOthers) > 0 || body.NeedsRaw()) {
		if raw, err = d.client.GetRaw(ctx, ref); err != nil {
			return verdict{}, err
		}
		current = raw
	}
	owner := d.owner
	if live != nil { // another shard's label is no reason for a write
		owner.Shard = live.Label(manifest.ShardLabel)
	}
	content := keepingSharedLabel(body.Content(raw, owner), live)
	planned, err := d.apply(ctx, ref, r, content, live)
	switch {
	case kube.IsRefusal(err):
		return verdict{tried: true, refusal: err, change: rules.Compare(current, nil)}, nil
	case err != nil:
		return verdict{}, r.Manifest.Errorf("%w", err)
	case planned == nil:
		return verdict{}, nil
	case live == nil:
		return verdict{tried: true, change: rules.Compare(nil, planned.Object)}, nil
	case planned.Owned == live.Owned && planned.GetResourceVersion() == live.GetResourceVersion():
		// Our fields stay as they are. Any other difference is a webhook's, which may stamp every request.
		return verdict{same: true, tried: true}, nil
	case planned.GetResourceVersion() != manifest.String(current, "metadata", "resourceVersion"):
		if current, err = d.client.GetRaw(ctx, ref); err != nil {
			return verdict{}, err
		}
	}
	change := rules.Compare(current, planned.Object)
	// Taking back a field that is left to others on purpose would start a tug of war.
	unowned := planned.Owned != live.Owned &&
		(len(leftToOthers) == 0 || leftToOthers.SetsOthersField(withListKeys(content), current))
	return verdict{same: change.Same(), unowned: unowned, tried: true, change: change}, nil
}

// keepingSharedLabel is for apps that ship the same CRD, and leave each other's label on it.
func keepingSharedLabel(content map[string]any, live *manifest.Live) map[string]any {
	if live == nil || live.Key().GroupKind() != manifest.CRD || live.Label(manifest.AppLabel) == "" {
		return content
	}
	content = maps.Clone(content)
	labels := manifest.CloneField(manifest.CloneField(content, "metadata"), "labels")
	labels[manifest.AppLabel] = live.Label(manifest.AppLabel)
	return content
}

// withListKeys fills in the default protocol of ports. Managed fields name a port by it, whether or not it is written.
func withListKeys(content map[string]any) map[string]any {
	content = runtime.DeepCopyJSON(content)
	fill := func(port any) {
		if fields := manifest.Map(port); fields != nil && fields["protocol"] == nil {
			fields["protocol"] = "TCP"
		}
	}
	manifest.Visit(content, "spec.ports", fill)
	for _, pod := range manifest.PodSpecs(content) {
		manifest.Visit([]any{pod["containers"], pod["initContainers"]}, "ports", fill)
	}
	return content
}

// apply returns what an apply would make of an object, or nil if the manifest is sound but the server cannot tell.
// With details, that is without the stale fields of a tool that the sync would take over from.
func (d *dryRunner) apply(
	ctx context.Context, ref kube.Ref, r *plan.Resource, content map[string]any, live *manifest.Live,
) (*manifest.Live, error) {
	options := run.WriteOptions(r)
	options.DryRun = true
	planned, _, err := d.client.Apply(ctx, ref, content, options)
	takesOver := r.TakesOver(live)
	if err == nil && takesOver && d.details {
		preview, err := d.client.PreviewTakeOver(ctx, ref, content, r.Predecessors(live))
		return cmp.Or(preview, planned), err
	}
	if live == nil || !apierrors.IsInvalid(err) || kube.IsImmutable(err) {
		return planned, err
	}
	// The manifest may clash only with fields that the sync removes first, which no dry run can do.
	removesFields := takesOver || r.Options.On(plan.OptReplace)
	if removesFields && !apierrors.IsInvalid(d.tryAsNew(ctx, r)) || d.client.Clashes(ctx, ref, content, err) != nil {
		return nil, nil
	}
	return nil, d.client.MarkTransition(ctx, ref, r.Manifest.Object, options.Lenient, err)
}

// tryAsNew tries an object that will be recreated, so that the old one's immutable fields do not count.
func (d *dryRunner) tryAsNew(ctx context.Context, r *plan.Resource) error {
	t, err := d.client.Type(ctx, r.Manifest.GroupVersionKind())
	if err != nil {
		return err
	}
	return d.client.TryAnew(ctx, t.At(r.Key.Namespace, r.Key.Name), r.Manifest.Object, run.WriteOptions(r).Lenient)
}
