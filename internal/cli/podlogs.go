package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/service/inspect"
)

const (
	// mostPods bounds the logs that one command reads.
	mostPods = 100
	// glanceLines is how much of each pod's log follows the hooks' when no object is named.
	glanceLines = 10
)

var errNoPods = errors.New("there are no pods")

// podLogFlags choose from the logs of pods that exist.
type podLogFlags struct {
	options   kube.LogOptions
	since     time.Duration
	workloads bool
}

func (f *podLogFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.workloads, "workloads", false, "print the logs of all pods but the hooks'")
	flags.BoolVarP(&f.options.Follow, "follow", "f", false, "keep printing what the pods write")
	flags.BoolVarP(&f.options.Previous, "previous", "p", false, "print the log of each container's run before this one")
	flags.StringVarP(&f.options.Container, "container", "c", "", "the container (default: each pod's default one)")
	flags.Int64Var(&f.options.TailLines, "tail", 0, "print only so many last lines of each pod")
	flags.DurationVar(&f.since, "since", 0, "print only the lines of this last stretch of time, such as 10m")
}

func (f *podLogFlags) given() bool { return *f != podLogFlags{} }

type logLineView struct {
	Time      time.Time `json:"time"`
	Pod       string    `json:"pod"`
	Container string    `json:"container"`
	Text      string    `json:"text"`
}

// print writes the logs of an object's pods or, for "", of all the app's workloads.
func (f *podLogFlags) print(ctx context.Context, c *console, app service.App, object string) error {
	inspected, tree, err := service.TreeOf(ctx, app, object)
	if err != nil {
		return err
	}
	if object == "" {
		tree = tree.WithoutHooks()
	}
	pods, err := f.choose(tree)
	if err != nil {
		return err
	}
	o := f.options
	if f.since > 0 {
		o.Since = time.Now().Add(-f.since)
	}
	var unread []error
	var closed error
	err = inspected.Logs(ctx, pods, o, func(line inspect.LogLine) bool {
		switch {
		case line.Unread && o.Follow && len(unread) < len(pods)-1:
			c.warn([]string{"Pod/" + line.Pod + ": " + line.Text})
			fallthrough
		case line.Unread:
			unread = append(unread, fmt.Errorf("Pod/%s: %s", line.Pod, line.Text)) //nolint:staticcheck // a kind's name
		case c.output == formatJSON:
			closed = json.NewEncoder(c.stdout).Encode(logLineView{line.Time, line.Pod, line.Container, line.Text})
		default:
			_, closed = fmt.Fprintf(report.SafeWriter{Writer: c.stdout}, "Pod/%s | %s\n", line.Pod, line.Text)
		}
		return closed == nil
	})
	if len(unread) == len(pods) {
		return errors.Join(unread...)
	}
	if !o.Follow {
		for _, reason := range unread {
			c.warn([]string{reason.Error()})
		}
	}
	return errors.Join(err, closed)
}

func (f *podLogFlags) choose(tree inspect.Tree) (inspect.Tree, error) {
	pods := tree.Pods()
	if len(pods) == 0 {
		for _, object := range tree {
			if object.Forbidden() != nil {
				return nil, object.Forbidden()
			}
		}
		return nil, errNoPods
	}
	if name := f.options.Container; name != "" {
		known := pods[0].Containers()
		lacksIt := func(pod inspect.Object) bool { return !slices.Contains(pod.Containers(), name) }
		pods = slices.DeleteFunc(pods, lacksIt)
		if len(pods) == 0 {
			return nil, fmt.Errorf("no pod has the container %q; the first has %q", name, known)
		}
	}
	if len(pods) > mostPods {
		return nil, fmt.Errorf("there are %d pods, and the limit is %d: name a workload or a pod", len(pods), mostPods)
	}
	return pods, nil
}
