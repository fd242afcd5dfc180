package piped

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

type process struct {
	parent int
	// ticks is the processor time of the process and of the children that it has waited for.
	ticks int
}

// pipelineTicks sums the processor time of the commands that were started beside Cordon by the shell that made
// the pipe. A shell keeps neither end of it; a program that leaves its child's input open does.
// Without /proc no pipeline is found.
func pipelineTicks(pipe *os.File) (ticks int, found bool) {
	info, err := pipe.Stat()
	if err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return 0, false
	}
	isPipe := func(descriptor string) bool {
		other, err := os.Stat(descriptor)
		return err == nil && os.SameFile(info, other)
	}
	all := processes()
	self, shell := os.Getpid(), os.Getppid()
	for range len(all) { // past wrappers, such as timeout or a script
		if !isPipe(fmt.Sprintf("/proc/%d/fd/0", shell)) {
			break
		}
		shell = all[shell].parent
	}
	held, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", shell))
	if len(held) == 0 || slices.ContainsFunc(held, isPipe) {
		return 0, false
	}
	children := map[int][]int{}
	for pid, p := range all {
		children[p.parent] = append(children[p.parent], pid)
	}
	for below := children[shell]; len(below) > 0; {
		pid := below[0]
		below = append(below[1:], children[pid]...)
		delete(children, pid)
		if pid != self {
			ticks += all[pid].ticks
		}
	}
	return ticks, true
}

func processes() map[int]process {
	all := map[int]process{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file) // The process may have ended.
		// The command's name, in brackets, can hold anything. The fields after it are numbered from 3 in proc(5).
		fields := strings.Fields(string(stat)[strings.LastIndexByte(string(stat), ')')+1:])
		if len(fields) < 15 {
			continue
		}
		field := func(number int) int {
			n, _ := strconv.Atoi(fields[number-3])
			return n
		}
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		all[pid] = process{parent: field(4), ticks: field(14) + field(15) + field(16) + field(17)}
	}
	return all
}
