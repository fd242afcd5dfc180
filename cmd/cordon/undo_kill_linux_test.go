package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var kills = flag.Int("kills", 100, "how often TestUndoSurvivesKills kills Cordon")

const (
	killsPerProject = 20
	killFixture     = `mkdir -p d/e gone/below; for i in 1 2 3 4 5 6; do seq $i 99 > f$i; echo $i > d/e/$i; echo $i > gone/below/$i; done
		seq 30000 > big; ln -s f1 link; git init -q --template=; printf '/out\n*.db\n*.local\n' > .gitignore
		mkdir -p out/a out/b; for i in 1 2 3 4; do seq $i 9 > out/a/$i; seq $i 9000 > out/b/$i; done; ln out/b/1 out/twin
		printf 'rows\0' > my.db; echo setting > my.local; seq 101 122 > list; echo started > log`
	killScript = `for f in f1 f2 f3; do echo new > $f; done; echo more >> big; mv d moved; echo more >> moved/e/1; rm -r gone
		chmod 700 f4; mv f5 f6; ln -sf f2 link; mkdir -p new/below; for i in 1 2 3 4; do echo $i > new/below/$i; done`
	// buildScript changes what git ignores: files are moved aside, copied, replaced and made.
	buildScript = `rm -r out/a; mkdir out/a out/new; for i in 1 2 3; do echo new > out/a/$i; echo new > out/new/$i; done
		: >> my.db; echo row >> my.db; echo more >> my.local; rm out/b/1 out/b/2; mv out/b/3 out/b/4; rm out/new/2`
	// bothScript is run by two subagents at once.
	bothScript = `mkdir -p both; for i in 1 2 3; do echo $i >> log; echo $i >> out/log; echo $i > both/$i; done`
)

var killedTask = fmt.Sprintf(`
version: 1
runs:
  - agent: orchestrator
    turns:
      - calls:
          - {tool: run_agent, arguments: {agent: general, task: left}}
          - {tool: run_agent, arguments: {agent: general, task: right}}
      - calls: [{tool: write_file, arguments: {path: both/summary, content: done}}]
      - text: done
  - task: left
    turns:
      - calls: [{tool: edit_file, arguments: {path: list, old: "101", new: left}}, %[1]s, %[2]s]
      - text: done
  - task: right
    turns:
      - calls: [{tool: edit_file, arguments: {path: list, old: "122", new: right}}, %[1]s, %[3]s]
      - text: done
`, shellCall(bothScript), shellCall(killScript), shellCall(buildScript))

// TestUndoSurvivesKills kills a run and then its undo, each at a random moment. One more undo must bring everything back.
// Every other project has a task whose subagents write side by side, and the rest one command.
func TestUndoSurvivesKills(t *testing.T) {
	var tally killTally
	t.Run("seed", func(t *testing.T) {
		for seed := range (*kills + killsPerProject - 1) / killsPerProject {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				k := killer{project: newProject(t, killedTask), random: rand.New(rand.NewPCG(uint64(seed), 0))}
				if seed%2 == 0 {
					k.rounds(&tally, "orchestrator", "run", "--mode=auto", "share")
				} else {
					k.rounds(&tally, "exec", "exec", "--write", "--", "sh", "-ec", killScript+"\n"+buildScript)
				}
				tally.landed.Add(int64(k.landed))
			})
		}
	})
	t.Logf("%d kills; %d left a run half done, and %d an undo; %d undos needed --uncertain",
		tally.landed.Load(), tally.runsTorn.Load(), tally.undosTorn.Load(), tally.doubted.Load())
	if tally.runsTorn.Load() == 0 || tally.undosTorn.Load() == 0 {
		t.Error("no kill fell among the changes")
	}
}

type killTally struct{ landed, runsTorn, undosTorn, doubted atomic.Int64 }

type killer struct {
	project
	random *rand.Rand
	landed int
}

func (k *killer) rounds(tally *killTally, agent string, script ...string) {
	k.user(killFixture)
	original := k.tree()
	runTime := k.timed(script...)
	complete, last := k.tree(), k.lastRun(agent, "")
	if complete["out/b/4"] != original["out/b/3"] || complete["new/below/4"] == "" {
		k.t.Fatal("the scripts did not run to their ends")
	}
	undoTime := k.timed("undo", "--all", last)
	for k.landed < killsPerProject {
		k.kill(&runTime, script...)
		run := k.lastRun(agent, "")
		if run == last {
			k.expectTree(original, "after a run that left no trace")
			continue
		}
		last = run
		left := k.tree()
		if !maps.Equal(left, original) && len(left) != len(complete) {
			tally.runsTorn.Add(1)
		}
		k.kill(&undoTime, "undo", "--all", run)
		now := k.tree()
		if !maps.Equal(now, original) && !maps.Equal(now, left) {
			tally.undosTorn.Add(1)
		}
		status, out := k.try("undo", "--all", run)
		// A starved run misses its pulses. Undo must then say so, and finish when it is told to.
		if strings.Contains(out, "the run was killed with it open") {
			tally.doubted.Add(1)
			status, out = k.try("undo", "--all", "--uncertain", run)
		}
		k.expectTree(original, fmt.Sprintf("after an undo with status %d and the output\n%s", status, out))
		if status != 0 {
			k.t.Fatalf("status %d:\n%s", status, out)
		}
	}
}

func (k *killer) timed(args ...string) time.Duration {
	start := time.Now()
	k.expect(0, args...)
	return time.Since(start)
}

// kill runs Cordon and kills it within a span, half the time with its worker. The span follows the machine's speed.
func (k *killer) kill(span *time.Duration, args ...string) {
	cmd := k.command(args...)
	k.check(cmd.Start())
	time.Sleep(time.Duration(k.random.Float64() * float64(*span)))
	workers := childrenOf(cmd.Process.Pid)
	k.check(cmd.Process.Kill())
	withWorkers := k.random.IntN(2) == 0
	for _, worker := range workers {
		if withWorkers {
			_ = worker.Kill() // It may have ended.
		}
		k.check(worker.Release())
	}
	_ = cmd.Wait() // The status says whether the kill came in time.
	if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		k.landed++
		*span += *span / 20
	} else {
		*span -= *span / 5
	}
}

func childrenOf(pid int) (children []*os.Process) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(data)) {
			if id, err := strconv.Atoi(word); err == nil {
				child, _ := os.FindProcess(id) // It cannot fail on Linux.
				children = append(children, child)
			}
		}
	}
	return children
}
