package host

import (
	"fmt"
	"os"
	"os/exec"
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

// Real git is the judge of each text, and of what is written back.
func TestGitConfigIsReadAsGitReadsIt(t *testing.T) {
	list := func(text string) (string, error) {
		git := exec.Command("git", "config", "--file", "-", "--list", "-z")
		git.Dir, git.Stdin = "/", strings.NewReader(text)
		out, err := git.Output()
		return string(out), err
	}
	for _, text := range []string{
		"# [user] name = Wrong\n[User] Name = \"Ada \\\"A\\\" L\" ; a comment\n\temail=a@b # c",
		"[commit]\r\n\tgpgSign\r\n\r\n[core]\r\nautocrlf =\r\neol = \" lf \"\r\n",
		"[filter \"a.B \\\"c\\\\ \\d]\"]\nclean = sed 's/a  b/\\\\n/' \\\n  | cat\\t\\b\\n\nx-1 = \"#;\"  \"\"",
		"[Filter.Old]\nclean = é\\", "[a][b]c=d", "",
		"[a]\nb = \\d", "[a]\nb = \"c\n", "[a\nb=c", "[a \"b]\nc=d", "[a\"b\"]\nc=d", "[a]\nb c", "[a]\n1b=c", "[a]\n=c", "[]\na=b", "[a \"b\\",
	} {
		settings, badLine := parseGitConfig(text)
		want, err := list(text)
		if (err != nil) != (badLine > 0) {
			t.Errorf("%q: bad line %d, and git says %v", text, badLine, err)
		}
		written := ""
		for _, s := range settings {
			written += s.String()
		}
		if got, _ := list(written); err == nil && got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestGitCredentialsStayOutside(t *testing.T) {
	const config = `[user]
	name = Ada
	signingKey = hunter2
[http "https://example.com"]
	extraHeader = Authorization:hunter2
[url "https://hunter2@example.com/"]
	insteadOf = x:
[alias]
	up = push hunter2
[hooks]
	apiToken = hunter2
	chat = https://example.com/services/hunter2
[github]
	oauth-token = hunter2
[jira]
	cookie = hunter2
	auth = ada:hunter2
	command = jira --password hunter2
[slack]
	hook = https://example.com/services/hunter2
	bot = x9Qz7hunter2Lk4Vb8
[sendemail]
	smtpServerOption = hunter2
[secrets]
	providers = git secrets --aws-provider
	patterns = (A3T[A-Z0-9]|AKIA|AGPA|AIDA)[A-Z0-9]{16}
	patterns = (SECRET|secret)_?(KEY|key)=[A-Za-z0-9/+=]{40}
[trailer "sign"]
	key = Signed-off-by
[filter "b"]
	clean = crypt x9Qz7hunter2Lk4Vb8Nw3Rt6Yp
[filter "a"]
	clean = crypt --password hunter2
	smudge = API_KEY=hunter2 crypt
	process = openssl enc -k hunter2
[filter "redact"]
	clean = sed 's/password=.*/password=kept/' --key ~/kept
[includeIf "onbranch:x"]
	path = more
`
	for name, text := range map[string]string{"plain": config, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(config, "\n", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "more: [lfs]\nurl=https://a:hunter2@example.com\n[user]\nemail=work@example.com",
				"hooks/pre-commit*", "hooks/system: [core]\nhooksPath=~/hooks\n[http]\nextraHeader=hunter2")
			must(t, os.WriteFile(m.home+"/.gitconfig", []byte(text), 0o600))
			h, d := m.find("GIT_CONFIG_SYSTEM=~/hooks/system"), newDirs(t)
			seen := fmt.Sprint(prepare(t, h, d, true), h.gitFiles(d, true))
			for word, want := range map[string]bool{
				"hunter2": false, "Ada": true, "Signed-off-by": true, "work@example.com": true, "password=kept": true,
				"--aws-provider": true, "AKIA|": true, "{40}": true,
			} {
				if strings.Contains(seen, word) != want {
					t.Errorf("%s should be there: %v\n%s", word, want, seen)
				}
			}
			m.want(h, false, ".gitconfig", "more", "hooks/system")
			m.want(h, true, "hooks/pre-commit")
		})
	}
}

func TestGitSettingsInTheWorkspaceOpenNothing(t *testing.T) {
	const names = "[core]\nhooksPath=~/private\nexcludesFile=~/private/notes\n[filter \"f\"]\nclean=~/private/tool"
	for _, files := range [][]string{{".gitconfig -> src/project/dotfile", "src/project/dotfile: " + names}, {"src/project/.git/config: " + names}} {
		m := newMachine(t, append(files, "private/notes: hunter2", "private/tool*")...)
		h := m.find()
		m.want(h, false, "private/notes", "private/tool")
		if seen := fmt.Sprint(h.gitFiles(newDirs(t), true)); strings.Contains(seen, "hunter2") || !strings.Contains(seen, "--allow-read") {
			t.Errorf("the sandbox gets %s", seen)
		}
	}
}

func TestAnIgnoreFileInTheWorkspaceIsNotCopied(t *testing.T) {
	m := newMachine(t, ".gitconfig: [core]\nexcludesFile=~/src/project/ignore", "src/project/ignore -> ~/private", "private: hunter2")
	if text := m.find().GitIgnores(); text != "" {
		t.Errorf("the sandbox gets %q", text)
	}
}

func TestAReaderCanLookWhereAnImageLacksAFilter(t *testing.T) {
	m := newMachine(t, ".gitconfig: [filter \"f\"]\nprocess=absent\nclean=absent\nrequired", "src/project/.gitattributes: * filter=f")
	for _, write := range []bool{false, true} {
		git := exec.Command("sh", "-c", "git init -q && git hash-object README")
		env, err := m.find().InImage(nil).Prepare(newDirs(t), write)
		must(t, err)
		git.Dir, git.Env = m.home+"/src/project", env
		if out, err := git.CombinedOutput(); (err != nil) != write {
			t.Errorf("write %v: %v\n%s", write, err, out)
		}
	}
}

func TestIncludeLoopEnds(t *testing.T) {
	m := newMachine(t, ".gitconfig: [include]\npath=.gitconfig\npath=.gitconfig\n[user]\nname=Ada")
	if got := m.find().git.broken; !strings.Contains(got, "too deeply") {
		t.Errorf("broken = %q", got)
	}
}
