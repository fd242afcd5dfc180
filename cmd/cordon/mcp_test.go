package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// peers returns the folder of the MCP implementations that are not ours.
func peers(t *testing.T) string {
	dir, _ := filepath.Abs("../../testdata/mcp")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		skipOutsideCI(t, "run `make peers` for the MCP reference servers and client")
	}
	return dir
}

// onEachBackend gives a test a project, and the means to run the program there.
func onEachBackend(t *testing.T, test func(p project, cordon func(...string) *exec.Cmd)) {
	t.Parallel()
	for _, backend := range []string{"landlock", "docker"} {
		t.Run(backend, func(t *testing.T) {
			p, engine := newProject(t, ""), noEngine(t.TempDir())
			if backend == "docker" {
				engine = sharedEngine(t).variable()
			}
			test(p, func(args ...string) *exec.Cmd {
				cmd := p.command(args...)
				cmd.Env = append(cmd.Env, engine, "CORDON_SANDBOX="+backend, "GRANTED=granted-value-1", "OTHER=other-value-2")
				return cmd
			})
		})
	}
}

func (p project) save(dir, name, text string) string {
	p.t.Helper()
	p.check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	return filepath.Join(dir, name)
}

// fromOutside has the TypeScript client start cmd and make calls.
func (p project) fromOutside(cmd *exec.Cmd, calls string) string {
	node, err := exec.LookPath("node")
	p.check(err)
	cmd.Path, cmd.Args = node, append([]string{node, peers(p.t) + "/client.js", p.save(p.t.TempDir(), "calls", calls)}, cmd.Args...)
	return p.says(cmd, 0)
}

func (p project) onlyRun() string {
	var run struct{ ID, Agent, Status string }
	p.check(json.Unmarshal([]byte(p.output("runs", "--json")), &run))
	if run.Status != "done" {
		p.t.Errorf("the run is %+v", run)
	}
	return run.ID
}

func TestMCPServesReadOnlyAndTheKernelStopsAWrite(t *testing.T) {
	onEachBackend(t, func(p project, cordon func(...string) *exec.Cmd) {
		p.save(p.dir, ".env", "TOKEN=hidden-value-3\n")
		out := p.fromOutside(cordon("mcp"), `[["shell", {"command": "echo $((6*7))"}], ["shell", {"command": "touch made"}],
			["write_file", {"path": "made", "content": "x"}], ["read_file", {"path": ".env"}], ["shell", {}], ["list_dir", {"path": "."}]]`)
		p.match(out, `tools: glob grep list_dir list_tree read_file shell\n`, `shell ok: 42`, `shell failed: touch: .*(Permission denied|Read-only file system)`,
			`write_file error: .*unknown tool`, `read_file failed`, `shell failed: Refused.*command`, `list_dir ok`)
		made := filepath.Join(p.dir, "made")
		if _, err := os.Stat(made); err == nil || strings.Contains(out, "hidden-value") {
			p.t.Errorf("the write went through, or the secret came out:\n%s", out)
		}
		p.check(exec.Command("touch", made).Run()) // the control
		p.match(p.output("trace", "show", p.onlyRun()), `touch made`)
		p.output("trace", "verify")
	})
}

func TestMCPWritesAreUndoneAndACancelledCallEndsAlone(t *testing.T) {
	onEachBackend(t, func(p project, cordon func(...string) *exec.Cmd) {
		p.save(p.dir, "a", "old")
		out := p.fromOutside(cordon("mcp", "--write"), `[["edit_file", {"path": "a", "old": "old", "new": "new"}],
			["shell_bg", {"command": "until [ -e c ]; do sleep 0.05; done; echo outlasted"}],
			["shell", {"command": "echo 1 > b; sleep 600"}, "b"], ["shell", {"command": "echo 2 > c; echo {} > .mcp.json"}],
			["shell_read", {"id": "bg1", "wait": 30}]]`)
		p.match(out, `edit_file ok`, `shell error: .*abort`, `shell failed: .*\.mcp\.json`, `(?s)shell_read ok: .*outlasted`)
		p.match(p.read("a")+p.read("c")+p.read(".mcp.json"), `^new2\n$`)
		p.output("undo", p.onlyRun())
		p.match(p.read("a")+p.read("b")+p.read("c"), `^old$`)
	})
}

func TestMCPRefusesWhatItWouldIgnore(t *testing.T) {
	p := newProject(t, "")
	for args, want := range map[string]string{
		"--allow-host example.com": "add --write", "--write list": "only to serving", "serve": "unknown command",
		"trust": "no server was named", "trust --yes x": "has no server", "untrust x": "was trusted", "--dir missing": "no such file",
	} {
		p.match(p.says(p.command(append([]string{"mcp"}, strings.Fields(args)...)...), 2), want)
	}
	p.save(p.home, "config.toml", `profile = "explorer"`)
	p.match(p.says(p.command("mcp", "--write"), 2), "allows no changes")
}
