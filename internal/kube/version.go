package kube

import (
	"context"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilversion "k8s.io/apimachinery/pkg/util/version"
)

// OldestSupported is the oldest Kubernetes that Foresail works with. The chart's kubeVersion says the same.
const OldestSupported = "1.29"

// CheckVersion refuses a cluster that is older than OldestSupported. One that does not say its version passes.
// A cluster that has passed is not asked again.
func (c *Client) CheckVersion(ctx context.Context) error {
	if c.catalog.version.Load() != nil {
		return nil
	}
	// The request is shared, so it must not end with the first caller's context.
	result := c.catalog.flight.DoChan("/version", func() (any, error) {
		var reply struct {
			GitVersion string `json:"gitVersion"`
		}
		_, err := c.do(context.WithoutCancel(ctx), request{verb: http.MethodGet, path: "/version"}, &reply)
		hidden := apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
		if err != nil && !hidden {
			return nil, nil // the caller's own request reports the outage or the bad credentials
		}
		return nil, c.acceptVersion(reply.GitVersion)
	})
	select {
	case done := <-result:
		return done.Err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *Client) acceptVersion(running string) error {
	// A server that was built without Kubernetes' release scripts calls itself v0.0.0.
	parsed, _ := utilversion.ParseGeneric(running)
	if parsed != nil && parsed.Major() > 0 && parsed.LessThan(utilversion.MustParseGeneric(OldestSupported)) {
		return fmt.Errorf("the cluster at %s runs Kubernetes %s, and Foresail needs %s or newer",
			c.Host(), parsed, OldestSupported)
	}
	c.catalog.version.Store(&running)
	return nil
}
