package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var undoSeeds = flag.Int("seeds", 10, "how many histories TestUndoAgainstAModel draws")

const (
	historyLength, reversals = 30, 8
	// The actors are three runs and the user. Each has a folder, and its own lines in the shared files.
	// The first two are subagents of one task.
	actors, subagents, userActor = 4, 2, 3
	// Git ignores all of one folder, and parts of the others.
	historyFixture = `for a in 0 1 2 3; do mkdir -p own$a/d; echo f > own$a/f; echo g > own$a/d/g; done; echo start > contested
		for f in shared0 shared1; do for b in 0 1; do for a in 0 1 2 3; do echo "slot$a$b"; seq -f "gap$a$b-%g" 3; done; done > $f; done
		printf '/own0\n/own1/d\ng\n!e/g\n' > .gitignore; git init -q --template=; git add .gitignore shared0 shared1 own[123]; git add -f own0/f
		git init -q --template= repo0; echo old | tee repo0/f > repo0/g; git -C repo0 add .
		for r in . repo0; do git -C $r commit -qm first; git -C $r branch -M main; git -C $r branch side; done; cp -r repo0 repo1`
)

// gitVariables give a commit the same id in the model. Its date is recent, or git gc would expire the reflogs.
var gitVariables = fmt.Sprintf("for who in AUTHOR COMMITTER; do export GIT_${who}_NAME=t GIT_${who}_EMAIL=t@t GIT_${who}_DATE='%d +0000'; done; ", time.Now().Unix())

// drawGit gives each subagent a nested repository, and the third run the workspace's. The user only tidies them.
func drawGit(random *rand.Rand, actor, n int) string {
	dir := []string{"repo0", "repo1", "own2", []string{"repo0", "repo1", "."}[random.IntN(3)]}[actor]
	scripts := []string{
		"echo N >> f; git add .; git commit -m N", "echo N > newN; git add .", "echo N >> f; git stash push -u .", "git stash pop", "git tag -am N tN",
		"git checkout -b bN; echo N > f; git add .; git commit -m N", "git checkout side", "git checkout .", "git commit --amend -m N",
		"git branch -D side", "git reset HEAD~", "git gc --prune=now",
	}
	switch {
	case actor == userActor:
		scripts = []string{"git status", "git pack-refs --all", "git gc"}
	case actor < subagents: // These depend on all of the working tree.
		scripts = append(scripts, "git reset --hard HEAD~", "git clean -fd", "git stash -u; git rebase side",
			"git checkout -f side; echo N > f; git commit -am N; git checkout main; echo N >> f; git commit -am N; git merge side")
	}
	return fmt.Sprintf("(%scd %s; %s) >/dev/null 2>&1 || :", gitVariables, dir, strings.ReplaceAll(scripts[random.IntN(len(scripts))], "N", strconv.Itoa(n)))
}

// move is one change, as a script and as a run's tool call.
type move struct {
	actor        int
	script, call string
	// lingers means that the command runs on while the user makes the next move.
	lingers bool
}

// holdsOpen begins a script that keeps a file open.
const holdsOpen = "exec 3>> contested; "

func drawHistory(random *rand.Rand) (history []move) {
	for len(history) < historyLength {
		n := len(history)
		m := drawMove(random, random.IntN(actors), n)
		if m.actor == userActor || random.IntN(4) > 0 {
			history = append(history, m)
			continue
		}
		edit := drawMove(random, userActor, n+1)
		switch file := m.script[strings.LastIndexByte(m.script, ' ')+1:]; {
		case random.IntN(8) == 0:
			m.script, edit.script = fmt.Sprintf("%secho %d >&3", holdsOpen, n), fmt.Sprintf("echo %d > contested", n+1)
		case strings.HasPrefix(file, "shared"):
			edit.script = fmt.Sprintf("sed -i '/slot%d0/a added%d' %s", userActor, n+1, file)
		}
		m.lingers, m.call = true, shellCall(fmt.Sprintf("%s; cat turns/during%d", m.script, n))
		history = append(history, m, edit)
	}
	return history
}

