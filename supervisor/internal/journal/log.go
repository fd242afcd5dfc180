package journal

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// logFolder locates a project's journals, and keeps track of which are finished.
type logFolder struct{ dir string }

func (p Project) logs() logFolder { return logFolder{p.Dir} }

// logFile is a journal that is locked for writing.
type logFile struct {
	file *os.File
	// size is the length of its whole lines.
	size int64
	// torn means that a part of a line may lie past size.
	torn bool
}

// openLog takes a lock that ends with its holder, and that a reader can test without taking it.
func openLog(path string, flags int) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(file.Fd(), setLock, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &logFile{file: file}, nil
}

// createLog starts a journal, and marks it as unfinished once it is locked.
func (d logFolder) createLog(session, run, agent string) (*logFile, error) {
	path := d.path(session, run)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.MkdirAll(d.unfinishedDir(), 0o700)); err != nil {
		return nil, err
	}
	l, err := openLog(path, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	if err = l.append(record{V: version, Type: typeStart, Time: now(), Run: run, Agent: agent}); err == nil {
		err = os.Symlink(filepath.Join("..", "sessions", session, run+extension), d.marker(run))
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(path), l.close())
	}
	return l, nil
}

// append writes all of the records or none, so that the journal stays usable once a full disk has room again.
func (l *logFile) append(records ...record) error {
	var lines []byte
	for _, r := range records {
		lines = r.appendTo(lines)
	}
	if err := l.mend(); err != nil {
		return err
	}
	if _, err := l.file.WriteAt(lines, l.size); err != nil {
		l.torn = true
		return errors.Join(err, l.mend())
	}
	l.size += int64(len(lines))
	return nil
}

func (l *logFile) mend() (err error) {
	if l.torn {
		err = l.file.Truncate(l.size)
		l.torn = err != nil
	}
	return err
}

// close unlocks first, since a child that is being started holds a copy of the descriptor for a moment.
func (l *logFile) close() error {
	return errors.Join(unix.FcntlFlock(l.file.Fd(), setLock, &unix.Flock_t{Type: unix.F_UNLCK}), l.file.Close())
}

func now() int64 { return time.Now().UnixNano() }
