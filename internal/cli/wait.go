package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/service"
)

// leastWait is what an app gets whose turn comes after the time for all is up.
const leastWait = 5 * time.Second

type waitFlags struct {
	cluster   clusterFlags
	selection selection
	operation operationFlags
	goal      service.Goal
}

func newWaitCommand(c *console) *cobra.Command {
	var f waitFlags
	command := f.selection.appsCommand(&f.cluster, &cobra.Command{
		Use:   "wait NAME...",
		Short: "Wait until an app is synced and healthy, and exit by the result",
		Long: `Asks for a refresh, follows the syncs that others start, and prints their steps and their hooks' logs.
Without --sync or --health, it waits for both. It starts no sync.
It exits 1 as soon as the source cannot be rendered, the sync has failed for good, or the app is Degraded.`,
		Example: `  foresail wait shop -n argocd --revision "$(git rev-parse HEAD)"
  foresail wait -n argocd -l team=payments --health --timeout 5m`,
		RunE: func(command *cobra.Command, args []string) error { return f.run(c, command, args) },
	})
	f.operation.add(command)
	f.cluster.addHealthFlag(command)
	flags := command.Flags()
	flags.BoolVar(&f.goal.Sync, "sync", false, "wait until the app is Synced, and no sync is due or running")
	flags.BoolVar(&f.goal.Health, "health", false, "wait until the app is Healthy or Suspended, and no sync is running")
	flags.StringVar(&f.goal.Revision, "revision", "",
		"wait for the sync of this commit, or of a later one that includes it; or of this version of a chart")
	return command
}

func (f *waitFlags) run(c *console, command *cobra.Command, names []string) error {
	f.goal.Revision = strings.TrimSpace(f.goal.Revision)
	if command.Flags().Changed("revision") && f.goal.Revision == "" { // as when a pipeline's variable is not set
		return errors.New("--revision is empty")
	}
	if !f.goal.Sync && !f.goal.Health {
		f.goal.Sync = true
		f.goal.Health = true
	}
	ctx, started := command.Context(), time.Now()
	apps, err := f.selection.find(ctx, &f.cluster, names)
	if err != nil {
		return err
	}
	return operateEach(c, apps, f.selection.several(names), func(c *console, app service.App) error {
		reporter, o := c.reporter(), f.operation.options(command)
		if late := time.Since(started).Truncate(leastWait); o.Timeout > leastWait {
			o.Timeout = max(o.Timeout-late, leastWait)
		}
		o.Events = f.cluster.withCauses(ctx, app.ID(), reporter.Event)
		result, err := service.Wait(ctx, app, f.goal, o)
		reporter.Close()
		if err != nil {
			writeFailedWait(c.stderr, app.ID().Name, result)
			c.hint(err)
			return failureCode(ctx)
		}
		if c.output != formatJSON {
			text := fmt.Sprintf("%s: %s at %s", app.ID().Name, result.Message, shortRevision(result.Revision))
			fmt.Fprintln(c.stdout, report.Safe(strings.TrimSuffix(text, " at ")))
		}
		return nil
	})
}

func writeFailedWait(w io.Writer, app string, result *event.Result) {
	w = report.SafeWriter{Writer: w}
	fmt.Fprintf(w, "error: %s: %s\n", app, strings.ReplaceAll(result.Message, "\n", "\n  "))
	for _, line := range result.LogTail {
		fmt.Fprintf(w, "  | %s\n", line)
	}
}
