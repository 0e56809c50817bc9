package event

import (
	"fmt"
	"strings"

	"foresail.dev/foresail/internal/manifest"
)

// Cause is why one of an app's objects is not healthy. It holds no Secret's value.
type Cause struct {
	// Object is the app's own object. Health and Symptom are what that says of itself.
	Object  manifest.Key `json:"object"`
	Health  string       `json:"health"`
	Symptom string       `json:"symptom,omitempty"`
	// Pod is the newest pod with this fault, if the fault is a pod's. OtherPods counts the rest that have it.
	Pod       string `json:"pod,omitempty"`
	OtherPods int    `json:"otherPods,omitempty"`
	Container string `json:"container,omitempty"`
	// Reason is Kubernetes' word for the fault, such as CrashLoopBackOff, and Message goes with it.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Starting says that the pod may only need more time.
	Starting bool `json:"starting,omitempty"`
	// ExitCode and ExitReason, such as OOMKilled, tell of the container's last end.
	ExitCode   *int32 `json:"exitCode,omitempty"`
	ExitReason string `json:"exitReason,omitempty"`
	Restarts   int32  `json:"restarts,omitempty"`
	// Event is the last warning Event of the pod, or else of the object and what it owns.
	Event string `json:"event,omitempty"`
	// Log holds the container's last lines.
	Log []string `json:"log,omitempty"`
	// Unread says what could not be read, such as a log that the user may not see.
	Unread []string `json:"unread,omitempty"`
}

// Explains reports whether the cause says more than the object's own health does.
func (c Cause) Explains() bool { return c.Pod != "" || c.Event != "" || len(c.Unread) > 0 }

// Fault says in one line what is wrong.
func (c Cause) Fault() string {
	if c.Pod == "" {
		return strings.TrimSuffix(c.Health+": "+c.Symptom, ": ")
	}
	text := "pod " + c.Pod
	if c.OtherPods > 0 {
		text += fmt.Sprintf(" (and %d more)", c.OtherPods)
	}
	if c.Container != "" {
		text += ", container " + c.Container
	}
	text += ": " + c.Reason
	if c.ExitCode != nil {
		text += fmt.Sprintf(", exit code %d", *c.ExitCode)
	}
	if c.ExitReason != "" && c.ExitReason != c.Reason && c.ExitReason != "Error" {
		text += " (" + c.ExitReason + ")"
	}
	if c.Restarts > 0 {
		text += fmt.Sprintf(", restarts: %d", c.Restarts)
	}
	return strings.TrimSuffix(text+": "+c.Message, ": ")
}
