package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

// This file has what diff and render do without a SOURCE.

// findByName returns the apps of a command that could have been given a source.
func findByName(
	c *console, command *cobra.Command, f *sourceFlags, chosen *selection, names []string,
) ([]service.App, error) {
	if err := refuseRenderFlags(command); err != nil {
		return nil, err
	}
	f.rendering.Isolate = c.isolate
	f.warn = func(text string) { c.warn([]string{text}) }
	apps, err := chosen.find(command.Context(), &f.clusterFlags, names)
	if err == nil && len(names) == 1 {
		_, err = apps[0].Summary(command.Context())
	}
	if err != nil && len(names) > 0 && !errors.Is(err, context.Canceled) {
		err = fmt.Errorf("%w\nwithout SOURCE, NAME must be an app in the cluster: %w", usageError(command), err)
	}
	return apps, err
}

func diffByName(c *console, command *cobra.Command, f *sourceFlags, chosen *selection, names []string) error {
	apps, err := findByName(c, command, f, chosen, names)
	if err != nil {
		return err
	}
	results, err := reading[*engine.Comparison]{
		read: func(ctx context.Context, app service.App) (*engine.Comparison, error) {
			comparison, err := app.Compare(ctx, f.arg.Revision)
			if err == nil {
				c.warn(slices.Concat(comparison.Warnings, comparison.Shared))
				dropUnchanged(comparison)
			}
			return comparison, err
		},
		show:  func(comparison *engine.Comparison) error { return printComparison(c, comparison) },
		empty: func(comparison *engine.Comparison) bool { return len(comparison.Resources) == 0 },
	}.run(command.Context(), c, apps, chosen.several(names))
	if err == nil && slices.ContainsFunc(results, differs) {
		return exitCode(1)
	}
	return err
}

func renderByName(c *console, command *cobra.Command, f *sourceFlags, name string) error {
	apps, err := findByName(c, command, f, &selection{}, []string{name})
	if err != nil {
		return err
	}
	contents, err := apps[0].Manifests(command.Context(), f.arg.Revision)
	if err != nil {
		return err
	}
	objects := make([]*manifest.Object, len(contents))
	for i, content := range contents {
		objects[i] = &manifest.Object{Unstructured: unstructured.Unstructured{Object: content}}
	}
	return c.printObjects(objects)
}
