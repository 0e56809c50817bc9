package inspect

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/state"
)

// maxLineBytes is where a line of a log is cut off.
const maxLineBytes = 64 << 10

// LogLine is one line that a pod wrote, masked.
type LogLine struct {
	Pod, Container, Text string
	Time                 time.Time
	// Unread says that Text is the reason why the pod's log cannot be read.
	Unread bool
}

// Pods returns the pods of a tree.
func (t Tree) Pods() Tree {
	isOther := func(o Object) bool { return o.Key.GroupKind() != manifest.Pod || o.live == nil }
	return slices.DeleteFunc(slices.Clone(t), isOther)
}

// Logs passes on the lines of some pods until emit returns false. Unless it follows, they come in order of time.
// A pod whose log cannot be read gives the reason as a line, so that it does not hide the others.
func (a *App) Logs(ctx context.Context, of Tree, o kube.LogOptions, emit func(LogLine) bool) error {
	client, err := a.actor()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.learnSecretsOf(ctx, of)
	var sources []chan LogLine
	for _, pod := range of {
		lines := make(chan LogLine)
		sources = append(sources, lines)
		go func() {
			defer close(lines)
			err := a.readLog(ctx, client, pod, o, func(line LogLine) { send(ctx, lines, line) })
			if err != nil && ctx.Err() == nil {
				send(ctx, lines, LogLine{Pod: pod.Key.Name, Text: a.Clean(err.Error()), Time: time.Now(), Unread: true})
			}
		}()
	}
	if o.Follow {
		sources = []chan LogLine{interleave(ctx, sources)}
	}
	mergeByTime(sources, emit)
	return context.Cause(ctx)
}

// LogSoFar returns what a running hook has written, as far as it can be read.
func (a *App) LogSoFar(ctx context.Context, hook state.HookRun) []string {
	client, err := a.actor()
	if err != nil {
		return nil
	}
	return run.LogSoFar(ctx, client, hook)
}

// PeekAtHook returns a hook's run as the cluster has it now.
func (a *App) PeekAtHook(ctx context.Context, hook state.HookRun) (state.HookRun, error) {
	return run.Peek(ctx, a.reader, a.Spec.Settings.Health, hook)
}

// learnSecretsOf reads the Secrets that some pods use, as a pod may print one that the app does not ship.
// One that cannot be read cannot be hidden either.
func (a *App) learnSecretsOf(ctx context.Context, pods Tree) {
	seen := map[manifest.Key]bool{}
	for _, pod := range pods {
		for _, ref := range plan.PodRefs(pod.live) {
			if ref.Key.GroupKind() != manifest.Secret || seen[ref.Key] {
				continue
			}
			seen[ref.Key] = true
			if secret, _ := a.reader.Get(ctx, kube.Secrets.At(ref.Key.Namespace, ref.Key.Name)); secret != nil {
				a.secrets.Learn(secret.Object)
			}
		}
	}
}

// Containers names a pod's containers, the init containers first.
func (o Object) Containers() (names []string) {
	if o.live == nil || o.Key.GroupKind() != manifest.Pod {
		return nil
	}
	for _, field := range []string{"initContainers", "containers"} {
		for _, container := range manifest.List(o.live.Object, "spec", field) {
			names = append(names, manifest.String(container, "name"))
		}
	}
	return names
}

func send(ctx context.Context, lines chan<- LogLine, line LogLine) {
	select {
	case lines <- line:
	case <-ctx.Done():
	}
}

func (a *App) readLog(
	ctx context.Context, client *kube.Client, pod Object, o kube.LogOptions, emit func(LogLine),
) error {
	o.Container = cmp.Or(o.Container, defaultContainer(pod.live))
	body, err := client.TimedLogs(ctx, pod.Key, o)
	if err != nil {
		return err
	}
	defer body.Close()
	reader := bufio.NewReaderSize(body, maxLineBytes)
	for ctx.Err() == nil {
		text, err := readLine(reader)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		stamp, message, _ := strings.Cut(text, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			at = time.Now()
			message = text
		}
		message = strings.ToValidUTF8(a.Clean(message), "\ufffd")
		emit(LogLine{Pod: pod.Key.Name, Container: o.Container, Text: message, Time: at})
	}
	return nil
}

// defaultContainer allows for a pod without any, as a cluster that a tenant has added may answer anything.
func defaultContainer(pod *manifest.Live) (name string) {
	if containers := manifest.List(pod.Object, "spec", "containers"); len(containers) > 0 {
		name = manifest.String(containers[0], "name")
	}
	return cmp.Or(pod.Annotation("kubectl.kubernetes.io/default-container"), name)
}

// readLine drops what does not fit the reader's buffer.
func readLine(reader *bufio.Reader) (string, error) {
	start, more, err := reader.ReadLine()
	text := string(start)
	for more && err == nil {
		_, more, err = reader.ReadLine()
	}
	if text != "" {
		return text, nil
	}
	return "", err
}

// interleave passes lines on as they come.
func interleave(ctx context.Context, sources []chan LogLine) chan LogLine {
	all := make(chan LogLine)
	var running sync.WaitGroup
	for _, lines := range sources {
		running.Go(func() {
			for line := range lines {
				send(ctx, all, line)
			}
		})
	}
	go func() {
		running.Wait()
		close(all)
	}()
	return all
}

func mergeByTime(sources []chan LogLine, emit func(LogLine) bool) {
	next := map[int]LogLine{}
	advance := func(i int) {
		delete(next, i)
		if line, open := <-sources[i]; open {
			next[i] = line
		}
	}
	for i := range sources {
		advance(i)
	}
	for len(next) > 0 {
		byTime := func(i, j int) int { return next[i].Time.Compare(next[j].Time) }
		earliest := slices.MinFunc(slices.Sorted(maps.Keys(next)), byTime)
		if !emit(next[earliest]) {
			return
		}
		advance(earliest)
	}
}
