package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// inShell starts an interactive bash on a terminal, in which "cordon" is the command that cordon makes.
func (p project) inShell(cordon func(...string) *exec.Cmd) *terminal {
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	p.t.Cleanup(cancel)
	bash := exec.CommandContext(ctx, "bash", "--norc", "--noediting", "-i")
	bash.Dir, bash.Env = p.dir, append(cordon().Env, "PS1=prompt> ", "TERM=xterm", "HISTFILE=", "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	term := p.onTerminal(bash, "")
	p.t.Cleanup(func() { _ = bash.Wait() })
	term.expect("prompt> ")
	return term
}

func (p project) awaitFile(names ...string) {
	p.t.Helper()
	for _, name := range names {
		p.check(eventually("text in "+name, func() bool { return p.read(name) != "" }))
	}
}

func (p project) awaitGrowth(names ...string) {
	p.t.Helper()
	for _, name := range names {
		size := len(p.read(name))
		p.check(eventually("more text in "+name, func() bool { return len(p.read(name)) > size }))
	}
}

// awaitSeals returns once every trace is sealed.
func (p project) awaitSeals() {
	p.t.Helper()
	p.check(eventually("the seals", func() bool { return p.command("trace", "verify").Run() == nil }))
}

const tidy = `for s in HUP INT QUIT TERM; do trap "echo tidying; sleep 0.1; echo done; rm tmp; echo $s > got; exit 0" $s; done
echo x > tmp; while :; do sleep 0.05; done`

func TestCommandsGetTheSignalAndCleanUp(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "QUIT": syscall.SIGQUIT, "TERM": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, `{version: 1, runs: [{turns: [{calls: [{tool: shell, arguments: {command: bash tidy, write: true}}]}]}]}`)
			p.save(p.dir, "tidy", tidy)
			cmd := p.command("run", "--mode", "auto", "go")
			p.check(cmd.Start())
			p.awaitFile("tmp")
			p.check(cmd.Process.Signal(signal))
			p.wait(cmd, 128+int(signal))
			p.match(p.read("tmp")+p.read("got"), "^"+name+"\n$")
			p.match(p.output("trace", "show", "--json"), `"changed":\[[^]]*"got"`)
		})
	}
}

func TestTimeoutsStoppedJobsAndLeftoversCleanUp(t *testing.T) {
	const awaitStart = `until test -s tmp; do sleep 0.01; done`
	for name, c := range map[string]struct{ calls, want string }{
		"timeout":  {`{tool: shell, arguments: {command: bash tidy, write: true, timeout: 2}}`, `(?s)time limit of 2s.*143`},
		"leftover": {`{tool: shell, arguments: {command: "bash tidy & ` + awaitStart + `", write: true}}`, `tidying`},
		"job": {`{tool: shell_bg, arguments: {command: bash tidy, write: true}}]}, {calls: [{tool: shell, arguments: {command: "` + awaitStart +
			`"}}]}, {calls: [{tool: shell_kill, arguments: {id: bg1}}`, `tidying`},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, `{version: 1, runs: [{turns: [{calls: [`+c.calls+`]}, {text: "{{results}}"}]}]}`)
			p.save(p.dir, "tidy", tidy)
			p.match(p.output("run", "--mode", "auto", "--agent", "general", "go"), c.want)
			p.match(p.read("tmp")+p.read("got"), "^TERM\n$")
		})
	}
}

