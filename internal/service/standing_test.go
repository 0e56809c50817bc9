package service

import "testing"

func TestOnlyACommitMayBeAbbreviated(t *testing.T) {
	for revisions, want := range map[string]bool{
		"2024": true, "2024abcdef": true, "1.0.0,2024abcdef": true, "2024.1.0": false, "abcd2024": false,
	} {
		if got := (Goal{Revision: "2024"}).names(revisions); got != want {
			t.Errorf("2024 names %s: %t, want %t", revisions, got, want)
		}
	}
}
