package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/supervisor"
)

const (
	question = "Allow? [y/N, or n and a reason] "
	gutter   = "  │ "
	// pollMillis is how soon a prompt notices that its asker has stopped.
	pollMillis = 50
	// A request larger than a small screen gets a reminder to scroll.
	screenLines, screenColumns = 20, 80
)

// Approver returns an approver that asks on the terminal out and reads from the terminal in.
func (c *Console) Approver(in, out *os.File) supervisor.Approver {
	return func(ctx context.Context, request supervisor.ApprovalRequest) (supervisor.Answer, error) {
		c.hold()
		defer c.release()
		if _, err := io.WriteString(out, describe(request)); err != nil {
			return supervisor.Answer{}, err
		}
		for {
			line, err := ask(ctx, int(in.Fd()), out)
			if err != nil {
				fmt.Fprintln(out, "(no answer: not allowed)")
				return supervisor.Answer{}, err
			}
			if answer, understood := parseAnswer(line); understood {
				return answer, nil
			}
		}
	}
}

// describe never shortens a command or a diff: the user approves all of it.
func describe(r supervisor.ApprovalRequest) string {
	var b strings.Builder
	who := plain.Line(fmt.Sprintf("%s (run %s)", r.Agent, r.Run))
	paths := plain.Line(strings.Join(r.Paths, ", "))
	if r.Command == "" {
		fmt.Fprintf(&b, "\n%s asks to use %s on %s:\n%s", who, plain.Line(r.Tool), paths, plain.Indent(gutter, r.Diff))
	} else {
		fmt.Fprintf(&b, "\n%s asks to run, with leave to change the workspace:\n%s", who, plain.Indent(gutter, r.Command))
		if paths != "" {
			fmt.Fprintf(&b, "Run read-only, it failed after trying to change: %s\n", paths)
		}
	}
	// Padding could push the start of a request off the screen unnoticed.
	if lines := strings.Count(r.Command+r.Diff, "\n"); lines > screenLines || len(r.Command+r.Diff) > screenLines*screenColumns {
		fmt.Fprintf(&b, "This request from %s is %d bytes long; scroll up to read all of it.\n", who, len(r.Command+r.Diff))
	}
	return b.String()
}

func ask(ctx context.Context, in int, out io.Writer) (string, error) {
	// Whatever was typed before the question was not an answer to it.
	if err := unix.IoctlSetInt(in, unix.TCFLSH, unix.TCIFLUSH); err != nil {
		return "", fmt.Errorf("discarding earlier input: %w", err)
	}
	if _, err := io.WriteString(out, question); err != nil {
		return "", err
	}
	return readLine(ctx, in)
}

// readLine polls, since a blocked read would outlive its prompt and take the next one's answer.
func readLine(ctx context.Context, fd int) (string, error) {
	var line []byte
	for ctx.Err() == nil {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, pollMillis)
		if errors.Is(err, unix.EINTR) || err == nil && ready == 0 {
			continue
		}
		if err != nil {
			return "", err
		}
		var b [1]byte
		switch n, err := unix.Read(fd, b[:]); {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN):
		case err != nil:
			return "", err
		case n == 0:
			return "", io.EOF
		case b[0] == '\n' || b[0] == '\r':
			return string(line), nil
		default:
			line = append(line, b[0])
		}
	}
	return "", ctx.Err()
}

// parseAnswer allows on a bare yes alone: "yes, but not that file" is asked again.
func parseAnswer(line string) (answer supervisor.Answer, understood bool) {
	word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	switch strings.ToLower(strings.TrimRight(word, ",:")) {
	case "y", "yes":
		return supervisor.Answer{Allow: rest == ""}, rest == ""
	case "", "n", "no":
		return supervisor.Answer{Reason: strings.TrimSpace(rest)}, true
	}
	return supervisor.Answer{}, false
}
