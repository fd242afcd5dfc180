package sandbox_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/sandbox"
)

// workUser has the machine's real tools and a made-up home folder.
type workUser struct {
	*testing.T
	home, project, cache string
}

func workSetup(t *testing.T, tools ...string) *workUser {
	t.Helper()
	for _, tool := range tools {
		if err := exec.Command("sh", "-c", `command -v "$0"`, tool).Run(); err != nil {
			if os.Getenv("CI") == "true" {
				t.Fatalf("%s is not installed", tool)
			}
			t.Skipf("%s is not installed", tool)
		}
	}
	for name, dir := range map[string]string{"RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv"} {
		if os.Getenv(name) == "" {
			t.Setenv(name, filepath.Join(os.Getenv("HOME"), dir))
		}
	}
	for _, name := range strings.Fields(`GOPATH GOMODCACHE GOENV CARGO_HOME XDG_CONFIG_HOME XDG_CACHE_HOME GIT_CONFIG_GLOBAL
		GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL npm_config_cache NPM_CONFIG_CACHE npm_config_registry NPM_CONFIG_REGISTRY`) {
		t.Setenv(name, "")
		_ = os.Unsetenv(name)
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	u := &workUser{t, home, filepath.Join(home, "project"), t.TempDir()}
	u.must(err)
	u.must(os.Mkdir(u.project, 0o755))
	t.Setenv("HOME", home)
	return u
}

func (u *workUser) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// files writes pairs of a name, relative to the project, and a text.
func (u *workUser) files(pairs ...string) {
	u.Helper()
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(u.project, pairs[i])
		u.must(os.MkdirAll(filepath.Dir(path), 0o755))
		u.must(os.WriteFile(path, []byte(pairs[i+1]), 0o644))
	}
}

// bare runs a script as the user would, with no sandbox.
func (u *workUser) bare(script string) string {
	u.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = u.project
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (u *workUser) read(script string, want ...string) { u.Helper(); u.run(false, script, want) }

func (u *workUser) write(script string, want ...string) { u.Helper(); u.run(true, script, want) }

// run gives a script a box of its own. It must succeed, print all that is
// wanted, and leave the home folder as it was, a writer's project aside.
func (u *workUser) run(write bool, script string, want []string) {
	u.Helper()
	workspace, err := sandbox.OpenWorkspace(u.project)
	u.must(err)
	box, err := sandbox.Start(u.Context(), sandbox.OnTestBackend(sandbox.Spec{Workspace: workspace, Write: write, Cache: u.cache}))
	u.must(err)
	defer func() { u.must(box.Close()) }()
	before := u.listing(write)
	var out bytes.Buffer
	result, err := box.Run(u.Context(), sandbox.Command{
		Args: sandbox.Shell("set -e; " + script), Write: write, Stdout: &out, Timeout: 5 * time.Minute,
	})
	if err != nil || result.ExitCode != 0 {
		u.Fatalf("%s: %v, %+v\n%s", script, err, result, &out)
	}
	if len(result.Refused) > 0 {
		u.Logf("%s: refused: %+v", script, result.Refused)
	}
	for _, text := range want {
		if !strings.Contains(out.String(), text) {
			u.Errorf("%s: no %q in:\n%s", script, text, &out)
		}
	}
	if after := u.listing(write); after != before {
		u.Errorf("%s changed the user's files from\n%s\nto\n%s", script, before, after)
	}
}

func (u *workUser) listing(write bool) string {
	var list strings.Builder
	u.must(filepath.Walk(u.home, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if write && (path == u.project || info.Name() == ".git") {
			return filepath.SkipDir
		}
		fmt.Fprintln(&list, path, info.Mode(), info.Size(), info.ModTime().UnixNano())
		return nil
	}))
	return list.String()
}

func TestWorkGit(t *testing.T) {
	for name, script := range map[string]string{
		"clone":     "git clone -q ../origin .",
		"worktree":  "git -C ../origin worktree add -q ../project",
		"submodule": "git init -q; git -c protocol.file.allow=always submodule add -q ../origin sub",
	} {
		t.Run(name, func(t *testing.T) {
			u := workSetup(t, "git")
			u.files("../.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[alias]\nprivate = status\n",
				"../.config/git/ignore", "*.swp\n", "../origin/a", "one\n")
			u.bare("(cd ../origin; git init -q; git add a; git commit -qm first); " + script)
			if name == "submodule" {
				u.project += "/sub"
			}
			u.files("a", "two\n", "a.swp", "")
			const protected = `cd "$(git rev-parse --git-common-dir)"; cat config; ls -l hooks`
			before := u.bare(protected)
			u.read(`test "$(git status --short 2>&1)" = " M a"; git diff; git log; test -z "$(git config alias.private)"`, "+two", "first")
			u.write("git add -A; git commit -m second; git gc -q; git fsck")
			if got := u.bare("git show --name-only --format='%an %ae %s'"); got != "Ada ada@example.com second\n\na\n" {
				t.Errorf("the commit is %q", got)
			}
			if after := u.bare(protected); after != before {
				t.Errorf("configuration or hooks changed from\n%s\nto\n%s", before, after)
			}
		})
	}
}

// both runs a script on a copy of the project in scratch, and then in the project.
func (u *workUser) both(script string, want ...string) {
	u.Helper()
	u.read(`cp -Rp . "$TMPDIR/copy"; cd "$TMPDIR/copy"; `+script, want...)
	u.write(script, want...)
}

func TestWorkMake(t *testing.T) {
	u := workSetup(t, "gcc", "make")
	u.files("a.c", "#include <stdio.h>\nint main(void) { printf(\"sum %d\", 40 + 2); }\n",
		"Makefile", "a: a.o\n\tar rcs liba.a a.o\n\tgcc -o a liba.a\n")
	u.both("make -j2 CC=gcc; ./a; make -q", "sum 42")
}

func TestWorkTar(t *testing.T) {
	u := workSetup(t, "tar", "gzip")
	u.files("d/e/f", "text")
	u.bare("ln -s e/f d/link; chmod 750 d/e/f; touch -t 200102030405 d/e/f")
	u.both("ln d/e/f d/hard; tar czf d.tgz d; mkdir out; tar xzf d.tgz -C out; cat out/d/link; stat -c ' %a %h %y' out/d/hard",
		"text 750 2 2001-02-03")
}

func TestWorkSQLite(t *testing.T) {
	u := workSetup(t, "sqlite3")
	u.both(`sqlite3 db 'create table t(n); pragma journal_mode=wal; insert into t values (40), (2); vacuum'
		sqlite3 db 'pragma journal_mode=delete; select sum(n) from t'`, "42")
	u.read("sqlite3 db 'select sum(n) from t'", "42")
}

func TestWorkPython(t *testing.T) {
	u := workSetup(t, "python3", "pytest")
	u.files("calc.py", "def double(n):\n    return 2 * n\n", "test_calc.py", `
from concurrent.futures import ProcessPoolExecutor
from calc import double

def test_pool(tmp_path):
    (tmp_path / "f").write_text("x")
    with ProcessPoolExecutor(2) as pool:
        assert list(pool.map(double, [1, 2])) == [2, 4]
`)
	const pytest = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q -W error::pytest.PytestCacheWarning"
	u.read(pytest, "1 passed")
	u.read("python3 -v -c 'import calc'", ".pyc matches "+u.project+"/calc.py")
	u.write(pytest+"; python3 -m venv --without-pip .venv", "1 passed")
	u.read(". .venv/bin/activate; python -c 'import sys; print(sys.prefix)'", u.project+"/.venv")
}
