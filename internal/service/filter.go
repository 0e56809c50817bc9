package service

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Filter chooses among apps. An app must match each field that is set, and one entry of each list.
// A command-line app has no labels and no project.
type Filter struct {
	Labels   labels.Selector
	Projects []string
	// Sync and Health hold statuses. Status may also hold an operation's outcome, or the type of a condition.
	Sync, Health, Status []string
}

// NeedsStatus reports whether the filter goes by what only a comparison tells.
func (f Filter) NeedsStatus() bool { return len(f.Sync)+len(f.Health)+len(f.Status) > 0 }

// Selects goes by the labels and the project alone.
func (f Filter) Selects(s Summary) bool {
	return (f.Labels == nil || f.Labels.Matches(labels.Set(s.Labels))) &&
		(len(f.Projects) == 0 || slices.Contains(f.Projects, s.Project))
}

// Matches goes by all fields.
func (f Filter) Matches(s Summary) bool {
	statuses := []string{string(s.Sync), string(s.Health)}
	if s.Operation != nil {
		statuses = append(statuses, string(s.Operation.Outcome))
	}
	return f.Selects(s) && anyOf(f.Sync, string(s.Sync)) && anyOf(f.Health, string(s.Health)) &&
		anyOf(f.Status, append(statuses, s.ConditionTypes()...)...)
}

func anyOf(wanted []string, values ...string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(word string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(word, value) })
	})
}
