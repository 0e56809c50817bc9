package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"foresail.dev/foresail/internal/argo"
	notified "foresail.dev/foresail/internal/controller/notify/policy"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
)

// ErrInvalid is wrapped by the refusal of a Definition.
var ErrInvalid = errors.New("the Application is not valid")

// byRequest keeps a write from looking like drift to an app that ships the Application.
var byRequest = kube.WriteOptions{Manager: "foresail-request"}

// programsAnnotations are written by programs. An editor neither shows nor changes them.
var programsAnnotations = []string{
	argo.RefreshAnnotation, argo.DeletionApprovedAnnotation, argo.DeleteHooksRanAnnotation, notified.Annotation,
	argo.TerminatorAnnotation, "kubectl.kubernetes.io/last-applied-configuration",
}

// Definition is the part of an Application that people write: its name, labels, annotations, finalizers and spec.
type Definition struct {
	Application *argo.Application

	content map[string]any
}

func definitionOf(object map[string]any) map[string]any {
	metadata := map[string]any{}
	for _, field := range []string{"name", "namespace", "labels", "finalizers"} {
		if value := manifest.Field(object, "metadata", field); value != nil {
			metadata[field] = value
		}
	}
	annotations := maps.Clone(manifest.Map(object, "metadata", "annotations"))
	for _, name := range programsAnnotations {
		delete(annotations, name)
	}
	if len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	return map[string]any{
		"apiVersion": Applications.GroupVersion().String(), "kind": Applications.Kind,
		"metadata": metadata, "spec": object["spec"],
	}
}

// ParseDefinition reads one Application, in YAML or JSON. namespace stands in for a missing one.
func ParseDefinition(text, namespace string) (*Definition, error) {
	objects, err := manifest.Parse("the manifest", []byte(text))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	case len(objects) != 1 || objects[0].Key().GroupKind() != manifest.Application:
		return nil, fmt.Errorf("%w: the manifest must hold one Application, and nothing else", ErrInvalid)
	case objects[0].Object["operation"] != nil:
		return nil, fmt.Errorf("%w: the manifest may not hold an operation", ErrInvalid)
	}
	objects[0].SetNamespace(cmp.Or(objects[0].GetNamespace(), namespace))
	d := &Definition{content: definitionOf(objects[0].Object)}
	d.Application, err = argo.Decode(d.content)
	switch {
	case err != nil:
	case d.Application.Namespace == "":
		err = errors.New("metadata.namespace is missing")
	case len(d.Application.Spec.AllSources()) == 0:
		err = errors.New("spec.source is missing")
	default:
		err = cmp.Or(engine.CheckName(d.Application.Name), engine.CheckName(d.Application.Namespace))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return d, nil
}

// Create makes an Application that does not exist yet.
func (c *Client) Create(ctx context.Context, d *Definition) error {
	ref := Applications.At(d.Application.Namespace, d.Application.Name)
	_, err := c.User.Create(ctx, ref, d.content, byRequest)
	return err
}

// readDefinition returns an Application as it is stored, once holds has passed it.
func (c *Client) readDefinition(ctx context.Context, id ID, holds Precondition) (map[string]any, error) {
	stored, err := c.User.GetRaw(ctx, Applications.At(id.Namespace, id.Name))
	if err != nil {
		return nil, err
	}
	if stored == nil {
		return nil, fmt.Errorf("%w: there is no Application %s", engine.ErrNoApp, id.Name)
	}
	app, _ := argo.Decode(stored) // one that cannot be read whole is one to edit
	return stored, holds(app)
}

func versionOf(stored map[string]any) string {
	return manifest.Hash([]any{manifest.String(stored, "metadata", "uid"), definitionOf(stored)})
}

// Definition returns an Application's definition as YAML, and the version that an edit of it must name.
func (c *Client) Definition(ctx context.Context, id ID, holds Precondition) (text, version string, err error) {
	stored, err := c.readDefinition(ctx, id, holds)
	if err != nil {
		return "", "", err
	}
	encoded, err := yaml.Marshal(definitionOf(stored))
	return string(encoded), versionOf(stored), err
}

// Edit replaces a version of an Application's definition. Any other version gives engine.ErrChanged.
func (c *Client) Edit(ctx context.Context, id ID, holds Precondition, version string, d *Definition) error {
	if d.Application.Name != id.Name || d.Application.Namespace != id.Namespace {
		return fmt.Errorf("%w: its name and namespace cannot change", ErrInvalid)
	}
	for {
		stored, err := c.readDefinition(ctx, id, holds)
		if err != nil {
			return err
		}
		if versionOf(stored) != version {
			return fmt.Errorf("%w: someone else has edited the Application", engine.ErrChanged)
		}
		d.writeInto(stored)
		_, err = c.User.Update(ctx, Applications.At(id.Namespace, id.Name), stored, byRequest)
		if !apierrors.IsConflict(err) {
			return err
		}
	}
}

func (d *Definition) writeInto(stored map[string]any) {
	annotations := map[string]any{}
	maps.Copy(annotations, manifest.Map(d.content, "metadata", "annotations"))
	for _, name := range programsAnnotations {
		if value := manifest.Field(stored, "metadata", "annotations", name); value != nil {
			annotations[name] = value
		}
	}
	metadata := manifest.Ensure(stored, "metadata")
	metadata["annotations"] = annotations
	metadata["labels"] = manifest.Field(d.content, "metadata", "labels")
	metadata["finalizers"] = manifest.Field(d.content, "metadata", "finalizers")
	stored["spec"] = d.content["spec"]
}
