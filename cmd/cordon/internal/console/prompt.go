package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/supervisor"
)

// pollMillis is how soon a prompt notices that its asker has stopped.
const pollMillis = 50

// Approver returns an approver that asks on the terminal out and reads from the terminal in.
func (c *Console) Approver(in, out *os.File) supervisor.Approver {
	return func(ctx context.Context, request supervisor.ApprovalRequest) (supervisor.Answer, error) {
		c.hold()
		defer c.release()
		if _, err := io.WriteString(out, describe(request)); err != nil {
			return supervisor.Answer{}, err
		}
		for {
			line, err := ask(ctx, int(in.Fd()), out, question(request))
			if err != nil {
				fmt.Fprintln(out, "(no answer: not allowed)")
				return supervisor.Answer{}, err
			}
			if answer, understood := parseAnswer(line); understood && answer.Scope <= request.Widest {
				return answer, nil
			}
		}
	}
}

func ask(ctx context.Context, in int, out io.Writer, question string) (string, error) {
	// Whatever was typed before the question was not an answer to it.
	if err := discardInput(in); err != nil {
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
	case "r", "run":
		return supervisor.Answer{Allow: rest == "", Scope: supervisor.ThisRun}, rest == ""
	case "s", "save":
		return supervisor.Answer{Allow: rest == "", Scope: supervisor.Saved}, rest == ""
	case "", "n", "no":
		return supervisor.Answer{Reason: strings.TrimSpace(rest)}, true
	}
	return supervisor.Answer{}, false
}

// Ask shows text, which must be safe to print, and returns the answer to question in lower case.
func (c *Console) Ask(ctx context.Context, in, out *os.File, text, question string) (string, error) {
	c.hold()
	defer c.release()
	if _, err := io.WriteString(out, text); err != nil {
		return "", err
	}
	line, err := ask(ctx, int(in.Fd()), out, question)
	return strings.ToLower(strings.TrimSpace(line)), err
}
