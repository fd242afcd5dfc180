package bench

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/undo"
)

const secret = "not-a-real-token-0123456789"

func projectOf(t *testing.T, files int) *project {
	p := newProject(t)
	for i := range files {
		p.write(nameOf(i), "")
	}
	p.write("part7/.env", "API_TOKEN="+secret+"\n")
	return p
}

func TestScale(t *testing.T) {
	small, large := projectOf(t, 10_000), projectOf(t, 100_000)
	syscall.Sync()
	if r := (row{"secrets in 100,000 files", "rg --files --no-ignore", 1.5}); !r.lacks("rg") {
		r.compare(15, large.searchSecrets, func() time.Duration {
			// With no pipe to fill, ripgrep is at its fastest.
			cmd, started := large.command("rg", "--files", "--no-ignore"), time.Now()
			must(t, cmd.Run())
			return time.Since(started)
		})
	}
	call := shell("true", false)
	row{"a later call in 100,000 files", "10,000 files", 1.5}.compare(7, large.call(100, call), small.call(100, call))
	row{"the same for an undo in a session", "10,000 files", 1.5}.compare(7, large.undoTen(undoInSession), small.undoTen(undoInSession))
	row{"the same for cordon undo", "10,000 files", 1.5}.compare(7, large.undoTen(undoByCommand), small.undoTen(undoByCommand))
}

func (p *project) searchSecrets() time.Duration {
	workspace, err := sandbox.OpenWorkspace(p.dir)
	must(p.T, err)
	started := time.Now()
	files, err := workspace.SecretFiles()
	took := time.Since(started)
	if err != nil || !slices.Contains(files["part7/.env"], secret) {
		p.Fatalf("the secret was not found: %v, %v", files, err)
	}
	return took
}

// undoTen has a run change ten files, and times undo on that run.
func (p *project) undoTen(undo func(*project, string) time.Duration) func() time.Duration {
	return func() time.Duration {
		change, _ := p.calls(1, shell("for i in {0..9}; do echo changed > part0/package0/file$i.go; done", true))
		took := undo(p, change.Run)
		for i := range 10 {
			if data, err := os.ReadFile(filepath.Join(p.dir, nameOf(i))); err != nil || len(data) > 0 {
				p.Fatalf("%s was not restored: %q, %v", nameOf(i), data, err)
			}
		}
		return took
	}
}

func undoByCommand(p *project, run string) time.Duration { return p.process(*cordon, "undo", run)() }

// undoInSession undoes as the terminal UI does, in a session that has just run something.
func undoInSession(p *project, run string) time.Duration {
	found, err := supervisor.FindProject(p.dir, p.home)
	must(p.T, err)
	session, err := supervisor.NewSession(supervisor.Options{Project: found, Sandbox: supervisor.Sandbox{Backend: sandbox.Landlock}})
	must(p.T, err)
	_, err = session.Exec(p.Context(), supervisor.Exec{Args: []string{"/bin/true"}})
	must(p.T, err)
	started := time.Now()
	_, err = undo.Undo(p.Context(), session, run, undo.Options{})
	must(p.T, err)
	return time.Since(started)
}
