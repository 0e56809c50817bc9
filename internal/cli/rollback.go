package cli

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/engine"
)

func (c *console) rollbackCommand() *cobra.Command {
	var cluster clusterFlags
	var f applyFlags
	command := cluster.appCommand(&cobra.Command{
		Use:   "rollback NAME [RELEASE]",
		Short: "Go back to an earlier release",
		Long: `Syncs the stored manifests of a release, so it works while the source cannot be reached. Without RELEASE,
it takes the last one that differs. Argo CD's hooks run as in any sync; of Helm's, the rollback hooks do.`,
		Args: arguments(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			release, err := releaseNumber(args[1:])
			if err != nil {
				return err
			}
			app, err := cluster.find(command.Context(), args[0])
			if err != nil {
				return err
			}
			return c.apply(command, app.ID(), &f, func(o engine.SyncOptions) (*event.Result, error) {
				return app.Rollback(command.Context(), release, o)
			})
		},
	})
	f.add(command, &cluster)
	cluster.addHealthFlag(command)
	return command
}

func releaseNumber(args []string) (int, error) {
	if len(args) == 0 {
		return 0, nil
	}
	release, err := strconv.Atoi(args[0])
	if err != nil || release < 1 {
		return 0, fmt.Errorf("%q is no release number; history lists them", args[0])
	}
	return release, nil
}
