package traces

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A cache is this line, a gob of []folder, and the CRC-32 of both.
	cacheHeader = "cordon runs 1\n"
	// worthSaving is how many folders and traces must have been read before the cache is written again.
	worthSaving = 64
	// maxCachedTask keeps piped input from making the cache slower than the traces.
	maxCachedTask = 4 << 10
)

// A stamp tells one state of a file or folder from every later one. The zero stamp matches nothing.
// No program can set the time of change, so a copy or an edit that keeps the other times still shows.
type stamp struct {
	Inode         uint64
	Size, Changed int64
}

func (s stamp) matches(other stamp) bool { return s == other && s != stamp{} }

// folder is what a session's folder held.
type folder struct {
	Session string
	Stamp   stamp
	Traces  []entry
}

// entry is what a trace said. Without a stamp, only its ID is known.
type entry struct {
	ID                                           string
	Stamp                                        stamp
	Parent, Agent, Task                          string
	Status                                       Status
	Started, Duration, InputTokens, OutputTokens int64
	Priced                                       bool
	CostUSD                                      float64
}

// A view is the sessions' folders as they are now, with what the cache knows of their traces.
type view struct {
	dir     *os.File
	began   time.Time
	folders []folder
	// learned counts what was read and can be kept, and lost says that the cache holds a trace that is gone.
	learned atomic.Int64
	lost    atomic.Bool
}

// snapshotFolders reads only the folders that have changed since they were cached.
func (c Catalog) snapshotFolders() (v *view, problems []error) {
	v = &view{began: time.Now()}
	cached := make(chan map[string]*folder, 1)
	go func() { cached <- readCache(c.Cache) }()
	v.dir, _ = os.Open(c.Dir) // Without it nothing has a stamp, and the listing says why.
	names, err := folderNames(c.Dir)
	v.folders, problems = make([]folder, len(names)), make([]error, len(names))
	inParallel(len(names), func(i int) { v.folders[i] = folder{Session: names[i], Stamp: v.stamp(names[i])} })
	known := <-cached
	var found atomic.Int64
	inParallel(len(names), func(i int) {
		f, old := &v.folders[i], known[names[i]]
		if old == nil {
			old = &folder{}
		} else {
			found.Add(1)
		}
		if f.Traces = old.Traces; !f.Stamp.matches(old.Stamp) {
			problems[i] = v.reread(f, filepath.Join(c.Dir, f.Session))
		}
	})
	if int(found.Load()) < len(known) {
		v.lost.Store(true)
	}
	return v, append(problems, err)
}

// reread lists a folder, and keeps the entries of the traces that are still in it.
func (v *view) reread(f *folder, path string) error {
	old := make(map[string]entry, len(f.Traces))
	for _, e := range f.Traces {
		old[e.ID] = e
	}
	ids, err := traceNames(path)
	f.Traces = make([]entry, len(ids))
	for i, id := range ids {
		f.Traces[i] = old[id]
		f.Traces[i].ID = id
		delete(old, id)
	}
	if len(old) > 0 {
		v.lost.Store(true)
	}
	if err != nil {
		f.Stamp = stamp{}
	} else if f.Stamp != (stamp{}) {
		v.learned.Add(1)
	}
	return err
}

// stamp must be taken before the file is read. It is zero for a change so recent that the
// next one could get the same time.
func (v *view) stamp(name string) stamp {
	var stat unix.Stat_t
	if v.dir == nil || unix.Fstatat(int(v.dir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return stamp{}
	}
	tick := 50 * time.Millisecond
	if stat.Ctim.Nsec == 0 { // a file system that counts in seconds
		tick = 3 * time.Second
	}
	if stat.Ctim.Nano() > v.began.Add(-tick).UnixNano() {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Size, stat.Ctim.Nano()}
}

// summarise fills in a run from its entry if the trace is as it was, and otherwise the entry from the trace.
func (v *view) summarise(r *Run, e *entry) error {
	now := v.stamp(r.Session + "/" + r.ID + extension)
	if now.matches(e.Stamp) {
		r.Parent, r.Agent, r.Task, r.Status, r.Started = e.Parent, e.Agent, e.Task, e.Status, time.Unix(0, e.Started).UTC()
		r.DurationMS, r.InputTokens, r.OutputTokens = e.Duration, e.InputTokens, e.OutputTokens
		if e.Priced {
			r.CostUSD = new(e.CostUSD)
		}
		return nil
	}
	*e = entry{ID: r.ID}
	err := r.summarise()
	// A run can end with no write, by a kill. An empty trace may be about to get its writer.
	if err != nil || r.Status == Running || now.Size == 0 || len(r.Task) > maxCachedTask {
		return err
	}
	*e = entry{r.ID, now, r.Parent, r.Agent, r.Task, r.Status, r.Started.UnixNano(), r.DurationMS, r.InputTokens, r.OutputTokens, r.CostUSD != nil, 0}
	if e.Priced {
		e.CostUSD = *r.CostUSD
	}
	v.learned.Add(1)
	return nil
}

func (v *view) close() { _ = v.dir.Close() } // It was only read, and may be nil.

// save needs no lock: the checksum refuses what two writers mixed.
func (v *view) save(path string) {
	if path == "" || v.learned.Load() < worthSaving && !v.lost.Load() {
		return
	}
	data := bytes.NewBufferString(cacheHeader)
	_ = gob.NewEncoder(data).Encode(v.folders) // These types always encode.
	sealed := binary.BigEndian.AppendUint32(data.Bytes(), crc32.ChecksumIEEE(data.Bytes()))
	if os.WriteFile(path+".new", sealed, 0o600) != nil || os.Rename(path+".new", path) != nil {
		// The disk may be full, and the old cache may hold the task of a trace that is gone.
		Catalog{Cache: path}.Forget()
	}
}

// Forget removes the cache, which holds the tasks of runs.
func (c Catalog) Forget() {
	if c.Cache != "" {
		_, _ = os.Remove(c.Cache+".new"), os.Remove(c.Cache) // Neither need exist.
	}
}

// readCache returns nothing for a cache that is missing, damaged or of another version.
func readCache(path string) map[string]*folder {
	data, _ := os.ReadFile(path)
	end := max(len(data)-crc32.Size, 0)
	body, ours := bytes.CutPrefix(data[:end], []byte(cacheHeader))
	var folders []folder
	if !ours || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) || gob.NewDecoder(bytes.NewReader(body)).Decode(&folders) != nil {
		return nil
	}
	known := make(map[string]*folder, len(folders))
	for i := range folders {
		known[folders[i].Session] = &folders[i]
	}
	return known
}
