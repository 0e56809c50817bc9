package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

func (c *console) deleteCommand() *cobra.Command {
	var cluster clusterFlags
	var o engine.DeleteOptions
	var yes bool
	f := operationFlags{confirm: true}
	var chosen selection
	command := chosen.appsCommand(&cluster, &cobra.Command{
		Use:   "delete NAME...",
		Short: "Delete an app's objects and its state",
		Long: `Runs the PreDelete hooks, deletes the app's objects with dependents first, and runs the PostDelete hooks.
It leaves CRDs, objects marked to be kept, a Namespace that --create-namespace made,
and one that holds another app's objects.
An Application is deleted too, once the controller has deleted its objects.`,
		RunE: func(command *cobra.Command, args []string) error {
			apps, err := chosen.find(command.Context(), &cluster, args)
			if err != nil {
				return err
			}
			if !yes {
				if err := c.confirmDeletion(command.Context(), &cluster, apps, o.Orphan); err != nil {
					return err
				}
			}
			return operateEach(c, apps, chosen.several(args), func(c *console, app service.App) error {
				return c.operate(command, app.ID(), &f, func(common engine.Options) (*event.Result, error) {
					own := o
					own.Options = common
					return app.Delete(command.Context(), own)
				})
			})
		},
	})
	f.add(command)
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask; this also approves objects marked Delete=confirm")
	command.Flags().BoolVar(&o.NoHooks, "no-hooks", false, "run no delete hooks")
	command.Flags().BoolVar(&o.Orphan, "orphan", false, "forget the app but leave its objects; runs no hooks")
	command.Flags().StringVar(&o.HandOverTo, "hand-over", "",
		"like --orphan, and give the objects' fields to this field manager, such as helm or kubectl")
	command.PreRun = func(*cobra.Command, []string) {
		o.Orphan = o.Orphan || o.HandOverTo != ""
		o.NoHooks = o.NoHooks || o.Orphan
	}
	return command
}

func (c *console) confirmDeletion(ctx context.Context, cluster *clusterFlags, apps []service.App, orphan bool) error {
	config, err := cluster.config()
	if err != nil {
		return err
	}
	id, what, objects := apps[0].ID(), "app", "with its objects"
	if id.Kind == service.Application {
		what = "Application"
	}
	if orphan {
		objects = "but leave its objects"
	}
	if len(apps) > 1 {
		return c.ask(ctx, fmt.Sprintf("  %s\nDelete each of these %d apps of %s, %s?",
			strings.Join(labelsOf(apps), "\n  "), len(apps), config.Host, objects))
	}
	return c.ask(ctx, fmt.Sprintf("Delete the %s %s in the namespace %s of %s, %s?", what, id.Name, id.Namespace,
		config.Host, objects))
}

// ask returns an error unless the user says yes.
func (c *console) ask(ctx context.Context, question string) error {
	if !isTerminal(c.stdin) {
		return errors.New("there is no terminal to ask on: confirm with --yes")
	}
	fmt.Fprintf(c.stderr, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(c.stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was deleted")
}
