package console

import (
	"context"
	"io"
	"os"
	"strings"
)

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
