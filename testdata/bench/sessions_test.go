package bench

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cordon/cordon/traces"
)

func (p *project) script(name string, turns ...object) string {
	data, err := json.Marshal(object{"version": 1, "runs": []object{{"repeat": true, "turns": turns}}})
	must(p.T, err)
	file := filepath.Join(p.home, name)
	must(p.T, os.WriteFile(file, data, 0o600))
	return "script:" + file
}

func (p *project) latestRun() (run traces.Run) {
	listing, _ := p.run(*cordon, "runs", "--json")
	for line := range strings.Lines(listing) {
		must(p.T, json.Unmarshal([]byte(line), &run))
	}
	return run
}

func TestHistorySize(t *testing.T) {
	p := newProject(t)
	model := p.script("talk.json", object{"text": strings.Repeat("An answer of some length. ", 200)})
	p.run(*cordon, "run", "--model", model, "task 1")
	sizes := map[int]float64{}
	for task := 2; task <= 150; task++ {
		p.run(*cordon, "run", "--model", model, "--resume", "last", fmt.Sprint("task ", task))
		files, err := filepath.Glob(filepath.Join(p.home, "projects/*/sessions/*/*"))
		must(t, err)
		for _, file := range files {
			info, err := os.Stat(file)
			must(t, err)
			sizes[task] += float64(info.Size()) / 1000
		}
	}
	r, ratio := row{"a session's files after 150 tasks", "50 tasks", 3.3}, sizes[150]/sizes[50]
	fmt.Fprintf(table, "%s\t%s\t%.0f kB\t%.0f kB\t%.2f×\t\t\t%s\t%s\n", r.work, r.against, sizes[150], sizes[50], ratio, r.limit(), verdict(ratio, r.mark))
}

// crowded is a project whose oldest run changed a file.
type crowded struct {
	*project
	model  string
	oldest traces.Run
}

// withRuns makes two real runs, and copies the second, with its journal and its line of the ledger, under new ids.
func withRuns(t *testing.T, sessions, each int) crowded {
	p := crowded{project: newProject(t)}
	p.model = p.script("talk.json", object{"text": "Done."})
	for _, name := range []string{"old", "other"} {
		p.run(*cordon, "run", "--mode", "auto", "--model", p.script("write.json", object{"calls": []object{shell("echo x > "+name, true)}}, object{"text": "Done."}), "write")
		if name == "old" {
			p.oldest = p.latestRun()
		}
	}
	original := p.latestRun()
	dir := filepath.Dir(filepath.Dir(original.Trace))
	ledger, err := os.ReadFile(filepath.Join(dir, "ledger.ndjson"))
	must(t, err)
	opened := string(ledger[bytes.IndexByte(ledger, '\n')+1:])
	files := map[string]string{}
	paths, err := filepath.Glob(filepath.Join(dir, original.Session, "*.*"))
	must(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		files[filepath.Base(path)] = string(data)
	}
	for range sessions {
		session := newID()
		must(t, os.Mkdir(filepath.Join(dir, session), 0o700))
		for range each {
			rename := strings.NewReplacer(original.Session, session, original.ID, newID())
			for name, data := range files {
				must(t, os.WriteFile(filepath.Join(dir, session, rename.Replace(name)), []byte(rename.Replace(data)), 0o600))
			}
			ledger = append(ledger, rename.Replace(opened)...)
		}
	}
	must(t, os.WriteFile(filepath.Join(dir, "ledger.ndjson"), ledger, 0o600))
	syscall.Sync()
	return p
}

func newID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // Never fails.
	return hex.EncodeToString(id[:])
}

func (p crowded) resume(session string) func() time.Duration {
	return p.process(*cordon, "run", "--model", p.model, "--resume", session, "go on")
}

func (p crowded) undo(run string) func() time.Duration {
	return func() time.Duration {
		_, took := p.run(*cordon, "undo", run)
		if _, err := os.Stat(filepath.Join(p.dir, "old")); err == nil {
			p.Fatal("the undo left the file")
		}
		p.run(*cordon, "redo", run)
		return took
	}
}

func TestManyRuns(t *testing.T) {
	for _, shape := range []struct {
		name         string
		large, small [2]int
	}{
		{"10,000 sessions", [2]int{10_000, 1}, [2]int{100, 1}},
		{"4 sessions of 2,500 runs", [2]int{4, 2500}, [2]int{4, 25}},
	} {
		large, small := withRuns(t, shape.large[0], shape.large[1]), withRuns(t, shape.small[0], shape.small[1])
		for _, work := range []struct {
			name string
			mark float64
			once func(crowded) func() time.Duration
		}{
			// A listing prints a line for each, so it has no mark.
			{"sessions", 0, func(p crowded) func() time.Duration { return p.process(*cordon, "sessions") }},
			{"runs", 0, func(p crowded) func() time.Duration { return p.process(*cordon, "runs") }},
			{"starting a run", 1.5, func(p crowded) func() time.Duration { return p.process(*cordon, "exec", "--", "/bin/true") }},
			{"resuming by prefix", 1.5, func(p crowded) func() time.Duration { return p.resume(p.oldest.Session[:8]) }},
			{"resuming the last", 2, func(p crowded) func() time.Duration { return p.resume("last") }},
			{"showing a trace", 1.5, func(p crowded) func() time.Duration { return p.process(*cordon, "trace", "show", p.oldest.ID) }},
			{"undoing the oldest run", 1.5, func(p crowded) func() time.Duration { return p.undo(p.oldest.ID) }},
			{"the same by prefix", 2, func(p crowded) func() time.Duration { return p.undo(p.oldest.ID[:8]) }},
		} {
			row{work.name + ", " + shape.name, "100 runs", work.mark}.compare(9, work.once(large), work.once(small))
		}
	}
}
