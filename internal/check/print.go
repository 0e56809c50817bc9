package check

import (
	"fmt"
	"io"
	"strings"

	"foresail.dev/foresail/internal/markdown"
)

// Text writes each verdict with its notes, then what must be kept, then the totals.
func (r *Report) Text(w io.Writer, diffs bool) {
	// A message's later lines are indented, so that they cannot pass for the report's own.
	indented := func(indent, text string) {
		fmt.Fprintln(w, indent+strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+indent+"  "))
	}
	for _, app := range r.Apps {
		indented("", fmt.Sprintf("%-9s  %s%s", app.Verdict, app.Title(), app.origin()))
		for _, note := range app.Notes {
			indented("  ", fmt.Sprintf("%s [%s]", note.Message, note.Cause))
		}
		if diff := app.diff(); diffs && diff != "" {
			fmt.Fprintln(w, "    "+strings.ReplaceAll(strings.TrimSpace(diff), "\n", "\n    "))
		}
	}
	if len(r.Keep) > 0 {
		fmt.Fprintln(w, "\nAlso keep or move:")
	}
	for _, keep := range r.Keep {
		indented("  ", keep.String())
	}
	fmt.Fprintf(w, "\n%s\n", r.Summary())
}

func (a *App) origin() (text string) {
	if a.Parent != "" {
		text = ", from " + a.Parent
	}
	if a.File != "" {
		text = ", in " + a.File
	}
	if a.Served {
		text += ", moved already"
	}
	return text
}

func (a *App) diff() string {
	var all strings.Builder
	if a.FirstSync != nil {
		for _, write := range a.FirstSync.Writes {
			all.WriteString(write.Diff)
		}
	}
	return all.String()
}

var headings = map[Verdict]string{
	Blocked: "Blocked", Unchecked: "Not checked", Differs: "Moves, with differences", Moves: "Moves as it is",
}

// Markdown writes the totals, what must be kept, and the apps by verdict. All that users wrote is in code.
func (r *Report) Markdown(w io.Writer, diffs bool) {
	fmt.Fprintf(w, "### Foresail check\n\n**%s**\n", r.Summary())
	if len(r.Keep) > 0 {
		fmt.Fprint(w, "\n#### Also keep or move\n\n")
	}
	for _, keep := range r.Keep {
		because := markdown.Code(strings.Join(keep.Because, ", "))
		fmt.Fprintf(w, "- **%s** (%s): %s\n", keep.Subject, because, keep.Advice)
	}
	if len(r.Warnings) > 0 {
		fmt.Fprint(w, "\n#### Warnings\n\n")
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(w, "- %s\n", markdown.Code(warning))
	}
	for i, app := range r.Apps {
		if i == 0 || app.Verdict != r.Apps[i-1].Verdict {
			fmt.Fprintf(w, "\n#### %s\n\n", headings[app.Verdict])
		}
		fmt.Fprintf(w, "- %s\n", markdown.Code(app.Title()+app.origin()))
		for _, note := range app.Notes {
			fmt.Fprintf(w, "  - %s: %s\n", note.Cause, markdown.Code(note.Message))
		}
		if diff := strings.TrimSpace(app.diff()); diffs && diff != "" {
			fence := markdown.Fence(diff, 3)
			fmt.Fprintf(w, "\n  %sdiff\n  %s\n  %[1]s\n\n", fence, strings.ReplaceAll(diff, "\n", "\n  "))
		}
	}
}
