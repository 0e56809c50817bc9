package cluster

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clientcmd "k8s.io/client-go/tools/clientcmd/api"

	"foresail.dev/foresail/internal/kube"
)

// AuthProgram is Argo CD's credential plugin for EKS, GKE and AKS. Foresail has a command of that name.
const AuthProgram = "argocd-k8s-auth"

// access is the config key of a cluster Secret.
type access struct {
	Username, Password, BearerToken string
	TLSClientConfig                 struct {
		Insecure                  bool
		ServerName                string
		CAData, CertData, KeyData []byte
	}
	AWSAuthConfig      *struct{ ClusterName, RoleARN, Profile string }
	ExecProviderConfig *struct {
		Command, APIVersion, InstallHint string
		Args                             []string
		Env                              map[string]string
		ProvideClusterInfo               bool
		Config                           *json.RawMessage
	}
	ProxyURL           string
	DisableCompression bool
}

// newClient returns a client with the credentials of a cluster's Secret. local is the controller's own.
func (c Cluster) newClient(local *kube.Client) (*kube.Client, error) {
	config, err := restConfig(c.Server, c.config)
	switch {
	case err != nil:
		return nil, err
	case c.Server != Local:
		useOwnAuthProgram(config.ExecProvider)
		return kube.New(config)
	case config.Username+config.Password+config.BearerToken != "": // as in Argo CD, nothing else counts here
		return local.WithLogin(config.Username, config.Password, config.BearerToken)
	}
	return local.Fork(), nil // what one app waits for must not fail the controller's probe
}

// RunsProgram reports whether a connection would run a program for its credentials.
func (c Cluster) RunsProgram() bool {
	config, err := restConfig(c.Server, c.config)
	return err == nil && config.ExecProvider != nil
}

// useOwnAuthProgram runs this binary where Argo CD's plugin is named, but not installed.
func useOwnAuthProgram(plugin *clientcmd.ExecConfig) {
	if plugin == nil || plugin.Command != AuthProgram {
		return
	}
	_, missing := exec.LookPath(AuthProgram)
	if self, err := os.Executable(); missing != nil && err == nil {
		plugin.Command = self
		plugin.Args = append([]string{AuthProgram}, plugin.Args...)
	}
}

// restConfig reads the config of a cluster Secret. Its errors quote none of it.
func restConfig(server, text string) (*rest.Config, error) {
	var a access
	if text != "" && json.Unmarshal([]byte(text), &a) != nil {
		return nil, errors.New("its config is not the JSON of a cluster's credentials")
	}
	tls := a.TLSClientConfig
	config := &rest.Config{
		Host: server, Username: a.Username, Password: a.Password, BearerToken: a.BearerToken,
		DisableCompression: a.DisableCompression, ExecProvider: a.exec(),
		TLSClientConfig: rest.TLSClientConfig{
			Insecure: tls.Insecure, ServerName: tls.ServerName,
			CAData: tls.CAData, CertData: tls.CertData, KeyData: tls.KeyData,
		},
	}
	if a.ProxyURL != "" {
		proxy, err := url.Parse(a.ProxyURL)
		if err != nil {
			return nil, errors.New("its proxyUrl is not a URL")
		}
		config.Proxy = http.ProxyURL(proxy)
	}
	return config, nil
}

func (a access) exec() *clientcmd.ExecConfig {
	if aws := a.AWSAuthConfig; aws != nil { // Argo CD's shorthand for its own plugin
		args := []string{"aws", "--cluster-name", aws.ClusterName}
		if aws.RoleARN != "" {
			args = append(args, "--role-arn", aws.RoleARN)
		}
		if aws.Profile != "" {
			args = append(args, "--profile", aws.Profile)
		}
		return &clientcmd.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1beta1", Command: AuthProgram, Args: args,
			InteractiveMode: clientcmd.NeverExecInteractiveMode,
		}
	}
	given := a.ExecProviderConfig
	if given == nil {
		return nil
	}
	plugin := &clientcmd.ExecConfig{
		APIVersion: given.APIVersion, Command: given.Command, Args: given.Args, InstallHint: given.InstallHint,
		ProvideClusterInfo: given.ProvideClusterInfo, InteractiveMode: clientcmd.NeverExecInteractiveMode,
	}
	for _, name := range slices.Sorted(maps.Keys(given.Env)) {
		plugin.Env = append(plugin.Env, clientcmd.ExecEnvVar{Name: name, Value: given.Env[name]})
	}
	if given.Config != nil {
		plugin.Config = &runtime.Unknown{Raw: *given.Config, ContentType: runtime.ContentTypeJSON}
	}
	return plugin
}
