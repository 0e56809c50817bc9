package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/run"
)

// clusterFlags are kubectl's connection flags.
type clusterFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	// settings is a file with an argocd-cm ConfigMap, whose health rules are used.
	settings string
	// stateNamespace is the controller's flag of that name.
	stateNamespace string
	// tuning is set by the commands that apply.
	tuning run.Tuning
	// destination is the kubeconfig's context of an Application's cluster.
	destination string
	// rendering and warn are set by the commands that read an Application's source.
	rendering source.Options
	warn      func(string)
	// service is made once, so that all apps of a command share its connection.
	service *service.Client
}

func (f *clusterFlags) add(command *cobra.Command) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = "the app's namespace (default: that of the kubeconfig's context)"
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&f.overrides, own, names)
	// All of them work, but the rare ones would bury the command's own.
	own.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "namespace" && flag.Name != "context" })
	own.StringVar(&f.kubeconfig, "kubeconfig", "",
		"path of the kubeconfig file; kubectl's other connection flags work too")
	command.Flags().AddFlagSet(own)
}

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

// namespace returns that of -n, or else the fallback, or else that of the kubeconfig's context.
func (f *clusterFlags) namespace(fallback string) (string, error) {
	namespace := f.overrides.Context.Namespace
	if namespace == "" {
		namespace = fallback
	}
	if namespace == "" {
		var err error
		if namespace, _, err = f.loader().Namespace(); err != nil {
			namespace = "default" // the kubeconfig's fault is reported by the commands that need a cluster
		}
	}
	if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
		return "", fmt.Errorf("%q is no valid namespace: use lower-case letters, digits and dashes", namespace)
	}
	return namespace, nil
}

func (f *clusterFlags) config() (*rest.Config, error) {
	config, err := f.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig")
	}
	return config, err
}

func (f *clusterFlags) client() (*kube.Client, error) {
	config, err := f.config()
	if err != nil {
		return nil, err
	}
	return kube.New(config)
}

func (f *clusterFlags) addHealthFlag(command *cobra.Command) {
	command.Flags().StringVar(&f.settings, "health-rules", "",
		"file with an argocd-cm ConfigMap, whose CEL and Lua health checks are used")
}

func readHealthRules(file string) (*health.Checker, error) {
	if file == "" {
		return nil, nil
	}
	data, err := source.New(source.Options{AllowLocal: true}).ReadFile(file)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Parse(file, data)
	if err != nil {
		return nil, err
	}
	if len(objects) != 1 || objects[0].GetKind() != manifest.ConfigMap.Kind {
		return nil, fmt.Errorf("%s: health rules go in one ConfigMap, with the keys of argocd-cm", file)
	}
	settings := map[string]string{}
	for key := range manifest.Map(objects[0].Object, "data") {
		settings[key] = manifest.String(objects[0].Object, "data", key)
	}
	checker, err := health.New(settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return checker, nil
}
