package compat

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// provide runs a script that fills $DIR, unless an earlier run has finished it, and returns that folder.
func provide(t *testing.T, name, script string, env ...string) string {
	dir := filepath.Join(*cache, name)
	if _, err := os.Stat(dir + ".done"); err == nil {
		return dir
	}
	must(t, os.RemoveAll(dir))
	must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	mustRun(t, t.TempDir(), append(env, "DIR="+dir), script)
	must(t, os.WriteFile(dir+".done", nil, 0o644))
	return dir
}

// source returns the folder with the project's files as published.
func (p project) source(t *testing.T, from registry) string {
	repository, err := filepath.Abs("../..")
	must(t, err)
	version := p.Version
	if version == "" {
		version = strings.TrimSpace(mustRun(t, repository, nil, "git rev-parse HEAD"))
	}
	return provide(t, "sources/"+p.ID+"-"+version, cmp.Or(p.Fetch, from.Fetch), "NAME="+p.Name, "VERSION="+version, "REPOSITORY="+repository)
}

var urlHost = regexp.MustCompile(`https?://(?:[^/@\s]*@)?([\w.-]+)`)

// allowFlags opens the hosts that a download needs. A mirror whose address is not public needs that allowed too.
func (r registry) allowFlags(t *testing.T) (flags []string) {
	hosts := slices.Clone(r.Hosts)
	settings, _ := run(t, *cache, nil, shell(r.Settings)) // Most users have none.
	for _, match := range urlHost.FindAllStringSubmatch(settings, -1) {
		hosts = append(hosts, match[1])
	}
	for _, host := range slices.Clone(hosts) {
		addresses, _ := net.DefaultResolver.LookupHost(t.Context(), host) // A default host may be out of reach.
		hosts = append(hosts, addresses...)
	}
	slices.Sort(hosts)
	for _, host := range slices.Compact(hosts) {
		flags = append(flags, "--allow-host", host)
	}
	return flags
}
