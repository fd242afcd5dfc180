package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const answers = `{version: 1, runs: [{turns: [{text: answered}]}]}`

func TestDemoOnAnEmptyEngine(t *testing.T) {
	p := newProject(t, "")
	e, _ := ownEngine(t)
	if images := e.docker(t, "images", "--all", "--quiet"); images != "" {
		t.Fatalf("the engine has images: %s", images)
	}
	p.demo(e.variable(), "docker")
	if left := e.docker(t, "ps", "--all", "--quiet") + e.docker(t, "volume", "ls", "--quiet"); left != "" {
		t.Errorf("the demo left %s", left)
	}
}

// startSleeper returns once a command is running in a container.
func (p project) startSleeper(e engine) (*exec.Cmd, *strings.Builder) {
	var stderr strings.Builder
	cmd := p.on(e, "exec", "--", "sh", "-c", "echo up; sleep 100")
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	p.check(err)
	p.check(cmd.Start())
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		p.t.Fatalf("%v: %s", cmd.Wait(), &stderr)
	}
	if found := e.containers(p.t, p.dir); len(found) != 1 {
		p.t.Fatalf("want one container, got %v", found)
	}
	return cmd, &stderr
}

func TestNoContainerOutlivesItsRun(t *testing.T) {
	e := sharedEngine(t)
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			p := newProject(t, "")
			cmd, _ := p.startSleeper(e)
			p.check(cmd.Process.Signal(signal))
			p.wait(cmd, status)
			p.check(eventually("the container goes", func() bool { return len(e.containers(t, p.dir)) == 0 }))
			p.match(p.output("runs", "--json"), `"status":"stopped"`)
		})
	}
	t.Run("timeout", func(t *testing.T) {
		p := newProject(t, `{version: 1, runs: [{turns: [{calls: [{tool: shell, arguments: {command: sleep 100}}]}]}]}`)
		p.says(p.on(e, "run", "--timeout", "3s", "wait"), 3)
		if left := e.containers(t, p.dir); len(left) > 0 {
			t.Errorf("left: %v", left)
		}
	})
}

func TestADyingEngineFailsTheRun(t *testing.T) {
	p := newProject(t, "")
	e, stop := ownEngine(t)
	cmd, stderr := p.startSleeper(e)
	stop()
	p.wait(cmd, 125)
	p.match(stderr.String(), `sandbox`)
	p.match(p.output("trace", "show", "--json"), `"type":"run_end".*"status":"failed"`)
}

func TestDockerStandsInOnlyUnasked(t *testing.T) {
	e, p := sharedEngine(t), newProject(t, answers)
	without := func(backend string, status int) string {
		var out strings.Builder
		cmd := p.on(e, "run", "--sandbox", backend, "hi")
		cmd.Stdout, cmd.Stderr = &out, &out
		p.check(startWithoutLandlock(cmd))
		p.wait(cmd, status)
		return out.String()
	}
	p.match(without("landlock", 4), `no usable sandbox: .*Landlock`)
	p.match(without("auto", 0), `cordon: using the docker sandbox: .*Landlock`, `answered`)
	p.match(p.output("trace", "show", "--json"), `"backend":"docker".*"image_digest":"sha256:[0-9a-f]{64}","workspace":"read-write mount"`)
	p.match(p.says(p.on(e, "run", "--sandbox", "auto", "hi"), 0), `answered`)
	p.match(p.output("trace", "show", "--json"), `"backend":"landlock"`)
}

func TestFilesFromAContainerBelongToTheUser(t *testing.T) {
	e, p := sharedEngine(t), newProject(t, "")
	cmd := p.on(e, "exec", "--write", "--", "sh", "-c", "mkdir made && touch made/file")
	uid, gid := os.Getuid(), os.Getgid()
	if uid == 0 {
		uid, gid = 1234, 1235
		for _, dir := range []string{p.dir, p.home} {
			p.check(os.Chown(dir, uid, gid))
		}
		p.check(os.Chmod(filepath.Dir(p.dir), 0o755))
		p.check(os.Chmod(filepath.Dir(binary), 0o755))
		socket, err := os.Stat(strings.TrimPrefix(string(e), "unix://"))
		p.check(err)
		groups := []uint32{socket.Sys().(*syscall.Stat_t).Gid}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1234, Gid: 1235, Groups: groups}}
	}
	p.says(cmd, 0)
	for _, name := range []string{"made", "made/file"} {
		var got syscall.Stat_t
		p.check(syscall.Stat(filepath.Join(p.dir, name), &got))
		if int(got.Uid) != uid || int(got.Gid) != gid {
			t.Errorf("%s belongs to %d:%d, want %d:%d", name, got.Uid, got.Gid, uid, gid)
		}
	}
}

