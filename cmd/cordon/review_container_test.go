package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const meddlingReviewer = `{version: 1, runs: [{turns: [
  {calls: [{tool: shell, arguments: {command: "eval 'echo > made'"}}]},
  {calls: [{tool: report_findings, arguments: {findings: [{path: a.txt, line: 1, severity: high, title: Wrong word, detail: It was old.}]}}]},
  {text: done}]}]}`

func newProjectToReview(t *testing.T) project {
	p := newProject(t, meddlingReviewer)
	cmd := exec.Command("sh", "-ec", `git init -qb main; echo old >a.txt; git add .
		git -c user.name=t -c user.email=t@example.com commit -qm base; echo new >a.txt; chmod -R a+rwX .`)
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + os.Getenv("PATH")}
	p.says(cmd, 0)
	return p
}

func (p project) findsAndChangesNothing(review *exec.Cmd) {
	p.t.Helper()
	p.match(p.says(review, 1), `the sandbox refused open made`, `high: a\.txt:1: Wrong word`, `1 of 1 files? covered`)
	if _, err := os.Lstat(filepath.Join(p.dir, "made")); !os.IsNotExist(err) {
		p.t.Errorf("the reviewer's file: %v", err)
	}
}

func TestReviewUnderDocker(t *testing.T) {
	e, p := sharedEngine(t), newProjectToReview(t)
	p.findsAndChangesNothing(p.on(e, "review", "--base", "main", "--fail-on", "high"))
	p.match(p.output("trace", "show"), `sandbox: docker`)
}

func TestReviewInsideAnUnprivilegedContainer(t *testing.T) {
	e, p := sharedEngine(t), newProjectToReview(t)
	image := e.importImage(t, "/usr/bin/git", "/bin/sh", "/bin/mkdir")
	inside := func(command ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "docker", append([]string{"--host", string(e), "run", "--rm",
			"--user", fmt.Sprint(cmp.Or(os.Getuid(), 1234)), "--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--network", "none",
			"--tmpfs", "/tmp", "--env", "CORDON_HOME=/tmp/cordon", "--volume", binary + ":/cordon:ro",
			"--volume", p.dir + ":/checkout", "--workdir", "/checkout", image}, command...)...)
	}
	p.findsAndChangesNothing(inside("/cordon", "review", "--base", "main", "--fail-on", "high", "--model", "script:model.yaml"))
	p.says(inside("/bin/sh", "-c", "echo > made"), 0) // the control: the container alone allows it
}
