package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const (
	// idle is the first screen, and armed a prompt that takes answers.
	idle  = `/help lists the keys`
	armed = `y allow once`

	team = `
version: 1
runs:
  - task: fan out
    turns:
      - reasoning: three files, three agents
        calls:
          - {tool: run_agent, arguments: {agent: general, task: write one}}
          - {tool: run_agent, arguments: {agent: general, task: write two}}
          - {tool: run_agent, arguments: {agent: general, task: write three}}
      - text: "all reported"
      - text: noted
  - task: wait around
    turns:
      - calls:
          - {tool: run_agent, arguments: {agent: explore, task: linger}}
      - text: "carried on after: {{results}}"
  - {task: write one, turns: [{calls: [{tool: shell, arguments: {command: echo x > one}}]}, {text: "{{results}}"}]}
  - {task: write two, turns: [{calls: [{tool: shell, arguments: {command: echo x > two}}]}, {text: "{{results}}"}]}
  - {task: write three, turns: [{calls: [{tool: shell, arguments: {command: echo x > three}}]}, {text: "{{results}}"}]}
  - {task: linger, turns: [{calls: [{tool: shell, arguments: {command: sleep MARK}}]}, {text: woke}]}
  - {task: what now, turns: [{text: nothing more}, {text: still nothing}]}
`
)

func TestUIQueuesThreeApprovalsOfAFanOut(t *testing.T) {
	w := newProject(t, team).inTmux("120", "36", binary)
	w.see(idle, `ask`, `builder`)
	w.enter("fan out")
	shown := func(patterns ...string) string {
		screen := w.see(append(patterns, armed, `Approval general`, `Sandbox \(landlock\)`)...)
		return regexp.MustCompile(`┃ │ echo x > (\w+)`).FindStringSubmatch(screen)[1]
	}
	first := shown(`1 of 3`, `3 running`)
	// The second key was typed before the second prompt appeared, so it goes to the message.
	w.press("y", "y")
	second := shown(`1 of 2`, `2 running`)
	w.press("n")
	w.enter("not that file")
	third := shown(`1 running`)
	w.press("r")
	w.see(`all reported`)
	w.match(w.read(first)+"|"+w.read(second)+"|"+w.read(third), `^x\n\|\|x\n$`)
	for _, answer := range []string{`"scope":"once"`, `who said: not that file`, `"scope":"run"`} {
		w.check(awaitTrace(w.home, 1, answer))
	}
}

// lingering starts a turn whose subagent sleeps, and returns a count of those sleeps.
func lingering(t *testing.T, seconds string) (w pane, sleeps func() int) {
	mark := seconds + "." + strconv.Itoa(os.Getpid())
	w = newProject(t, strings.Replace(team, "MARK", mark, 1)).inTmux("80", "24", binary)
	sleeps = func() int { return countMatches("/proc/[0-9]*/cmdline", `^sleep\x00`+mark) }
	w.see(idle)
	w.enter("wait around")
	w.check(eventually("the sleep", func() bool { return sleeps() == 1 }))
	return w, sleeps
}

func TestUIInterruptsATurnAndLeaves(t *testing.T) {
	w, sleeps := lingering(t, "602")
	w.press("Escape")
	w.see(`Turn stopped`)
	if sleeps() != 0 {
		t.Error("the subagent's command is still running")
	}
	w.enter("/quit")
	w.seeRestored("0")
	w.see(`cordon --resume \w+`)
}

func TestUIRestoresTheTerminalAfterASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGABRT, syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) { signalUI(t, signal) })
	}
}

func signalUI(t *testing.T, signal syscall.Signal) {
	w, sleeps := lingering(t, strconv.Itoa(700+int(signal)))
	text, err := os.ReadFile(filepath.Join(w.home, "pid"))
	w.check(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	w.check(err)
	w.check(syscall.Kill(pid, signal))
	w.seeRestored(strconv.Itoa(statusSignal + int(signal)))
	if ends := countMatches(w.home+"/projects/*/sessions/*/*.jsonl", `"status":"stopped"`); ends != 2 || sleeps() != 0 {
		t.Errorf("%d traces were closed and %d commands are left", ends, sleeps())
	}
}

func TestUIResumesAndHoldsASessionWhileIdle(t *testing.T) {
	p := newProject(t, team)
	p.output("run", "what now")
	w := p.inTmux("80", "24", binary, "--resume")
	w.see(`what now`, `nothing more`)
	out, _ := p.command("run", "--resume", "last", "what now").CombinedOutput()
	p.match(string(out), `in use by another Cordon`)
	p.inTmux("120", "24", binary, "--resume").see(`in use by another Cordon`, `ended 2`)
	w.enter("/quit")
	w.seeRestored("0")
	p.match(p.output("run", "--resume", "last", "what now"), `still nothing`)
}

func TestUIExplainsTheChoiceOfModels(t *testing.T) {
	w := newProject(t, team).inTmux("80", "24", "-u", "CORDON_MODEL", binary)
	w.see(`no model`, `ANTHROPIC_API_KEY`, `ollama:MODEL`)
}

func TestUIShowsEscapesAsText(t *testing.T) {
	w := newProject(t, hostileScript()).inTmux("140", "40", binary)
	w.see(idle)
	w.enter("attack")
	w.see(armed, `echo '\\x1b\]0;owned`, `\\u202e`)
	w.press("y")
	screen := w.see(`survived`, idle)
	if state := w.tmux("display", "-p", "#{pane_title}", ";", "list-buffers"); strings.Contains(state, "owned") || strings.Contains(screen, "\u202e") {
		t.Errorf("title and clipboard: %q; the screen:\n%s", state, screen)
	}
	// The control: printed as they are, the same bytes do reach both.
	raw := w.inTmux("80", "24", "printf", "%s", hostile)
	raw.see(`ended 0`)
	w.match(raw.tmux("display", "-p", "#{pane_title}", ";", "list-buffers"), `^owned\n.*"owned"`)
}
