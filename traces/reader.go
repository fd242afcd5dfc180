package traces

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/cordon/cordon/policy/text"
)

// ErrTorn marks a last line that was only partly written. The events before it stand.
var ErrTorn = errors.New("the last line is torn: its writer was cut off, or is still writing")

var errLongLine = fmt.Errorf("an event is over the limit of %d MiB", maxLine>>20)

// Read yields the events of a trace, holding one line in memory at a time. An
// error names the file and line, and ends the sequence. Read does not check the chain.
func Read(path string) iter.Seq2[Event, error] {
	return decodeLines(path, nil, func(line []byte) (Event, bool, error) {
		e, err := parseLine(line)
		return e, true, err
	})
}

// decodeLines yields what decode makes of each line that is not blank, if it wants it. An error ends the sequence.
func decodeLines[T any](path string, progress func(bytes int), decode func(line []byte) (value T, wanted bool, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var value, none T
		file, err := os.Open(path)
		if err != nil {
			yield(none, err)
			return
		}
		defer file.Close()
		number := 0
		for line, err := range lines(file) {
			if progress != nil {
				progress(len(line))
			}
			if number++; number == 1 {
				line = []byte(text.Decode(line))
			}
			wanted := false
			if err == nil && len(bytes.TrimSpace(line)) > 0 {
				value, wanted, err = decode(line)
			}
			if err != nil {
				yield(none, fmt.Errorf("%s:%d: %w", path, number, err))
				return
			}
			if wanted && !yield(value, nil) {
				return
			}
		}
	}
}

// lines yields each line with its newline, in a buffer that the next one overwrites.
func lines(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(make([]byte, 32<<10), maxLine)
		scanner.Split(splitLine)
		for scanner.Scan() {
			if !yield(scanner.Bytes(), nil) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, errLongLine)
		} else if err != nil {
			yield(nil, err)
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
	err := e.UnmarshalJSON(bytes.TrimSuffix(line, []byte("\r")))
	return e, err
}

// lastLine reads a trace's last line, and no more than twice that line's length.
func lastLine(file *os.File, size int64) ([]byte, error) {
	for window := int64(4096); window <= 2*maxLine; window *= 2 {
		tail := make([]byte, min(window, size))
		if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
			return nil, err
		}
		if i := bytes.LastIndexByte(tail[:len(tail)-1], '\n'); i >= 0 || window >= size {
			return tail[i+1:], nil
		}
	}
	return nil, errLongLine
}
