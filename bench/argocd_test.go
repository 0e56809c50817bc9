package bench

import (
	"testing"
	"time"

	"foresail.dev/foresail/internal/testing/testargocd"
	. "foresail.dev/foresail/internal/testing/testsync"
)

// Argo CD's controller and repository server, with their default settings, on the workloads of BenchmarkController.
func BenchmarkArgoCD(b *testing.B) {
	testargocd.Require(b)
	f := newLab(b).newHome()
	testargocd.Start(b, testargocd.Options{Cluster: f.Cluster, Namespace: f.home})
	single := f.group(units(1))
	single.rollOut()
	f.floor(wide(1000)).print("install-1000", "floor")
	single.commits("refresh-1-of-1", "argocd", 3, 2*time.Second, single.refreshFirst)
	f.group(map[string]Docs{"waves": waves()}).rollOut()[0].print("app-waves-20", "argocd")
	f.group(map[string]Docs{"wide": wide(1000)}).rollOut()[0].print("app-1000", "argocd")
	many := f.group(units(300))
	many.rollOut()[0].print("apps-300", "argocd")
	many.commits("refresh-1-of-300", "argocd", 3, 2*time.Second, many.refreshFirst)
}
