package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"foresail.dev/foresail/internal/event"
)

// The styles of terminal output.
var (
	Good  = lipgloss.NewStyle().Foreground(lipgloss.Green)
	Bad   = lipgloss.NewStyle().Foreground(lipgloss.Red)
	Note  = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	Busy  = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
	faint = lipgloss.NewStyle().Faint(true)
	Bold  = lipgloss.NewStyle().Bold(true)
)

const (
	frameTime = 100 * time.Millisecond
	liveRows  = 12
	barWidth  = 24
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Live returns a reporter for a terminal: finished steps and logs scroll by, and below them stands what is going on.
// It leaves the keyboard alone, so Ctrl-C stays a signal.
func Live(terminal io.Writer) Reporter {
	r := &live{terminal: terminal, started: time.Now(), done: make(chan struct{}), width: 80, height: 24}
	r.program = tea.NewProgram(r, tea.WithOutput(terminal), tea.WithInput(nil), tea.WithoutSignalHandler())
	go func() {
		defer close(r.done)
		_, _ = r.program.Run() // without a display, Close still prints the record
	}()
	return r
}

type live struct {
	program  *tea.Program
	terminal io.Writer
	started  time.Time
	done     chan struct{}

	// These belong to the program's goroutine.
	width, height int
	view          string

	mu       sync.Mutex
	progress event.Progress
	record   []string
	closed   bool
}

type tick struct{}

func (r *live) Event(e event.Event, p *event.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress.Add(e)
	text := line(e, p)
	switch {
	case text == "":
		return
	case e.Type == event.Warning, e.Type == event.Explained:
		text = Note.Render("! " + text)
	case e.Type == event.Logged:
		text = faint.Render("  " + text)
	case e.Status == event.Failed:
		text = Bad.Render("✗ ") + text
	case e.Status == event.Done:
		text = Good.Render("✓ ") + text
	default:
		text = Busy.Render("• ") + text
	}
	r.record = append(r.record, text)
}

func (r *live) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	<-r.done
	for _, text := range r.record {
		_, _ = lipgloss.Fprintln(r.terminal, text)
	}
}

func (r *live) Init() tea.Cmd { return func() tea.Msg { return tick{} } }

func (r *live) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch m := message.(type) {
	case tea.WindowSizeMsg:
		if m.Width > 0 && m.Height > 0 {
			r.width, r.height = m.Width, m.Height
		}
	case tick:
		r.mu.Lock()
		defer r.mu.Unlock()
		r.view = ""
		if r.closed {
			return r, tea.Quit
		}
		r.view = r.draw()
		var commands []tea.Cmd
		for _, text := range r.record {
			commands = append(commands, tea.Println(text))
		}
		r.record = nil
		return r, tea.Sequence(append(commands, tea.Tick(frameTime, func(time.Time) tea.Msg { return tick{} }))...)
	}
	return r, nil
}

func (r *live) View() tea.View { return tea.NewView(r.view) }

func (r *live) draw() string {
	elapsed := time.Since(r.started)
	spin := Busy.Render(string(spinner[int(elapsed/frameTime)%len(spinner)]))
	done, total := r.progress.Count()
	if total == 0 {
		return spin + " preparing"
	}
	filled := barWidth * done / total
	bar := Good.Render(strings.Repeat("━", filled)) + faint.Render(strings.Repeat("━", barWidth-filled))
	rows := []string{fmt.Sprintf("%s %s  %s", bar,
		Bold.Render(fmt.Sprintf("%d of %d done", done, total)), faint.Render(elapsed.Truncate(time.Second).String()))}
	active, pending, more := Activity(&r.progress, max(1, min(liveRows, r.height-4)))
	for _, text := range active {
		rows = append(rows, spin+" "+text)
	}
	for _, text := range pending {
		rows = append(rows, faint.Render("· "+text))
	}
	if more > 0 {
		rows = append(rows, faint.Render(fmt.Sprintf("  and %d more", more)))
	}
	for i := range rows {
		rows[i] = ansi.Truncate(rows[i], r.width-1, "…")
	}
	return strings.Join(rows, "\n")
}
