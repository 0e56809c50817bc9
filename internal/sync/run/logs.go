package run

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/diff"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// The bounds of a saved log.
const (
	keptLogLines = 1000
	keptLogBytes = 64 << 10
	longestLine  = 8 << 10
	// logDrain is how long the end of a log may take to arrive after its hook has ended.
	logDrain = 5 * time.Second
)

// logs streams the output of a hook's containers, and keeps the tail.
type logs struct {
	client   *kube.Client
	redactor *diff.Redactor
	// onLine hears of each line as it is written, and guard runs each reader. Only follow needs them.
	onLine func(string)
	guard  func(work func())

	// streaming ends the readers.
	streaming context.Context
	cancel    context.CancelFunc
	readers   sync.WaitGroup

	mu      sync.Mutex
	streams []*stream
}

// stream is one run of one container.
type stream struct {
	id        string
	pod       manifest.Key
	container string
	tail      tail
	// whole says that the log was read to its end.
	whole bool
}

// tail is the end of a log, within the bounds.
type tail struct {
	lines []string
	bytes int
	// cut says that earlier lines were dropped.
	cut bool
}

// The notes that stand where a log is not whole.
const (
	cutNote    = "[earlier lines are left out: only the last 1,000 lines or 64 KiB are kept]"
	brokenNote = "[the rest of this log could not be read]"
)

// noted returns the lines, with a note in place of the first if some were dropped.
func (t *tail) noted() []string {
	if t.cut && len(t.lines) > 0 {
		return slices.Concat([]string{cutNote}, t.lines[1:])
	}
	return t.lines
}

func (t *tail) add(line string) {
	t.lines = append(t.lines, line)
	t.bytes += len(line)
	for len(t.lines) > keptLogLines || t.bytes > keptLogBytes {
		t.bytes -= len(t.lines[0])
		t.lines = t.lines[1:]
		t.cut = true
	}
}

func newLogs(ctx context.Context, client *kube.Client, redactor *diff.Redactor, hook *manifest.Live) *logs {
	redactor.Learn(hook.Object) // its own spec may hold decrypted values
	// The hook may print a Secret that the app does not ship. One that cannot be read cannot be hidden either.
	for _, ref := range plan.PodRefs(hook) {
		if ref.Key.GroupKind() == manifest.Secret {
			if secret, _ := client.Get(ctx, kube.Secrets.At(ref.Key.Namespace, ref.Key.Name)); secret != nil {
				redactor.Learn(secret.Object)
			}
		}
	}
	streaming, cancel := context.WithCancel(ctx)
	return &logs{client: client, redactor: redactor, streaming: streaming, cancel: cancel}
}

// follow starts reading each container that has started since the last call.
func (l *logs) follow(pods []*manifest.Live) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, pod := range pods {
		for _, container := range containerStatuses(pod) {
			name := manifest.String(container, "name")
			id := fmt.Sprint(pod.GetUID(), name, manifest.Int(container, "restartCount"))
			started := manifest.Map(container, "state", "running") != nil || lastEnd(container) != nil
			if started && !slices.ContainsFunc(l.streams, func(s *stream) bool { return s.id == id }) {
				l.start(&stream{id: id, pod: pod.Key(), container: name})
			}
		}
	}
}

func (l *logs) start(s *stream) {
	l.streams = append(l.streams, s)
	if l.streaming.Err() == nil {
		l.readers.Go(func() { l.guard(func() { l.read(l.streaming, s, true) }) })
	}
}

func (l *logs) read(ctx context.Context, s *stream, follow bool) {
	body, err := l.client.Logs(ctx, s.pod, s.container, keptLogLines+1, follow) // one more shows a cut
	if err != nil {
		return
	}
	defer func() { _ = body.Close() }()
	s.tail = tail{}
	reader := bufio.NewReaderSize(body, longestLine)
	for {
		raw, cut, err := reader.ReadLine()
		if err != nil {
			s.whole = errors.Is(err, io.EOF)
			return
		}
		line := l.redactor.Clean(string(raw))
		if cut { // the rest is dropped, and with it the margin in which a Secret's value may have been cut in two
			line = line[:len(line)*7/8] + "..."
		}
		for cut && err == nil {
			_, cut, err = reader.ReadLine()
		}
		s.tail.add(line)
		if follow {
			l.onLine(line)
		}
	}
}

func (l *logs) stop() {
	l.cancel()
	l.readers.Wait()
}

// finish reads the logs to their end, again where a stream broke, and returns the tail.
func (l *logs) finish(ctx context.Context, pods []*manifest.Live) []string {
	l.follow(pods)
	timer := time.AfterFunc(logDrain, l.cancel)
	l.readers.Wait()
	timer.Stop()
	ctx, cancel := context.WithTimeout(ctx, logDrain)
	defer cancel()
	var all tail
	for _, s := range l.streams {
		if !s.whole {
			l.read(ctx, s, false)
		}
		if len(l.streams) > 1 && len(s.tail.lines) > 0 {
			all.add(fmt.Sprintf("--- %s, container %s", s.pod.Name, s.container))
		}
		for _, line := range s.tail.noted() {
			all.add(line)
		}
		if !s.whole && len(s.tail.lines) > 0 {
			all.add(brokenNote)
		}
	}
	return all.noted()
}

// LogSoFar returns what a hook that is still running has written, as far as the user may read it.
func LogSoFar(ctx context.Context, client *kube.Client, hook state.HookRun) []string {
	kind, err := client.Type(ctx, hook.GroupKind().WithVersion(hook.Version))
	if err != nil || !plan.Batch(hook.GroupKind()) {
		return nil
	}
	live, _ := client.Get(ctx, kind.At(hook.Namespace, hook.Name))
	if !isRun(live, hook) {
		return nil
	}
	pods, _ := client.List(ctx, podsOf(live))
	slices.SortStableFunc(pods.Items, byAge)
	logs := newLogs(ctx, client, &diff.Redactor{}, live)
	logs.stop()
	return logs.finish(ctx, pods.Items)
}
