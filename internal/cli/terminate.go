package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

func (c *console) terminateCommand() *cobra.Command {
	var f clusterFlags
	var operation operationFlags
	var chosen selection
	command := chosen.appsCommand(&f, &cobra.Command{
		Use:   "terminate NAME...",
		Short: "End an app's running or interrupted operation",
		Long: `Stops the operation's running hooks, except those marked to be kept, and puts back the objects
that were updated early for them. Nothing else is changed or deleted.`,
		RunE: func(command *cobra.Command, args []string) error {
			apps, err := chosen.find(command.Context(), &f, args)
			if err != nil {
				return err
			}
			return operateEach(c, apps, chosen.several(args), func(c *console, app service.App) error {
				return terminate(command.Context(), c, app, operation.options(command))
			})
		},
	})
	operation.add(command)
	return command
}

func terminate(ctx context.Context, c *console, app service.App, o engine.Options) error {
	o.Events = func(e event.Event, _ *event.Progress) {
		if e.Type == event.Note {
			fmt.Fprintln(c.stderr, report.Safe(e.Message))
		}
	}
	result, err := app.Terminate(ctx, o)
	if err != nil {
		return err
	}
	name := app.ID().Name
	if result == nil {
		return c.print(struct{}{}, func(w io.Writer) { fmt.Fprintf(w, "%s has no unfinished operation\n", name) })
	}
	return c.print(result, func(w io.Writer) { writeTermination(w, name, result) })
}

func writeTermination(w io.Writer, app string, result *event.Result) {
	for _, change := range result.Changes {
		switch change.Effect {
		case event.Deleted:
			fmt.Fprintf(w, "%s was deleted\n", change.Object)
		case event.Restored:
			fmt.Fprintf(w, "%s was %s\n", change.Object, change.Detail)
		case event.Kept:
			fmt.Fprintf(w, "kept %s: %s\n", change.Object, change.Detail)
		}
	}
	fmt.Fprintf(w, "%s: the %s ended as %s\n", app, result.Kind, result.Outcome)
}
