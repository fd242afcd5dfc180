package files

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestListings(t *testing.T) {
	outside := newFolder(t, "f.go", "x")
	d := newFolder(t, "a.go", "x", "a/b/c.go", "x", "odd\nname", "x", ".git/HEAD", "x", ".env", "x", "bin", "x\x00")
	must(t, os.Symlink(string(outside), d.at("out")))
	must(t, os.Symlink(outside.at("f.go"), d.at("a/link")))
	must(t, unix.Mkfifo(d.at("pipe"), 0o600))
	must(t, unix.Mkfifo(d.at("a/.gitignore"), 0o600))
	d.gives(t, op{Tool: "list_dir"}, ".env\na.go\na/\nbin\n\"odd\\nname\"\nout -> "+string(outside)+"\npipe (special file)\n")
	d.says(t, op{Tool: "list_tree"}, false, "  b/\n    c.go\n")
	d.gives(t, op{Tool: "glob", Pattern: "**/*.{go,c}"}, "a.go\na/b/c.go\n")
	d.gives(t, op{Tool: "glob", Pattern: "./*.go"}, "a.go\n")
	d.gives(t, op{Tool: "glob", Pattern: d.at("a/*") + "/"}, "a/b/\n")
	d.gives(t, op{Tool: "grep", Pattern: "x"}, "a.go:1:x\na/b/c.go:1:x\nbin: binary file matches\n\"odd\\nname\":1:x\n[skipped 1 secret or denied file]\n")
}

func TestIgnoreLevels(t *testing.T) {
	d := newFolder(t, ".gitignore", "*.log\nbuild/\n", ".ignore", "!keep.log\nmore\n", "a/x.log", "", "a/keep.log", "", "a/more", "",
		"build/x.log", "", "sub/.git", "gitdir: ../.git/worktrees/w\n", "sub/x.log", "", "sub/local", "",
		".git/worktrees/w/commondir", "../..\n", ".git/info/exclude", "local\n")
	d.gives(t, op{Tool: "list_dir", Path: "a"}, "keep.log\n")
	d.gives(t, op{Tool: "list_dir", Path: "build"}, "x.log\n")
	d.gives(t, op{Tool: "list_dir", Path: "sub"}, "x.log\n")
	d.says(t, op{Tool: "glob", Pattern: "**/more"}, false, "ignore files hide")
}

func TestIgnoresAgreeWithGit(t *testing.T) {
	patterns := strings.Split(`a|b|/a|a/|a/b|a/*|a/**|a/**/|**/b|**/b/|a/**/f|**|*|*/|/*|*.c|x.?|[a-b]|[!a]|[^f]|[]a]|[[:upper:]]*|[a|f  |s\ |\#h|#h|\!n|`+
		`?|??|é|a**|**/a/**|b/f|/|a//b|f\|{a,b}|***/f|*/f| f|X.C`, "|")
	var files []string
	for _, dir := range []string{"", "a/", "b/", "a/a/", "a/b/", "a/b/a/", "b/b/"} {
		for _, name := range []string{"f", "x.c", "X.C", "s ", "#h", "!n", "é"} {
			files = append(files, dir+name, "")
		}
	}
	d := newFolder(t, files...)
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Env = string(d), []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		must(t, err)
		return string(out)
	}
	git("init", "-q")
	must(t, os.MkdirAll(d.at(".git/info"), 0o700))
	rng := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	for range 300 {
		var texts []string
		for _, name := range []string{".git/info/exclude", ".gitignore", "a/.gitignore"} {
			text := pick("", bom)
			for range rng.IntN(4) {
				text += pick("", "", "!") + pick(patterns...) + pick("\n", "\r\n", "\n\n")
			}
			texts = append(texts, text)
			must(t, os.WriteFile(d.at(name), []byte(text), 0o600))
		}
		var want []string
		for name := range strings.FieldsFuncSeq(git("ls-files", "-oz", "--exclude-standard"), func(r rune) bool { return r == 0 }) {
			want = append(want, quote(name))
		}
		got := slices.DeleteFunc(strings.Split(d.do(t, op{Tool: "glob", Pattern: "**"}).Text, "\n"), func(s string) bool { return s == "" || s[0] == '[' })
		if !slices.Equal(got, want) {
			t.Fatalf("rules %q:\n got %q\nwant %q", texts, got, want)
		}
	}
}
