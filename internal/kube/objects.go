package kube

import (
	"context"
	"io"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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

// DataRef returns the reference to a Secret or a ConfigMap.
func DataRef(key manifest.Key) Ref {
	if key.Kind == ConfigMaps.Kind {
		return ConfigMaps.At(key.Namespace, key.Name)
	}
	return Secrets.At(key.Namespace, key.Name)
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

// Logs streams the last lines of a container's log and, with follow, all that comes after.
func (c *Client) Logs(
	ctx context.Context, pod manifest.Key, container string, lines int, follow bool,
) (body io.ReadCloser, err error) {
	r := request{verb: http.MethodGet, path: Pods.path(pod.Namespace, pod.Name) + "/log", accept: "*/*",
		params: map[string]string{
			"container": container, "tailLines": strconv.Itoa(lines), "follow": strconv.FormatBool(follow),
		}}
	err = c.retry(ctx, func() (err error) {
		body, err = c.build(r).Stream(ctx)
		return err
	})
	return body, err
}
