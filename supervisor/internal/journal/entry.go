// Package journal keeps, for each run, the state of every path before and after the run changed it.
//
// The old state is on disk before the change is allowed, so it survives the death of the process.
// Nothing is synced, so a power cut can lose recent records and copies; a damaged copy is
// detected when it is read. Owners, times, extended attributes and sockets are not recorded.
package journal

import (
	"time"

	"github.com/cordon/cordon/sandbox"
)

// State is what lay at a path. The zero value means nothing. A link's Mode is fs.ModeSymlink alone.
type State struct {
	sandbox.PathState
	Size int64
	// Unstored says why the store has no copy of a file. SHA256 is empty too if it could not be read.
	Unstored string
	// bundle is set if the copy lies in one, at offset.
	bundle string
	offset int64
}

// Same reports whether two states are known to be equal.
func (s State) Same(other State) bool {
	return s.PathState == other.PathState && (s.Unstored == "" || s.SHA256 != "")
}

// Step is one span in which a run had a path open: from a call's first change of it to the call's end.
// Calls of one run that have a path open at once share a step, so a run's steps on a path never overlap.
// A rename is a step on each end, for all that moved.
type Step struct {
	Call string
	// Path is clean and relative to the workspace; "." is the workspace itself.
	Path          string
	Start, End    time.Time
	Before, After State
	// Open means that End and After are unknown: the run is still going, or its end could not be written.
	Open bool
	// Interrupted means that the run was killed, and After is what a later process found.
	Interrupted bool
	// Doubtful marks an interrupted step whose path changed after the run was last seen alive,
	// so After may hold somebody else's work.
	Doubtful bool
}

// Changed reports whether the step made a difference, or may have.
func (s Step) Changed() bool { return s.Open || !s.Before.Same(s.After) }

// Note is a fact that a run left for later readers, such as which run it undid.
type Note struct {
	Time       time.Time
	Kind, Text string
}

// Journal is all that one run recorded. A run that changed and noted nothing has none.
type Journal struct {
	Run, Agent string
	// Running is set while the run's process holds the journal.
	Running bool
	// Steps are in the order of their Start, and include those that changed nothing.
	Steps []Step
	Notes []Note
	// Git is set if the run wrote in a git folder, which is not stored, and
	// Commits if one of its calls both added objects and moved a branch or HEAD.
	Git, Commits bool
	// Outside lists the granted places outside the workspace in which the run wrote. They are not stored.
	Outside []string

	// taken is how much of the run's list of creations has become steps.
	taken int64
}

// Project locates the journals and the store of one workspace.
type Project struct {
	// Root is the workspace's real path, and Dir the folder of Cordon's records of it.
	Root, Dir string
	// Cap bounds the bytes in the store.
	Cap int64
	// AllowUnstored lets a change go ahead, marked, when its file is too large for the store or unreadable.
	AllowUnstored bool
}
