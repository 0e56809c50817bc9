package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	kjson "sigs.k8s.io/json"

	"foresail.dev/foresail/internal/manifest"
)

const (
	// catchUpSpan is how long a watch that was cut is resumed for, before the list. It brings what no list can:
	// the last state of an object that was deleted meanwhile, such as a finished hook.
	catchUpSpan = time.Second
	// spanTolerance is how late a watch may end, and still count as ended by its timeout.
	spanTolerance = 5 * time.Second
)

// errRelist ends a reflector. It hides the cause, because a reflector answers some causes by resuming the watch.
var errRelist = errors.New("the watch may have missed changes")

// watcher opens the watch requests that follow one list. Only a request that ran its full time is resumed for good.
// After any other end, the server may be another one, with another history.
type watcher struct {
	informer *Informer
	// quiet says that the server may send no bookmarks.
	quiet bool
	// began is when the first request was accepted.
	began time.Time
	last  *watchStream
	// heardAt is when the server last sent anything.
	heardAt atomic.Pointer[time.Time]
	silent  atomic.Bool
}

// IsWatchListSemanticsUnSupported tells the reflector not to ask for its list as a stream.
func (*watcher) IsWatchListSemanticsUnSupported() bool { return true }

func (w *watcher) open(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	client := w.informer.client
	stream := &watchStream{watcher: w, openedAt: time.Now()}
	switch {
	case w.last != nil && w.last.catchUp:
		return nil, errRelist
	case w.last != nil && !w.last.timedOut.Load():
		stream.catchUp = true
		stream.span = catchUpSpan
	case w.quiet:
		stream.span = wait.Jitter(client.limits.quietSpan, 0.25).Truncate(time.Second)
	default:
		stream.span = wait.Jitter(client.limits.span, 0.25).Truncate(time.Second)
	}
	r := w.informer.query.request()
	r.params["watch"] = "true"
	r.params["allowWatchBookmarks"] = "true"
	r.params["resourceVersion"] = options.ResourceVersion
	r.params["timeoutSeconds"] = strconv.Itoa(int(stream.span.Seconds()))
	ctx, stream.cancel = context.WithTimeout(ctx, stream.span+spanTolerance)
	body, err := client.build(r).Stream(ctx)
	w.informer.noteRefusal(err)
	if err != nil {
		stream.cancel()
		return nil, errRelist
	}
	stream.body = body
	stream.decoder = kjson.NewDecoderCaseSensitivePreserveInts(body)
	if w.last == nil {
		w.began = time.Now()
	}
	w.last = stream
	w.heardAt.Store(new(time.Now()))
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "")
	return watch.NewStreamWatcher(stream, reporter), nil
}

// supervise stops a watch that is open but brings nothing, or not the client's own writes.
func (w *watcher) supervise(ctx context.Context, stop func()) {
	defer stop()
	limits := w.informer.client.limits
	w.heardAt.Store(new(time.Now()))
	for Sleep(ctx, min(limits.silence, limits.confirmation)/4) == nil {
		if time.Since(*w.heardAt.Load()) > limits.silence {
			w.silent.Store(true)
			return
		}
		if w.informer.unconfirmedFor(limits.confirmation) {
			return
		}
	}
}

func (i *Informer) unconfirmedFor(limit time.Duration) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, at := range i.unconfirmed {
		if time.Since(at) > limit {
			return true
		}
	}
	return false
}

// watchStream decodes the events of one watch request.
type watchStream struct {
	watcher  *watcher
	openedAt time.Time
	span     time.Duration
	catchUp  bool
	cancel   func()
	body     io.Closer
	decoder  kjson.Decoder
	// timedOut says that the server ended the request at the time that was asked for.
	timedOut atomic.Bool
}

func (s *watchStream) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object map[string]any  `json:"object"`
	}
	if err := s.decoder.Decode(&event); err != nil {
		late := time.Since(s.openedAt) - s.span
		s.timedOut.Store(errors.Is(err, io.EOF) && late >= 0 && late < spanTolerance)
		return "", nil, io.EOF
	}
	s.watcher.heardAt.Store(new(time.Now()))
	if event.Type == watch.Error {
		return event.Type, &unstructured.Unstructured{Object: event.Object}, nil
	}
	return event.Type, manifest.NewLive(event.Object), nil
}

func (s *watchStream) Close() {
	s.cancel()
	_ = s.body.Close() // nothing was written
}
