package secretscan

import (
	"crypto/sha256"
	"fmt"
	"os"
	"time"
)

const (
	// settleTime is how old a folder's ctime must be. Clocks tick coarsely, so a
	// second change soon after the first may leave the ctime as it was.
	settleTime = 2 * time.Second
	// minNews is how many entries a rewrite must spare later walks. Fewer are listed as fast as it is done.
	minNews = 1000
)

// stamp changes whenever a folder gains, loses or renames an entry, or changes its permissions.
// Unlike an mtime, a ctime cannot be set by the folder's owner.
type stamp struct{ device, inode, size, ctime int64 }

// folder is what a listing showed. It holds for as long as the stamp does,
// so a memory that is old, or that another process wrote, is never wrong.
type folder struct {
	stamp
	// dir is the relative path, which is empty or ends in a slash.
	dir string
	// count is the number of all its entries.
	count int64
	// kept has those that matter to a scan.
	kept entries
}

// memory spares a walk the listing of folders that have not changed. It has no file's contents and no link's target.
type memory struct {
	key [sha256.Size]byte
	// horizon is the ctime from which a folder is too fresh to remember.
	horizon int64
	known   map[string]*folder
}

// recall loads a memory for a walk that starts at now. It is empty if the file is of no use,
// and nil if nothing can be remembered.
func (s *scanner) recall(file string, now time.Time) *memory {
	program, ok := programStamp()
	if file == "" || !ok {
		return nil
	}
	groups, _ := os.Getgroups() // it fails only on a bad buffer
	// The program stands for its built-in lists, and the user for what can be listed.
	key := fmt.Appendf(nil, "%q %#v %#v %v %d %d %v", s.root, *s.names, s.rules, program, os.Geteuid(), os.Getegid(), groups)
	m := &memory{key: sha256.Sum256(key), horizon: now.Add(-settleTime).UnixNano()}
	m.known = decode(load(file), m.key)
	return m
}

// holds reports whether f, which may be nil, still describes a folder that has this stamp.
func (m *memory) holds(f *folder, now stamp) bool {
	return f != nil && f.stamp == now && now.ctime < m.horizon
}

// outdated reports whether the folders that a walk saw differ enough from those known to be worth storing.
func (m *memory) outdated(seen []*folder) bool {
	news := int64(len(m.known))
	for _, f := range seen {
		if m.known[f.dir] == f {
			news--
		} else {
			news += f.count
		}
	}
	return news >= minNews
}
