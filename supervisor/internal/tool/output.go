package tool

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
)

const (
	// Each note takes the number of bytes that were left out, and then the total.
	outputNote = "\n[%d of %d bytes left out here. For the rest, filter the output with grep, or send it to a file in $TMPDIR and read parts with sed -n.]\n"
	resultNote = "\n[%d of %d bytes left out here. For the rest, ask for less at a time.]\n"
	binaryNote = "[Binary output, %d bytes, not shown. Pipe it through od -c | head to see the bytes, or through tr '\\0' '\\n' if it is a list.]"
)

// Output keeps the start and the end of a stream, in memory that does not grow with it.
// It is safe for concurrent use.
type Output struct {
	limit int

	mu         sync.Mutex
	head, tail []byte
	total      int64
}

// NewOutput returns an Output for a result of at most limit bytes.
func NewOutput(limit int) *Output { return &Output{limit: limit} }

// Write never fails.
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += int64(len(p))
	o.head = append(o.head, p[:min(len(p), o.limit-len(o.head))]...)
	o.tail = append(o.tail, p[max(0, len(p)-o.limit):]...)
	if len(o.tail) > 2*o.limit {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-o.limit:]...)
	}
	return len(p), nil
}

// Take moves all that was written so far into an Output of its own.
func (o *Output) Take() *Output {
	o.mu.Lock()
	defer o.mu.Unlock()
	taken := &Output{limit: o.limit, head: o.head, tail: o.tail, total: o.total}
	o.head, o.tail, o.total = nil, nil, 0
	return taken
}

// String returns as much of the output as a result can hold.
func (o *Output) String() string { return o.text(o.limit) }

// text returns the output in at most room bytes, which must not be more than the limit.
func (o *Output) text(room int) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case bytes.IndexByte(o.head, 0) >= 0 || bytes.IndexByte(o.tail, 0) >= 0:
		return fmt.Sprintf(binaryNote, o.total)
	case o.total <= int64(room):
		return strings.ToValidUTF8(string(o.head), "?")
	}
	return elide(string(o.head), string(o.tail), o.total, room, outputNote)
}

// Cut returns text in at most limit bytes, with a note in place of its middle if it is longer.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return elide(text, text, int64(len(text)), limit, resultNote)
}

// elide joins the start of head to the end of tail, at line breaks where that loses little.
func elide(head, tail string, total int64, room int, note string) string {
	half := max(0, room-len(fmt.Sprintf(note, total, total))) / 2
	head, tail = head[:half], tail[len(tail)-half:]
	if at := strings.LastIndexByte(head, '\n'); at > half/2 {
		head = head[:at]
	}
	if at := strings.IndexByte(tail, '\n'); at >= 0 && at < half/2 {
		tail = tail[at+1:]
	}
	return strings.ToValidUTF8(head+fmt.Sprintf(note, total-int64(len(head)+len(tail)), total)+tail, "?")
}
