package supervisor_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/cordon/cordon/supervisor"
)

func TestFindProject(t *testing.T) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	at := func(name string) string { return filepath.Join(base, name) }
	for _, dir := range []string{"users/me/repo/.git", "users/me/repo/src", "users/me/repo/module/src", "plain/.git", "plain/sub"} {
		must(t, os.MkdirAll(at(dir), 0o700))
	}
	must(t, os.WriteFile(at("users/me/repo/.git/HEAD"), nil, 0o600))
	must(t, os.WriteFile(at("users/me/repo/module/.git"), nil, 0o600))
	must(t, os.Symlink(at("users/me/repo"), at("link")))
	t.Setenv("HOME", at("users/me"))
	home := at("users/me/.cordon")

	roots := map[string]string{}
	for dir, want := range map[string]string{
		"users/me/repo/src":        "users/me/repo",
		"link/src":                 "users/me/repo",
		"users/me/repo/module/src": "users/me/repo/module",
		"plain/sub":                "plain/sub",
	} {
		project, err := supervisor.FindProject(at(dir), home)
		if err != nil || project.Root != at(want) || filepath.Dir(project.Dir) != home+"/projects" {
			t.Errorf("%s: %+v, %v", dir, project, err)
		}
		roots[project.Dir] = project.Root
	}
	if _, err := os.Stat(home); len(roots) != 3 || err == nil {
		t.Errorf("projects %v; looking for Cordon's home gave %v", roots, err)
	}

	for _, c := range [][2]string{
		{"/", home}, {at("users/me"), at("state")}, {at("users"), at("state")}, {at("missing"), home},
		{at("users/me/repo"), at("link/new/state")}, {at("plain/sub"), at("plain")}, {at("plain"), ""},
	} {
		if project, err := supervisor.FindProject(c[0], c[1]); !errors.Is(err, supervisor.ErrUsage) {
			t.Errorf("%q: %+v, %v", c, project, err)
		}
	}
}
