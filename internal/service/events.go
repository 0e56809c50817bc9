package service

import (
	"context"
	"errors"
	"slices"

	"foresail.dev/foresail/internal/service/inspect"
)

func (*commandLineApp) ownEvents(context.Context) ([]inspect.Event, error) { return nil, nil }

func (a *applicationApp) ownEvents(ctx context.Context) (events []inspect.Event, err error) {
	found, err := inspect.EventsOf(ctx, a.client.User, a.live)
	for _, content := range found {
		events = append(events, inspect.DecodeEvent(content))
	}
	return events, err
}

// Events returns the Events of an app and of all its objects, oldest first. With an object's name, as
// inspect.Named takes it, it returns those of that object and of what it owns.
// With an error, it still returns those that could be read.
func Events(ctx context.Context, app App, object string) (events []inspect.Event, err error) {
	if object == "" {
		events, err = app.ownEvents(ctx)
	}
	inspected, tree, treeErr := TreeOf(ctx, app, object)
	if treeErr == nil {
		var ofObjects []inspect.Event
		ofObjects, treeErr = inspected.EventsIn(ctx, tree)
		events = append(events, ofObjects...)
	}
	slices.SortStableFunc(events, inspect.Event.Compare)
	return events, errors.Join(err, treeErr)
}
