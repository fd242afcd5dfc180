package host

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestGitPointerMustPointBack(t *testing.T) {
	const worktree, module = "src/main/.git/worktrees/w", "src/main/.git/modules/m"
	for name, c := range map[string]struct{ files, want []string }{
		"worktree": {[]string{"src/project/.git: gitdir: ~/" + worktree + "\n", worktree + "/gitdir: ~/src/project/.git\n"},
			[]string{worktree, "src/main/.git"}},
		"relative worktree": {[]string{"src/project/.git: gitdir: ../main/.git/worktrees/w\r\n", worktree + "/gitdir: ../../../../project/.git\n"},
			[]string{worktree, "src/main/.git"}},
		"submodule": {[]string{"src/project/.git: gitdir: ~/" + module, module + "/config: [core]\n\tworktree = ../../../../project\n"},
			[]string{module}},
		"another's worktree":  {files: []string{"src/project/.git: gitdir: ~/" + worktree, worktree + "/gitdir: ~/src/main/.git"}},
		"another's submodule": {files: []string{"src/project/.git: gitdir: ~/" + module, module + "/config: [core]\nworktree = ~/src/main"}},
		"another's clone":     {files: []string{"src/project/.git: gitdir: ~/src/main/.git"}},
		"link":                {files: []string{"src/project/.git -> ~/src/main/.git"}},
		"forged inside": {files: []string{"src/project/.git: gitdir: g/worktrees/w", "src/project/g/worktrees/w/HEAD",
			"src/project/g/worktrees/w/gitdir: ~/src/project/.git", "src/project/g/worktrees/w/commondir: ~/src/main/.git"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "src/main/.git/HEAD", "src/main/.git/objects/x", worktree+"/HEAD", module+"/HEAD", module+"/objects/x")
			m.add(c.files...)
			var got []string
			for _, dir := range m.find().GitDirs {
				got = append(got, strings.TrimPrefix(dir, m.home+"/"))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("GitDirs = %q, want %q", got, c.want)
			}
		})
	}
}

func TestGitPointerThatIsAFIFO(t *testing.T) {
	m := newMachine(t)
	must(t, syscall.Mkfifo(m.home+"/src/project/.git", 0o600))
	if dirs := m.find().GitDirs; dirs != nil {
		t.Errorf("GitDirs = %q", dirs)
	}
}

func TestOnlyIdentityAndIgnoresAreCopied(t *testing.T) {
	const config = `# [user] name = Wrong
[alias]
	odd = !grep '\d[' | \
	  sort
	flag
[User] Name = "Ada \"A\" L" ; a comment
	email = private@example.com
[http "https://example.com"]
	extraHeader = Authorization:hunter2
[core]
	excludesFile = ~/ignored
[includeIf "gitdir:~/src/"]
	path = work
[includeIf "gitdir:~/elsewhere/"]
	path = other
[include]
	path = ~/src/project/identity
`
	for name, text := range map[string]string{"plain": config, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(config, "\n", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "ignored: *.swp", "work: [user]\nemail=work@example.com",
				"other: [user]\nemail=other@example.com", "src/project/identity: [user]\nname=Planted")
			must(t, os.WriteFile(m.home+"/.gitconfig", []byte(text), 0o600))
			h, d := m.find(), newDirs(t)
			prepare(t, h, d, true)
			want := "[safe]\n\tdirectory = *\n[user]\n\tname = \"Ada \\\"A\\\" L\"\n\temail = \"work@example.com\"\n"
			if got := readFile(d.Home + "/.gitconfig"); got != want {
				t.Errorf("configuration:\n%s\nwant:\n%s", got, want)
			}
			if got := readFile(d.Home + "/.config/git/ignore"); got != "*.swp" {
				t.Errorf("ignore file = %q", got)
			}
			m.want(h, false, ".gitconfig", "work")
		})
	}
}

func TestIncludeLoopEnds(t *testing.T) {
	m := newMachine(t, ".gitconfig: [include]\npath=.gitconfig\npath=.gitconfig\n[user]\nname=Ada")
	if got := m.find().git.name; got != "Ada" {
		t.Errorf("name = %q", got)
	}
}
