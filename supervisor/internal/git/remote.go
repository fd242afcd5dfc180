package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// configured returns the one setting that is taken from the repository, as it is written there.
//
// Git in the sandbox is not asked: a run can write its HOME, and may supply the program itself. The
// protected file is only parsed, without its includes, so nothing that it names is opened or run.
func (t *Transfer) configured(ctx context.Context, push bool) (key, raw string, err error) {
	_, common := gitDirs(t.host.Root + "/.git")
	answer, err := t.run.find(ctx, "config", "--file", common+"/config", "--no-includes", "-z", "--get-regexp", `^remote\..+\.(push)?url$`)
	if err != nil {
		return "", "", err
	}
	settings, remotes := map[string][]string{}, map[string]bool{}
	for _, entry := range split(answer, 0) {
		if name, url, _ := strings.Cut(strings.TrimPrefix(entry, "remote."), "\n"); url != "" {
			settings[name] = append(settings[name], url)
			remotes[name[:max(0, strings.LastIndexByte(name, '.'))]] = true
		}
	}
	for _, key := range append(when(push, "pushurl"), "url") {
		switch urls := settings[t.remote+"."+key]; {
		case push && len(urls) > 1:
			return "", "", fmt.Errorf("remote %s has %d URLs to push to, and Cordon pushes to one; the user can add a remote for each", t.remote, len(urls))
		case len(urls) > 0:
			return key, urls[0], nil
		}
	}
	return "", "", fmt.Errorf("there is no remote named %q; the repository's config file has %q, and only the user can add one",
		t.remote, slices.Sorted(maps.Keys(remotes)))
}
