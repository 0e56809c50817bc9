package webhook

import (
	"errors"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"
)

// maxBytes is GitHub's own limit.
const maxBytes = 25 << 20

// room bounds the bytes of all bodies at once, as each is held before its signature can be checked.
var room = semaphore.NewWeighted(32 << 20)

var (
	errTooLarge = errors.New("the payload is larger than 25 MiB")
	errBusy     = errors.New("too many webhooks are waiting")
)

// readBody returns, even with an error, a function that gives the body's room back.
func readBody(r *http.Request) (body []byte, release func(), err error) {
	if r.ContentLength > maxBytes {
		return nil, func() {}, errTooLarge
	}
	m := &metered{Reader: r.Body}
	body, err = io.ReadAll(m)
	return body, func() { room.Release(m.taken) }, err
}

// metered takes room as bytes arrive, so that a sender cannot hold any by declaring a length.
type metered struct {
	io.Reader
	taken int64
}

func (m *metered) Read(into []byte) (int, error) {
	n, err := m.Reader.Read(into)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return 0, errors.New("the payload was cut short, or came too slowly")
	case m.taken+int64(n) > maxBytes:
		return 0, errTooLarge
	case !room.TryAcquire(int64(n)):
		return 0, errBusy
	}
	m.taken += int64(n)
	return n, err
}
