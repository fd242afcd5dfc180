package sandbox

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestAScriptGivesTheSameWithOrWithoutAShell(t *testing.T) {
	f := newFixture(t)
	f.prepare(`echo 'echo no interpreter line' >bare; chmod +x bare; echo 'echo sourced' >rc`)
	box := f.start(Spec{})
	result := func(script string, env []string) (string, int) {
		var out strings.Builder
		r, err := box.Run(t.Context(), Command{Args: Shell(script), Env: env, Stdout: &out})
		f.must(err)
		return strings.Join(slices.Sorted(strings.Lines(out.String())), ""), r.ExitCode
	}
	for _, env := range [][]string{nil, {"BASH_FUNC_ls%%=() { echo function; }"}, {"BASH_ENV=./rc"}, {"SHLVL=4"}, {"PATH=/nowhere"}} {
		for _, script := range []string{
			"true", "false", "true --version", " ls  -1 dir ", "ls missing", "printenv SHLVL _ PWD SHELL", "A=1 printenv A", "echo --version",
			"./bare", "./a.txt", "./dir", "nowhere", "bare", "exit 3", "cat a.txt #b", "ls d*", "pwd --help", "cat /proc/self/comm",
		} {
			got, status := result(script, env)
			// A tab means nothing to the shell, but is not plain.
			if want, wanted := result("\t"+script, env); got != want || status != wanted {
				t.Errorf("%q with %q: got %d %q, want %d %q", script, env, status, got, wanted, want)
			}
		}
	}
}

// The thread that starts a command is in its Landlock domain, and waits there for the next.
func TestACommandCannotReachItsLaunchersThreads(t *testing.T) {
	const attempts = `import ctypes, os, platform, sys
pid, libc = int(sys.argv[1]), ctypes.CDLL(None)
tkill, tgkill = {"x86_64": (200, 234), "aarch64": (130, 131)}[platform.machine()]
def signal(*args):
    if libc.syscall(*args, 0): raise OSError()
reached = set()
for tid in map(int, os.listdir(f"/proc/{pid}/task")):
    for name, attempt in dict(
        tkill=lambda: signal(tkill, tid), tgkill=lambda: signal(tgkill, pid, tid), kill=lambda: os.kill(tid, 0),
        nice=lambda: os.setpriority(os.PRIO_PROCESS, tid, 19), cpus=lambda: os.sched_setaffinity(tid, os.sched_getaffinity(0)),
        mem=lambda: open(f"/proc/{pid}/task/{tid}/mem"), fd=lambda: os.readlink(f"/proc/{pid}/task/{tid}/fd/0"),
    ).items():
        try: attempt(); reached.add(name)
        except OSError: pass
print(len(reached), *reached)
`
	f := newFixture(t)
	f.write("ws/attempts.py", attempts)
	// A process may look into itself, whatever Yama says.
	if out, err := f.bare("exec python3 attempts.py $$"); err != nil || !strings.HasPrefix(out, "7 ") {
		t.Fatalf("the control: %v, %s", err, out)
	}
	if out, _ := f.succeed(f.start(Spec{}), "grep -qa cordon-launcher /proc/$PPID/cmdline; python3 attempts.py $PPID"); out != "0\n" {
		t.Error(out)
	}
}

func TestTimesChangeThroughADescriptorOnlyWhereWritingWould(t *testing.T) {
	f := newFixture(t)
	const script = `python3 -c "
import os
for path, flags in ('a.txt', os.O_WRONLY), ('../outside/file', os.O_RDONLY), ('.git/config', os.O_RDONLY), ('.git/config', os.O_PATH):
    fd = os.open(path, flags)
    try: os.utime(fd, (5, 5))
    except OSError: pass
    print(os.fstat(fd).st_mtime == 5, end=' ')"`
	if out, _ := f.succeed(f.start(Spec{Write: true}), script); out != "True False False False " {
		t.Error(out)
	}
	if out, err := f.bare(script); err != nil || out != "True True True True " {
		t.Errorf("the control: %v, %s", err, out)
	}
}

// A change holds the gate while it waits for its record, and a command that needs a new launcher waits for the gate.
func TestAWorkerEndsWhileAChangeAwaitsItsRecord(t *testing.T) {
	f := newFixture(t)
	asked, closed := make(chan struct{}), make(chan struct{})
	box := f.start(Spec{Write: true, Recorder: Recorder{Before: func(Change) error {
		close(asked)
		<-closed
		return nil
	}}})
	var commands sync.WaitGroup
	run := func(script string) {
		commands.Go(func() { _, _ = box.Run(t.Context(), Command{Args: Shell(script), Write: true}) })
	}
	run("rm a.txt")
	<-asked
	run("true")
	time.Sleep(100 * time.Millisecond) // Nothing shows that it has got that far. Too short a pause only makes the test milder.
	if err := box.Close(); err != nil {
		t.Errorf("the worker did not end by itself: %v", err)
	}
	close(closed)
	commands.Wait()
	f.prepare("test -f a.txt")
}
