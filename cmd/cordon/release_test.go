package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// releasedProject unpacks a project and the records that a release kept of it. testdata/release/make.sh
// tells what happened there.
func releasedProject(t *testing.T, release string) project {
	t.Parallel()
	top, err := filepath.EvalSymlinks(t.TempDir())
	p := project{t, top, filepath.Join(top, "home")}
	p.check(err)
	sample, err := os.ReadFile("../../testdata/release/" + release + ".tar.gz")
	p.check(err)
	p.check(os.WriteFile(filepath.Join(top, "sample.tar.gz"), sample, 0o600))
	// The release named a project's records after its path, which differs here.
	id := sha256.Sum256([]byte(top + "/work"))
	p.user(fmt.Sprintf("tar -xpof sample.tar.gz; mv model.yaml work; mv home/projects/* home/projects/%x", id[:12]))
	p.dir = filepath.Join(top, "work")
	return p
}

func TestRecordsOfTheReleaseOpen(t *testing.T) {
	p := releasedProject(t, "9f100d5")
	p.match(p.output("runs"), `^RUN.*\n.* exec +done .*git commit.*\n.* exec +done .*\n.* undo +done .*\n`+
		`.* orchestrator +done .*tidy\n\w+ +\w+ +general +done .*generate\n.* general +stopped .*hang\n$`)
	p.match(p.output("sessions"), ` orchestrator +done .* 2 .*tidy\n`, ` general +stopped .*hang\n`)
	tidy, killed := p.lastRun("orchestrator", ""), p.lastRun("general", "hang")
	p.expect(0, "trace", "verify", tidy)
	p.match(p.expect(1, "trace", "verify"), killed+`.jsonl:\d+: unsealed`, `5 of 6 traces sealed.*problems: 1\n`)
	p.match(p.output("diff", p.lastRun("general", "generate")), `\n-20\n\+twenty\n`, `b/many/70\n@@.*\n\+70\n`, `\n-gone\n`, `new/a`)
	p.match(p.output("diff", killed), `\n\+finished\n`, `\n\+half\n`)
}

func TestRunsOfTheReleaseUndoAndRedo(t *testing.T) {
	for name, c := range map[string]struct {
		agent, task string
		flags       []string
		// undone is a script that succeeds only where the run is undone.
		undone string
	}{
		"subagent": {"general", "generate", nil, `[ "$(head -1 list) $(tail -1 list) $(cat gone) $(cat old/a)" = "ten 20 gone old/a" ]
			[ ! -x tool ]; [ ! -e many ]; [ ! -e new ]; [ ! -L link ]`},
		"parent": {"orchestrator", "", nil, `[ "$(head -1 list) $(tail -1 list)" = "10 twenty" ]; [ ! -e summary ]`},
		"commit": {"exec", "git commit", nil, `[ "$(cat committed)" = committed ]; git fsck; git log | grep second`},
		"killed": {"general", "hang", []string{"--uncertain"}, `[ ! -e finished ]; [ ! -e half ]`},
	} {
		t.Run(name, func(t *testing.T) {
			p := releasedProject(t, "9f100d5")
			run, done := p.lastRun(c.agent, c.task), p.tree()
			p.expect(0, append([]string{"undo", run}, c.flags...)...)
			p.user(c.undone)
			p.expect(0, "redo", run)
			p.expectTree(done, "after redo")
		})
	}
	t.Run("undone by the release", func(t *testing.T) {
		p := releasedProject(t, "9f100d5")
		run, undone := p.lastRun("exec", "undone"), p.tree()
		p.expect(0, "redo", run)
		p.match(p.read("undone"), "^undone\nmore\n$")
		p.expect(0, "undo", run)
		p.expectTree(undone, "after undo")
	})
}

func TestSessionsOfTheReleaseResume(t *testing.T) {
	p := releasedProject(t, "9f100d5")
	// The script answers by the number of replies so far, so these need the whole conversation.
	p.match(p.output("run", "--resume"), "^revived\n$")
	p.match(p.output("run", "--resume", "11f205f7c6b9a21a", "go on"), `(?s)^resumed with .*kept`)
	p.expect(0, "trace", "verify", "11f205f7c6b9a21a")
}
