package kube

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Capabilities returns the cluster's version and API list, for templates.
func (c *Client) Capabilities(ctx context.Context) (version string, apiVersions []string, err error) {
	return c.CapabilitiesSince(ctx, time.Now())
}

// CapabilitiesSince is Capabilities, for which a reading that began after some time will do.
func (c *Client) CapabilitiesSince(
	ctx context.Context, notBefore time.Time,
) (version string, apiVersions []string, err error) {
	all, err := c.discoverSince(ctx, notBefore)
	if err != nil {
		return "", nil, err
	}
	return all.Version, all.APIVersions, nil
}

// Lookup is Helm's function of that name: an object, a list for an empty name, or an empty map for nothing.
func (c *Client) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	t, err := c.Type(ctx, schema.FromAPIVersionAndKind(apiVersion, kind))
	if IsUnknownKind(err) {
		return map[string]any{}, nil
	}
	if err != nil {
		return nil, err
	}
	content, err := c.GetRaw(ctx, t.At(namespace, name))
	if content == nil {
		return map[string]any{}, err
	}
	return content, nil
}
