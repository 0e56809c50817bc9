package metrics

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

var notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]`)

// ExportLabels adds argocd_app_labels, with the Applications' labels of the given keys.
func (m *Metrics) ExportLabels(keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	var names []string
	for _, key := range keys {
		name := "label_" + notInLabelName.ReplaceAllString(key, "_")
		if i := slices.Index(names, name); i >= 0 {
			return fmt.Errorf("%q and %q would both be %s", keys[i], key, name)
		}
		names = append(names, name)
	}
	desc := prometheus.NewDesc("argocd_app_labels", "An Application's labels.", appLabels(names...), nil)
	return m.Register(labelCollector{desc: desc, keys: keys, apps: &m.apps})
}

type labelCollector struct {
	desc *prometheus.Desc
	keys []string
	apps *sync.Map
}

func (c labelCollector) Describe(out chan<- *prometheus.Desc) { out <- c.desc }

func (c labelCollector) Collect(out chan<- prometheus.Metric) {
	for _, value := range c.apps.Range {
		a := value.(App)
		values := []string{a.Namespace, a.Name, a.Project}
		for _, key := range c.keys {
			values = append(values, a.Labels[key])
		}
		out <- prometheus.MustNewConstMetric(c.desc, prometheus.GaugeValue, 1, values...)
	}
}
