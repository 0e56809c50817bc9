package preview

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/markdown"
)

// heading starts with a mark, by which a CI job can find its own comment again.
const heading = "<!-- foresail-preview -->\n### Foresail preview\n\n"

const (
	// CommentBytes is under GitHub's limit of 65,536 characters.
	CommentBytes = 65_000
	// LeastBytes leaves room for the summary and the notices of what was cut.
	LeastBytes = 2000

	longestLine = 500
	// reserve is kept for the notices.
	reserve = 600
	// leastPerApp is the shortest section that is worth showing.
	leastPerApp = 600
)

// Markdown returns the report in at most limit bytes, the most important first. It says what it leaves out.
// All that comes from the repository is in code, where it cannot make a link, a mention or a command.
// clean is applied to that text before it is measured.
func (r *Report) Markdown(limit int, clean func(string) string) string {
	page := &page{room: limit - reserve, clean: clean}
	page.add(fmt.Sprintf("%sAgainst %s (%.7s): **%s**\n",
		heading, page.code(shorten(r.Base, 100)), r.Commit, r.Summary()))
	var dangers, failures []string
	for _, d := range r.Dangers {
		dangers = append(dangers, d.String())
	}
	for _, f := range r.Errors {
		failures = append(failures, f.Subject()+": "+f.Message)
	}
	page.list("Dangers", dangers, page.room/2)
	page.list("Errors", failures, page.room/2)
	page.list("Warnings", r.Warnings, page.room/4)
	page.apps(r.Apps)
	return page.text.String()
}

// FailedMarkdown stands in for the report of a preview that could not be made.
func FailedMarkdown(err error, clean func(string) string) string {
	return fmt.Sprintf("%s**The preview failed:** %s\n", heading, (&page{clean: clean}).code(err.Error()))
}

type page struct {
	text  strings.Builder
	room  int
	clean func(string) string
}

func (p *page) add(text string) {
	p.text.WriteString(text)
	p.room -= len(text)
}

func (p *page) oneLine(text string) string {
	return shorten(strings.Join(strings.Fields(p.clean(text)), " "), longestLine)
}

func (p *page) code(text string) string { return markdown.Code(p.oneLine(text)) }

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

func (p *page) list(title string, items []string, room int) {
	if len(items) == 0 {
		return
	}
	p.add("\n#### " + title + "\n\n")
	for i, item := range items {
		line := "- " + p.code(item) + "\n"
		room -= len(line)
		if room < 0 {
			p.add(fmt.Sprintf("- and %d more\n", len(items)-i))
			return
		}
		p.add(line)
	}
}

// apps shares the room out, so that one long diff does not push the other apps off the page.
func (p *page) apps(apps []App) {
	if len(apps) == 0 {
		return
	}
	p.add("\n#### Apps\n")
	sections := make([]section, len(apps))
	sizes := make([]int, len(apps))
	for i, app := range apps {
		sections[i] = p.sectionOf(app)
		sizes[i] = len(sections[i].within(p.room))
	}
	share := max(fairShare(sizes, p.room), leastPerApp)
	for i, s := range sections {
		text := s.within(min(share, p.room))
		if len(text) > p.room {
			p.add(fmt.Sprintf("\nNot shown: %s. The text output has everything.\n", counted(len(apps)-i, "more app")))
			return
		}
		p.add(text)
	}
}

// fairShare returns the largest size to which the longer sections can be cut so that all fit.
func fairShare(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return slices.Max(sizes)
}

// section is one app, as a folded block of code.
type section struct {
	title string
	lines []string
}

func (p *page) sectionOf(app App) section {
	s := section{title: html.EscapeString(p.oneLine(app.Title()))}
	addDiff := func(text string) {
		for line := range strings.Lines(p.clean(text)) {
			s.lines = append(s.lines, shorten(strings.TrimSuffix(line, "\n"), longestLine))
		}
	}
	for _, fact := range app.Facts() {
		s.lines = append(s.lines, "! "+p.oneLine(fact))
	}
	addDiff(app.Diff)
	for _, object := range app.Objects {
		s.lines = append(s.lines, "# "+p.oneLine(object.Title()))
		addDiff(object.Diff)
	}
	return s
}

// within returns as many lines as fit. The title alone may not.
func (s section) within(limit int) string {
	const cutNotice = "# %d more lines are in the text output\n"
	ticks := markdown.Fence(strings.Join(s.lines, "\n"), 3)
	head := "\n<details><summary><code>" + s.title + "</code></summary>\n\n" + ticks + "diff\n"
	tail := ticks + "\n\n</details>\n"
	whole := head + strings.Join(append(slices.Clip(s.lines), ""), "\n") + tail
	if len(whole) <= limit {
		return whole
	}
	var body strings.Builder
	room := limit - len(head) - len(tail) - len(fmt.Sprintf(cutNotice, len(s.lines)))
	shown := 0
	for ; shown < len(s.lines) && body.Len()+len(s.lines[shown]) < room; shown++ {
		body.WriteString(s.lines[shown] + "\n")
	}
	return head + body.String() + fmt.Sprintf(cutNotice, len(s.lines)-shown) + tail
}
