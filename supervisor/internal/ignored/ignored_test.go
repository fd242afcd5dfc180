package ignored

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const fixture = `mkdir -p build/deep src/gen src/build docs/keep logs; printf '%s\n' /build '*.log' '!keep.log' 'docs/*' '!docs/keep' 'logs/' '!logs/a' > .gitignore
	printf 'gen/\r\n!b.log\r\n' > src/.gitignore; info=$(git rev-parse --git-path info); mkdir -p $info; echo '*.tmp' > $info/exclude
	for d in . build build/deep src src/gen src/build docs docs/keep logs; do touch $d/a $d/a.log $d/b.log $d/keep.log $d/a.tmp $d/a.swp; done
	git add .; git add -f build/deep/a src/a.log; git -c user.name=t -c user.email=t@t commit -qm first
	`

const excludes = "*.swp\n"

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}, t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return string(out)
}

// repository makes the fixture, and runs a script in it.
func repository(t *testing.T, options, script string) string {
	dir := filepath.Join(t.TempDir(), "work")
	shell(t, filepath.Dir(dir), "printf '"+excludes+"' > excludes; git init -q --template= "+options+" work; cd work; git config core.excludesFile $PWD/../excludes; "+fixture+script)
	return dir
}

func ignoredFiles(t *testing.T, root string) (found []string) {
	tree := New(root, excludes)
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && tree.Top(path, false) != "" {
			found = append(found, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(found)
	return found
}

func TestIgnoredFilesAreThoseThatGitLists(t *testing.T) {
	const list = "git -c core.excludesFile=$TOP/../excludes ls-files --others --ignored --exclude-standard"
	for name, c := range map[string]struct{ options, script, within, nested string }{
		"plain":           {},
		"sha256":          {options: "--object-format=sha256"},
		"version 4":       {script: "git update-index --index-version 4"},
		"no index":        {script: "rm .git/index"},
		"separate folder": {options: "--separate-git-dir=store"},
		"worktree":        {script: "git worktree add -q ../other; cd ../other; touch a.tmp new.log build/deep/new", within: "../other"},
		"nested":          {script: "git init -q --template= inner; cd inner; echo '*.o' > .gitignore; touch a.log a.tmp a.swp a.o b.o; git add -f b.o", nested: "inner"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top := repository(t, c.options, c.script)
			root, script := filepath.Join(top, c.within), "TOP="+top+"; "+list
			if c.nested != "" {
				script += "; cd " + c.nested + "; " + list + " | sed s,^," + c.nested + "/,"
			}
			want := strings.Fields(shell(t, root, script))
			if slices.Sort(want); len(want) == 0 || !slices.Equal(ignoredFiles(t, root), want) {
				t.Errorf("got %q, want %q", ignoredFiles(t, root), want)
			}
		})
	}
}

func TestWhatMayBeTrackedIsNotIgnored(t *testing.T) {
	for _, script := range []string{
		"git update-index --split-index", "echo damaged > .git/index",
		"git sparse-checkout set --cone --sparse-index docs 2>&1; mkdir -p src; touch src/a.log",
	} {
		tree := New(repository(t, "", script), excludes)
		for _, path := range []string{"src/a.log", "build/deep/a"} {
			if top := tree.Top(path, false); top != "" || !tree.MayBeTracked(path) {
				t.Errorf("%s: %s is taken for ignored, under %q", script, path, top)
			}
		}
	}
}

func TestTopFollowsWhatItIsToldOf(t *testing.T) {
	root := repository(t, "", "")
	tree := New(root, excludes)
	expect := func(path string, dir bool, want string) {
		t.Helper()
		if got := tree.Top(path, dir); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	expect("build/deep/new/file", false, "build")
	expect("src/gen", true, "src/gen")
	expect("src/gen", false, "")
	expect(".git/a.log", false, "")
	expect("a.log", false, "a.log")
	shell(t, root, "git add -f a.log")
	tree.Notice(".git/index")
	expect("a.log", false, "")
	shell(t, root, "rm .gitignore; ln -s src/.gitignore .gitignore")
	tree.Notice(".gitignore")
	expect("build/deep/new/file", false, "")
	expect("gen", true, "") // Git follows no link to an ignore file.
}
