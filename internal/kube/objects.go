package kube

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"foresail.dev/foresail/internal/manifest"
)

// Ref locates one object.
type Ref struct {
	Type
	Namespace, Name string
}

// At returns the reference to an object of this type.
func (t Type) At(namespace, name string) Ref {
	if !t.Namespaced {
		namespace = ""
	}
	return Ref{t, namespace, name}
}

// Key returns the object's key.
func (r Ref) Key() manifest.Key {
	return manifest.Key{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// Read decodes an object into a value. It reports false if there is none.
func (c *Client) Read(ctx context.Context, ref Ref, into any) (found bool, err error) {
	if err := checkNames(ref.Namespace, ref.Name); err != nil {
		return false, err
	}
	_, err = c.do(ctx, request{verb: http.MethodGet, path: ref.path(ref.Namespace, ref.Name)}, into)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// GetRaw returns an object with its managed fields, or nil.
func (c *Client) GetRaw(ctx context.Context, ref Ref) (content map[string]any, err error) {
	_, err = c.Read(ctx, ref, &content)
	return content, err
}

// Get returns an object, or nil.
func (c *Client) Get(ctx context.Context, ref Ref) (*manifest.Live, error) {
	content, err := c.GetRaw(ctx, ref)
	if content == nil {
		return nil, err
	}
	return manifest.NewLive(content), nil
}

// Query selects objects of one type. An empty namespace means all.
type Query struct {
	Type                      Type
	Namespace, Labels, Fields string
}

// Only returns the query for this one object.
func (r Ref) Only() Query {
	return Query{Type: r.Type, Namespace: r.Namespace, Fields: "metadata.name=" + fields.EscapeValue(r.Name)}
}

func (q Query) request() request {
	return request{verb: http.MethodGet, path: q.Type.path(q.Namespace, ""), params: map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields}}
}

// Page is part or all of a list.
type Page struct {
	Items   []*manifest.Live
	Version string
	// Next asks for the rest. It is empty on the last page.
	Next string
}

// List returns all that a query selects.
func (c *Client) List(ctx context.Context, q Query) (Page, error) { return c.list(ctx, q, q.request()) }

// ListMetadata returns a page of objects without their content.
func (c *Client) ListMetadata(ctx context.Context, q Query, limit int, next string) (Page, error) {
	r := q.request()
	r.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	r.params["limit"], r.params["continue"] = strconv.Itoa(limit), next
	return c.list(ctx, q, r)
}

func (c *Client) list(ctx context.Context, q Query, r request) (Page, error) {
	if err := checkNames(q.Namespace); err != nil {
		return Page{}, err
	}
	var list struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []map[string]any `json:"items"`
	}
	if _, err := c.do(ctx, r, &list); err != nil {
		return Page{}, err
	}
	page := Page{make([]*manifest.Live, len(list.Items)), list.Metadata.ResourceVersion, list.Metadata.Continue}
	for i, item := range list.Items {
		item["apiVersion"], item["kind"] = q.Type.ToAPIVersionAndKind()
		page.Items[i] = manifest.NewLive(item)
	}
	return page, nil
}

// WriteOptions vary a write.
type WriteOptions struct {
	DryRun bool
	// Lenient lets the server drop unknown fields.
	Lenient bool
	// Manager replaces Foresail's usual field manager.
	Manager string
}

func (o WriteOptions) request(verb, path, contentType string, body any) request {
	r := request{verb: verb, path: path, contentType: contentType, body: body, harmless: o.DryRun, params: map[string]string{"fieldManager": manifest.FieldManager}}
	if o.Manager != "" {
		r.params["fieldManager"] = o.Manager
	}
	if o.DryRun {
		r.params["dryRun"] = metav1.DryRunAll
	}
	if verb != http.MethodPatch && !o.Lenient {
		r.params["fieldValidation"] = metav1.FieldValidationStrict
	}
	return r
}

func (c *Client) write(ctx context.Context, r request) (*manifest.Live, int, error) {
	var content map[string]any
	code, err := c.do(ctx, r, &content)
	if err != nil {
		return nil, code, err
	}
	return manifest.NewLive(content), code, nil
}

// Create makes an object that must not exist yet.
func (c *Client) Create(ctx context.Context, ref Ref, content any, o WriteOptions) (*manifest.Live, error) {
	live, _, err := c.write(ctx, o.request(http.MethodPost, ref.path(ref.Namespace, ""), runtime.ContentTypeJSON, content))
	return live, err
}

// Update replaces an object, if its content has the current resource version.
func (c *Client) Update(ctx context.Context, ref Ref, content any, o WriteOptions) (*manifest.Live, error) {
	live, _, err := c.write(ctx, o.request(http.MethodPut, ref.path(ref.Namespace, ref.Name), runtime.ContentTypeJSON, content))
	return live, err
}

// Replace overwrites the current version of an object.
func (c *Client) Replace(ctx context.Context, ref Ref, content map[string]any, o WriteOptions) (live *manifest.Live, err error) {
	replacement := unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := c.Get(ctx, ref)
		if current != nil {
			replacement.SetResourceVersion(current.GetResourceVersion())
			replacement.SetFinalizers(sets.List(sets.New(replacement.GetFinalizers()...).Insert(current.GetFinalizers()...)))
		}
		if err == nil {
			live, err = c.Update(ctx, ref, replacement.Object, o)
		}
		return err
	})
	return live, err
}

