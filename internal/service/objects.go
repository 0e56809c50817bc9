package service

import (
	"context"
	"fmt"
	"slices"

	"foresail.dev/foresail/internal/argo/actions"
	"foresail.dev/foresail/internal/service/inspect"
	"foresail.dev/foresail/internal/sync/plan"
)

// TreeOf reads an app's objects and all that they own. A name, as inspect.Named takes it, narrows that to one branch.
func TreeOf(ctx context.Context, app App, object string) (*inspect.App, inspect.Tree, error) {
	inspected, err := app.Inspect(ctx)
	if err != nil {
		return nil, nil, err
	}
	tree, err := inspected.Tree(ctx)
	if err != nil || object == "" {
		return inspected, tree, err
	}
	named := inspect.Named(object)
	if branch := tree.Under(named); branch != nil {
		return inspected, branch, nil
	}
	for _, o := range tree {
		if named(o.Key) && o.Forbidden() != nil {
			return nil, nil, o.Forbidden()
		}
	}
	return nil, nil, fmt.Errorf("%s: %w %s", object, inspect.ErrNotInTree, app.ID().Name)
}

// ChooseOffers returns the offers of an action that a user means: those of some named objects or, with none named,
// the only one there is, or all.
func ChooseOffers(offers []inspect.Offer, action string, objects []string, all bool) ([]inspect.Offer, error) {
	var known []string
	var candidates []inspect.Offer
	for _, offer := range offers {
		known = append(known, offer.Action.Name)
		if offer.Action.Name == action {
			candidates = append(candidates, offer)
		}
	}
	if candidates == nil {
		slices.Sort(known)
		return nil, fmt.Errorf("%w: no object of the app has the action %q; they have %q", actions.ErrInvalid, action,
			slices.Compact(known))
	}
	if len(objects) > 0 {
		return namedOffers(candidates, objects)
	}
	candidates = slices.DeleteFunc(candidates, func(offer inspect.Offer) bool { return offer.Action.Disabled })
	switch {
	case len(candidates) == 0:
		return nil, fmt.Errorf("%w: %s applies to no object as they are now", actions.ErrInvalid, action)
	case len(candidates) > 1 && !all:
		return nil, fmt.Errorf("%s all have the action %s: name some, or pass --all", listOffers(candidates), action)
	}
	return candidates, nil
}

func namedOffers(candidates []inspect.Offer, objects []string) (chosen []inspect.Offer, err error) {
	action := candidates[0].Action.Name
	for _, object := range objects {
		named := inspect.Named(object)
		found := slices.DeleteFunc(slices.Clone(candidates), func(o inspect.Offer) bool { return !named(o.Object.Key) })
		switch {
		case len(found) == 0:
			return nil, fmt.Errorf("%w: the app has no object %s with the action %s; it has %s", actions.ErrInvalid,
				object, action, listOffers(candidates))
		case len(found) > 1:
			return nil, fmt.Errorf("%s names %d objects: write KIND/NAME or KIND/NAMESPACE/NAME", object, len(found))
		case found[0].Action.Disabled:
			return nil, fmt.Errorf("%w: %s does not apply to %s as it is now", actions.ErrInvalid, action, object)
		case !slices.ContainsFunc(chosen, func(o inspect.Offer) bool { return o.Object.Key == found[0].Object.Key }):
			chosen = append(chosen, found[0])
		}
	}
	return chosen, nil
}

func listOffers(offers []inspect.Offer) string {
	names := make([]string, len(offers))
	for i, offer := range offers {
		names[i] = offer.Object.Key.String()
	}
	return plan.List(names)
}
