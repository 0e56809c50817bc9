package argo

import "testing"

func TestATerminationIsKnownWhoeverRecordedIt(t *testing.T) {
	named := Operation{Info: []Info{{Name: InfoTerminatedBy}}}
	for name, c := range map[string]struct {
		record OperationState
		want   bool
	}{
		"this release":       {OperationState{Operation: named}, true},
		"an earlier release": {OperationState{Message: "Operation terminated; Secret/db: put back"}, true},
		"Argo CD":            {OperationState{Message: "Operation terminated"}, true},
		"a failure":          {OperationState{Message: "Job/migrate failed: Operation terminated"}, false},
	} {
		if got := c.record.Terminated(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
