package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

// Creation says that a command was about to make something at a path where there was nothing.
type Creation struct {
	// Call is the ID of the Command. Path is relative to the workspace.
	Call, Path string
	Time       time.Time
}

// ParseCreations reads text from a Spec.Creations file, and returns how much of it was whole lines.
// The rest has not been acted on.
func ParseCreations(text string) (found []Creation, size int, err error) {
	size = strings.LastIndexByte(text, '\n') + 1
	found = make([]Creation, 0, strings.Count(text, "\n"))
	for line := range strings.Lines(text[:size]) {
		c, err := wire.ParseCreation(line[:len(line)-1])
		if err != nil {
			return nil, 0, err
		}
		if !filepath.IsLocal(c.Path) || c.Path != filepath.Clean(c.Path) {
			return nil, 0, fmt.Errorf("the worker named the path %q", c.Path)
		}
		found = append(found, Creation(c))
	}
	return found, size, nil
}
