package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/service/inspect"
	"foresail.dev/foresail/internal/sync/engine"
)

// treeNode is an object with those that it owns.
type treeNode struct {
	inspect.Node
	Sync     engine.SyncStatus `json:"sync,omitempty"`
	Children []*treeNode       `json:"children,omitempty"`
}

func newTreeCommand(c *console) *cobra.Command {
	var cluster clusterFlags
	var chosen selection
	command := chosen.appsCommand(&cluster, &cobra.Command{
		Use:     "tree NAME...",
		Short:   "Show an app's objects and all that they own, down to the pods",
		Example: "  foresail tree shop -n argocd",
		RunE: func(command *cobra.Command, names []string) error {
			apps, err := chosen.find(command.Context(), &cluster, names)
			if err != nil {
				return err
			}
			show := func(roots []*treeNode) error {
				return c.print(roots, func(w io.Writer) {
					fmt.Fprintln(w, "OBJECT\tNAMESPACE\tSYNC\tHEALTH\tAGE\tMESSAGE")
					for _, root := range roots {
						root.write(w, "", "")
					}
				})
			}
			each := reading[[]*treeNode]{read: readTree, show: show}
			_, err = each.run(command.Context(), c, apps, chosen.several(names))
			return err
		},
	})
	cluster.addHealthFlag(command)
	cluster.addDestinationFlag(command)
	return command
}

func readTree(ctx context.Context, app service.App) ([]*treeNode, error) {
	inspected, tree, err := service.TreeOf(ctx, app, "")
	if err != nil {
		return nil, err
	}
	statuses := map[manifest.Key]engine.SyncStatus{}
	if comparison, err := app.Status(ctx); err == nil { // the tree is of use without them
		for _, item := range comparison.Resources {
			statuses[item.Key] = item.Status
		}
	}
	roots, byUID := []*treeNode{}, map[types.UID]*treeNode{}
	isKnown := func(owner inspect.Ref) bool { return byUID[owner.UID] != nil }
	for _, found := range inspected.Nodes(tree) {
		node := &treeNode{Node: found, Sync: statuses[found.Key]}
		if i := slices.IndexFunc(node.ParentRefs, isKnown); i >= 0 {
			owner := byUID[node.ParentRefs[i].UID]
			owner.Children = append(owner.Children, node)
		} else {
			roots = append(roots, node)
		}
		byUID[node.UID] = node
	}
	return roots, nil
}

func (n *treeNode) write(w io.Writer, branch, indent string) {
	health, age := cmp.Or(n.Health, &argo.HealthStatus{}), ""
	if !n.CreatedAt.IsZero() {
		age = duration.HumanDuration(time.Since(n.CreatedAt.Time))
	}
	var details []string
	for _, info := range n.Info {
		if format, shown := infoFormats[info.Name]; shown && info.Value != "" {
			details = append(details, fmt.Sprintf(format, info.Value))
		}
	}
	if health.Message != "" {
		details = append(details, firstLine(health.Message))
	}
	fmt.Fprintf(w, "%s%s\t%s\t%s\t%s\t%s\t%s\n", branch, n.Key, n.Namespace, n.Sync, health.Status, age,
		strings.Join(details, ", "))
	for i, child := range n.Children {
		if i == len(n.Children)-1 {
			child.write(w, indent+"└─ ", indent+"   ")
		} else {
			child.write(w, indent+"├─ ", indent+"│  ")
		}
	}
}

var infoFormats = map[string]string{"Status Reason": "%s", "Containers": "%s ready", "Restart Count": "restarts: %s"}
