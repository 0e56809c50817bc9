package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
)

const (
	defaultTimeout  = 10 * time.Minute
	exitInterrupted = 130
)

// operationFlags are common to the commands that change an app.
type operationFlags struct {
	timeout time.Duration
	confirm bool
	// cluster, if set, is asked for the causes of waits for health.
	cluster *clusterFlags
}

func (f *operationFlags) add(command *cobra.Command) {
	command.Flags().DurationVar(&f.timeout, "timeout", defaultTimeout,
		"how long to wait, or 0 for no limit; the default does not count while a hook's pod runs")
}

func (f *operationFlags) options(command *cobra.Command) engine.Options {
	o := engine.Options{By: whoami(), Timeout: f.timeout, PauseForHooks: !command.Flags().Changed("timeout")}
	if f.confirm {
		o.Confirm = func(context.Context, time.Time) error { return nil }
	}
	return o
}

// operate runs an operation, shows its progress, and ends with its summary.
func (c *console) operate(
	command *cobra.Command, app service.ID, f *operationFlags, run func(engine.Options) (*event.Result, error),
) error {
	// While SIGPIPE is caught, a reader that leaves, as head does, costs the output and not the operation.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)
	reporter, o := c.reporter(), f.options(command)
	o.Events = reporter.Event
	if f.cluster != nil {
		o.Events = f.cluster.withCauses(command.Context(), app, reporter.Event)
	}
	result, err := run(o)
	reporter.Close()
	if err == nil {
		if c.output != formatJSON {
			fmt.Fprint(c.stdout, report.Summary(app.Name, result))
		}
		return nil
	}
	fmt.Fprint(c.stderr, report.Summary(app.Name, result))
	c.hint(err)
	if result.Outcome == state.Interrupted && result.Operation != "" && app.Kind == service.CommandLine {
		fmt.Fprintf(c.stderr, "Running hooks were left alone. Run the same command to resume, or end it with: "+
			"foresail terminate %s -n %s\n", app.Name, app.Namespace)
	}
	return failureCode(command.Context())
}

func failureCode(ctx context.Context) exitCode {
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return 1
}
