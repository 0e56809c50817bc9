package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/check"
	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/move"
)

type moveFlags struct {
	argoFlags
	options move.Options
	all     bool
}

func (c *console) moveCommand() *cobra.Command {
	var f moveFlags
	command := &cobra.Command{
		Use:   "move [APP...]",
		Short: "Move Applications and sets from Argo CD to Foresail, or back",
		Long: `Checks each app, marks it for Foresail's controller, and waits until that has taken it over. It stops at
the first app that cannot move, or that is not as it was afterwards. Children go before their parents, and sets last.
APP is NAME, NAMESPACE/NAME or applicationset/NAME. A set brings its Applications along.
It exits 0 if all have moved, 1 if it stopped, and 2 after an error.`,
		Example: "  foresail move shop -n argocd\n  foresail move --all --dry-run\n" +
			"  foresail move -l team=web --back",
		Annotations: map[string]string{verdictCommand: "true"},
		RunE: func(command *cobra.Command, args []string) error {
			if named := len(args) > 0 || strings.TrimSpace(f.selector) != ""; named == f.all {
				return errors.New("name the apps or give -l, or else give --all")
			}
			if f.options.Timeout <= 0 {
				return errors.New("--timeout must be above 0")
			}
			return c.withCluster(command.Context(), &f.argoFlags, false, func(cluster *check.Cluster) error {
				return c.move(command.Context(), cluster, &f, args)
			})
		},
	}
	f.add(command)
	flags := command.Flags()
	flags.BoolVar(&f.all, "all", false, "move every Application and set")
	flags.BoolVar(&f.options.Back, "back", false, "move to Argo CD")
	flags.BoolVar(&f.options.DryRun, "dry-run", false,
		"show what would move and what would be refused, and change nothing")
	flags.BoolVar(&f.options.Force, "force", false,
		"also move an app that is blocked or unchecked, or that the move would change")
	flags.DurationVar(&f.options.Timeout, "timeout", 5*time.Minute, "how long each app or set may take")
	return command
}

func (c *console) move(ctx context.Context, cluster *check.Cluster, f *moveFlags, names []string) error {
	chosen, err := cluster.Choose(names, f.selector)
	if err != nil {
		return err
	}
	steps, err := move.Run(ctx, cluster, chosen, f.options, func(step move.Step) {
		if c.output == formatText {
			printMoveStep(report.SafeWriter{Writer: c.stdout}, step)
		}
	})
	if err != nil {
		return err
	}
	err = c.print(map[string][]move.Step{"steps": steps}, func(w io.Writer) {
		printMoveSummary(w, steps, cluster.Namespace, f.options.Back)
	})
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return exitCode(exitInterrupted)
	case slices.ContainsFunc(steps, func(step move.Step) bool { return step.Outcome.Stops() }):
		return exitCode(1)
	}
	return nil
}

func printMoveStep(w io.Writer, step move.Step) {
	fmt.Fprintf(w, "%-10s  %s/%s\n", step.Outcome, step.Kind, step.Name)
	for _, line := range slices.Concat(step.Problems, step.Notes) {
		fmt.Fprintln(w, "  "+strings.ReplaceAll(strings.TrimSpace(line), "\n", "\n    "))
	}
}

func printMoveSummary(w io.Writer, steps []move.Step, namespace string, back bool) {
	counts := map[move.Outcome]int{}
	var outcomes []move.Outcome
	for _, step := range steps {
		if counts[step.Outcome] == 0 {
			outcomes = append(outcomes, step.Outcome)
		}
		counts[step.Outcome]++
	}
	var parts []string
	for _, outcome := range outcomes {
		parts = append(parts, fmt.Sprint(counts[outcome], " ", strings.ReplaceAll(string(outcome), "-", " ")))
	}
	fmt.Fprintf(w, "\n%s\n", strings.Join(parts, ", "))
	for _, step := range steps {
		if step.Outcome != move.Failed {
			continue
		}
		name := strings.ToLower(step.Kind) + "/" + strings.TrimPrefix(step.Namespace+"/", namespace+"/") + step.Name
		if back {
			fmt.Fprintf(w, "Its marks are gone. To undo that, run: foresail move %s -n %s\n", name, namespace)
		} else {
			fmt.Fprintf(w, "It stays marked. To undo that, run: foresail move %s -n %s --back\n", name, namespace)
		}
	}
}
