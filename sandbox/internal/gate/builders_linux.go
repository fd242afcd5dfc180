package gate

import (
	"bytes"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox/internal/proc"
)

// builders are the programs whose output is judged by its time. An undo gives such a file
// its old time back, or it would pass for newer than its source.
var builders = strings.Fields("make gmake ninja cc gcc g++ c++ clang clang++ ld")

// maxCallers bounds what one command remembers of its threads.
const maxCallers = 1024

// callerBuilds reports whether the thread that is being answered works for one of the builders.
func (a *Actor) callerBuilds() bool {
	builds, known := a.building[a.caller]
	if known || a.launcher == 0 {
		return builds
	}
	for pid := a.caller; pid > 1 && pid != a.launcher && !builds; {
		status := proc.Read(pid, "status")
		name, _, _ := bytes.Cut(bytes.TrimPrefix(status, []byte("Name:\t")), []byte("\n"))
		builds, pid = slices.Contains(builders, string(name)), int(status.Number("PPid", 10))
	}
	if a.building == nil || len(a.building) == maxCallers {
		a.building = map[int]bool{}
	}
	a.building[a.caller] = builds
	return builds
}
