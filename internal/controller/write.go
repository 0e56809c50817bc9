package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
)

// fingerprint digests the parts of an Application that a pass may change.
func fingerprint(a *argo.Application) string {
	return manifest.Hash([]any{a.Status, a.Operation, a.Annotations, a.Finalizers})
}

// write stores what the pass has changed, if anything: an idle app costs no write, not even of a time.
func (p *pass) write(before string) error {
	if p.refresh != "" {
		delete(p.next.Annotations, argo.RefreshAnnotation)
	}
	p.next.Status.Conditions = p.datedConditions()
	if fingerprint(p.next) == before || p.postpones(before) {
		p.version = p.live.GetResourceVersion()
		return nil
	}
	p.next.Status.ReconciledAt = p.stamp()
	leave, err := p.lanes.enter(p.life, lane{work: writing, urgent: p.urgent})
	if err != nil {
		return err
	}
	defer leave()
	ctx, cancel := context.WithTimeout(p.life, passTimeout)
	defer cancel()
	written, err := p.client.Update(ctx, refOf(p.key), p.body(), kube.WriteOptions{Manager: fieldManager, Lenient: true})
	if err != nil {
		return err
	}
	p.version, p.wrote = written.GetResourceVersion(), time.Now()
	// The reply to the write that lets a deleted Application go is no object that exists.
	if written.GetDeletionTimestamp() == nil {
		p.applications.Put(written)
	}
	return nil
}

// body is the Application with the pass's changes. It carries the version that was read, so a newer request is never overwritten.
// The spec goes back exactly as it came, whatever fields it has.
func (p *pass) body() map[string]any {
	body := unstructured.Unstructured{Object: maps.Clone(p.live.Object)}
	body.Object["metadata"] = maps.Clone(manifest.Map(p.live.Object, "metadata"))
	body.SetAnnotations(p.next.Annotations)
	body.SetFinalizers(p.next.Finalizers)
	body.Object["status"] = p.next.Status
	if was, _ := body.Object["operation"].(map[string]any); p.next.Operation == nil {
		delete(body.Object, "operation")
	} else if was == nil {
		body.Object["operation"] = p.next.Operation
	}
	return body.Object
}

// datedConditions gives each condition the time at which it first appeared.
func (p *pass) datedConditions() []argo.Condition {
	conditions := slices.Clone(p.conditions)
	for i := range conditions {
		c := &conditions[i]
		c.Message, c.LastTransitionTime = clip(c.Message, longestText), p.stamp()
		if old := slices.IndexFunc(p.was.Conditions, func(old argo.Condition) bool { return old.Type == c.Type }); old >= 0 && p.was.Conditions[old].LastTransitionTime != nil {
			c.LastTransitionTime = p.was.Conditions[old].LastTransitionTime
		}
	}
	return conditions
}
