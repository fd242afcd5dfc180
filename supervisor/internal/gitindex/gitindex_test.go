package gitindex

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The long name does not fit into an entry's length, and takes two bytes to drop in version 4.
const fixture = `mkdir -p a/b c; for f in a/b/one a/b/two a/three c/four 'sp ace' "$(printf 'caf\351')"; do echo "$f" > "$f"; done
	chmod +x a/three; ln -s a link; git add .; git -c user.name=t -c user.email=t@t commit -qm first
	`

const longName = `git update-index --add --cacheinfo 100644,$(git rev-parse :a/three),a/$(seq -s / 1500); `

func shell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}, t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return string(out)
}

// indexAfter returns the index that a script leaves in a new repository, and git's list of it.
func indexAfter(t testing.TB, format, script string) (data []byte, listed string) {
	dir := t.TempDir()
	shell(t, dir, "git init -q --template= --object-format="+format+"; "+fixture+script)
	data, err := os.ReadFile(filepath.Join(dir, ".git", "index"))
	if err != nil {
		t.Fatal(err)
	}
	return data, shell(t, dir, "git ls-files -z --stage --sparse")
}

func TestParseAgreesWithGit(t *testing.T) {
	for _, c := range []struct {
		name    string
		version byte
		script  string
	}{
		{"plain", 2, longName},
		{"empty", 2, "git read-tree --empty"},
		{"marks", 3, "touch new; git add -N new; git update-index --skip-worktree c/four"},
		{"compressed", 4, longName + "git update-index --skip-worktree c/four; git update-index --index-version 4"},
		{"extensions", 2, "git config index.threads 2; git update-index --untracked-cache; git status"},
		{"conflict", 2, `for n in 1 2 3; do printf '100644 %s %d\tboth\n' $(git rev-parse :c/four) $n; done | git update-index --index-info`},
		{"submodule", 2, "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub"},
		{"sparse", 3, "git sparse-checkout set --cone --sparse-index c"},
	} {
		for _, format := range []string{"sha1", "sha256"} {
			t.Run(c.name+"/"+format, func(t *testing.T) {
				t.Parallel()
				data, want := indexAfter(t, format, c.script)
				entries, err := Parse(data)
				var got strings.Builder
				for _, e := range entries {
					fmt.Fprintf(&got, "%06o %x %d\t%s\x00", e.Mode, e.ID, e.Flags>>12&3, e.Path)
				}
				if err != nil || got.String() != want || data[7] != c.version {
					t.Errorf("version %d gave %.999q, %v; want %.999q", data[7], &got, err, want)
				}
			})
		}
	}
}

func TestAPartOfAnIndexIsUnknown(t *testing.T) {
	for _, script := range []string{"git update-index --split-index", "git update-index --split-index; touch new; git add new"} {
		split, _ := indexAfter(t, "sha1", script)
		if entries, err := Parse(split); !errors.Is(err, ErrUnknown) {
			t.Errorf("%s: got %v, %v", script, entries, err)
		}
	}
	data, listed := indexAfter(t, "sha1", "")
	for size := range data {
		if entries, err := Parse(data[:size]); err == nil && len(entries) != strings.Count(listed, "\x00") {
			t.Errorf("%d bytes gave %v", size, entries)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, script := range []string{"", "git update-index --skip-worktree c/four; git update-index --index-version 4"} {
		data, _ := indexAfter(f, "sha1", script)
		f.Add(data)
	}
	f.Add([]byte("DIRC\x00\x00\x00\x04\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := Parse(data)
		if err != nil && entries != nil || len(entries) > len(data)/statSize {
			t.Errorf("got %d entries, %v", len(entries), err)
		}
		for _, e := range entries {
			if e.Path == "" || strings.Contains(e.Path, "\x00") || len(e.ID) != 20 && len(e.ID) != 32 {
				t.Errorf("got %+v", e)
			}
		}
	})
}
