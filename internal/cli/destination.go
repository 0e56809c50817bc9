package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"foresail.dev/foresail/internal/kube"
)

func (f *clusterFlags) addDestinationFlag(command *cobra.Command) {
	command.Flags().StringVar(&f.destination, "destination-context", "",
		"the kubeconfig's context of an Application's own cluster (default: one with that cluster's address)")
}

// ownCluster returns a client of another cluster from the user's kubeconfig, or nil if that has none.
func (f *clusterFlags) ownCluster(server string) (*kube.Client, error) {
	all, err := f.loader().RawConfig()
	if err != nil {
		return nil, err
	}
	chosen, server := f.destination, strings.TrimSuffix(server, "/")
	for _, name := range slices.Sorted(maps.Keys(all.Contexts)) {
		cluster := all.Clusters[all.Contexts[name].Cluster]
		if chosen == "" && cluster != nil && strings.TrimSuffix(cluster.Server, "/") == server {
			chosen = name
		}
	}
	if chosen == "" {
		return nil, nil
	}
	// The other flags of the connection, such as a token, are for the first cluster alone.
	overrides := &clientcmd.ConfigOverrides{}
	overrides.AuthInfo.Impersonate = f.overrides.AuthInfo.Impersonate
	overrides.AuthInfo.ImpersonateGroups = f.overrides.AuthInfo.ImpersonateGroups
	config, err := clientcmd.NewNonInteractiveClientConfig(all, chosen, overrides, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("the context %s: %w", chosen, err)
	}
	return kube.New(config)
}
