package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/service"
)

func newHistoryCommand(c *console) *cobra.Command {
	var f clusterFlags
	var chosen selection
	return chosen.appsCommand(&f, &cobra.Command{
		Use:   "history NAME...",
		Short: "List an app's releases and other recent operations",
		RunE: func(command *cobra.Command, args []string) error {
			apps, err := chosen.find(command.Context(), &f, args)
			if err != nil {
				return err
			}
			show := func(views []service.Operation) error { return printHistory(c, views) }
			each := reading[[]service.Operation]{read: readHistory, show: show}
			_, err = each.run(command.Context(), c, apps, chosen.several(args))
			return err
		},
	})
}

func readHistory(ctx context.Context, app service.App) ([]service.Operation, error) {
	_, st, err := app.State(ctx)
	if err != nil {
		return nil, err
	}
	summary, err := app.Summary(ctx)
	views := []service.Operation{}
	for _, op := range slices.Backward(st.Operations()) {
		views = append(views, summary.Describe(op))
	}
	return views, err
}

func printHistory(c *console, views []service.Operation) error {
	return c.print(views, func(w io.Writer) {
		fmt.Fprintln(w, "RELEASE\tOPERATION\tKIND\tOUTCOME\tREVISION\tSTARTED\tTOOK\tBY\tMESSAGE")
		for _, op := range views {
			release, took := "-", "-"
			if op.Release > 0 {
				release = strconv.Itoa(op.Release)
			}
			if !op.Finished.IsZero() {
				took = op.Finished.Sub(op.Started).Round(100 * time.Millisecond).String()
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", release, op.ID, op.Kind, op.Outcome,
				shortRevision(op.Revision),
				op.Started.Local().Format(time.DateTime), took, op.By, firstLine(op.Message))
		}
	})
}
