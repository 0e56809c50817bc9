package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/argo/actions"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/service/inspect"
)

type actionFlags struct {
	cluster    clusterFlags
	parameters map[string]string
	all        bool
}

type actionView struct {
	Object manifest.Key `json:"object"`
	actions.Action
}

func newActionCommand(c *console) *cobra.Command {
	var f actionFlags
	command := f.cluster.appCommand(&cobra.Command{
		Use:   "action NAME [ACTION [OBJECT...]]",
		Short: "Restart, scale, pause or otherwise act on an app's objects",
		Long: `Runs one of Argo CD's resource actions, or one that argocd-cm defines. Without ACTION, it lists them.
OBJECT is KIND/NAME. You can leave it out if only one object has the action.`,
		Example: `  foresail action shop -n argocd
  foresail action shop restart Deployment/web -n argocd
  foresail action shop scale deploy/web --param replicas=5 -n argocd`,
		Args: arguments(1, math.MaxInt),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command.Context(), c, args) },
	})
	f.cluster.addDestinationFlag(command)
	command.Flags().StringToStringVar(&f.parameters, "param", nil,
		"a parameter of the action, as NAME=VALUE (repeatable)")
	command.Flags().BoolVar(&f.all, "all", false, "act on every object that has the action")
	return command
}

func (f *actionFlags) run(ctx context.Context, c *console, args []string) error {
	app, err := f.cluster.find(ctx, args[0])
	if err != nil {
		return err
	}
	inspected, tree, err := service.TreeOf(ctx, app, "")
	if err != nil {
		return err
	}
	offers, err := inspected.Offers(tree)
	if err != nil {
		return err
	}
	if len(args) == 1 {
		views := viewsOfOffers(offers)
		return c.print(views, func(w io.Writer) { writeActions(w, views) })
	}
	offers, err = service.ChooseOffers(offers, args[1], args[2:], f.all)
	if err != nil {
		return err
	}
	request := actions.Request{Name: args[1], Parameters: f.parameters, Now: time.Now()}
	for i, offer := range offers {
		if err := inspected.Run(ctx, offer.Object, request); err != nil {
			return fmt.Errorf("%s of %s, after %d of %d objects: %w",
				request.Name, offer.Object.Key, i, len(offers), err)
		}
		if c.output != formatJSON {
			_ = c.print(nil, func(w io.Writer) { fmt.Fprintf(w, "%s: ran %s\n", offer.Object.Key, request.Name) })
		}
	}
	return c.print(viewsOfOffers(offers), func(io.Writer) {})
}

func viewsOfOffers(offers []inspect.Offer) []actionView {
	views := make([]actionView, len(offers))
	for i, offer := range offers {
		views[i] = actionView{offer.Object.Key, offer.Action}
	}
	return views
}

func writeActions(w io.Writer, views []actionView) {
	fmt.Fprintln(w, "OBJECT\tNAMESPACE\tACTION\tNOTE")
	for _, view := range views {
		var notes []string
		if view.Disabled {
			notes = append(notes, "does not apply now")
		}
		for _, parameter := range view.Params {
			notes = append(notes, "--param "+parameter.Name+"=VALUE")
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", view.Object, view.Object.Namespace, view.Name, strings.Join(notes, ", "))
	}
}
