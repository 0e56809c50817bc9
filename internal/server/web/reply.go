package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/argo/actions"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/service/inspect"
	"foresail.dev/foresail/internal/sync/engine"
)

const maxRequestBytes = 1 << 20

// What a Gate's refusals wrap.
var (
	ErrForbidden      = errors.New("forbidden")
	ErrTooManyStreams = errors.New("too many streams")
)

var (
	errSignedOut  = errors.New("not signed in")
	errBadRequest = errors.New("the request cannot be read")
	errTooLarge   = fmt.Errorf("%w: it is larger than 1 MiB", errBadRequest)
)

// handler answers with JSON, or with an error. A stream that has begun gets the error as its last line.
type handler func(http.ResponseWriter, *http.Request) error

// fault is an error as the browser gets it.
type fault struct {
	Error string `json:"error"`
	Code  int    `json:"code"`
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Connection", "close") // or else a refusal would wait for the rest of the body
		w.WriteHeader(codeOf(err))
	}
	_ = json.NewEncoder(w).Encode(fault{err.Error(), codeOf(err)}) // the browser may be gone
}

func codeOf(err error) int {
	switch {
	case errors.Is(err, errSignedOut), apierrors.IsUnauthorized(err):
		return http.StatusUnauthorized
	case errors.Is(err, ErrForbidden), apierrors.IsForbidden(err):
		return http.StatusForbidden
	case errors.Is(err, engine.ErrNoApp), errors.Is(err, service.ErrNoSet), errors.Is(err, inspect.ErrNotInTree):
		return http.StatusNotFound
	case errors.Is(err, engine.ErrChanged):
		return http.StatusPreconditionFailed
	case errors.Is(err, service.ErrBusy), errors.Is(err, engine.ErrTerminated), apierrors.IsAlreadyExists(err):
		return http.StatusConflict
	case errors.Is(err, errBadRequest), errors.As(err, &engine.InputError{}), errors.Is(err, service.ErrInvalid),
		errors.Is(err, actions.ErrInvalid), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return http.StatusBadRequest
	case errors.Is(err, ErrTooManyStreams):
		return http.StatusTooManyRequests
	case errors.Is(err, errStarting):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func readJSON(r *http.Request, into any) error {
	if r.ContentLength > maxRequestBytes {
		return errTooLarge
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(into); {
	case errors.As(err, new(*http.MaxBytesError)):
		return errTooLarge
	case os.IsTimeout(err):
		return fmt.Errorf("%w: it came too slowly", errBadRequest)
	case err != nil:
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return nil
}

func writeJSON(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(value)
}

// writeLine sends one message of a stream.
func writeLine(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no")
	if err := json.NewEncoder(w).Encode(value); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
