package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// pane is Cordon under a shell, in a tmux server of the test's own.
type pane struct {
	project
	socket string
}

// underShell reports how Cordon ended, and whether it left the terminal's settings as it found them.
const underShell = `before=$(stty -g); sh -c 'echo $$ > "$CORDON_HOME/pid"; exec "$@"' sh "$@"; status=$?
[ "$before" = "$(stty -g)" ] && echo "ended $status, settings restored"; exec cat`

// inTmux starts env with args, in a window of the given size.
func (p project) inTmux(width, height string, args ...string) pane {
	if _, err := exec.LookPath("tmux"); err != nil && os.Getenv("CI") == "" {
		p.t.Skip("needs tmux")
	}
	dir, err := os.MkdirTemp("", "tmux") // A socket's path must be short.
	p.check(err)
	w := pane{p, filepath.Join(dir, "socket")}
	p.t.Cleanup(func() {
		pid, _ := os.ReadFile(filepath.Join(p.home, "pid"))
		_ = exec.Command("tmux", "-S", w.socket, "kill-server").Run()
		// Cordon closes its traces after the hang-up, in a folder that is about to be removed.
		_ = eventually("the end of Cordon", func() bool { return countMatches("/proc/"+strings.TrimSpace(string(pid))+"/cmdline", "cordon") == 0 })
		_ = os.RemoveAll(dir)
	})
	w.tmux(append([]string{"start-server", ";", "set", "-g", "set-clipboard", "on", ";",
		"new-session", "-d", "-x", width, "-y", height, "sh", "-c", underShell, "sh", "env"}, args...)...)
	return w
}

func (w pane) tmux(args ...string) string {
	w.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", w.socket}, args...)...)
	cmd.Dir, cmd.Env = w.dir, append(w.command().Env, "LANG=C.UTF-8")
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("tmux %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func (w pane) press(keys ...string) { w.tmux(append([]string{"send-keys"}, keys...)...) }

func (w pane) enter(line string) {
	w.t.Helper()
	w.press("-l", line)
	w.see(regexp.QuoteMeta(line))
	w.press("Enter")
}

func (w pane) screen() string { return w.tmux("capture-pane", "-p") }

// see waits for a screen that matches all the patterns.
func (w pane) see(patterns ...string) (screen string) {
	w.t.Helper()
	err := eventually(strings.Join(patterns, " and "), func() bool {
		screen = w.screen()
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(screen) {
				return false
			}
		}
		return true
	})
	if err != nil {
		w.t.Fatalf("%v; the screen:\n%s", err, screen)
	}
	return screen
}

// seeAnswer waits for an answer and then for the end of its turn, which comes once the sandbox has closed.
func (w pane) seeAnswer(pattern string) {
	w.t.Helper()
	w.see(pattern)
	w.check(eventually("the end of the turn", func() bool { return !strings.Contains(w.screen(), "● Working") }))
}

func (w pane) seeRestored(status string) {
	w.t.Helper()
	w.see("ended " + status + ", settings restored")
	w.match(w.tmux("display", "-p", "alternate=#{alternate_on} cursor=#{cursor_flag} mouse=#{mouse_any_flag}"), "alternate=0 cursor=1 mouse=0")
}
