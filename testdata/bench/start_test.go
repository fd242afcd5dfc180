package bench

import (
	"os/exec"
	"path/filepath"
	"testing"
)

var bubblewrap = []string{"bwrap", "--ro-bind", "/", "/", "--unshare-all", "/bin/true"}

func TestCall(t *testing.T) {
	const work, batch = "a shell call of true", 50
	p := newProject(t)
	ours := p.call(batch, shell("true", false))
	if r := (row{work, "bubblewrap", 0.5}); !r.lacks("bwrap") {
		r.compare(9, ours, mean(batch, p.process(bubblewrap...)))
	}
	row{work, "bare /bin/true", 0}.compare(5, ours, mean(batch, p.process("/bin/true")))
	// A plain command starts without a shell, and the semicolon calls for one.
	const script = "true;"
	inShell := p.call(batch, shell(script, false))
	if r := (row{"the same where it needs bash", "bubblewrap", 0}); !r.lacks("bwrap") {
		r.compare(9, inShell, mean(batch, p.process(bubblewrap...)))
	}
	row{"the same where it needs bash", "bare bash", 0}.compare(5, inShell, mean(batch, p.process("bash", "-c", script)))
}

func TestExec(t *testing.T) {
	const work, pairs = "cordon exec -- /bin/true", 31
	p := newProject(t)
	ours := p.process(*cordon, "exec", "--", "/bin/true")
	if r := (row{work, "codex sandbox", 0.6}); !r.lacks(*codex) {
		r.compare(pairs, ours, p.process(*codex, "sandbox", "--", "/bin/true"))
	}
	if native := nativeCodex(); native != "" {
		row{work, "the same without Node", 0}.compare(pairs, ours, p.process(native, "sandbox", "--", "/bin/true"))
	}
	if r := (row{work, "bubblewrap", 0}); !r.lacks("bwrap") {
		r.compare(pairs, ours, p.process(bubblewrap...))
	}
}

// nativeCodex finds the program that npm's script starts, in a local or a global install.
func nativeCodex() string {
	script, _ := exec.LookPath(*codex)
	script, _ = filepath.EvalSymlinks(script)
	for _, packages := range []string{"../../..", "../../node_modules/@openai"} {
		if found, _ := filepath.Glob(filepath.Join(script, packages, "codex-linux-*/vendor/*/bin/codex")); len(found) > 0 {
			return found[0]
		}
	}
	return ""
}
