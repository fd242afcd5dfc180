package sandbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestEngineAppliesTheDescription(t *testing.T) {
	f := newEngineFixture(t)
	f.write("outside/closed/key", token)
	box := f.start(Spec{Backend: Docker, Closed: []string{f.top + "/outside/closed"}, Limits: Limits{Memory: 1 << 30, Processes: 64, CPUs: 0.75}})
	out, _ := f.succeed(box, `cat a.txt $top/outside/file; grep -E 'CapBnd|NoNewPrivs' /proc/1/status; echo net: $(ls /sys/class/net)
		awk '{print $2, substr($4,1,2)}' /proc/mounts; ! cat $top/outside/closed/key; test ! -e $top/home/secret; test ! -e `+f.socket)
	for _, want := range []string{"a\noutside\n", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "\n/ ro\n", "\n/usr ro\n", f.ws + " ro\n", "/outside/closed ro\n"} {
		if !strings.Contains(out, want) || strings.Contains(out, token) {
			t.Errorf("want %q and no secret in:\n%s", want, out)
		}
	}
	var c struct {
		HostConfig struct {
			NetworkMode                 string
			Memory, PidsLimit, CPUQuota int64
		}
	}
	f.must(json.Unmarshal(f.request("GET", "/containers/"+f.of(os.Getpid())[0]+"/json", nil), &c))
	e, h := box.Enforcement(), c.HostConfig
	if h.NetworkMode != "none" || e.Limits == "cgroup" && (h.Memory != 1280<<20 || h.PidsLimit != 1024 || h.CPUQuota != 75_000) {
		t.Errorf("%+v", h)
	}
	if e.Backend != Docker || e.Workspace != "read-only mount" || !strings.HasPrefix(e.ImageDigest, "sha256:") {
		t.Errorf("%+v", e)
	}
	f.must(box.Close())
	if left := f.of(os.Getpid()); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestEngineRunsAnImage(t *testing.T) {
	f := newEngineFixture(t)
	f.refused(Spec{Backend: Docker, Image: f.image("/bin/cat")}, "has no shell")
	box := f.start(Spec{Backend: Docker, Write: true, Cache: f.top + "/cache", Image: f.image("/bin/sh", "/bin/cat")})
	out, result := f.succeed(box, `cat a.txt >new; echo $FROM_IMAGE; test ! -e /usr/bin/env; echo >$HOME/x >$XDG_CACHE_HOME`)
	if data, _ := os.ReadFile(f.ws + "/new"); out != "yes\n" || string(data) != "a\n" || !slices.Equal(result.Changed, []string{"new"}) {
		t.Errorf("%q, %q, %+v", out, data, result)
	}
}

func TestEngineThatSeesOtherFiles(t *testing.T) {
	// The engine finds an empty folder under the first name, and nothing under the second.
	for _, other := range []string{"/we", "/wn"} {
		t.Run(other[1:], func(t *testing.T) {
			f := newEngineFixture(t)
			f.write("ws/.env", "KEY="+token)
			f.prepare("mkdir $top/we; ln .env alias; ln -s a.txt link")
			image := f.image("/bin/sh", "/bin/cat")
			f.relay(`"Source":"`+f.ws, `"Source":"`+f.top+other)
			f.refused(Spec{Backend: Docker, Image: image, Write: true}, "cannot see this machine's files")
			f.refused(Spec{Backend: Docker}, "--image is required")
			box := f.start(Spec{Backend: Docker, Image: image, Cache: f.top + "/cache"})
			out, _ := f.succeed(box, `cat link dir/b.txt $top/outside/file; test ! -e .env; test ! -e alias; echo >$TMPDIR/x; echo >$XDG_CACHE_HOME; cat /proc/mounts`)
			_, options, _ := strings.Cut(out, " "+f.ws+" ")
			if !strings.HasPrefix(out, "a\nb\noutside\n") || !strings.HasPrefix(strings.Fields(options)[1], "ro,") || box.Enforcement().Workspace != "read-only copy" {
				t.Errorf("%+v\n%s", box.Enforcement(), out)
			}
			var c struct{ Mounts []struct{ Name string } }
			f.must(json.Unmarshal(f.request("GET", "/containers/"+f.of(os.Getpid())[0]+"/json", nil), &c))
			f.must(box.Close())
			// The engine removes volumes just after their container, and offers nothing to wait on.
			for limit := time.Now().Add(time.Minute); strings.Contains(string(f.request("GET", "/volumes", nil)), c.Mounts[0].Name); {
				if time.Now().After(limit) {
					t.Fatal("the copy was left")
				}
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
}

func TestEngineThatGoesAwayFailsTheCommand(t *testing.T) {
	f := newEngineFixture(t)
	cut := f.relay("", "")
	box := f.start(Spec{Backend: Docker})
	_, err := box.Run(t.Context(), Command{Args: Shell("echo up; sleep 600"), Stdout: onWrite(cut)})
	if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "engine") {
		t.Errorf("got %v", err)
	}
	f.awaitRemoval(os.Getpid())
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) { f(); return len(p), nil }

func (f engineFixture) awaitRemoval(pid int) {
	for _, id := range f.of(pid) {
		f.request("POST", "/containers/"+id+"/wait?condition=removed", nil)
	}
	if left := f.of(pid); len(left) > 0 {
		f.Errorf("left %v", left)
	}
}

func TestEngineRemovesAKilledUsersContainer(t *testing.T) {
	FirstPassOnly(t, "it names its backend")
	if dir := os.Getenv("HOLD_CONTAINER"); dir != "" {
		f := &fixture{T: t, ws: dir}
		w, err := OpenWorkspace(dir)
		f.must(err)
		box, err := Start(t.Context(), Spec{Workspace: w, Backend: Docker, Write: true})
		f.must(err)
		_, err = box.Run(t.Context(), Command{Args: Shell("touch made; echo up; sleep 600"), Write: true, Stdout: os.Stdout, Timeout: time.Minute})
		t.Fatal(err)
	}
	f := newEngineFixture(t)
	f.prepare(`cp $probe $top/test; mkdir $top/tmp`)
	cmd := exec.Command(f.top+"/test", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = f.ws, append(os.Environ(), "HOLD_CONTAINER="+f.ws, "TMPDIR="+f.top+"/tmp")
	user := uint32(os.Geteuid())
	if user == 0 {
		var socket syscall.Stat_t
		f.must(syscall.Stat(f.socket, &socket))
		user = 1234
		f.prepare("chown -R 1234:1234 $top")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user, Groups: []uint32{socket.Gid}}}
	}
	output, err := cmd.StdoutPipe()
	f.must(errors.Join(err, cmd.Start()))
	lines := bufio.NewReader(output)
	if line, _ := lines.ReadString('\n'); line != "up\n" || len(f.of(cmd.Process.Pid)) != 1 {
		rest, _ := lines.ReadString(0)
		t.Errorf("no container ran: %s%s", line, rest)
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	f.awaitRemoval(cmd.Process.Pid)
	var made syscall.Stat_t
	if err := syscall.Stat(f.ws+"/made", &made); err != nil || made.Uid != user {
		t.Errorf("the file belongs to %d, not %d: %v", made.Uid, user, err)
	}
}

func TestEngineIsSweptOfLeftoversOnly(t *testing.T) {
	f := newEngineFixture(t)
	live := f.start(Spec{Backend: Docker})
	var c struct {
		Image  string
		Config struct{ Labels map[string]string }
	}
	f.must(json.Unmarshal(f.request("GET", "/containers/"+f.of(os.Getpid())[0]+"/json", nil), &c))
	here, mark := c.Config.Labels["cordon.place"], fmt.Sprint("sweep-", os.Getpid(), "-")
	const noProcess = 1<<22 + 1
	for name, labels := range map[string][2]string{"dead": {"dead", here}, "inherited": {"other", here}, "elsewhere": {"elsewhere", "there"}} {
		f.request("POST", "/containers/create?name="+mark+name, fmt.Appendf(nil,
			`{"Image":%q,"Cmd":["x"],"Labels":{%q:"","cordon.container":%q,"cordon.place":%q,"cordon.pid":"%d"}}`, c.Image, mark+name, mark+labels[0], labels[1], noProcess))
		defer f.request("DELETE", "/containers/"+mark+name, nil)
	}
	f.must(f.start(Spec{Backend: Docker}).Close())
	for name, want := range map[string]int{"dead": 0, "inherited": 1, "elsewhere": 1} {
		if got := len(f.containers(mark + name)); got != want {
			t.Errorf("%s: %d containers, want %d", name, got, want)
		}
	}
	f.succeed(live, "true")
}
