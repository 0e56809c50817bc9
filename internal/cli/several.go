package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"foresail.dev/foresail/internal/service"
)

// How many apps a command works on at once. Following one costs little more than its watches.
const readsAtOnce, operationsAtOnce = 4, 64

// labelsOf names each app as briefly as tells it from the others.
func labelsOf(apps []service.App) []string {
	spread := slices.ContainsFunc(apps, func(a service.App) bool { return a.ID().Namespace != apps[0].ID().Namespace })
	names := make([]string, len(apps))
	for i, app := range apps {
		names[i] = app.ID().Name
		if spread {
			names[i] = app.ID().Namespace + "/" + names[i]
		}
	}
	return names
}

// reading is a command's work on each of some apps, and how to print the results.
type reading[T any] struct {
	read func(context.Context, service.App) (T, error)
	show func(T) error
	// empty, if set, spares a result its heading.
	empty func(T) bool
}

// run prints the results of several apps under headings, or in one JSON document.
// An app that fails does not stop the others.
func (r reading[T]) run(ctx context.Context, c *console, apps []service.App, several bool) ([]appResult[T], error) {
	values, failures := make([]T, len(apps)), make([]error, len(apps))
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	for i, app := range apps {
		group.Go(func() error {
			own, stop := context.WithCancel(ctx) // which ends the app's watches
			defer stop()
			values[i], failures[i] = r.read(own, app)
			return nil
		})
	}
	_ = group.Wait() // the failures are kept by app
	b := &batch{several: several}
	var results []appResult[T]
	for i, name := range labelsOf(apps) {
		switch {
		case failures[i] != nil && !several:
			return nil, failures[i]
		case failures[i] != nil:
			b.failure = errors.Join(b.failure, fmt.Errorf("%s: %w", name, failures[i]))
		case r.empty == nil || c.output == formatJSON || !r.empty(values[i]):
			results = append(results, appResult[T]{name, values[i]})
		}
	}
	return results, printEach(c, b, results, r.show)
}

// operateEach runs an operation on some apps side by side. With several, each line of output names its app.
func operateEach(c *console, apps []service.App, several bool, operate func(*console, service.App) error) error {
	if !several {
		return operate(c, apps[0])
	}
	var mu sync.Mutex
	codes := make([]exitCode, len(apps))
	var group errgroup.Group
	group.SetLimit(operationsAtOnce)
	names := labelsOf(apps)
	for i, app := range apps {
		group.Go(func() error {
			own := *c
			own.stdout = &appWriter{mu: &mu, to: c.stdout, app: names[i], json: c.output == formatJSON}
			own.stderr = &appWriter{mu: &mu, to: c.stderr, app: names[i]}
			if err := operate(&own, app); err != nil && !errors.As(err, &codes[i]) {
				own.printError(err)
				codes[i] = 1
			}
			return nil
		})
	}
	_ = group.Wait() // the failures are kept by app
	var failed []string
	for i, code := range codes {
		if code != 0 {
			failed = append(failed, names[i])
		}
	}
	if failed == nil {
		return nil
	}
	fmt.Fprintf(c.stderr, "error: %d of %d apps failed: %s\n", len(failed), len(apps), strings.Join(failed, ", "))
	return slices.Max(codes)
}

// appWriter puts an app's name before each line of text, or into each JSON object.
type appWriter struct {
	mu   *sync.Mutex
	to   io.Writer
	app  string
	json bool
	rest []byte
}

func (w *appWriter) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.json { // an encoder writes each value at once
		var fields map[string]any
		if err := json.Unmarshal(text, &fields); err != nil {
			return 0, err
		}
		fields["app"] = w.app
		return len(text), json.NewEncoder(w.to).Encode(fields)
	}
	w.rest = append(w.rest, text...)
	for {
		line, rest, whole := bytes.Cut(w.rest, []byte("\n"))
		if !whole {
			return len(text), nil
		}
		w.rest = rest
		if _, err := fmt.Fprintf(w.to, "%s: %s\n", w.app, bytes.TrimPrefix(line, []byte(w.app+": "))); err != nil {
			return 0, err
		}
	}
}
