package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/service/inspect"
)

func newEventsCommand(c *console) *cobra.Command {
	var cluster clusterFlags
	var chosen selection
	var object string
	var onlyWarnings bool
	read := func(ctx context.Context, app service.App) ([]inspect.Event, error) {
		events, err := service.Events(ctx, app, object)
		if err != nil && len(events) == 0 {
			return nil, err
		}
		if err != nil {
			c.warn([]string{"some Events of " + app.ID().Name + " are missing: " + err.Error()})
		}
		isNews := func(e inspect.Event) bool { return onlyWarnings && !e.IsWarning() }
		return append([]inspect.Event{}, slices.DeleteFunc(events, isNews)...), nil
	}
	show := func(events []inspect.Event) error {
		return c.print(events, func(w io.Writer) { writeEvents(w, events) })
	}
	command := chosen.appsCommand(&cluster, &cobra.Command{
		Use:     "events NAME...",
		Short:   "List the Kubernetes Events of an app, its objects and their pods",
		Example: "  foresail events shop -n argocd --warnings\n  foresail events shop -n argocd --for Deployment/web",
		RunE: func(command *cobra.Command, names []string) error {
			apps, err := chosen.find(command.Context(), &cluster, names)
			if err == nil {
				each := reading[[]inspect.Event]{read: read, show: show}
				_, err = each.run(command.Context(), c, apps, chosen.several(names))
			}
			return err
		},
	})
	cluster.addDestinationFlag(command)
	command.Flags().StringVar(&object, "for", "", "only those of this object, as KIND/NAME, and of what it owns")
	command.Flags().BoolVar(&onlyWarnings, "warnings", false, "only those of the type Warning")
	return command
}

func writeEvents(w io.Writer, events []inspect.Event) {
	if len(events) == 0 {
		fmt.Fprintln(w, "there are no Events")
		return
	}
	fmt.Fprintln(w, "LAST SEEN\tTYPE\tREASON\tOBJECT\tMESSAGE")
	for _, e := range events {
		seen := ago(e.Time)
		if e.Count > 1 {
			seen += fmt.Sprintf(" (x%d)", e.Count)
		}
		message := strings.Join(strings.Fields(e.Message), " ")
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", seen, e.Type, e.Reason, e.Object, message)
	}
}
