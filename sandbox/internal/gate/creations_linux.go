package gate

import (
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// creations is the file in which new paths are listed. They have no old state to store,
// so a line that outlives a kill is record enough, and nobody need wait for the supervisor.
type creations struct {
	// fd is -1 where every change is announced.
	fd   int
	line []byte
}

// list reports whether it has recorded a path that is about to be made. The gate's lock must be held.
func (a *Actor) list(path string) bool {
	relative := a.short(path)
	// The journal is started by a command's first announcement, and learns of commits from those in git folders.
	if a.creations.fd < 0 || a.launcher == 0 || len(a.announced) == 0 || relative == path || strings.Contains(path, "/.git/") {
		return false
	}
	c := &a.creations
	c.line = wire.Creation{Call: a.Call, Path: relative, Time: time.Now()}.AppendLine(c.line[:0])
	if size, _ := unix.Write(c.fd, c.line); size < len(c.line) {
		c.fd = -1 // A torn line must stay the last, and an announcement will name the cause.
	}
	return c.fd >= 0
}