// Patch sends a JSON merge patch. A resourceVersion or uid in its metadata acts as a precondition.
func (c *Client) Patch(ctx context.Context, ref Ref, patch any, o WriteOptions) (*manifest.Live, error) {
	live, _, err := c.write(ctx, o.request(http.MethodPatch, ref.path(ref.Namespace, ref.Name), string(types.MergePatchType), patch))
	return live, err
}

// Disown removes one owner from an object's references, if there is such an object.
func (c *Client) Disown(ctx context.Context, ref Ref, ownerUID string) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := c.Get(ctx, ref)
		if live == nil {
			return err
		}
		others := slices.DeleteFunc(live.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return string(owner.UID) == ownerUID })
		patch := map[string]any{"metadata": map[string]any{"resourceVersion": live.GetResourceVersion(), "ownerReferences": others}}
		_, err = c.Patch(ctx, ref, patch, WriteOptions{Manager: manifest.FieldManager + "-prune"})
		return err
	})
}

// DeleteOptions are the preconditions and the propagation policy of a deletion. All are optional.
type DeleteOptions struct {
	UID, Version string
	Propagation  metav1.DeletionPropagation
}

// Delete asks for an object's deletion. One that is already gone is no error.
func (c *Client) Delete(ctx context.Context, ref Ref, o DeleteOptions) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{}}
	if o.UID != "" {
		options.Preconditions.UID = new(types.UID(o.UID))
	}
	if o.Version != "" {
		options.Preconditions.ResourceVersion = &o.Version
	}
	if o.Propagation != "" {
		options.PropagationPolicy = &o.Propagation
	}
	r := request{verb: http.MethodDelete, path: ref.path(ref.Namespace, ref.Name), contentType: runtime.ContentTypeJSON, body: options}
	_, err := c.do(ctx, r, &struct{}{})
	if IsStaleSchema(err) { // it is the version that is gone, and the object may be served in another
		c.catalog.groups.Delete(ref.GroupVersion())
		var other Type
		if other, err = c.anyVersion(ctx, ref.GroupKind()); err == nil {
			r.path = other.path(ref.Namespace, ref.Name)
			_, err = c.do(ctx, r, &struct{}{})
		}
	}
	if apierrors.IsNotFound(err) || IsUnknownKind(err) {
		return nil
	}
	return err
}

// Logs streams the last lines of a container's log and, with follow, all that comes after.
func (c *Client) Logs(ctx context.Context, pod manifest.Key, container string, lines int, follow bool) (body io.ReadCloser, err error) {
	r := request{verb: http.MethodGet, path: Pods.path(pod.Namespace, pod.Name) + "/log", accept: "*/*", params: map[string]string{
		"container": container, "tailLines": strconv.Itoa(lines), "follow": strconv.FormatBool(follow),
	}}
	err = c.persist(ctx, func() (err error) {
		body, err = c.build(r).Stream(ctx)
		return err
	})
	return body, err
}
