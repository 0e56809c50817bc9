package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

func newRefreshCommand(c *console) *cobra.Command {
	var cluster clusterFlags
	var chosen selection
	var hard bool
	var o engine.Options
	command := chosen.appsCommand(&cluster, &cobra.Command{
		Use:   "refresh NAME...",
		Short: "Compare an app with its source now",
		Long: `Has the controller look at the repository, waits for its answer, and prints how the app stands.
It exits 1 if the app cannot be compared. A command-line app is compared with its stored manifests.`,
		Example: "  foresail refresh shop -n argocd\n  foresail refresh -n argocd --project payments --hard",
		RunE: func(command *cobra.Command, names []string) error {
			apps, err := chosen.find(command.Context(), &cluster, names)
			if err != nil {
				return err
			}
			return operateEach(c, apps, chosen.several(names), func(c *console, app service.App) error {
				summary, err := app.AwaitRefresh(command.Context(), hard, o)
				if err != nil {
					return err
				}
				return c.print(summary, func(w io.Writer) { writeRefreshed(w, summary) })
			})
		},
	})
	cluster.addHealthFlag(command)
	command.Flags().BoolVar(&hard, "hard", false, "also render again, though the commit is the same")
	command.Flags().DurationVar(&o.Timeout, "timeout", 2*time.Minute, "how long to wait, or 0 for no limit")
	return command
}

func writeRefreshed(w io.Writer, s service.Summary) {
	fmt.Fprintf(w, "%s: %s and %s", s.Name, cmp.Or(s.Sync, "Unknown"), cmp.Or(s.Health, "Unknown"))
	if s.Revision != "" {
		fmt.Fprint(w, " at ", shortRevision(s.Revision))
	}
	if s.WhyWaiting != "" {
		fmt.Fprint(w, "; ", firstLine(s.WhyWaiting))
	}
	fmt.Fprintln(w)
}