func drawMove(random *rand.Rand, actor, n int) move {
	name := func() string { return []string{"f", "g", "d", "e", "d/g", "d/f", "e/g"}[random.IntN(7)] }
	file, slot := fmt.Sprint("shared", random.IntN(2)), fmt.Sprintf("slot%d%d", actor, random.IntN(2))
	var script string
	switch kind := random.IntN(32); {
	case kind == 0:
		script = fmt.Sprintf("echo %d > contested", n)
	case kind < 4:
		return move{actor: actor, script: fmt.Sprintf("sed -i s/%s/%[1]s-%d/ %s", slot, n, file),
			call: fmt.Sprintf("{tool: edit_file, arguments: {path: %s, old: %s, new: %[2]s-%d}}", file, slot, n)}
	case kind < 8:
		script = fmt.Sprintf("sed -i '/%s/a added%d' %s", slot, n, file)
	case kind < 18:
		script = drawGit(random, actor, n)
	default:
		scripts := []string{
			"echo N > A", "echo N >> A", `printf 'N\0' > A`, "true >> A", "rm -r A", "mv A B", "mv -T A B", "mkdir A", "chmod 750 A",
			"ln -sfT nowhereN A", "rm -rf A; echo $((100+N)) > A && touch -d 1985-10-26 A",
			// By way of a new name, since a copy of a folder into itself depends on the order of inodes.
			"cp -r A copyN && mv -T copyN B", "cp -a A copyN && mv -T copyN B",
		}
		script = fmt.Sprintf("(cd own%d; %s) 2>/dev/null || :", actor,
			strings.NewReplacer("A", name(), "B", name(), "N", strconv.Itoa(n)).Replace(scripts[random.IntN(len(scripts))]))
	}
	return move{actor: actor, script: script, call: shellCall(script)}
}

func shellCall(script string) string {
	return fmt.Sprintf("{tool: shell, arguments: {command: %q}}", script)
}

// TestUndoAgainstAModel has three runs and the user take turns. The model of an
// undo is a plain shell that replays the history without the undone runs' moves.
func TestUndoAgainstAModel(t *testing.T) { undoAgainstAModel(t, *undoSeeds) }

func undoAgainstAModel(t *testing.T, seeds int) {
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			p, random := newProject(t, ""), rand.New(rand.NewPCG(uint64(seed), 1))
			m := undoModel{project: p, history: drawHistory(random), replayed: map[actorSet]tree{}}
			for _, move := range m.history {
				t.Log(move.actor, strings.Replace(move.script, gitVariables, "", 1))
			}
			p.play(m.history)
			m.expectState("before any undo")
			for range reversals {
				victims := []actorSet{1, 2, 4, wholeTask, wholeTask}[random.IntN(5)]
				if len(m.stack) > 0 && (victims&^m.undone == 0 || random.IntN(4) == 0) {
					m.redo()
				} else {
					m.undo(victims)
				}
			}
			p.user("for r in . repo0 repo1; do git -C $r fsck --no-dangling; done")
		})
	}
}

// actorSet has a bit for each actor.
type actorSet uint

const wholeTask actorSet = 1<<subagents - 1

func (s actorSet) has(actor int) bool { return s&(1<<actor) != 0 }

type undoModel struct {
	project
	history []move
	// undone is the sum of stack, which holds what each undo took.
	undone   actorSet
	stack    []actorSet
	replayed map[actorSet]tree
}

// arguments name the runs of some actors.
func (m *undoModel) arguments(verb string, victims actorSet) []string {
	if victims == wholeTask {
		return []string{verb, "--all", m.lastRun("orchestrator", "")}
	}
	return []string{verb, m.lastRun("general", fmt.Sprint("actor", slices.Index([]actorSet{1, 2, 4}, victims)))}
}

// undo takes back some runs, or finds the conflict that the history calls for.
func (m *undoModel) undo(victims actorSet) {
	m.t.Logf("undo %03b", victims)
	wrote, overwritten := false, false
	for _, move := range m.history {
		if strings.Contains(move.script, "contested") && !m.undone.has(move.actor) {
			overwritten = overwritten || wrote && !victims.has(move.actor)
			wrote = wrote || victims.has(move.actor)
		}
	}
	if overwritten {
		m.match(m.expect(1, m.arguments("undo", victims)...), "contested")
		m.expectState("after a conflict")
		return
	}
	out := m.expect(0, m.arguments("undo", victims)...)
	m.stack, m.undone = append(m.stack, victims&^m.undone), m.undone|victims
	m.expectState("after the undo, which said\n" + out)
}

