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

var kills = flag.Int("kills", 200, "how often TestUndoSurvivesKills kills Cordon")

const (
	killsPerProject = 20
	killFixture     = `mkdir -p d/e gone/below; for i in 1 2 3 4 5 6; do seq $i 99 > f$i; echo $i > d/e/$i; echo $i > gone/below/$i; done
		seq 30000 > big; ln -s f1 link`
	killScript = `for f in f1 f2 f3; do echo new > $f; done; echo more >> big; mv d moved; echo more >> moved/e/1; rm -r gone
		chmod 700 f4; mv f5 f6; ln -sf f2 link; mkdir -p new/below; for i in 1 2 3 4; do echo $i > new/below/$i; done`
)

// TestUndoSurvivesKills kills a run and then its undo, each at a random moment. One more undo must bring everything back.
func TestUndoSurvivesKills(t *testing.T) {
	var tally killTally
	t.Run("seed", func(t *testing.T) {
		for seed := range (*kills + killsPerProject - 1) / killsPerProject {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				k := killer{project: newProject(t, ""), random: rand.New(rand.NewPCG(uint64(seed), 0))}
				k.rounds(&tally)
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

func (k *killer) rounds(tally *killTally) {
	k.user(killFixture)
	original, script := k.tree(), []string{"exec", "--write", "--", "sh", "-ec", killScript}
	runTime := k.timed(script...)
	complete, last := k.tree(), k.lastRun("exec", "")
	undoTime := k.timed("undo", last)
	for k.landed < killsPerProject {
		k.kill(&runTime, script...)
		run := k.lastRun("exec", "")
		if run == last {
			k.expectTree(original, "after a run that left no trace")
			continue
		}
		last = run
		left := k.tree()
		if !maps.Equal(left, original) && !maps.Equal(left, complete) {
			tally.runsTorn.Add(1)
		}
		k.kill(&undoTime, "undo", run)
		now := k.tree()
		if !maps.Equal(now, original) && !maps.Equal(now, left) {
			tally.undosTorn.Add(1)
		}
		status, out := k.try("undo", run)
		// A starved run misses its pulses. Undo must then say so, and finish when it is told to.
		if status == statusConflict && strings.Contains(out, "--uncertain") {
			tally.doubted.Add(1)
			status, out = k.try("undo", "--uncertain", run)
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
