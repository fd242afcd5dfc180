package journal

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/supervisor/internal/flock"
)

// pathKeys is a set of paths, or of the texts of notes, by a short hash. Two may share one.
type pathKeys map[uint32]bool

func keyOf(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

func (k pathKeys) add(text string) { k[keyOf(text)] = true }

func (k pathKeys) anyOf(packed []byte) bool {
	for ; len(packed) >= 4; packed = packed[4:] {
		if k[binary.BigEndian.Uint32(packed)] {
			return true
		}
	}
	return false
}

func (j Journal) keys() pathKeys {
	keys := pathKeys{}
	for _, s := range j.Steps {
		if !s.InGit() || s.Changed() {
			keys.add(s.Path)
		}
	}
	for _, n := range j.Notes {
		keys.add(n.Text)
	}
	return keys
}

// summaryFile has a line for each finished journal: its session, its run, when it ended, and its keys.
// It spares an undo the journals that have nothing to do with it, and is made afresh if it is missing.
func (d logFolder) summaryFile() string { return filepath.Join(d.dir, "journals-v1") }

// summary starts on a new line, in case a full disk tore the last.
func summary(journal string, ended time.Time, keys pathKeys) []byte {
	var packed []byte
	for key := range keys {
		packed = binary.BigEndian.AppendUint32(packed, key)
	}
	return fmt.Appendf(nil, "\n%s %s %d %s.", filepath.Base(filepath.Dir(journal)), runOf(journal), ended.Unix(), base64.StdEncoding.EncodeToString(packed))
}

// markFinished enters a journal in the summaries. If it cannot, the journal stays among the unfinished ones.
func (d logFolder) markFinished(journal string, keys pathKeys) {
	d.withUnfinished(func([]string) { d.enter(journal, keys) })
}

// enter needs the lock of the unfinished journals.
func (d logFolder) enter(journal string, keys pathKeys) {
	if d.summariseAll() != nil {
		return
	}
	file, err := os.OpenFile(d.summaryFile(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return
	}
	_, err = file.Write(summary(journal, time.Now(), keys))
	if errors.Join(err, file.Close()) == nil {
		_ = os.Remove(d.marker(runOf(journal))) // The next run would remove it too.
	}
}

// summariseAll writes the summaries if there are none. It needs the lock of the unfinished journals.
func (d logFolder) summariseAll() error {
	if _, err := os.Stat(d.summaryFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	paths, err := d.paths()
	var lines []byte
	for _, path := range paths {
		if info, statErr := os.Stat(path); statErr == nil && !d.isOpen(path) {
			j, readErr := readFile(path)
			lines, err = append(lines, summary(path, info.ModTime(), j.keys())...), errors.Join(err, readErr)
		}
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(d.summaryFile(), lines, 0o600, renameio.WithTempDir(d.dir))
}

// Related reads the journals, written since a time, that may have a step on one of the paths or a note with one of them
// as its text. Those that could be read are returned even with an error, which names the others.
func (p Project) Related(since time.Time, texts []string) ([]Journal, error) {
	p.closeAbandoned()
	wanted, found := pathKeys{}, map[string]bool{}
	for _, text := range texts {
		wanted.add(text)
	}
	var lines []byte
	err := fs.ErrNotExist
	p.logs().withUnfinished(func(runs []string) {
		if err = p.logs().summariseAll(); err == nil {
			lines, err = os.ReadFile(p.logs().summaryFile())
		}
		for _, run := range runs {
			if target, err := os.Readlink(p.logs().marker(run)); err == nil {
				found[p.logs().path(filepath.Base(filepath.Dir(target)), run)] = true
			}
		}
	})
	if err != nil {
		return p.List(since)
	}
	for line := range bytes.SplitSeq(lines, []byte("\n")) {
		fields := strings.Split(string(line), " ")
		if len(fields) != 4 || !strings.HasSuffix(fields[3], ".") {
			continue
		}
		if ended, _ := strconv.ParseInt(fields[2], 10, 64); ended >= since.Add(-clockSlack).Unix() {
			if packed, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(fields[3], ".")); err != nil || wanted.anyOf(packed) {
				found[p.logs().path(fields[0], fields[1])] = true
			}
		}
	}
	return readAll(slices.Sorted(maps.Keys(found)))
}

// withUnfinished calls f with the runs whose journals are unfinished, unless there has never been one. Processes
// lock their folder, so that nobody takes a journal that is being closed for a running one.
func (d logFolder) withUnfinished(f func(runs []string)) {
	unlock, err := flock.Folder(d.unfinishedDir(), unix.LOCK_EX)
	if err != nil {
		return
	}
	defer unlock()
	runs, _ := fs.Glob(os.DirFS(d.unfinishedDir()), "*") // It fails only for a bad pattern.
	f(runs)
}
