package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// manySteps is how many files must be released at once for the small ones to be bundled.
	manySteps = 64
	// bundleSteps bounds a bundle's files, and so its size.
	bundleSteps  = 256
	bundleSuffix = ".bundle"
)

// bundler stores small files end to end, since making a file costs more than filling it. A bundle holds
// files of one folder and is named for their hashes, so a package that is unpacked twice is stored once.
type bundler struct {
	*capturer
	// mu guards the capturer.
	mu   *sync.Mutex
	data []byte
}

// finish fills in the new state of each open step. It is too late to refuse, so a state carries its error.
func (c *capturer) finish(steps []*Step) {
	if len(steps) < manySteps {
		for i := range steps {
			c.finishOne(steps[i])
		}
		return
	}
	folders := map[string][]*Step{}
	for i := range steps {
		dir, _ := path.Split(steps[i].Path)
		folders[dir] = append(folders[dir], steps[i])
	}
	work := make(chan []*Step, len(steps))
	for _, all := range folders {
		for some := range slices.Chunk(all, bundleSteps) {
			work <- some
		}
	}
	close(work)
	var mu sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			b := bundler{capturer: c, mu: &mu}
			for some := range work {
				b.finishFolder(some)
			}
		})
	}
	workers.Wait()
}

func (c *capturer) finishOne(s *Step) { s.After, s.Open = c.captureAll(s.Path), false }

// finishFolder leaves to finishOne whatever is not small and plain, or gives any trouble.
func (b *bundler) finishFolder(steps []*Step) {
	var members []*Step
	var versions []fileVersion
	var hashes []byte
	b.data = b.data[:0]
	if dir, err := folderOf(b.root, steps[0].Path); err == nil {
		defer unix.Close(dir)
		for _, s := range steps {
			p := place{dir: dir, name: path.Base(s.Path)}
			if b.take(s, &p) {
				members, versions, hashes = append(members, s), append(versions, p.version()), append(hashes, s.After.SHA256...)
			}
		}
	}
	sum := sha256.Sum256(hashes)
	bundle := hex.EncodeToString(sum[:])
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(members) > 1 && b.store.putBundle(bundle, b.data) == nil {
		for i, s := range members {
			s.After.bundle, s.Open = bundle, false
			b.seen[versions[i]] = s.After
		}
	}
	for _, s := range steps {
		if s.Open {
			b.finishOne(s)
		}
	}
}

// take adds a file to the bundle, unless it has the contents that were stored before the change.
func (b *bundler) take(s *Step, p *place) bool {
	if p.look() != nil || p.stat.Mode&unix.S_IFMT != unix.S_IFREG || p.stat.Size > smallFile {
		return false
	}
	fd, err := p.openFD(0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	start := len(b.data)
	b.data = slices.Grow(b.data, int(p.stat.Size))
	contents := b.data[start : start+int(p.stat.Size)]
	if size, _ := unix.Pread(fd, contents, 0); size != len(contents) {
		return false
	}
	sum := sha256.Sum256(contents)
	s.After = p.fileState()
	s.After.SHA256, s.After.offset = hex.EncodeToString(sum[:]), int64(start)
	if s.After.SHA256 == s.Before.SHA256 {
		return false
	}
	b.data = b.data[:start+len(contents)]
	return true
}

func (s *store) putBundle(bundle string, data []byte) error {
	if s.holds(bundle+bundleSuffix, int64(len(data))) {
		return nil
	}
	return s.addUnderCap(int64(len(data)), func(to *os.File) (string, error) {
		_, err := to.Write(data)
		return s.copies.object(bundle + bundleSuffix), err
	})
}
