package cli

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/memory"
	"foresail.dev/foresail/internal/server"
)

func (c *console) serverCommand() *cobra.Command {
	var connection clusterFlags
	var options server.Options
	var level string
	command := &cobra.Command{
		Use:   "server",
		Short: "Serve Argo CD's API and the web UI",
		Long: `Serves Argo CD's API as gRPC, gRPC-Web and REST, and the web UI, on one port. People and pipelines
sign in as they do to Argo CD, and argocd-rbac-cm decides what they may do. A controller carries out their syncs.`,
		Example: "  foresail server --namespace argocd --listen :8080",
		Args:    arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			options.Log, err = c.logger(level)
			if err != nil {
				return err
			}
			options.Namespace, err = connection.namespace("")
			if err != nil {
				return err
			}
			config, err := connection.config()
			if err != nil {
				return err
			}
			listener, err := net.Listen("tcp", options.Listen)
			if err != nil {
				return fmt.Errorf("%w; choose another address with --listen", err)
			}
			go memory.CollectEagerly(command.Context())
			return server.Serve(command.Context(), config, listener, options)
		},
	}
	connection.add(command)
	command.Flags().Lookup("namespace").Usage = "the controller's namespace " +
		"(default: the pod's, or that of the kubeconfig's context)"
	command.Flags().StringVar(&level, "log-level", "info", "least level to log: debug, info, warn or error")
	options.AddFlags(command.Flags())
	return command
}
