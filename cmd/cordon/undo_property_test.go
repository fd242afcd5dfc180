package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

var undoSeeds = flag.Int("seeds", 10, "how many histories TestUndoAgainstAModel draws")

const (
	historyLength = 20
	// The actors are three runs and the user. Each has a folder, and its own lines in the shared files.
	actors, userActor = 4, 3
	historyFixture    = `for a in 0 1 2 3; do mkdir -p own$a/d; echo f > own$a/f; echo g > own$a/d/g; done; echo start > contested
		for f in shared0 shared1; do for b in 0 1; do for a in 0 1 2 3; do echo "slot$a$b"; seq -f "gap$a$b-%g" 3; done; done > $f; done`
)

// move is one change, as a script and as a run's tool call.
type move struct {
	actor        int
	script, call string
}

func drawMove(random *rand.Rand, n int) move {
	actor := random.IntN(actors)
	name := func() string { return []string{"f", "g", "d", "e", "d/g", "d/f", "e/g"}[random.IntN(7)] }
	file, slot := fmt.Sprint("shared", random.IntN(2)), fmt.Sprintf("slot%d%d", actor, random.IntN(2))
	var script string
	switch kind := random.IntN(20); {
	case kind == 0:
		script = fmt.Sprintf("echo %d > contested", n)
	case kind < 4:
		return move{actor, fmt.Sprintf("sed -i s/%s/%[1]s-%d/ %s", slot, n, file),
			fmt.Sprintf("{tool: edit_file, arguments: {path: %s, old: %s, new: %[2]s-%d}}", file, slot, n)}
	case kind < 8:
		script = fmt.Sprintf("sed -i '/%s/a added%d' %s", slot, n, file)
	default:
		script = fmt.Sprintf("cd own%d; { %s; } 2>/dev/null || :", actor, strings.NewReplacer("A", name(), "B", name(), "N", strconv.Itoa(n)).Replace(
			[]string{"echo N > A", "echo N >> A", "rm -r A", "mv A B", "mv -T A B", "mkdir A", "chmod 750 A", "ln -sfT nowhereN A",
				// By way of a new name, since a copy of a folder into itself depends on the order of inodes.
				"cp -r A copyN && mv -T copyN B"}[random.IntN(9)]))
	}
	return move{actor, script, shellCall(script)}
}

func shellCall(script string) string {
	return fmt.Sprintf("{tool: shell, arguments: {command: %q}}", script)
}

// TestUndoAgainstAModel has three Cordon processes and the user take turns. The model of an
// undo is a plain shell that replays the history without the undone runs' moves.
func TestUndoAgainstAModel(t *testing.T) { undoAgainstAModel(t, *undoSeeds) }

func undoAgainstAModel(t *testing.T, seeds int) {
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			p, random := newProject(t, ""), rand.New(rand.NewPCG(uint64(seed), 1))
			var history []move
			for n := range historyLength {
				history = append(history, drawMove(random, n))
				t.Log(history[n].actor, history[n].script)
			}
			p.play(history)
			p.expectTree(p.replay(history), "before any undo")
			for _, victim := range random.Perm(userActor) {
				rest := slices.DeleteFunc(slices.Clone(history), func(m move) bool { return m.actor == victim })
				if p.undoActor(victim, history, rest) {
					history = rest
				}
			}
		})
	}
}

// undoActor undoes, redoes and undoes a run, or finds the conflict that the history calls for.
func (p project) undoActor(victim int, history, rest []move) (undone bool) {
	run, writers := p.lastRun("general", fmt.Sprint("actor", victim)), []int{}
	for _, m := range history {
		if strings.HasSuffix(m.script, "contested") {
			writers = append(writers, m.actor)
		}
	}
	first := slices.Index(writers, victim)
	if first >= 0 && slices.ContainsFunc(writers[first:], func(actor int) bool { return actor != victim }) {
		p.match(p.expect(1, "undo", run), "contested")
		p.expectTree(p.replay(history), "after a conflict")
		return false
	}
	with, without := p.tree(), p.replay(rest)
	if fmt.Sprint(with) == fmt.Sprint(without) {
		return false
	}
	for i, command := range []string{"undo", "redo", "undo"} {
		p.expect(0, command, run)
		p.expectTree([]tree{without, with}[i%2], fmt.Sprint("after the ", command, " of actor ", victim))
	}
	return true
}

func (p project) replay(history []move) tree {
	model, script := project{p.t, p.t.TempDir(), ""}, historyFixture
	for _, m := range history {
		script += "\n(" + m.script + ")"
	}
	model.user(script)
	return model.tree()
}

// play keeps the runs in step by FIFOs, which each reads before and after a move.
func (p project) play(history []move) {
	p.user(historyFixture + fmt.Sprintf("\nmkdir turns; cd turns; mkfifo $(seq 0 %d)", 2*len(history)))
	script := "version: 1\nruns:\n"
	for actor := range userActor {
		script += fmt.Sprintf("  - task: actor%d\n    turns:\n", actor)
		for n, m := range history {
			for _, call := range []string{shellCall(fmt.Sprint("cat turns/", 2*n)), m.call, shellCall(fmt.Sprint("cat turns/", 2*n+1))} {
				if m.actor == actor {
					script += "      - calls: [" + call + "]\n"
				}
			}
		}
		script += "      - text: done\n"
	}
	p.check(os.WriteFile(filepath.Join(p.dir, "model.yaml"), []byte(script), 0o644))
	var runs []*exec.Cmd
	for actor := range userActor {
		runs = append(runs, p.command("run", "--mode=auto", "--agent=general", "--max-turns=100", fmt.Sprint("actor", actor)))
		p.check(runs[actor].Start())
	}
	for n, m := range history {
		if m.actor == userActor {
			p.user(m.script)
			continue
		}
		p.release(2 * n)
		p.release(2*n + 1)
	}
	for _, cmd := range runs {
		p.wait(cmd, 0)
	}
	p.user("rm -r turns")
}

// release waits until a run reads a FIFO, and lets it go on.
func (p project) release(n int) {
	p.check(eventually(fmt.Sprint("turn ", n), func() bool {
		f, err := os.OpenFile(fmt.Sprint(p.dir, "/turns/", n), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err == nil && f.Close() == nil
	}))
}
