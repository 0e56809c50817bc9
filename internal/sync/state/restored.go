package state

import "time"

// JustRestored reports whether a state, whose Secret was created at some time, came from a backup within the last day.
// Its Application may then be yet to come. Such a Secret is younger than all that it tells of.
func (s *State) JustRestored(created, now time.Time) bool {
	const clockSkew, day = time.Minute, 24 * time.Hour
	latest := s.AdoptedAt
	for _, op := range s.Operations() {
		if op.StartedAt.After(latest) {
			latest = op.StartedAt
		}
	}
	return created.After(latest.Add(clockSkew)) && now.Sub(created) < day
}
