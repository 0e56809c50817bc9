package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/service/inspect"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/state"
)

// causesTime keeps a cluster that does not answer from holding up the rest of a status.
const causesTime = 15 * time.Second

type statusView struct {
	Name      string            `json:"name"`
	Namespace string            `json:"namespace"`
	Sync      engine.SyncStatus `json:"sync"`
	Health    health.Status     `json:"health"`
	Source    string            `json:"source,omitempty"`
	// Revision is what the cluster runs, and WaitingRevision what the source stands at, if that is another.
	Revision        string `json:"revision,omitempty"`
	WaitingRevision string `json:"waitingRevision,omitempty"`
	// WhyWaiting says why the cluster does not run what the source has.
	WhyWaiting string `json:"whyWaiting,omitempty"`
	// Operation is the current or last one, and Waiting what it waits for.
	Operation  *service.Operation `json:"operation,omitempty"`
	Waiting    []string           `json:"waiting,omitempty"`
	Conditions []string           `json:"conditions,omitempty"`
	Resources  []engine.Compared  `json:"resources"`
	// Causes say why objects are not healthy, and CausesUnread why that is not known.
	Causes       []event.Cause `json:"causes,omitempty"`
	CausesUnread string        `json:"causesUnread,omitempty"`
}

func newStatusCommand(c *console) *cobra.Command {
	var f clusterFlags
	var chosen selection
	command := chosen.appsCommand(&f, &cobra.Command{
		Use:   "status NAME...",
		Short: "Show an app's state and health, and what its sync waits for",
		Long: `Shows an app's state and health, the commit that waits and why, and what its sync waits for.
For each object that is not healthy, it shows the pod, container, reason, exit code, last warning and last log lines.
Here and in the other commands on an app, NAME may be an Application, with -n naming its own namespace.
Where a command-line app has the same name, write application/NAME.
Here NAME may also be an ApplicationSet. Where an app has the same name, write appset/NAME.`,
		RunE: func(command *cobra.Command, args []string) error {
			if chosen.several(args) {
				return printAppStatus(command.Context(), c, &f, &chosen, args)
			}
			return printStatus(command.Context(), c, &f, &chosen, args[0])
		},
	})
	f.addHealthFlag(command)
	f.addDestinationFlag(command)
	return command
}

func printStatus(ctx context.Context, c *console, f *clusterFlags, chosen *selection, name string) error {
	var appErr error
	if _, isSet := cutSetPrefix(name); !isSet {
		appErr = printAppStatus(ctx, c, f, chosen, []string{name})
		if !errors.Is(appErr, engine.ErrNoApp) || strings.HasPrefix(name, applicationPrefix) {
			return appErr
		}
	}
	_, set, err := f.findSet(ctx, name)
	if err != nil {
		return cmp.Or(appErr, err)
	}
	view := viewOfSet(set)
	return c.print(view, view.write)
}

func printAppStatus(ctx context.Context, c *console, f *clusterFlags, chosen *selection, names []string) error {
	apps, err := chosen.find(ctx, f, names)
	if err != nil {
		return err
	}
	show := func(view *statusView) error { return c.print(view, view.write) }
	_, err = reading[*statusView]{read: appStatus, show: show}.run(ctx, c, apps, chosen.several(names))
	return err
}

func appStatus(ctx context.Context, app service.App) (*statusView, error) {
	comparison, err := app.Status(ctx)
	if err != nil {
		return nil, err
	}
	summary, err := app.Summary(ctx)
	if err != nil {
		return nil, err
	}
	view := &statusView{
		Name:            summary.Name,
		Namespace:       summary.Namespace,
		Sync:            comparison.Status,
		Health:          comparison.Health,
		Source:          summary.Source,
		Revision:        summary.Deployed,
		WaitingRevision: summary.Waiting(),
		WhyWaiting:      summary.WhyWaiting,
		Operation:       summary.Operation,
		Conditions:      summary.Conditions,
		Resources:       comparison.Resources,
	}
	if summary.Pending != "" {
		view.Conditions = append(view.Conditions, "Pending: a "+summary.Pending+" was asked for")
	}
	view.addCauses(ctx, app)
	return view, view.addProgress(ctx, app)
}

