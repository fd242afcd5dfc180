package wire

import (
	"io/fs"
	"time"
)

// Change announces a change to Path; From is set for a rename.
type Change struct {
	Path, From string
	// Exchange is set if a rename swaps the two.
	Exchange bool
	// Command is set unless a file tool or a restore makes the change.
	Command bool
}

// Sync waits until the supervisor has taken in every Report. Its Ack has the room for kept files.
type Sync struct {
	// Need is the size of the file that is to be kept next.
	Need int64
}

// Report says what the run has done without an announcement, and which paths it has finished with.
type Report struct {
	// Listed is how long the list of unannounced changes is. All that it holds came before Released.
	Listed   int64
	Released []Release
}

// Release ends the run's hold on a path. Its next change there is announced or listed again.
type Release struct {
	Path string
	// Time is when the run last changed the path, or closed it.
	Time time.Time
	// Known is set if Exists, Mode, Size and Modified tell what the run left.
	Known, Exists  bool
	Mode           fs.FileMode
	Size, Modified int64
	// Shared means that somebody else changed the path too, or had it open for writing.
	Shared bool
	// Command is as in Change. Built means that a build tool replaced what was there, and Fresh
	// that the run wrote all of the contents.
	Command, Built, Fresh bool
}
