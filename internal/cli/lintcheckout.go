package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/check"
	"foresail.dev/foresail/internal/lint"
)

// lintCheckout lints every app of a checkout.
func (c *console) lintCheckout(command *cobra.Command, f *lintFlags, args []string) error {
	if len(args) > 0 {
		return errors.New("give either NAME SOURCE or --checkout, not both")
	}
	err := refuseFlags(command, "is for one source, not for a checkout",
		"application", "path", "chart", "values", "set", "set-string", "set-file",
		"patches", "references", "sync-option", "cmd-params")
	if err != nil {
		return err
	}
	if f.arg.Revision != "" {
		f.checkout.tree.Revisions = strings.Split(f.arg.Revision, ",")
	}
	f.checkout.tree.Clusters = f.sets.clusters
	f.overrides.Context.Namespace = cmp.Or(f.sets.controllerNamespace, f.overrides.Context.Namespace)
	var linted *check.Linted
	err = c.withCheckout(command.Context(), &f.checkout, &f.sourceFlags, func(walk *check.Walk) (err error) {
		linted, err = walk.Lint(command.Context(), f.target == forArgoCD)
		return err
	})
	if err != nil {
		return err
	}
	findings, err := lint.Skip(append([]lint.Finding{}, linted.Findings...), f.skip)
	if err != nil {
		return err
	}
	c.warn(linted.Warnings)
	for _, skipped := range linted.Skipped {
		c.warn([]string{"not linted: " + skipped})
	}
	if err := c.printFindings(lintReport{findings}); err != nil {
		return err
	}
	if len(linted.Failures) > 0 {
		return c.afterDocument(fmt.Errorf("these cannot be read:\n%s", strings.Join(linted.Failures, "\n")))
	}
	return f.verdict(findings)
}
