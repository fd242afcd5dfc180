package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

func TestMemory(t *testing.T) {
	const work, mark, pairs = "memory of an added idle subagent", 15, 3
	var each []float64
	for range pairs {
		one, errOne := idleMemory(t, 1)
		many, errMany := idleMemory(t, crowd)
		err := errors.Join(errOne, errMany)
		if errors.Is(err, fs.ErrPermission) { // Workers are not dumpable.
			fmt.Fprintf(table, "%s\t\t\t\t\t\t\t%d MB\tmissing: only root can read a worker's memory\n", work, mark)
			return
		}
		must(t, err)
		each = append(each, (many-one)/(crowd-1))
	}
	median := quantile(each, 0.5)
	fmt.Fprintf(table, "%s\t\t%.1f MB PSS\t\t\t%.1f-%.1f\t%d\t%d MB\t%s\n",
		work, median, quantile(each, 0.25), quantile(each, 0.75), pairs, mark, verdict(median, mark))
}

// idleMemory weighs all of Cordon's processes while each subagent, having used both tools, waits for its model.
func idleMemory(t *testing.T, subagents int) (megabytes float64, err error) {
	var waiting atomic.Int64
	weighed := make(chan struct{})
	delegate(t, subagents, func(turn int) {
		if turn < 2 {
			return
		}
		if waiting.Add(1) == int64(subagents) {
			megabytes, err = memoryBelow(strconv.Itoa(os.Getpid()))
			close(weighed)
		}
		select {
		case <-weighed:
		case <-t.Context().Done():
		}
	})
	return megabytes, err
}

// memoryBelow adds up the proportional set sizes of a process's descendants.
func memoryBelow(pid string) (megabytes float64, err error) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list) // The thread may have ended.
		for child := range strings.FieldsSeq(string(children)) {
			rollup, err := os.ReadFile("/proc/" + child + "/smaps_rollup")
			if err != nil {
				return 0, err
			}
			var kibibytes float64
			_, field, _ := strings.Cut(string(rollup), "\nPss:")
			_, errOwn := fmt.Sscan(field, &kibibytes)
			below, errBelow := memoryBelow(child)
			if err := errors.Join(errOwn, errBelow); err != nil {
				return 0, err
			}
			megabytes += kibibytes*1024/1e6 + below
		}
	}
	return megabytes, nil
}
