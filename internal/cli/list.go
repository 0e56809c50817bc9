package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/state"
)

type listedApp struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Release   int    `json:"release"`
	// Revision is what the cluster runs.
	Revision  string             `json:"revision,omitempty"`
	Operation *service.Operation `json:"operation,omitempty"`
	// These are set for Applications.
	Application    bool              `json:"application,omitempty"`
	Sync           engine.SyncStatus `json:"sync,omitempty"`
	Health         health.Status     `json:"health,omitempty"`
	Project        string            `json:"project,omitempty"`
	Conditions     []string          `json:"conditions,omitempty"`
	conditionTypes []string
	// These are set for ApplicationSets, with Health.
	ApplicationSet bool   `json:"applicationSet,omitempty"`
	Count          int64  `json:"count,omitempty"`
	Message        string `json:"message,omitempty"`
}

type listFlags struct {
	cluster              clusterFlags
	selection            selection
	sync, health, status []string
}

func newListCommand(c *console) *cobra.Command {
	var f listFlags
	command := &cobra.Command{
		Use: "list", Short: "List apps, Applications and ApplicationSets", Args: arguments(0, 0),
		Example: "  foresail list -A --health Degraded,Progressing\n" +
			"  foresail list -n argocd --status Failed,ComparisonError",
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command.Context(), c) },
	}
	f.cluster.add(command)
	f.selection.add(command)
	flags := command.Flags()
	flags.StringSliceVar(&f.sync, "sync", nil, "only apps with one of these: "+strings.Join(syncWords, ", "))
	flags.StringSliceVar(&f.health, "health", nil, "only apps with one of these: "+strings.Join(healthWords, ", "))
	flags.StringSliceVar(&f.status, "status", nil,
		"only apps with one of these as their sync status, health, last operation's outcome or a condition's type")
	return command
}

var (
	syncWords   = []string{argo.Synced, argo.OutOfSync, argo.Unknown}
	healthWords = wordsOf(health.Healthy, health.Progressing, health.Degraded, health.Suspended, health.Missing,
		health.Unknown)
	outcomeWords = wordsOf(state.Running, state.Succeeded, state.Failed, state.Terminated, state.Interrupted,
		state.Superseded)
)

func wordsOf[T ~string](values ...T) (words []string) {
	for _, value := range values {
		words = append(words, string(value))
	}
	return words
}

// checkWords keeps a misspelt status from passing for a list with nothing wrong in it.
func checkWords(flag string, given, known []string) error {
	for _, word := range given {
		if !slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(word, other) }) {
			return fmt.Errorf("--%s %q is none of %s", flag, word, strings.Join(known, ", "))
		}
	}
	return nil
}

func (f *listFlags) filter() (service.Filter, error) {
	filter, err := f.selection.filter()
	filter.Sync = f.sync
	filter.Health = f.health
	filter.Status = f.status
	conditionType := regexp.MustCompile(`(?i).(error|warning)$`)
	notConditions := slices.DeleteFunc(slices.Clone(f.status), conditionType.MatchString)
	return filter, cmp.Or(err, checkWords("sync", f.sync, syncWords), checkWords("health", f.health, healthWords),
		checkWords("status", notConditions, slices.Concat(syncWords[:2], healthWords, outcomeWords)))
}

func (f *listFlags) run(ctx context.Context, c *console) error {
	filter, err := f.filter()
	if err != nil {
		return err
	}
	namespace, err := f.cluster.namespace("")
	if err != nil {
		return err
	}
	client, err := f.cluster.apps()
	if err != nil {
		return err
	}
	if f.selection.everywhere {
		namespace = ""
	}
	apps, err := listApps(ctx, c, client, namespace, filter)
	if err != nil {
		return err
	}
	sets, err := listSets(ctx, client, namespace, filter)
	if err != nil {
		return err
	}
	switch {
	case len(apps)+len(sets) > 0 || c.output != formatText:
	case f.selection.given() || filter.NeedsStatus():
		fmt.Fprintln(c.stderr, "no app matches")
	case namespace != "":
		fmt.Fprintf(c.stderr, "there are no apps in the namespace %s; -A lists those of all\n", namespace)
	}
	return c.print(append(apps, sets...), func(w io.Writer) {
		writeApps(w, apps)
		writeSets(w, sets)
	})
}

func listApps(
	ctx context.Context, c *console, client *service.Client, namespace string, filter service.Filter,
) ([]listedApp, error) {
	summaries, warnings, err := client.ListMatching(ctx, namespace, filter)
	c.warn(warnings)
	apps := make([]listedApp, len(summaries))
	for i, s := range summaries {
		apps[i] = listedApp{
			Name:           s.Name,
			Namespace:      s.Namespace,
			Release:        s.Release,
			Revision:       s.Deployed,
			Operation:      s.Operation,
			Application:    s.Kind == service.Application,
			Sync:           s.Sync,
			Health:         s.Health,
			Project:        s.Project,
			Conditions:     s.Conditions,
			conditionTypes: s.ConditionTypes(),
		}
	}
	return apps, err
}

func listSets(
	ctx context.Context, client *service.Client, namespace string, filter service.Filter,
) (listed []listedApp, err error) {
	sets, err := client.Sets(ctx, namespace)
	for _, set := range sets {
		view := viewOfSet(set)
		project := manifest.String(map[string]any(set.Spec.Template), "spec", "project")
		if !filter.Matches(service.Summary{Labels: set.Labels, Project: project, Health: view.Health}) {
			continue
		}
		listed = append(listed, listedApp{
			Name: view.Name, Namespace: view.Namespace, Health: view.Health,
			ApplicationSet: true, Count: view.Count, Message: view.Message,
		})
	}
	return listed, err
}

func writeSets(w io.Writer, sets []listedApp) {
	if len(sets) > 0 {
		fmt.Fprintln(w, "\nNAMESPACE\tAPPLICATIONSET\tAPPLICATIONS\tHEALTH\tMESSAGE")
	}
	for _, set := range sets {
		fmt.Fprintf(w, "%s\t%s\t%d\t%s\t%s\n", set.Namespace, set.Name, set.Count, set.Health, firstLine(set.Message))
	}
}

func writeApps(w io.Writer, apps []listedApp) {
	fmt.Fprint(w, "NAMESPACE\tNAME\tRELEASE\tREVISION\tLAST OPERATION")
	wide := slices.ContainsFunc(apps, func(app listedApp) bool { return app.Application || app.Sync != "" })
	if wide {
		fmt.Fprint(w, "\tSYNC\tHEALTH")
	}
	warns := slices.ContainsFunc(apps, func(app listedApp) bool { return len(app.Conditions) > 0 })
	if warns {
		fmt.Fprint(w, "\tCONDITIONS")
	}
	for _, app := range apps {
		release := strconv.Itoa(app.Release)
		revision := cmp.Or(shortRevision(app.Revision), "-")
		last := ""
		if op := app.Operation; op != nil {
			last = fmt.Sprintf("%s %s, %s", kindOf(op), op.Outcome, ago(op.Started))
		}
		if app.Application && app.Release == 0 {
			release = "-"
		}
		fmt.Fprintf(w, "\n%s\t%s\t%s\t%s\t%s", app.Namespace, app.Name, release, revision, last)
		if wide {
			fmt.Fprintf(w, "\t%s\t%s", cmp.Or(app.Sync, "-"), cmp.Or(app.Health, "-"))
		}
		if warns {
			fmt.Fprint(w, "\t", cmp.Or(strings.Join(app.conditionTypes, ","), "-"))
		}
	}
	fmt.Fprintln(w)
}
