package traces

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
)

// ErrTorn marks a last line that was only partly written. The events before it stand.
var ErrTorn = errors.New("the last line is torn: its writer was cut off, or is still writing")

var errLongLine = fmt.Errorf("an event is over the limit of %d MiB", maxLine>>20)

// Read yields the events of a trace, holding one line in memory at a time. An
// error names the file and line, and ends the sequence. Read does not check the chain.
func Read(path string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(Event{}, err)
			return
		}
		defer file.Close()
		scan(file, path)(yield)
	}
}

func scan(r io.Reader, path string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, maxLine)
		lines.Split(splitLine)
		number := 1
		for ; lines.Scan(); number++ {
			e, err := parseLine(lines.Bytes())
			if err != nil {
				yield(Event{}, fmt.Errorf("%s:%d: %w", path, number, err))
				return
			}
			if !yield(e, nil) {
				return
			}
		}
		err := lines.Err()
		if errors.Is(err, bufio.ErrTooLong) {
			err = errLongLine
		}
		if err != nil {
			yield(Event{}, fmt.Errorf("%s:%d: %w", path, number, err))
		}
	}
}

// splitLine keeps the newline, which is what tells a whole line from a torn one.
func splitLine(data []byte, atEOF bool) (int, []byte, error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func parseLine(data []byte) (Event, error) {
	line, whole := bytes.CutSuffix(data, []byte("\n"))
	if !whole {
		return Event{}, ErrTorn
	}
	var e Event
	err := e.UnmarshalJSON(line)
	return e, err
}

// lastEvent reads a trace's last line, and no more than twice that line's length.
func lastEvent(file *os.File, size int64) (Event, error) {
	for window := int64(4096); window <= 2*maxLine; window *= 2 {
		tail := make([]byte, min(window, size))
		if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
			return Event{}, err
		}
		if i := bytes.LastIndexByte(tail[:len(tail)-1], '\n'); i >= 0 || window >= size {
			return parseLine(tail[i+1:])
		}
	}
	return Event{}, errLongLine
}
