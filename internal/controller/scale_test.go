package controller_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testcontroller"
	. "foresail.dev/foresail/internal/testing/testsync"
)

// noise returns text that does not compress.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}

// What the controller is never sent can cost it neither memory nor time.
// The benchmarks measure both, beside 20,000 objects.
func TestUnrelatedObjectsAreNeverRead(t *testing.T) {
	const strangers, size = 60, 100 << 10
	t.Parallel()
	site := testcontroller.On(t, testcluster.Start(t)) // on the shared cluster it would also hear of other tests' apps
	app := site.App("shop")
	for i := range strangers / 2 {
		name, data := fmt.Sprint("stranger-", i), "V="+noise(size)
		site.Cluster.Apply(t, app.NS, Docs{ConfigMap(name, data), Secret(name, data)}.String())
	}
	site.Start()
	docs := Docs{migrate("ConfigMap/settings-0", "Secret/key-0")}
	for i := range 10 {
		docs = append(docs, ConfigMap(fmt.Sprint("settings-", i), "V=1"), Secret(fmt.Sprint("key-", i), "V=1"))
	}
	follow(app, docs...)
	if got, most := site.Proxy.Delivered(), int64(strangers*size/4); got > most {
		t.Errorf("the controller was sent %d bytes, where the unrelated objects hold %d", got, strangers*size)
	}
}
