package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/piped"
	"github.com/cordon/cordon/policy/text"
)

const (
	maxStdinBytes = 4 << 20
	// goOn is the task of a resume that is given none.
	goOn = "Go on from where you left off."
	// waitHint names the form that waits for stdin however long it is silent.
	waitHint = `cordon run "TASK" - waits for it, and </dev/null skips it`
)

// taskArguments returns the task as typed, and whether a - asks for stdin outright.
func taskArguments(c *cli.Context) (task string, dash bool, err error) {
	args := c.Args().Slice()
	if dash = len(args) > 0 && args[len(args)-1] == "-"; dash {
		args = args[:len(args)-1]
	}
	switch {
	case len(args) == 0:
		return "", dash, nil
	case len(args) > 1 || args[0] == "-":
		return "", false, usage(fmt.Errorf("run takes one task, not %d arguments", c.NArg()), "put the task in quotes")
	case !utf8.ValidString(args[0]):
		return "", false, usage(errors.New("the task is not UTF-8 text"), "")
	case strings.TrimSpace(args[0]) == "":
		return "", false, usage(errors.New("the task is empty"), "")
	}
	return strings.TrimSpace(args[0]), dash, nil
}

// readTask joins the task as typed and the text on stdin. Skipped means that stdin is an open pipe that stayed silent.
func readTask(c *cli.Context, timeout time.Duration) (task string, skipped bool, err error) {
	task, dash, err := taskArguments(c)
	if err != nil {
		return "", false, err
	}
	resumes, input := c.IsSet("resume"), ""
	if dash || piped.IsRedirected(os.Stdin) {
		data, err := piped.Read(os.Stdin, piped.Options{
			MaxBytes: maxStdinBytes + 1, Timeout: timeout, Optional: !dash,
			OnSlow: func() { warn("waiting for the end of stdin") },
		})
		if skipped = errors.Is(err, piped.ErrSilent); err != nil && !skipped {
			return "", false, usage(fmt.Errorf("reading stdin: %w", err), "")
		}
		if input, err = stdinText(data); err != nil {
			return "", false, err
		}
	}
	switch {
	case task != "" && input != "":
		task += "\n\n<stdin>\n" + input + "\n</stdin>"
	case input != "":
		task = strings.TrimSpace(input)
	case task != "":
	case dash:
		return "", false, usage(errors.New("the task is empty"), "")
	case resumes:
		task = goOn
	default:
		return "", false, usage(errors.New("no task"), `cordon run "TASK", or - to read the task from stdin`)
	}
	if skipped {
		warn("going on without stdin, which is open and silent; " + waitHint)
	}
	return task, skipped, nil
}

// stdinText keeps the first line's indentation, which a diff or a traceback needs.
func stdinText(data []byte) (string, error) {
	if len(data) > maxStdinBytes {
		return "", usage(fmt.Errorf("stdin is over the limit of %d MiB", maxStdinBytes>>20),
			"put long input in a file in the project, and name the file in the task")
	}
	input := strings.ReplaceAll(text.Decode(data), "\r\n", "\n")
	if strings.ContainsRune(input, 0) {
		return "", usage(errors.New("stdin is not UTF-8 text, or UTF-16 with a byte order mark: it holds a NUL"), "")
	}
	if !utf8.ValidString(input) { // One stray byte should not cost a long test run's output.
		warn("stdin holds bytes that are not UTF-8; the model gets U+FFFD in their place")
	}
	return strings.TrimRight(strings.TrimLeft(strings.ToValidUTF8(input, "\uFFFD"), "\n"), " \t\r\n"), nil
}
