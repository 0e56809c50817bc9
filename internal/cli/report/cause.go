package report

import (
	"strings"

	"foresail.dev/foresail/internal/event"
)

// Cause returns some lines that say why an object is not healthy.
func Cause(c event.Cause) string {
	lines := []string{c.Object.String() + ": " + c.Fault()}
	if c.Event != "" {
		lines = append(lines, "  last warning: "+c.Event)
	}
	for _, text := range c.Log {
		lines = append(lines, "  | "+text)
	}
	for _, text := range c.Unread {
		lines = append(lines, "  not read: "+text)
	}
	for i := range lines {
		lines[i] = strings.ReplaceAll(oneLine(lines[i]), "\t", "    ")
	}
	return strings.Join(lines, "\n")
}
