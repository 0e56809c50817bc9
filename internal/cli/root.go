// Package cli is the command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"foresail.dev/foresail/internal/child"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/version"
)

// Main runs the process's command line and returns its exit code.
func Main() int {
	child.Init()
	// Kubernetes' libraries log what they also return as errors, and Helm's may log values.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	c := &console{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, isolate: true}
	return c.run(ctx, commandLine(os.Args))
}

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return (&console{stdin: stdin, stdout: stdout, stderr: stderr}).run(ctx, args)
}

func (c *console) run(ctx context.Context, args []string) int {
	root := c.root()
	root.SetArgs(args)
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	command, err := root.ExecuteContextC(ctx)
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	}
	if !command.Flags().Changed("output") {
		c.output = outputOf(args)
	}
	c.printError(err)
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case command.Annotations[verdictCommand] != "":
		return 2
	}
	return 1
}

// exitCode ends a command that has said all it had to say.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// verdictCommand annotates the commands whose exit code 1 is an answer, so that an error gives 2.
const verdictCommand = "verdict"

func (c *console) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "foresail",
		Short: "Sync Kubernetes manifests in the order that they need",
		Long: `Foresail applies manifests, charts and Argo CD Applications unchanged. It works out
what each hook needs, applies that first, and can always say what it waits for and why.`,
		SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
		PersistentPreRunE: c.checkOutput,
	}
	root.PersistentFlags().StringVarP(&c.output, "output", "o", formatText, "output format: text or json")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("From a source",
		c.syncCommand(),
		c.planCommand(),
		c.diffCommand(),
		c.renderCommand(),
		c.lintCommand(),
		c.previewCommand(),
		c.healthCommand(),
		c.pluginParametersCommand(),
	)
	group("On an app",
		newStatusCommand(c),
		newTreeCommand(c),
		newEventsCommand(c),
		newLogsCommand(c),
		newHistoryCommand(c),
		newRefreshCommand(c),
		newWaitCommand(c),
		newActionCommand(c),
		c.terminateCommand(),
		c.rollbackCommand(),
		c.testCommand(),
		c.deleteCommand(),
	)
	group("On a cluster",
		newListCommand(c),
		c.checkCommand(),
		c.moveCommand(),
		c.appsetCommand(),
		c.notifyCommand(),
		c.rbacCommand(),
		c.uiCommand(),
		c.controllerCommand(),
		c.serverCommand(),
		c.pluginServerCommand(),
	)
	root.AddCommand(c.versionCommand(), c.k8sAuthCommand(), &cobra.Command{
		Use: source.ChildCommand, Hidden: true,
		RunE: func(*cobra.Command, []string) error { return source.ServeChild(c.stdin, c.stdout) },
	})
	return root
}

func (c *console) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			build := version.Current()
			return c.print(build, func(w io.Writer) { fmt.Fprintln(w, "foresail", build) })
		},
	}
}

// arguments checks their number, and answers a mistake with the command's own synopsis.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usageError(command)
		}
		return nil
	}
}

func usageError(command *cobra.Command) error {
	return fmt.Errorf("usage: %s", strings.TrimSuffix(command.UseLine(), " [flags]"))
}