// addCauses reads nothing of an app that is well.
func (v *statusView) addCauses(ctx context.Context, app service.App) {
	isUnwell := func(status health.Status) bool {
		return !slices.Contains([]health.Status{health.None, health.Healthy, health.Suspended, health.Missing}, status)
	}
	isAtFault := func(r engine.Compared) bool { return isUnwell(r.Health) }
	if !isUnwell(v.Health) && !slices.ContainsFunc(v.Resources, isAtFault) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, causesTime)
	defer cancel()
	causes, err := service.Causes(ctx, app, inspect.CauseQuery{Logs: true})
	v.Causes = slices.DeleteFunc(causes, func(cause event.Cause) bool { return !cause.Explains() })
	if err != nil {
		v.CausesUnread = err.Error()
	}
}

func (v *statusView) addProgress(ctx context.Context, app service.App) error {
	if v.Operation == nil || !v.Operation.Finished.IsZero() {
		return nil
	}
	s, st, err := app.State(ctx)
	if errors.Is(err, engine.ErrNoApp) || apierrors.IsForbidden(err) {
		return nil // an Application's own message says what it waits for
	}
	if err != nil || st.Current == nil || st.Current.Outcome != state.Running {
		return err
	}
	progress, err := engine.Progress(ctx, s, st.Current)
	v.Operation.ID = st.Current.ID
	v.Waiting = waitsOf(progress)
	if v.Operation.Outcome == state.Running {
		v.Operation.Message = countOf(progress)
	}
	return err
}

func countOf(progress *event.Progress) string {
	done, total := progress.Count()
	if total == 0 {
		return "starting"
	}
	return strings.TrimSuffix(fmt.Sprintf("%d of %d steps done; %s", done, total, progress.Note), "; ")
}

func waitsOf(progress *event.Progress) []string {
	active, pending, more := report.Activity(progress, 20)
	if more > 0 {
		pending = append(pending, fmt.Sprintf("and %d more", more))
	}
	return append(active, pending...)
}

func (v *statusView) write(w io.Writer) {
	fmt.Fprintf(w, "App:\t%s in %s\nSync:\t%s\nHealth:\t%s\n", v.Name, v.Namespace, v.Sync, v.Health)
	for _, condition := range v.Conditions {
		fmt.Fprintf(w, "Condition:\t%s\n", strings.ReplaceAll(condition, "\n", "\n\t"))
	}
	if v.Revision != "" {
		fmt.Fprintf(w, "Source:\t%s at %s\n", v.Source, shortRevision(v.Revision))
	} else if v.Source != "" {
		fmt.Fprintf(w, "Source:\t%s\n", v.Source)
	}
	switch why := firstLine(v.WhyWaiting); {
	case v.WaitingRevision != "":
		fmt.Fprintf(w, "Not released:\t%s\n", strings.TrimSuffix(shortRevision(v.WaitingRevision)+": "+why, ": "))
	case why != "":
		fmt.Fprintf(w, "Not synced:\t%s\n", why)
	}
	if op := v.Operation; op != nil {
		fmt.Fprintf(w, "Operation:\t%s %s, started %s by %s\n", kindOf(op), op.Outcome, ago(op.Started), op.By)
		for line := range strings.Lines(op.Message) {
			fmt.Fprintf(w, "\t%s\n", strings.TrimSpace(line))
		}
	}
	for _, wait := range v.Waiting {
		fmt.Fprintf(w, "\t%s\n", wait)
	}
	for _, cause := range v.Causes {
		fmt.Fprintf(w, "Cause:\t%s\n", strings.ReplaceAll(report.Cause(cause), "\n", "\n\t"))
	}
	if v.CausesUnread != "" {
		fmt.Fprintf(w, "Cause:\tnot known: %s\n", firstLine(v.CausesUnread))
	}
	fmt.Fprintln(w, "\nOBJECT\tNAMESPACE\tSYNC\tHEALTH\tMESSAGE")
	for _, item := range v.Resources {
		message := cmp.Or(item.Refusal, item.Message)
		if item.Extra {
			message = cmp.Or(item.Kept, "no longer in the source")
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", item.Key, item.Namespace, cmp.Or(string(item.Status), "(hook)"),
			item.Health, firstLine(message))
	}
}

func kindOf(op *service.Operation) string {
	if op.DryRun {
		return "dry run"
	}
	return string(op.Kind)
}
