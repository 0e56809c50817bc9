package argo

import "testing"

func TestATerminationIsKnownWhoeverRecordedIt(t *testing.T) {
	for message, want := range map[string]struct {
		terminated bool
		by         string
	}{
		"Operation terminated":                             {true, ""},
		"Operation terminated; Secret/db: put back":        {true, ""},
		"Operation terminated by ada":                      {true, "ada"},
		"Operation terminated by ada; Secret/db: put back": {true, "ada"},
		"Job/migrate failed: Operation terminated by ada":  {false, ""},
	} {
		record := OperationState{Message: message}
		if terminated, by := record.Terminated(), record.TerminatedBy(); terminated != want.terminated || by != want.by {
			t.Errorf("%s: got %t and %q", message, terminated, by)
		}
	}
}
