package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/sync/run"
)

const (
	// framePause gathers changes, so that a busy cluster does not keep a browser busy.
	framePause = 200 * time.Millisecond
	// heartbeat lets the browser tell a quiet stream from a dead one. The first message gets longer.
	heartbeat, firstHeartbeat = 3 * time.Second, 8 * time.Second
	// slowRead is how long a page may go without a whole read, pauses included.
	slowRead = 25 * time.Second
)

var errSlow = errors.New("the cluster is slow to answer")

// beat is a message without content. It says why the page is not live, if it is not.
type beat struct {
	Stale string `json:"stale"`
}

// feed takes a page's messages from the goroutines that read them.
type feed struct {
	messages chan any
	readAt   atomic.Pointer[time.Time]
}

func (f *feed) send(ctx context.Context, message any) {
	select {
	case f.messages <- message:
	case <-ctx.Done():
	}
}

// pause follows a whole read, and waits for a change, or at most for a time. It reports false once the stream is over.
func (f *feed) pause(ctx context.Context, changed <-chan struct{}, longest time.Duration) bool {
	f.readAt.Store(new(time.Now()))
	if kube.Sleep(ctx, framePause) != nil {
		return false
	}
	select {
	case <-changed:
	case <-time.After(longest):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (f *feed) stale() error {
	if time.Since(*f.readAt.Load()) > slowRead {
		return errSlow
	}
	return nil
}

// sentParts remembers the parts of a page as the browser has them.
type sentParts map[string]json.RawMessage

// update sends those that have changed.
func (sent sentParts) update(ctx context.Context, to *feed, parts map[string]any) error {
	changed := map[string]json.RawMessage{}
	for name, part := range parts {
		encoded, err := json.Marshal(part)
		if err != nil {
			return err
		}
		if !bytes.Equal(encoded, sent[name]) {
			changed[name] = encoded
			sent[name] = encoded
		}
	}
	if len(changed) > 0 {
		to.send(ctx, changed)
	}
	return nil
}

// page is the source of one stream.
type page interface {
	follow(context.Context, *feed) error
	// stale says why it may be missing changes, besides an API server that is away. Any goroutine may call it.
	stale() error
}

// stream writes apart from the reading, so that it can say that a page is stale while a read hangs.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, v *viewer, p page) error {
	if s.gate != nil {
		release, err := s.gate.CountStream(v.name)
		if err != nil {
			return err
		}
		defer release()
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	f, ended := &feed{messages: make(chan any)}, make(chan error, 1)
	f.readAt.Store(new(time.Now()))
	go func() { ended <- run.Recover(func() error { return p.follow(ctx, f) }) }()
	check := time.NewTicker(heartbeat / 6)
	defer check.Stop()
	for told, due := (beat{}), time.Now().Add(firstHeartbeat); ; due = time.Now().Add(heartbeat) {
		var message any
		for message == nil {
			select {
			case err := <-ended:
				if ctx.Err() != nil {
					return nil // the browser connects again, if it is still there
				}
				return err
			case message = <-f.messages:
			case <-check.C:
				now := beatOf(cmp.Or(s.readiness.stale(), p.stale(), f.stale()))
				if now != told || time.Now().After(due) {
					told = now
					message = now
				}
			}
		}
		if err := writeLine(w, message); err != nil {
			return err
		}
	}
}

func beatOf(stale error) beat {
	if stale == nil {
		return beat{}
	}
	return beat{Stale: stale.Error()}
}
