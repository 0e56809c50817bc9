package bench

import (
	"fmt"
	"testing"
	"time"

	. "foresail.dev/foresail/internal/testing/testsync"
)

// commits prints the median time from a refresh or a webhook until the changed ConfigMap of app-0 is written.
func (g *group) commits(workload, tool string, count int, pause time.Duration, tell func()) {
	var rows []row
	for n := range count {
		time.Sleep(pause)
		value := fmt.Sprint(workload, n)
		g.commit("app-0", value)
		written := g.awaitValue("app-0", value)
		rows = append(rows, g.measure(func() {
			tell()
			written()
		})[0])
		g.awaitSynced("app-0")
	}
	median(rows).print(workload, tool)
}

func (g *group) refreshFirst() { g.refresh("app-0") }

func (g *group) pushToLeader() { g.push(g.replicas[0]) }

// untilAllHaveIt prints what a commit costs until every app shows its revision, and checks the renders.
// A chart takes three: the others show whether only its release's number differs, and whether it is random.
func (g *group) untilAllHaveIt(workload string, rendered int, commit func()) {
	g.pushToLeader()
	g.awaitSynced()
	time.Sleep(3 * time.Second)
	commit()
	fetches, renders := g.repo.Fetches(), g.renders()
	r := g.measure(func() {
		g.pushToLeader()
		g.awaitSynced()
	})[0]
	r.requests["Git fetch"] = g.repo.Fetches() - fetches
	r.requests["render"] = g.renders() - renders
	r.print(workload, "foresail")
	if r.requests["render"] != rendered {
		g.b.Errorf("there were %d renders, and the changed apps need %d", r.requests["render"], rendered)
	}
}

func BenchmarkCommitInRepository(b *testing.B) {
	f := newLab(b).fleet(install{})
	single, many := f.group(units(1)), f.largeGroup(1000)
	single.rollOut()
	many.rollOut()[0].print("apps-1000", "foresail")
	single.commits("refresh-1-of-1", "foresail", 7, 2*time.Second, single.refreshFirst)
	single.commits("webhook-1-of-1", "foresail", 7, 2*time.Second, single.pushToLeader)
	many.commits("refresh-1-of-1000", "foresail", 7, 2*time.Second, many.refreshFirst)
	// From the second on, these pass the other apps' new revisions of the commit before.
	many.commits("webhook-1-of-1000", "foresail", 7, 2*time.Second, many.pushToLeader)
	many.untilAllHaveIt("webhook-1000-revisions", 1, func() { many.commit("app-7", "2") })
}

// Of 500 overlays and 500 charts, 50 of each have a base that they share, and so do the rest.
func BenchmarkCommitToSharedBase(b *testing.B) {
	f := newLab(b).fleet(install{})
	g := f.group(nil)
	files := map[string]string{}
	base := func(name, value string) {
		files[name+"/kustomization.yaml"] = "resources: [config.yaml]"
		files[name+"/config.yaml"] = string(ConfigMap("base", "VALUE="+value))
		files[name+"/values.yaml"] = "value: " + value
	}
	base("few", "one")
	base("most", "one")
	for n := range 1000 {
		name, shared := fmt.Sprint("app-", n), "most"
		if n < 100 {
			shared = "few"
		}
		g.apps[name] = Docs{ConfigMap(name)}
		if n%2 == 0 {
			files[name+"/kustomization.yaml"] = fmt.Sprintf("{resources: [../%s], namePrefix: %s-}", shared, name)
			continue
		}
		files[name+"/Chart.yaml"] = "{apiVersion: v2, name: bench, version: 1.0.0}"
		files[name+"/templates/config.yaml"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name +
			"}, data: {VALUE: {{ .Values.value }} }}"
		files[name+"/.argocd-source.yaml"] = fmt.Sprintf("helm: {valueFiles: [../%s/values.yaml]}", shared)
	}
	g.repo.Commit(files)
	g.rollOut()[0].print("tools-1000", "foresail")
	g.untilAllHaveIt("base-of-100-in-1000", 50+3*50, func() {
		clear(files)
		base("few", "two")
		g.repo.Commit(files)
	})
}

// The commit is made while no controller runs, and nobody tells of it. Its app is the last in every order.
func BenchmarkRestart(b *testing.B) {
	const last = "app-999"
	f := newLab(b).fleet(install{})
	g := f.largeGroup(3000)
	g.rollOut()[0].print("apps-3000", "foresail")
	f.saveHeap("apps-3000.heap")
	f.stop()
	g.commit(last, "2")
	written := g.awaitValue(last, "2")
	var served time.Duration
	r := f.measure(func() {
		started := time.Now()
		f.start()
		written()
		served = time.Since(started)
		g.awaitSynced()
	})[0]
	row{took: served}.print("restart-3000-commit", "foresail")
	r.print("restart-3000-revisions", "foresail")
	if r.requests["patch"] != 1 {
		b.Errorf("after the restart, more than the one changed object was written: %v", r.requests)
	}
}