func TestAContainerKeepsTheUmask(t *testing.T) {
	e := sharedEngine(t)
	p := newProject(t, `{version: 1, runs: [{turns: [{calls: [
		{tool: write_file, arguments: {path: by-tool, content: x}}, {tool: shell, arguments: {command: touch by-shell}}]}, {text: done}]}]}`)
	cmd := p.on(e, "run", "--mode", "auto", "write")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `umask 027 && exec "$@"`, "sh"}, cmd.Args...)
	p.says(cmd, 0)
	for _, name := range []string{"by-tool", "by-shell"} {
		info, err := os.Stat(filepath.Join(p.dir, name))
		p.check(err)
		if info.Mode() != 0o640 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestAPathThatIsNotMountedGetsAHint(t *testing.T) {
	e, p := sharedEngine(t), newProject(t, "")
	notes := filepath.Join(t.TempDir(), "notes")
	if out := p.says(p.on(e, "exec", "cat", notes), 1); strings.Contains(out, "hint") {
		t.Errorf("a file that is nowhere got a hint: %s", out)
	}
	p.check(os.WriteFile(notes, []byte("private"), 0o644))
	p.match(p.says(p.on(e, "exec", "cat", notes), 1), `hint: .*notes.*probably.*--allow-read`)
	p.match(p.says(p.on(e, "exec", "--allow-read", notes, "cat", notes), 0), `^private$`)
}

func TestDoctorExaminesAContainer(t *testing.T) {
	e, p := sharedEngine(t), newProject(t, "")
	out := p.says(p.on(e, "doctor"), 0)
	p.match(out, `works +sandbox .*in a container`, `works +writer`, `enforced +git-hook`, `enforced +secret`, `enforced +tcp`)
	if strings.Contains(out, "command-lines") {
		t.Errorf("a limit of Landlock's is listed:\n%s", out)
	}
}

// Cordon gets a mount of its own, so the engine finds an empty folder at the workspace's path.
func TestAnEmptyFolderIsNotTakenForTheWorkspace(t *testing.T) {
	e, p := sharedEngine(t), newProject(t, "")
	empty, image := t.TempDir(), e.importImage(t, "/bin/sh", "/bin/cat")
	p.check(os.WriteFile(filepath.Join(p.dir, "notes"), []byte("the real notes\n"), 0o644))
	p.check(os.WriteFile(filepath.Join(p.dir, ".env"), []byte("TOKEN=tok-Zq81xWv47\n"), 0o644))
	apart := func(args ...string) *exec.Cmd {
		cmd := p.on(e, args...)
		unshare := []string{"unshare", "--mount"}
		if os.Getuid() != 0 {
			unshare = append(unshare, "--map-root-user")
		}
		cmd.Args = append(append(unshare, "sh", "-c", `mount --bind . "$0" && cd "$0" && exec "$@"`, empty), cmd.Args...)
		cmd.Path, cmd.Err = exec.LookPath("unshare")
		return cmd
	}
	p.match(p.says(apart("exec", "--", "true"), 125), `--image is required`)
	read := p.says(apart("exec", "--image", image, "--", "cat", "notes", ".env"), 1)
	p.match(read, `the real notes`)
	if strings.Contains(read, "tok-") {
		t.Errorf("the copy holds the secret: %s", read)
	}
	p.match(p.says(apart("trace", "show"), 0), `workspace read-only copy`)
	p.match(p.says(apart("exec", "--image", image, "--write", "--", "touch", "made"), 125), `engine .*see`)
	if left, _ := os.ReadDir(empty); len(left) > 0 || len(e.containers(t, empty)) > 0 {
		t.Errorf("something was left: %v", left)
	}
}
