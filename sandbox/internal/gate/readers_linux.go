package gate

import "golang.org/x/sys/unix"

// readers remembers which files a writing run's read-only commands may have open for writing.
// The tiers share $TMPDIR, and a descriptor follows its file to wherever a writer moves it.
type readers struct {
	running int
	files   map[inode]bool
}

// count forgets the files only when no reader is left, since one can pass a descriptor to another.
func (r *readers) count(started bool) {
	if started {
		r.running++
	} else if r.running--; r.running == 0 {
		r.files = nil
	}
}

// noteOpened is told of each file that the gate opens for a command to write.
func (a *Actor) noteOpened(fd, flags int) {
	if a.setup.Writer == nil {
		return
	}
	a.known.Lock()
	defer a.known.Unlock()
	var st unix.Stat_t
	created := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	switch r := &a.readers; {
	case a.write && (!created || len(r.files) == 0), unix.Fstat(fd, &st) != nil:
	case a.write:
		delete(r.files, inodeOf(&st)) // the number has been used again
	case r.files == nil:
		r.files = map[inode]bool{inodeOf(&st): true}
	default:
		r.files[inodeOf(&st)] = true
	}
}

func (g *Gate) readerMayHold(st *unix.Stat_t) bool {
	g.known.RLock()
	defer g.known.RUnlock()
	return st.Mode&unix.S_IFMT == unix.S_IFREG && g.readers.files[inodeOf(st)]
}
