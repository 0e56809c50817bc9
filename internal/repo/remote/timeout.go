package remote

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/net/proxy"
)

// ErrTimeout matches the error for a server that was too slow.
var ErrTimeout = errors.New("did not answer in time (--max-connect-time, --max-fetch-time)")

// ErrOffline refuses a request to any host.
var ErrOffline = errors.New("not fetched, because of --offline")

type timeoutError struct{ host string }

func (e timeoutError) Error() string { return cmp.Or(e.host, "the server") + " " + ErrTimeout.Error() }

func (timeoutError) Unwrap() error { return ErrTimeout }

// Explain drops a network error's URL, which may hold a token. It words a timeout, with the host that was slow:
// the one that the error names, or else the given one.
func Explain(err error, host string) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if u, invalid := url.Parse(failed.URL); invalid == nil {
			host = u.Host
		}
		err = failed.Err
	}
	if named, ok := errors.AsType[timeoutError](err); ok {
		return named
	}
	if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() {
		return timeoutError{host}
	}
	return err
}

// Conn is a connection that fails once the other end has been silent for the connect time.
type Conn struct {
	net.Conn
	address  string
	limit    time.Duration
	timedOut atomic.Bool
}

// Dial opens a TCP connection.
func (c Config) Dial(ctx context.Context, dialer proxy.ContextDialer, address string) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.ConnectTime)
	defer cancel()
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, Explain(err, address)
	}
	return &Conn{Conn: conn, address: address, limit: c.ConnectTime}, nil
}

func (c *Conn) Read(into []byte) (int, error) { return c.transfer(c.Conn.Read, into) }

func (c *Conn) Write(data []byte) (int, error) { return c.transfer(c.Conn.Write, data) }

// transfer moves both deadlines, because the wait for an answer may have begun before the request is written.
func (c *Conn) transfer(move func([]byte) (int, error), data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit)) // the transfer reports a closed connection
	n, err := move(data)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.timedOut.Store(true)
	}
	return n, c.Explain(err)
}

// Explain returns the timeout in place of any failure that followed from it.
func (c *Conn) Explain(err error) error {
	if err != nil && c.timedOut.Load() {
		return timeoutError{c.address}
	}
	return err
}
