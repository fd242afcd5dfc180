package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

const (
	scanBuffer    = 128 << 10
	maxScanLine   = 16 << 20 // a longer line is searched in pieces of this size
	maxMatchShown = 400
)

// scanner searches one file after another, in bounded memory.
type scanner struct {
	*matcher
	buf, lowered []byte
	lines        []string
	room         int // bytes of results still wanted

	show   func(abs string) string
	abs    string
	left   int64 // bytes unread, by the size that the file had when it was opened
	line   int   // the number of the line at which the next chunk starts
	binary bool
}

func (s *scanner) file(ctx context.Context, fd int, abs string, size int64) error {
	if s.buf == nil {
		s.buf = make([]byte, scanBuffer)
	}
	s.abs, s.left, s.line, s.binary = abs, size, 1, false
	for held, first := 0, true; s.room > 0 && ctx.Err() == nil; first = false {
		n, err := s.fill(fd, s.buf[held:])
		if err != nil {
			return err
		}
		data := s.buf[:held+n]
		last := len(data) < len(s.buf)
		if first {
			s.binary, data = isBinary(data), bytes.TrimPrefix(data, []byte(bom))
		}
		end := len(data)
		if !last {
			end = bytes.LastIndexByte(data, '\n') + 1
		}
		if end == 0 && !last {
			if len(s.buf) < maxScanLine {
				s.buf = make([]byte, 2*len(s.buf))
			} else {
				end = len(data)
			}
		}
		if !s.chunk(data[:end], last) || last {
			return nil
		}
		held = copy(s.buf, data[end:])
	}
	return ctx.Err()
}

// fill reads until buf is full or the file ends.
func (s *scanner) fill(fd int, buf []byte) (total int, err error) {
	for total < len(buf) {
		n, err := unix.Read(fd, buf[total:])
		if errors.Is(err, unix.EINTR) {
			continue
		} else if n <= 0 {
			return total, err
		}
		total += n
		// Reaching the size spares the read that would only find the end. A file that has grown,
		// or that gives its size as 0 as those in /proc do, is read on.
		if s.left -= int64(n); s.left == 0 {
			break
		}
	}
	return total, nil
}

// chunk searches whole lines, and reports whether the file needs more searching.
func (s *scanner) chunk(data []byte, last bool) bool {
	candidates, counted := s.candidates(data, &s.lowered), 0
	for from := 0; from < len(data); {
		at := candidates.next(from)
		if at >= len(data) {
			break
		}
		start := from + bytes.LastIndexByte(data[from:at], '\n') + 1
		line, _, _ := bytes.Cut(data[start:], []byte{'\n'})
		from = start + len(line) + 1
		if line = bytes.TrimSuffix(line, []byte{'\r'}); !s.re.Match(line) {
			continue
		}
		s.line += bytes.Count(data[counted:start], []byte{'\n'})
		counted = start
		if !s.report(line) {
			return false
		}
	}
	if !last {
		s.line += bytes.Count(data[counted:], []byte{'\n'})
	}
	return true
}

func (s *scanner) report(line []byte) (more bool) {
	name := s.show(s.abs)
	text := name + ": binary file matches"
	if s.binary = s.binary || bytes.IndexByte(line, 0) >= 0; !s.binary {
		text = fmt.Sprintf("%s:%d:%s", name, s.line, valid(s.excerpt(line)))
	}
	s.lines = append(s.lines, text)
	s.room -= len(text) + 1
	return s.room > 0 && !s.binary
}

// excerpt shows a long line around its first match.
func (s *scanner) excerpt(line []byte) string {
	if len(line) <= maxMatchShown {
		return string(line)
	}
	start := max(s.re.FindIndex(line)[0]-maxMatchShown/4, 0)
	for least := max(start-utf8.UTFMax, 0); start > least && !utf8.RuneStart(line[start]); {
		start--
	}
	text := clip(string(line[start:min(start+maxMatchShown+1, len(line))]), maxMatchShown)
	return fmt.Sprintf("%s [line cut to bytes %d-%d of %d]", text, start+1, start+len(text), len(line))
}
