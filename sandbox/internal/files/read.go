package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
)

const (
	defaultLines = 2000
	readBuffer   = 64 << 10
	maxLineShown = 4000
)

func (c *call) read(ctx context.Context) (string, error) {
	f, err := c.openFile(c.Path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	r := bufio.NewReaderSize(f, readBuffer)
	head, err := r.Peek(sniffBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return "", err
	case isBinary(head):
		return fmt.Sprintf("[%s is a binary file (or UTF-16 text) of %d bytes, and is not shown; in the shell, try file, xxd or iconv]\n",
			c.show(f.real), f.info.Size()), nil
	case bytes.HasPrefix(head, []byte(bom)):
		_, _ = r.Discard(len(bom)) // already buffered
	}
	return c.readLines(ctx, r)
}

func (c *call) readLines(ctx context.Context, r *bufio.Reader) (string, error) {
	out := newOutput(c.MaxBytes)
	first, limit := max(c.Offset, 1), cmp.Or(c.Limit, defaultLines)
	width := min(maxLineShown, out.room/4) // a byte that is not UTF-8 is shown as three
	var line []byte
	for n, long := 1, 0; ; n++ {
		var size int
		var err error
		line, size, err = nextLine(ctx, r, line[:0], width+1)
		switch {
		case errors.Is(err, io.EOF) && n == 1:
			return "[the file is empty]\n", nil
		case errors.Is(err, io.EOF) && n <= first:
			return "", fmt.Errorf("offset %d is past the end: the file has %s", first, count(n-1, "line"))
		case errors.Is(err, io.EOF):
			return noteLongLine(out, long, width), nil
		case err != nil:
			return "", err
		case n < first:
		case n-first >= limit || !out.add(numbered(n, line, size, width)):
			out.note(fmt.Sprintf("cut after line %d; call read_file with offset %d for the rest", n-1, n))
			return noteLongLine(out, long, width), nil
		case size > width && long == 0:
			long = n
		}
	}
}

func numbered(n int, line []byte, size, width int) string {
	text := clip(string(line), width)
	if size > width {
		return fmt.Sprintf("%d\t%s… [+%d bytes]", n, valid(text), size-len(text))
	}
	return fmt.Sprintf("%d\t%s", n, valid(text))
}

func noteLongLine(out *output, line, width int) string {
	if line > 0 {
		out.note(fmt.Sprintf("long lines are cut; for more of line %d, run in the shell: sed -n %dp FILE | cut -b %d-%d",
			line, line, width-3, 5*width))
	}
	return out.String()
}

// nextLine appends at most keep bytes of the next line to buf, and returns the
// line's whole size without its ending.
func nextLine(ctx context.Context, r *bufio.Reader, buf []byte, keep int) (line []byte, size int, err error) {
	for more := true; more; {
		var part []byte
		part, more, err = r.ReadLine()
		if errors.Is(err, io.EOF) && size > 0 {
			break
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, 0, err
		}
		buf = append(buf, part[:min(len(part), keep-len(buf))]...)
		size += len(part)
	}
	return buf, size, nil
}