func TestCtrlCLeavesNoGitLockAndEndsTheLoop(t *testing.T) {
	onEachBackend(t, func(p project, cordon func(...string) *exec.Cmd) {
		setUp := exec.Command("sh", "-ec", `git init -q; git config user.name a; git config user.email a@b; git add model.yaml; echo "#" >> model.yaml
			printf '#!/bin/sh\necho in-hook; sleep 100' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
		setUp.Dir = p.dir
		p.says(setUp, 0)
		term := p.inShell(cordon)
		term.send("for i in 1 2; do cordon exec --write -- git commit -am x; done\n")
		term.expect("in-hook")
		p.awaitFile(".git/index.lock")
		term.send("\x03")
		term.expect("prompt> ")
		term.send("echo status $? after $i\n")
		term.expect("status 130 after 1")
		if _, err := os.Stat(filepath.Join(p.dir, ".git/index.lock")); err == nil {
			p.t.Error("the lock is still there")
		}
		p.awaitSeals()
	})
}

func TestASecondSignalKills(t *testing.T) {
	p := newProject(t, "")
	// Left its three seconds, the command would get to its last step.
	cmd := p.command("exec", "--write", "--", "bash", "-c", `trap 'sleep 0.2; echo x > told; sleep 2.5; echo x > spared' INT; echo x > ready; sleep 100`)
	p.check(cmd.Start())
	for _, step := range []string{"ready", "told"} {
		p.awaitFile(step)
		p.check(cmd.Process.Signal(syscall.SIGINT))
	}
	p.wait(cmd, 130)
	p.match(p.read("spared"), "^$")
	p.awaitSeals()
}

func TestASignalEndsARunWhoseReaderIsStuck(t *testing.T) {
	p := newProject(t, "")
	cmd := p.command("exec", "--", "yes")
	unread, stdout, err := os.Pipe()
	p.check(err)
	defer unread.Close()
	defer stdout.Close()
	cmd.Stdout = stdout
	p.check(cmd.Start())
	p.check(eventually("a full pipe", func() bool {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(stdout.Fd()), Events: unix.POLLOUT}}, 0)
		return ready == 0 && err == nil
	}))
	p.check(cmd.Process.Signal(syscall.SIGTERM))
	p.wait(cmd, 143)
	p.awaitSeals()
}

func TestClosingTheTerminal(t *testing.T) {
	onEachBackend(t, func(p project, cordon func(...string) *exec.Cmd) {
		p.save(p.dir, "tidy", tidy)
		term := p.inShell(cordon)
		term.send("nohup cordon exec --write -- sh -c 'echo x > kept; until test -e got; do sleep 0.05; done; echo on >> kept' >/dev/null &\n")
		term.send("cordon exec --write -- bash tidy\n")
		p.awaitFile("tmp", "kept")
		p.check(term.master.Close())
		p.awaitSeals()
		p.match(p.read("tmp")+p.read("got")+p.read("kept"), "^HUP\nx\non\n$")
		p.match(p.output("runs", "--json"), `"status":"stopped"`, `"status":"done"`)
	})
}

// scribblers keeps three files growing, through descriptors that are open already. One writer
// ignores SIGTSTP, one has a session of its own, and one has a timer that sends it SIGCONT.
const scribblers = `write='while :; do echo x; sleep 0.01; done'
sh -c "trap '' TSTP; $write" "$1" > a &
setsid sh -c "$write" "$1" > b &
python3 -c '
import ctypes, os, signal, time
libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
assert libc.timer_create(1, (ctypes.c_int * 16)(0, 0, signal.SIGCONT, 0), ctypes.byref(timer)) == 0
assert libc.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 1000000, 0, 1000000), None) == 0
while True: os.write(1, b"x"); time.sleep(0.01)' "$1" > c`

// staysStill checks that the files of scribblers do not grow while the shell does some work.
func (p project) staysStill(work func()) {
	p.t.Helper()
	sizes := func() string { return fmt.Sprint(len(p.read("a")), len(p.read("b")), len(p.read("c"))) }
	before := sizes()
	if work(); sizes() != before {
		p.t.Errorf("the files grew from %s to %s", before, sizes())
	}
}

func TestCtrlZStopsEveryCommand(t *testing.T) {
	onEachBackend(t, func(p project, cordon func(...string) *exec.Cmd) {
		p.save(p.dir, "writers", scribblers)
		mark, term := rand.Text(), p.inShell(cordon)
		suspend := func() {
			p.awaitGrowth("a", "b", "c")
			term.send("\x1a")
			term.expect(`Stopped(?s:.*)prompt> `)
			p.staysStill(func() {
				// Another writer must not find the workspace locked.
				term.send("echo status $?; sleep 0.2; cordon exec --write -- touch other; echo other $?\n")
				term.expect(`status 148(?s:.*)other 0`)
			})
		}
		term.send("cordon exec --write -- sh writers " + mark + "\n")
		suspend()
		term.send("bg\n")
		p.awaitGrowth("a", "b", "c")
		term.send("jobs\n") // Typing at the shell does not stop it again.
		term.expect("Running")
		term.send("jobs -p > pid; fg\n")
		p.awaitFile("pid")
		pid, err := strconv.Atoi(strings.TrimSpace(p.read("pid")))
		p.check(err)
		p.check(eventually("fg", func() bool {
			return countMatches(fmt.Sprintf("/proc/%d/stat", pid), fmt.Sprintf(`\) \S \d+ \d+ \d+ \d+ %d `, pid)) > 0
		}))
		suspend()
		p.staysStill(func() {
			p.check(syscall.Kill(pid, syscall.SIGKILL))
			p.check(eventually("the end of the writers", func() bool { return countMatches("/proc/[0-9]*/cmdline", `\x00`+mark+`\x00`) == 0 }))
		})
	})
}

func TestCtrlZInTheUI(t *testing.T) {
	p := newProject(t, `{version: 1, runs: [{task: start, turns: [{calls: [{tool: run_agent, arguments: {agent: general, task: scribble}}]}]},
		{task: scribble, turns: [{calls: [{tool: shell_bg, arguments: {command: sh writers, write: true}}]}, {calls: [{tool: shell, arguments: {command: bash tidy, write: true}}]}]}]}`)
	p.save(p.dir, "writers", scribblers)
	p.save(p.dir, "tidy", tidy)
	w := p.inTmux("120", "36", "PS1=prompt> ", "HISTFILE=", "bash", "--norc", "-i")
	w.enter(binary + " --mode auto")
	w.see(idle)
	w.enter("start")
	p.awaitFile("a", "b", "c", "tmp")
	suspend := func() {
		w.press("C-z")
		w.see(`Stopped.*\n(.*\n)?prompt> ?\n\s*$`)
		w.match(w.tmux("display", "-p", "alternate=#{alternate_on} cursor=#{cursor_flag} mouse=#{mouse_any_flag}"), "alternate=0 cursor=1 mouse=0")
	}
	suspend()
	p.staysStill(func() {
		w.enter("sleep 0.2; echo slept $?")
		w.see("slept 0")
	})
	w.enter("bg")
	p.awaitGrowth("a", "b", "c")
	w.enter("fg")
	w.see("● Working")
	suspend()
	w.enter("kill %1")
	p.awaitSeals()
	p.match(p.read("tmp")+p.read("got"), "^TERM\n$")
}
