package cli

import (
	"fmt"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"foresail.dev/foresail/internal/controller"
	"foresail.dev/foresail/internal/memory"
)

func (c *console) controllerCommand() *cobra.Command {
	var cluster clusterFlags
	var options controller.Options
	var level string
	command := &cobra.Command{
		Use:   "controller",
		Short: "Serve Argo CD's Applications and ApplicationSets",
		Long: `Keeps Applications in sync with their sources, with the AppProjects, repository and cluster Secrets
and argocd-cm of its namespace. It also generates the Applications of ApplicationSets.
Replicas elect a leader or, with --shards, divide the apps.`,
		Example: "  foresail controller --namespace argocd --applications=marked",
		Args:    arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			options.Log, err = c.logger(level)
			if err != nil {
				return err
			}
			runtimelog.SetLogger(logr.FromSlogHandler(options.Log.Handler()))
			options.Namespace, err = cluster.namespace("")
			if err != nil {
				return err
			}
			config, err := cluster.config()
			if err != nil {
				return err
			}
			go memory.CollectEagerly(command.Context())
			return controller.Run(command.Context(), config, options)
		},
	}
	cluster.add(command)
	command.Flags().Lookup("namespace").Usage = "the namespace of the Applications, projects and settings " +
		"(default: the pod's, or that of the kubeconfig's context)"
	command.Flags().StringVar(&level, "log-level", "info", "least level to log: debug, info, warn or error")
	options.AddFlags(command.Flags())
	return command
}

// logger writes structured lines to standard error, as JSON with -o json.
func (c *console) logger(least string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(least)) != nil {
		return nil, fmt.Errorf("--log-level is %q; use debug, info, warn or error", least)
	}
	options := &slog.HandlerOptions{Level: level}
	if c.output == formatJSON {
		return slog.New(slog.NewJSONHandler(c.stderr, options)), nil
	}
	return slog.New(slog.NewTextHandler(c.stderr, options)), nil
}
