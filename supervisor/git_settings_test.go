package supervisor_test

import (
	"encoding/json"
	"strings"
	"testing"
)

// scriptWriter defines a shell function that writes a program: script PATH TEXT.
const scriptWriter = `script() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1"; }
`

func shellCall(command string) string {
	arguments, _ := json.Marshal(map[string]any{"command": command, "write": true})
	return "shell " + string(arguments)
}

// commitCalls are the two ways in which a model commits everything.
var commitCalls = []string{`git_commit {"message":"m","all":true}`, shellCall(`git add -A && git commit -m m`)}

// The user's own git makes each commit first, and the sandbox must make the same.
func TestGitCommitsAsTheUsersGitWould(t *testing.T) {
	const other = `printf '[user]\nemail=other@example.com\n' >~/other; `
	for name, c := range map[string]struct{ setup, env, want string }{
		"LFS":      {setup: `git lfs install; git lfs track '*.txt'`, want: "oid sha256:"},
		"autocrlf": {setup: `git config --global core.autocrlf input`, want: "i/lf"},
		"attributes and excludes": {setup: `mkdir -p ~/.config/git; echo '*.txt text' >~/.config/git/attributes
			echo junk >~/ignored; git config --global core.excludesFile '~/ignored'; echo x >junk`, want: "i/lf"},
		"filter in the home folder": {setup: `script ~/tools/upper 'tr a-z A-Z'; git config --global filter.up.clean '~/tools/upper'
			echo '*.txt filter=up' >~/attributes; git config --global core.attributesFile ~/attributes`, want: "TWO"},
		"hooks": {setup: `script ~/dotfiles/hook 'echo "Hook: $(basename $0)" >>"$1"'; mkdir ~/hooks; ln -s ../dotfiles/hook ~/hooks/commit-msg
			git config --global core.hooksPath '~/hooks'`, want: "Hook: commit-msg"},
		"a hook's own section": {setup: `script ~/hooks/commit-msg 'git config secrets.patterns >>"$1"'
			git config --global core.hooksPath ~/hooks; git config --global secrets.patterns 'AKIA[A-Z0-9]{16}'`, want: "AKIA["},
		"hasconfig":       {setup: other + `git config --global "includeIf.hasconfig:remote.*.url:$TOP/**.path" other`, want: "other@"},
		"onbranch":        {setup: other + `git config --global includeIf.onbranch:main.path '~/other'`, want: "other@"},
		"gitdir":          {setup: other + `git config --global includeIf.gitdir/i:WORK/.path other`, want: "other@"},
		"another gitdir":  {setup: other + `git config --global 'includeIf.gitdir:~/.path' other`, want: "ada@"},
		"repository wins": {setup: `git config --global core.autocrlf true; git config core.autocrlf false; git config user.name Local`, want: "i/crlf"},
		"author":          {setup: `git config --global author.name Author; git config --global i18n.commitEncoding latin1`, want: "encoding latin1"},
		"system":          {setup: `git config -f $TOP/system core.autocrlf true`, env: "GIT_CONFIG_SYSTEM=$TOP/system", want: "i/lf"},
		"XDG":             {setup: `mkdir $TOP/git; git config -f $TOP/git/config committer.name Xdg`, env: "XDG_CONFIG_HOME=$TOP", want: "Xdg"},
		"EMAIL":           {setup: `git config -f $TOP/global user.name Moved`, env: "GIT_CONFIG_GLOBAL=$TOP/global EMAIL=env@example.com", want: "Moved <env@"},
		"variables":       {setup: `git config user.name Local`, env: "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=user.name GIT_CONFIG_VALUE_0=Env", want: "Env <"},
		"dotfiles":        {setup: `mv ~/.gitconfig dotfile; ln -s $PWD/dotfile ~/.gitconfig`, want: "Ada <"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGitBench(t)
			g.outside(scriptWriter + c.setup + `; printf 'two\r\n' >a.txt`)
			for _, pair := range strings.Fields(c.env + " GIT_AUTHOR_DATE=2020-01-02T03:04:05+01:00 GIT_COMMITTER_DATE=2021-01-02T03:04:05Z") {
				name, value, _ := strings.Cut(strings.ReplaceAll(pair, "$TOP", g.top), "=")
				t.Setenv(name, value)
			}
			const takeBack = `git cat-file commit HEAD; git ls-files --eol; git show HEAD:a.txt; git reset -q HEAD~`
			want := g.outside(`git add -A 2>/dev/null; git commit -qm m; ` + takeBack)
			contains(t, want, c.want)
			for _, call := range commitCalls {
				if text := g.works(call); strings.Contains(text, "efused") {
					t.Errorf("%s: %s", call, text)
				}
				g.expect(takeBack, want)
			}
			g.works(`git_diff {}`, "a.txt")
		})
	}
}

