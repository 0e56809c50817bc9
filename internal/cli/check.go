package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/check"
	"foresail.dev/foresail/internal/cli/report"
)

type checkFlags struct {
	argoFlags
	checkout checkoutFlags
	diff     bool
	strict   bool
}

func (c *console) checkCommand() *cobra.Command {
	var f checkFlags
	command := &cobra.Command{
		Use:   "check [APP...]",
		Short: "Say whether an installation of Argo CD can move to Foresail",
		Long: `Reads the Applications, sets, projects and settings of a cluster, or with --checkout those of a repository,
and renders every app. Each gets a verdict: moves, differs, blocked, or unchecked if something that it needs is out of
reach. In a cluster it also says what the first sync would write. It changes nothing. It prints text, json or markdown.
It exits 0 if nothing is blocked, 1 if something is, and 2 after an error.`,
		Example: "  foresail check -n argocd\n" +
			"  foresail check --checkout . --root bootstrap/root.yaml -o markdown > report.md",
		Annotations: map[string]string{moreFormats: formatMarkdown, verdictCommand: "true"},
		RunE: func(command *cobra.Command, args []string) error {
			result, err := c.check(command, &f, args)
			if err != nil {
				return err
			}
			if err := c.printCheck(result, f.diff); err != nil {
				return err
			}
			if result.Counts[check.Blocked] > 0 || f.strict && result.Counts[check.Unchecked] > 0 {
				return exitCode(1)
			}
			return nil
		},
	}
	flags := command.Flags()
	f.add(command)
	f.checkout.add(flags)
	f.addKustomizeFlags(flags)
	flags.StringSliceVar(&f.checkout.tree.Revisions, "revision", nil,
		"targetRevision that the checkout stands for (repeatable; default: its branch, the default branch, and HEAD)")
	flags.StringVar(&f.checkout.tree.Clusters, "clusters", "", "file with the checkout's cluster Secrets")
	flags.StringVar(&f.request.Flags.KubeVersion, "kube-version", "",
		"version of Kubernetes that a checkout's charts see")
	flags.StringSliceVar(&f.request.Flags.APIVersions, "api-versions", nil,
		"more API versions for a checkout's charts to see (repeatable)")
	flags.BoolVar(&f.diff, "diff", false, "print the diff of what the first sync would write")
	flags.BoolVar(&f.strict, "strict", false, "exit 1 for unchecked apps too")
	return command
}

func (c *console) check(command *cobra.Command, f *checkFlags, names []string) (result *check.Report, err error) {
	ctx := command.Context()
	if f.checkout.given() {
		if len(names) > 0 {
			return nil, errors.New("names choose among a cluster's apps; in a checkout, use --root")
		}
		err = refuseFlags(command, "is for a cluster, not for a checkout",
			"selector", "diff", "context", "kubeconfig", "state-namespace")
		if err != nil {
			return nil, err
		}
		err = c.withCheckout(ctx, &f.checkout, &f.sourceFlags, func(walk *check.Walk) (err error) {
			result, err = walk.Check(ctx)
			return err
		})
		return result, err
	}
	err = refuseFlags(command, "needs --checkout",
		"revision", "clusters", "kube-version", "api-versions", "enable-helm", "load-restrictor")
	if err != nil {
		return nil, err
	}
	err = c.withCluster(ctx, &f.argoFlags, f.checkout.offline, func(cluster *check.Cluster) error {
		chosen, err := cluster.Choose(names, f.selector)
		if err == nil {
			result, err = cluster.Check(ctx, chosen)
		}
		return err
	})
	return result, err
}

func (c *console) printCheck(r *check.Report, diffs bool) error {
	out := report.SafeWriter{Writer: c.stdout}
	switch c.output {
	case formatJSON:
		return c.print(r, nil)
	case formatMarkdown:
		r.Markdown(out, diffs)
	default:
		c.warn(r.Warnings)
		r.Text(out, diffs)
	}
	return nil
}
