package host

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// portable lists the passed variables that say nothing about this machine's programs.
var portable = strings.Fields(`TZ CI NO_COLOR SOURCE_DATE_EPOCH
	GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL EMAIL
	GIT_AUTHOR_DATE GIT_COMMITTER_DATE GIT_LFS_SKIP_SMUDGE`)

// InImage returns what is taken from the machine when an image, with the given environment, brings the programs.
func (h *Host) InImage(environ []string) *Host {
	env := variables(environ)
	for name, value := range h.env {
		if slices.Contains(portable, name) {
			env[name] = value
		}
	}
	env["PATH"], env["GOPROXY"] = cmp.Or(env["PATH"], defaultPath), "off"
	return &Host{
		Read: h.GitRead, Closed: h.Closed, GitDirs: h.GitDirs, path: filepath.SplitList(env["PATH"]),
		env: env, own: h.own, git: h.git.inImage(), registries: h.registries,
	}
}