// redo puts back what the latest undo took.
func (m *undoModel) redo() {
	victims := m.stack[len(m.stack)-1]
	m.t.Logf("redo %03b", victims)
	out := m.expect(0, m.arguments("redo", victims)...)
	m.stack, m.undone = m.stack[:len(m.stack)-1], m.undone&^victims
	m.expectState("after the redo, which said\n" + out)
}

func (m *undoModel) expectState(when string) {
	m.t.Helper()
	if m.replayed[m.undone] == nil {
		model, script := project{m.t, m.t.TempDir(), ""}, gitVariables+historyFixture
		for _, move := range m.history {
			if !m.undone.has(move.actor) {
				script += "\n(" + move.script + ")"
			}
		}
		model.user(script)
		m.replayed[m.undone] = model.workTree()
	}
	m.compareTrees(m.workTree(), m.replayed[m.undone], when)
}

// workTree has what git says in place of its folders, since it writes the same thing in many ways.
func (p project) workTree() tree {
	found := p.tree()
	maps.DeleteFunc(found, func(path, _ string) bool { return strings.Contains("/"+path, "/.git/") })
	for _, dir := range []string{".", "repo0", "repo1"} {
		cmd := exec.Command("sh", "-ec", `git show-ref --head; cat .git/HEAD; git ls-files -s; git reflog --all --format='%gD %H' | sort; cat .git/MERGE_HEAD || :`)
		cmd.Dir = filepath.Join(p.dir, dir)
		out, err := cmd.Output()
		p.check(err)
		for line := range strings.Lines(string(out)) {
			found[dir+"/.git: "+strings.TrimSpace(line)] = "present"
		}
	}
	return found
}

// play keeps the runs in step by FIFOs, which each reads before and after a move.
func (p project) play(history []move) {
	p.user(gitVariables + historyFixture + fmt.Sprintf("\nmkdir turns; cd turns; for turn in before during after; do mkfifo $(seq -f $turn%%g 0 %d); done", len(history)))
	script := "version: 1\nruns:\n  - agent: orchestrator\n    turns:\n      - calls:\n"
	for actor := range subagents {
		script += fmt.Sprintf("          - {tool: run_agent, arguments: {agent: general, task: actor%d}}\n", actor)
	}
	script += "      - text: done\n"
	for actor := range userActor {
		script += fmt.Sprintf("  - task: actor%d\n    turns:\n", actor)
		for n, m := range history {
			for _, call := range []string{shellCall(fmt.Sprint("cat turns/before", n)), m.call, shellCall(fmt.Sprint("cat turns/after", n))} {
				if m.actor == actor {
					script += "      - calls: [" + call + "]\n"
				}
			}
		}
		script += "      - text: done\n"
	}
	p.check(os.WriteFile(filepath.Join(p.dir, "model.yaml"), []byte(script), 0o644))
	runs := []*exec.Cmd{
		p.command("run", "--mode=auto", "--max-turns=100", "share"),
		p.command("run", "--mode=auto", "--max-turns=100", "--agent=general", fmt.Sprint("actor", subagents)),
	}
	for _, cmd := range runs {
		p.check(cmd.Start())
	}
	for n := 0; n < len(history); n++ {
		m, turn := history[n], n
		if m.actor == userActor {
			p.user(m.script)
			continue
		}
		p.check(p.awaitReader("before", turn).Close())
		if m.lingers {
			fifo := p.awaitReader("during", turn)
			// An edit that comes sooner may be a conflict.
			p.check(eventually("the release of all paths", func() bool {
				journals := p.home + "/projects/*/sessions/*/*.journal"
				return strings.HasPrefix(m.script, holdsOpen) || countMatches(journals, `"type":"after"`) == countMatches(journals, `"type":"before"`)
			}))
			n++
			p.user(history[n].script)
			p.check(fifo.Close())
		}
		p.check(p.awaitReader("after", turn).Close())
	}
	for _, cmd := range runs {
		p.wait(cmd, 0)
	}
	p.user("rm -r turns")
}

// awaitReader waits until a run reads a FIFO. It goes on when the file is closed.
func (p project) awaitReader(name string, n int) (fifo *os.File) {
	p.check(eventually(fmt.Sprint(name, " turn ", n), func() bool {
		fifo, _ = os.OpenFile(fmt.Sprint(p.dir, "/turns/", name, n), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return fifo != nil
	}))
	return fifo
}
