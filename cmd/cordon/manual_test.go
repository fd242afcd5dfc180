package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	p := newProject(t, "")
	page := p.output("man")
	var visit func(path []string, c *cli.Command)
	visit = func(path []string, c *cli.Command) {
		name := strings.Join(append([]string{"cordon"}, path...), " ")
		_, examples, _ := strings.Cut(p.output(append(path, "--help")...), "\nEXAMPLES:\n")
		if !strings.Contains(examples, name) {
			t.Errorf("%s --help has no example of it", name)
		}
		if len(path) > 0 && !strings.Contains(page, "\n.SS "+name+"\n") {
			t.Errorf("the man page lacks %s", name)
		}
		for line := range strings.Lines(examples) {
			rest, ours := strings.CutPrefix(strings.TrimSpace(line), name+" ")
			words := strings.Fields(rest)
			if !ours || c.Command(words[0]) != nil {
				continue
			}
			for _, word := range words {
				if strings.HasPrefix(word, "--") && word != "--" && findFlag(c, word) == nil {
					t.Errorf("%s has no flag %s", name, word)
				}
			}
		}
		for _, sub := range c.Subcommands {
			visit(append(path[:len(path):len(path)], sub.Name), sub)
		}
	}
	app := newApp()
	visit(nil, &cli.Command{Flags: app.Command(uiName).Flags, Subcommands: app.Commands})
}

func TestCompletion(t *testing.T) {
	p := newProject(t, "")
	for typed, want := range map[string]string{
		"tr":                  "trace",
		"--ver":               "--version",
		"--mode a":            "ask accept-edits auto",
		"help un":             "undo",
		"trace s":             "show secrets",
		"undo 3f2a --dr":      "--dry-run",
		"run --mode=p":        "--mode=plan",
		"run --mode = p":      "plan",
		"run --web =":         "on off",
		"completion ":         "bash zsh fish",
		"exec -- ls --":       "",
		"mcp --dir ":          "",
		"trace cost --by day": "day",
	} {
		script := `source <("$0" completion bash); COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _cordon "$0"; echo "${COMPREPLY[*]}"`
		out, err := exec.Command("bash", append([]string{"-c", script, binary}, strings.Split(typed, " ")...)...).CombinedOutput()
		p.check(err)
		if got := strings.TrimSpace(string(out)); got != want {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}

func TestInstallAndUninstall(t *testing.T) {
	p := newProject(t, "")
	run := func(target string) {
		cmd := exec.Command("make", "-C", "../..", target, "DESTDIR="+p.home, "PREFIX=/my tools")
		cmd.Env = append(os.Environ(), "GOFLAGS=-buildvcs=false")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("make %s: %v\n%s", target, err, out)
		}
	}
	run("install")
	prefix := filepath.Join(p.home, "my tools")
	out, err := exec.Command(filepath.Join(prefix, "bin/cordon"), "--version").Output()
	p.check(err)
	p.match(string(out), `^cordon version \S+\n$`)
	for _, name := range []string{"man/man1/cordon.1", "bash-completion/completions/cordon", "zsh/site-functions/_cordon", "fish/vendor_completions.d/cordon.fish", "doc/cordon/docs/cli.md", "cordon/cordon.apparmor"} {
		if countMatches(filepath.Join(prefix, "share", name), "cordon") == 0 {
			t.Errorf("%s is missing or empty", name)
		}
	}
	run("uninstall")
	if left, err := exec.Command("find", prefix, "-type", "f").Output(); err != nil || len(left) > 0 {
		t.Errorf("uninstall left %s (%v)", left, err)
	}
}
