package host

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// offline lists the variables that keep tools from trying the network.
var offline = []string{"GOSUMDB", "CARGO_NET_OFFLINE", "npm_config_offline"}

// registryVariables say where the user's packages come from.
var registryVariables = strings.Fields(`GOPROXY GOSUMDB GOPRIVATE GONOPROXY GONOSUMDB GOINSECURE
	PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL`)

// findRegistries notes the user's registry settings that hold no credential.
func (f *finder) findRegistries() {
	found := map[string]string{}
	// The go command keeps its default proxy in a file at the top of its install.
	if program := f.resolve(f.LookPath("go")); program != "" {
		found["GOPROXY"] = f.settings(filepath.Join(program, "../../go.env"))["GOPROXY"]
	}
	config := f.located("XDG_CONFIG_HOME", ".config")
	for _, file := range []string{under(f.Home, ".pip/pip.conf"), under(config, "pip/pip.conf"), f.user["PIP_CONFIG_FILE"]} {
		for key, value := range f.settings(file) {
			found["PIP_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_"))] = value
		}
	}
	f.registries = map[string]string{}
	for _, name := range registryVariables {
		f.registries[name] = cmp.Or(f.user[name], found[name])
	}
	for key, value := range f.settings(under(f.Home, ".npmrc")) {
		if strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry") {
			f.registries["npm_config_"+key] = value
		}
	}
	f.findLogins(f.registries, found["PIP_CERT"])
	maps.DeleteFunc(f.registries, func(name, value string) bool {
		return value == "" || hasSecretURL(value) || strings.ContainsRune(name+value, 0)
	})
}

// Grant returns environ with the user's values of the named variables, where they are set.
func (h *Host) Grant(environ, names []string) []string {
	env := variables(environ)
	h.grant(env, names)
	return sortedEnviron(env)
}

func (h *Host) grant(env map[string]string, names []string) {
	for _, name := range names {
		if value, ok := h.own[name]; ok {
			env[name] = value
		}
	}
}

// Online turns a writer's environment into one that uses the proxy at a URL.
// allowed tells the hosts that it reaches, and granted is as for Grant.
func (h *Host) Online(environ []string, proxy string, allowed func(host string) bool, granted []string) []string {
	env := variables(environ)
	for _, name := range offline {
		delete(env, name)
	}
	maps.Copy(env, h.registries)
	env["GOPROXY"] = goProxies(cmp.Or(h.registries["GOPROXY"], "direct"), h.env["GOPROXY"], allowed)
	h.grant(env, granted)
	// A run's own listeners are reached directly.
	direct := strings.Join(slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1"}, allowed), ",")
	for name, value := range map[string]string{"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": direct} {
		env[name], env[strings.ToLower(name)] = value, value
	}
	env["GIT_HTTP_PROXY_AUTHMETHOD"], env["NODE_USE_ENV_PROXY"] = "basic", "1"
	return sortedEnviron(env)
}

// goProxies keeps the user's downloads usable. They come after a first proxy
// that can be reached, since their lists of versions are out of date.
func goProxies(list, downloads string, allowed func(host string) bool) string {
	if downloads == "off" {
		return list
	}
	end := strings.IndexAny(list+",", ",|")
	if first, err := url.Parse(list[:end]); err == nil && allowed(first.Hostname()) {
		return (list + ",")[:end+1] + downloads + list[end:]
	}
	return downloads + "," + list
}
