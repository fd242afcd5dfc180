package traces

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"
)

const extension = ".jsonl"

// A Catalog finds the runs traced at Dir/SESSION/RUN.jsonl, and reads as little as it can to do so.
// Runs come oldest first. One with a damaged trace comes as Failed.
type Catalog struct {
	Dir string
	// Cache, if set, is a file in which to remember what the traces said. It changes no answer, and may be
	// missing, damaged or impossible to write.
	Cache string
}

// List returns every run, and names the damaged traces among the problems.
// Of a finished trace it reads the first line and the last.
func (c Catalog) List() (runs []Run, problems []error) {
	view, problems := c.snapshotFolders()
	defer view.close()
	var entries []*entry
	var owners []string
	for i := range view.folders {
		f := &view.folders[i]
		for j := range f.Traces {
			entries, owners = append(entries, &f.Traces[j]), append(owners, f.Session)
		}
	}
	runs, damage := make([]Run, len(entries)), make([]error, len(entries))
	inParallel(len(entries), func(i int) {
		runs[i] = c.run(owners[i], entries[i].ID)
		damage[i] = view.summarise(&runs[i], entries[i])
	})
	view.save(c.Cache)
	return sorted(runs), slices.DeleteFunc(append(problems, damage...), func(err error) bool { return err == nil })
}

// Latest returns the session with the most recent event, among those that wanted accepts.
func (c Catalog) Latest(wanted func(session string) bool) (session string, found bool) {
	view, _ := c.snapshotFolders()
	defer view.close()
	ended := make([]int64, len(view.folders))
	inParallel(len(view.folders), func(i int) {
		f := &view.folders[i]
		for j := range f.Traces {
			run := c.run(f.Session, f.Traces[j].ID)
			_ = view.summarise(&run, &f.Traces[j]) // A damaged trace still has a time.
			ended[i] = max(ended[i], run.Ended().UnixNano())
		}
	})
	view.save(c.Cache)
	order := make([]int, len(ended))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(ended[b], ended[a]) })
	for _, i := range order {
		if f := view.folders[i]; len(f.Traces) > 0 && wanted(f.Session) {
			return f.Session, true
		}
	}
	return "", false
}

// Sessions returns, in order, the names of the sessions' folders that begin with prefix. A folder may hold no trace.
func (c Catalog) Sessions(prefix string) []string {
	names, _ := folderNames(c.Dir)
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	slices.Sort(names)
	return names
}

// Session returns the runs of one session, given its whole id.
func (c Catalog) Session(id string) []Run {
	var runs []Run
	ids, _ := traceNames(filepath.Join(c.Dir, id))
	for _, run := range ids {
		runs = append(runs, c.run(id, run))
	}
	return summarised(runs)
}

// Match returns the runs whose ids begin with prefix, and none for an empty one.
func (c Catalog) Match(prefix string) []Run {
	if prefix == "" {
		return nil
	}
	if run := c.run(c.openedIn(prefix), prefix); run.Session != "" && isTrace(run.Trace) {
		return summarised([]Run{run})
	}
	view, _ := c.snapshotFolders()
	defer view.close()
	var runs []Run
	for _, f := range view.folders {
		for _, e := range f.Traces {
			if strings.HasPrefix(e.ID, prefix) {
				runs = append(runs, c.run(f.Session, e.ID))
			}
		}
	}
	view.save(c.Cache)
	return summarised(runs)
}

// Children returns the runs that a run dispatched.
func (c Catalog) Children(parent Run) []Run {
	ids, whole := dispatched(parent.Trace)
	if !whole {
		return slices.DeleteFunc(c.Session(parent.Session), func(r Run) bool { return r.Parent != parent.ID })
	}
	var runs []Run
	for _, id := range ids {
		if run := c.run(parent.Session, id); isTrace(run.Trace) {
			runs = append(runs, run)
		}
	}
	return summarised(runs)
}

// dispatched reports whether the chain is whole, and so whether no dispatch can be missing.
func dispatched(trace string) (children []string, whole bool) {
	file, err := os.Open(trace)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	prev, kind := "", ""
	for line, err := range lines(file) {
		if claimed := gjson.GetBytes(line, "prev").Str; err != nil || claimed != prev {
			return nil, false
		}
		if kind = gjson.GetBytes(line, "type").Str; kind == (Dispatch{}).eventType() {
			child := gjson.GetBytes(line, "child").Str
			children = append(children, filepath.Base(child))
		}
		prev = hashLine(bytes.TrimSuffix(line, []byte("\n")))
	}
	return children, kind == RunEnd{}.eventType()
}

// openedIn returns the session in which the ledger puts the run with this whole id. It is a hint, to be checked.
func (c Catalog) openedIn(id string) (session string) {
	file, err := os.Open(filepath.Join(c.Dir, ledgerName))
	if err != nil {
		return ""
	}
	defer file.Close()
	field := []byte(`"trace":"` + id + `"`)
	for line, err := range lines(file) {
		if err == nil && bytes.Contains(line, field) {
			session = gjson.GetBytes(line, "session").Str
			return filepath.Base(session)
		}
	}
	return ""
}

func (c Catalog) run(session, id string) Run {
	return Run{ID: id, Session: session, Trace: filepath.Join(c.Dir, session, id+extension)}
}

func isTrace(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

func summarised(runs []Run) []Run {
	inParallel(len(runs), func(i int) { _ = runs[i].summarise() }) // The status shows the damage.
	return sorted(runs)
}

func sorted(runs []Run) []Run {
	slices.SortFunc(runs, oldestFirst)
	return runs
}

func folderNames(dir string) (names []string, err error) {
	entries, err := readFolder(dir)
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, err
}

func traceNames(dir string) (ids []string, err error) {
	entries, err := readFolder(dir)
	for _, e := range entries {
		if id, ok := strings.CutSuffix(e.Name(), extension); ok && e.Type().IsRegular() {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// readFolder does not sort, and takes a missing folder for an empty one.
func readFolder(path string) ([]fs.DirEntry, error) {
	dir, err := open(path, unix.O_DIRECTORY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}

// open opens for reading. It leaves out os.Open's four calls that offer the file to the poller.
func open(path string, flags int) (*os.File, error) {
	for {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|flags, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		} else if !errors.Is(err, unix.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// inParallel calls do with each number below n.
func inParallel(n int, do func(i int)) {
	const batch = 64
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), (n+batch-1)/batch) {
		workers.Go(func() {
			for end := 0; end < n; {
				end = int(next.Add(batch))
				for i := end - batch; i < min(end, n); i++ {
					do(i)
				}
			}
		})
	}
	workers.Wait()
}
