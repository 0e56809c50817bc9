package shard

import (
	"context"
	"fmt"
	"slices"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/sync/store"
)

// Running reports whether a replica holds a shard in a namespace.
func Running(ctx context.Context, client *kube.Client, namespace string) (bool, error) {
	query := kube.Query{Type: kube.Leases, Namespace: namespace, Labels: roleLabel + "=" + shardRole}
	page, err := client.List(ctx, query)
	if err != nil {
		return false, fmt.Errorf("read the controller's Leases: %w", err)
	}
	return slices.ContainsFunc(page.Items, store.Renewed), nil
}
