package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/duration"

	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

const (
	formatText, formatJSON = "text", "json"
	// moreFormats annotates a command with the formats it has besides text and JSON, separated by spaces.
	moreFormats = "formats"
)

// console is where commands read and write.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	output         string
	// isolate renders in a child, which only the real binary can start.
	isolate bool
}

func (c *console) checkOutput(command *cobra.Command, _ []string) error {
	formats := append([]string{formatText, formatJSON}, strings.Fields(command.Annotations[moreFormats])...)
	if !slices.Contains(formats, c.output) {
		return fmt.Errorf("unknown output format %q; use %s", c.output, strings.Join(formats, ", "))
	}
	return nil
}

// print writes a value as JSON, or else the text, in which tabs make columns.
func (c *console) print(value any, text func(io.Writer)) error {
	if c.output == formatJSON {
		encoder := json.NewEncoder(c.stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
	table := tabwriter.NewWriter(report.SafeWriter{Writer: c.stdout}, 0, 0, 2, ' ', 0)
	text(table)
	return table.Flush()
}

func (c *console) printError(err error) {
	if c.output == formatJSON {
		_ = json.NewEncoder(c.stdout).Encode(map[string]string{"error": err.Error()})
	}
	fmt.Fprintln(c.stderr, "error:", report.Safe(strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "\n  ")))
	c.hint(err)
}

// hint follows an error whose usual cause is a missing flag.
func (c *console) hint(err error) {
	if errors.Is(err, engine.ErrNoApp) {
		fmt.Fprintln(c.stderr, "foresail list -A shows each app with the namespace that -n takes")
	}
	if errors.Is(err, service.ErrOutOfReach) {
		fmt.Fprintln(c.stderr, "--destination-context names a context of your kubeconfig for that cluster")
	}
}

// outputOf finds -o in a command line that could not be parsed as far as that.
func outputOf(args []string) string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.Usage = func() {}
	output := flags.StringP("output", "o", formatText, "")
	_ = flags.Parse(args) // the error is the one that is being reported
	return *output
}

func (c *console) warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(c.stderr, "warning:", report.Safe(warning))
	}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (c *console) reporter() report.Reporter {
	switch {
	case c.output == formatJSON:
		return report.JSON(c.stdout)
	case isTerminal(c.stdout) && os.Getenv("TERM") != "dumb":
		return report.Live(c.stdout)
	}
	return report.Lines(c.stdout)
}

func ago(t time.Time) string { return duration.HumanDuration(time.Since(t)) + " ago" }

// shortRevision cuts commit ids and digests, and leaves versions whole.
func shortRevision(revision string) string {
	parts := strings.Split(revision, ",")
	for i, part := range parts {
		if part = strings.TrimPrefix(part, "sha256:"); len(part) > 20 && strings.Trim(part, "0123456789abcdef") == "" {
			parts[i] = part[:7]
		}
	}
	return strings.Join(parts, ",")
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
