package journal

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"slices"
	"time"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/sandbox/gitfolder"
	"github.com/cordon/cordon/supervisor/internal/gitindex"
	"github.com/cordon/cordon/supervisor/internal/ignored"
)

// keeper decides how much of each state one run stores: source whole, build output sparingly, git's files by their kind.
type keeper struct {
	capturer      *capturer
	ignored       *ignored.Tree
	git           *Git
	allowUnstored bool
	began         time.Time
	// left holds the output that the run has left without a copy. If it changes that again, it needs none either.
	left    map[string]State
	outputs outputChanges
	// reversing is set for an undo or a redo, and holds the kind of each path that it changes.
	reversing map[string]Kind
}

// stored reports whether the journal takes steps on a path. New objects harm nothing, so they have none,
// except that an undo must know which ones it has put back.
func (k *keeper) stored(path string) bool {
	switch e, found := k.git.Find(path); {
	case !k.git.Owns(path), found && (e.Kind == gitfolder.Cache || e.Kind == gitfolder.Unfinished):
		return false
	case found && e.Kind == gitfolder.Object && k.reversing == nil:
		s, _ := k.capturer.capture(path, func(p *place) (State, error) { return p.fileState(), nil })
		return s.Exists
	}
	return true
}

// oldState stores what lies at a path before a change. Command says that no file tool makes the change.
func (k *keeper) oldState(path string, command bool) (State, error) {
	s, err := k.capturer.capture(path, func(p *place) (State, error) {
		switch {
		case k.left[path].Same(p.fileState()), k.git.is(path, gitfolder.Lock):
			return p.fileState(), nil
		case k.isOutput(path, command, p), k.git.is(path, gitfolder.Index):
			return k.capturer.keepCopy(p)
		}
		s, err := k.capturer.storeCopy(p, k.allowUnstored || k.reversing != nil)
		s.source = true
		return s, err
	})
	k.git.annotate(path, &s)
	return s, err
}

// movedState describes a file that the worker has moved aside. It names another copy where one will do.
func (k *keeper) movedState(l sandbox.Listing) State {
	s, found := k.capturer.store.copies.keptState(l.Kept)
	if !s.Exists {
		return s
	}
	if k.left[l.Path].Same(s) {
		s.kept = ""
		return s
	}
	twin, copied := k.capturer.seen[found.version()]
	if s.source = !k.isOutput(l.Path, true, found); s.Size > maxHashed || !s.source && !copied {
		return s
	}
	if s.SHA256 = k.capturer.store.copies.hashKept(l.Kept); copied && s.SHA256 == twin.SHA256 {
		return k.capturer.sameCopy(s, twin)
	}
	if s.SHA256 != "" && k.capturer.store.holds(s.SHA256, s.Size) {
		s.kept = ""
	}
	return s
}

// isOutput reports whether a path's old file, which lies at p, is stored as build output: git
// ignores it, and no file tool chose to change it.
func (k *keeper) isOutput(path string, command bool, p *place) bool {
	if k.reversing != nil {
		return k.reversing[path].Output() && k.reversing[path].Built
	}
	top := k.ignored.Top(path, false)
	return command && top != "" && (top != path || !isSettings(p))
}

// maxSettings bounds an ignored file that is stored like source.
const maxSettings = 256 << 10

// isSettings recognises a small text file. One that is ignored by its own name is often
// somebody's local settings, so it is stored like source, and a change to it can be merged.
func isSettings(p *place) bool {
	if p.stat.Size > maxSettings {
		return false
	}
	file, err := p.open(0)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 8<<10)
	size, _ := file.Read(start)
	return bytes.IndexByte(start[:size], 0) < 0
}

// describe gives a step its kind, and reports whether the release also tells all of its new state.
func (k *keeper) describe(s *Step, r sandbox.Release) bool {
	file := r.Known && r.Exists && r.Mode.IsRegular()
	// An old state that was stored like source makes sense only beside a new one.
	settings := s.Before.source
	if k.reversing != nil {
		s.Kind = k.reversing[s.Path]
		settings = !s.Built
	} else {
		s.Ignored, s.Command = k.ignored.Top(s.Path, r.Mode.IsDir() || !r.Exists && s.Before.Mode.IsDir()) != "", r.Command
		s.Built = s.Output() && !settings || r.Built && (s.Before.Mode&0o100 != 0 || !k.ignored.MayBeTracked(s.Path))
	}
	switch {
	case !r.Known, r.Mode&fs.ModeIrregular != 0, file && (!s.Output() || settings) && !k.git.is(s.Path, gitfolder.Lock, gitfolder.Object):
		return false
	case r.Exists:
		s.After.Exists, s.After.Mode, s.After.Size, s.After.Modified = true, r.Mode, r.Size, r.Modified
	}
	// A file that is written through a mapping may keep its size and its time.
	if file && s.Before.SHA256 != "" && s.After.sameStamp(s.Before) {
		s.After, _ = k.capturer.capture(s.Path, k.capturer.hashOnly) // The state carries the error.
	}
	return true
}

// forgetRefresh reports whether a step left an index with the entries that it had, as git status does.
// Such a step counts as no change, and its copy is discarded.
func (k *keeper) forgetRefresh(s *Step) bool {
	if !s.Before.IsFile() || !k.git.is(s.Path, gitfolder.Index) {
		return false
	}
	old, err := k.capturer.store.copies.ReadCopy(s.Before)
	before, errBefore := gitindex.Parse(old)
	after, errAfter := gitindex.Parse(k.git.Read(s.Path))
	if err != nil || errBefore != nil || errAfter != nil || !slices.Equal(before, after) {
		return false
	}
	if s.Before.kept != "" && !k.capturer.shared[s.Before.kept] {
		k.capturer.forget(s.Before)
	}
	s.After = s.Before
	return true
}

// noteOutput is told of each step on build output that has been recorded.
func (k *keeper) noteOutput(s Step, fresh bool) {
	if s.After.IsFile() && s.After.SHA256 == "" && !s.Doubtful {
		k.left[s.Path] = s.After
		// An older time was copied from another file, which would pass for this one. It may be the user's.
		if fresh && s.After.Modified >= k.began.UnixNano() {
			k.outputs.made = binary.BigEndian.AppendUint64(k.outputs.made, s.After.stampKey())
		}
	}
	if k.outputs.rewritten == nil {
		k.outputs.rewritten = map[string]bool{}
	}
	k.outputs.rewritten[s.Path] = s.After.IsFile() && (fresh || k.outputs.rewritten[s.Path])
	switch {
	case s.Before.kept == "", s.Before.source:
	case s.Changed() || s.After.SHA256 == "" || k.capturer.shared[s.Before.kept]:
		k.outputs.displaced = append(k.outputs.displaced, displaced{s.Before, k.ignored.Top(s.Path, false), s.Path})
	default:
		k.capturer.forget(s.Before)
	}
}