func TestGitStopsWhereItCannotCommitAsTheUserWould(t *testing.T) {
	for name, c := range map[string]struct{ setup, want string }{
		"hook says no":         {`script ~/hooks/pre-commit 'cat ~/private || cat '$HOME'/private'; git config --global core.hooksPath ~/hooks`, "/private: "},
		"optional filter":      {`git config --global filter.f.clean "cat $HOME/private"; echo '*.txt filter=f' >.gitattributes`, "filter 'f' failed"},
		"literal pattern":      {`git config --global secrets.patterns x9Qz7Lk4Vb8Nw3Rt6Yp2Hs`, "secrets.patterns"},
		"hooks among keys":     {`script ~/.ssh/hooks/pre-commit true; git config --global core.hooksPath ~/.ssh/hooks`, ".ssh/hooks, which is closed"},
		"repository's hooks":   {`script ~/hooks/pre-commit true; git config core.hooksPath '~/hooks'`, "--allow-read"},
		"repository's include": {`git config -f ~/work user.name Work; git config include.path '~/work'`, "--allow-read"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGitBench(t)
			g.outside(scriptWriter + c.setup + `; echo x >~/private; echo two >a.txt`)
			for _, call := range commitCalls {
				contains(t, g.try(call).Text, c.want)
				g.expect(`git log --format=%s`, "first")
			}
			g.works(`git_status {}`, "a.txt")
			g.outside(`git commit -am control`)
		})
	}
}

func TestGitFollowsTheRepositoryToWhatTheUserOpens(t *testing.T) {
	g := newGitBench(t)
	g.outside(scriptWriter + `script ~/hooks/pre-commit 'echo the hook ran'; git config core.hooksPath '~/hooks'; echo two >a.txt`)
	g.fails(`git_push {}`, "--allow-read", "nothing was pushed")
	g.Grants.Read = []string{g.outside(`echo ~/hooks`)}
	g.works(commitCalls[0], "the hook ran")
}

func TestGitProtectsWhatOnlyTheUsersConfigurationNames(t *testing.T) {
	for _, hooks := range []string{"checks", "$PWD/checks"} {
		g := newGitBench(t)
		plant := shellCall(`mkdir -p checks; echo x >checks/pre-commit; echo '#' >>shared`)
		g.outside(`git config --global core.hooksPath ` + hooks + `; git config --global include.path $PWD/shared`)
		g.try(plant)
		g.expect(`ls; rm ~/.gitconfig`, "a.txt")
		g.works(plant) // The control.
		g.expect(`ls checks/* shared`, "checks/pre-commit\nshared")
	}
}

func TestGitSwitchIsWholeWithoutAnLFSObject(t *testing.T) {
	g := newGitBench(t)
	g.outside(`git lfs install; git switch -c big; git lfs track '*.bin'; echo big >b.bin; echo z >z.txt; git add .; git commit -m big
		git switch main; rm -r .git/lfs; git remote set-url origin http://127.0.0.1:1/x.git; git config lfs.transfer.maxretries 1`)
	g.works(`git_branch {"name":"big","switch":true}`, "b.bin")
	g.expect(`git status --short; git branch --show-current; cat z.txt`, "big\nz")
}
