package secretscan

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/cordon/cordon/policy/text"
)

const (
	// maxRead bounds one file that is searched for credentials.
	maxRead = 64 << 20
	// maxValues bounds the credentials of all files together, since each byte costs the masker thirty.
	maxValues = 8 << 20
	// sniffed is how much of a larger file is read, to tell what kind it is.
	sniffed = 8 << 10
	// leasePause lies between tries to open a file on which somebody has a lease.
	leasePause = 5 * time.Millisecond
)

// read returns the text of a regular file, or nothing. It never waits, as it would on a FIFO.
func (s *scanner) read(open func(string, int, fs.FileMode) (*os.File, error), path string) string {
	f, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	// A gate holds a lease on a file while it judges a new version, and the kernel ends that if the gate does not.
	for errors.Is(err, syscall.EWOULDBLOCK) {
		time.Sleep(leasePause)
		f, err = open(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	}
	if err != nil {
		return "" // No run can read it either.
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	limit := int64(maxRead + 1)
	if info.Size() > maxRead {
		limit = sniffed
	}
	data, err := io.ReadAll(io.LimitReader(f, limit))
	content := text.Decode(data)
	switch {
	case err != nil:
		s.err = fmt.Errorf("searching for secrets: %w", err)
	case info.Size() <= maxRead && len(data) <= maxRead:
		return content
	// A Keynote presentation is named *.key too. It stays hidden, and has no text to mask.
	case !strings.HasPrefix(content, "PK\x03\x04"):
		s.err = tooLarge(path, fmt.Sprintf("is over %d MiB", maxRead>>20))
	}
	return ""
}

// checkValues refuses more credentials than can be masked, and names the file that has the most.
func (s *scanner) checkValues() error {
	var total, most int
	var largest string
	for path, values := range s.Files {
		size := 0
		for _, value := range values {
			size += len(value)
		}
		if total += size; size > most {
			most, largest = size, path
		}
	}
	if total > maxValues {
		return tooLarge(largest, fmt.Sprintf("brings the workspace's credentials to over %d MiB", maxValues>>20))
	}
	return nil
}

func tooLarge(path, how string) error {
	return fmt.Errorf("%q %s, too much to mask; move it away, or if it holds no secret, exempt it with --secret '!NAME'", path, how)
}
