package traces

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Writer appends to one trace. It is safe for concurrent use.
type Writer struct {
	run, tag string
	key      ed25519.PrivateKey
	sealAll  bool

	mu   sync.Mutex
	file *os.File
	seq  int
	prev string
	err  error
}

// Create starts a trace, and its folders, for the owner alone. The path must
// not exist. List reports the run as running until Close or the process's death.
func Create(path, run, tag string) (*Writer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("creating the trace: %w", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("creating the trace: %w", err)
	}
	// This kind of lock ends with its holder, and a reader can test it without taking it.
	if err := unix.FcntlFlock(file.Fd(), setLock, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		return nil, errors.Join(fmt.Errorf("locking the trace %s: %w", path, err), file.Close())
	}
	return &Writer{run: run, tag: tag, file: file}, nil
}

func hasWriter(file *os.File) (bool, error) {
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	if err := unix.FcntlFlock(file.Fd(), getLock, &lock); err != nil {
		return false, fmt.Errorf("testing the lock on %s: %w", file.Name(), err)
	}
	return lock.Type != unix.F_UNLCK, nil
}

// Append records one event. After a failure every Append fails, so that no
// action follows one that is missing from the record. An event that was too
// long left the file whole, so the trace can still be ended and sealed.
func (w *Writer) Append(body Body) (Event, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, last := body.(RunEnd); w.err != nil && (!last || !errors.Is(w.err, errLongLine)) {
		return Event{}, w.err
	}
	e := Event{
		V: version, Seq: w.seq + 1, Time: time.Now().UTC(),
		Run: w.run, Tag: w.tag, Type: body.eventType(), Prev: w.prev, Body: body,
	}
	line, err := w.write(e)
	if err != nil {
		w.err = fmt.Errorf("writing the trace of run %s: %w", w.run, err)
		return Event{}, w.err
	}
	w.seq, w.prev, e.line = e.Seq, hashLine(line), string(line)
	return e, nil
}

// SealWith has the RunEnd signed with key. Call it before the first Append.
func (w *Writer) SealWith(key ed25519.PrivateKey) { w.key = key }

func hashLine(line []byte) string {
	sum := sha256.Sum256(line)
	return hex.EncodeToString(sum[:])
}

func (w *Writer) write(e Event) ([]byte, error) {
	line, err := e.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if _, last := e.Body.(RunEnd); w.key != nil && (last || w.sealAll) {
		line = seal(line, w.key)
	}
	if len(line) >= maxLine {
		return nil, errLongLine
	}
	_, err = w.file.Write(append(line, '\n'))
	return line, err
}

// Close ends the trace and releases its lock.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.file.Close()
}
