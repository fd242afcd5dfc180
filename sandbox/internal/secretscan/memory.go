package secretscan

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"
)

const (
	// settleTime is how old a folder's ctime must be. Clocks tick coarsely, so a
	// second change soon after the first may leave the ctime as it was.
	settleTime = 2 * time.Second
	// minNews is how many entries a rewrite must spare later walks. Fewer are listed as fast as it is done.
	minNews = 1000
)

// stamp changes whenever a folder gains, loses or renames an entry, or changes its permissions.
// Unlike an mtime, a ctime cannot be set by the folder's owner.
type stamp struct{ device, inode, size, ctime int64 }

// folder is what a listing showed. It holds for as long as the stamp does,
// so a memory that is old, or that another process wrote, is never wrong.
type folder struct {
	stamp
	// dir is the relative path, which is empty or ends in a slash.
	dir string
	// count is the number of all its entries.
	count int64
	// kept has those that matter to a scan.
	kept entries
}

// memory spares a walk the listing of folders that have not changed. It has no file's contents and no link's target.
type memory struct {
	key [sha256.Size]byte
	// horizon is the ctime from which a folder is too fresh to remember.
	horizon int64
	known   map[string]*folder
}

// recall loads a memory for a walk that starts at now. It is empty if the file is of no use,
// and nil if nothing can be remembered.
func (s *scanner) recall(file string, now time.Time) *memory {
	program, ok := programStamp()
	if file == "" || !ok {
		return nil
	}
	groups, _ := os.Getgroups() // it fails only on a bad buffer
	// The program stands for its built-in lists, and the user for what can be listed.
	key := fmt.Appendf(nil, "%q %#v %#v %v %d %d %v", s.root, *s.names, s.rules, program, os.Geteuid(), os.Getegid(), groups)
	m := &memory{key: sha256.Sum256(key), horizon: now.Add(-settleTime).UnixNano()}
	m.known = decode(load(file), m.key)
	return m
}

// holds reports whether f, which may be nil, still describes a folder that has this stamp.
func (m *memory) holds(f *folder, now stamp) bool {
	return f != nil && f.stamp == now && now.ctime < m.horizon
}

// outdated reports whether the folders that a walk saw differ enough from those known to be worth storing.
func (m *memory) outdated(seen []*folder) bool {
	news := int64(len(m.known))
	for _, f := range seen {
		if m.known[f.dir] == f {
			news--
		} else {
			news += f.count
		}
	}
	return news >= minNews
}

// A stored memory is the heading, the key, the folders and a checksum of all those.
// A folder is seven varints, of which the last two are the lengths of the two texts that follow.
const (
	heading = "cordon survey 1\n"
	// maxStored bounds the file. A workspace that needs more is walked in full.
	maxStored = 256 << 20
)

func encode(folders []*folder, key [sha256.Size]byte) []byte {
	data := append([]byte(heading), key[:]...)
	for _, f := range folders {
		for _, n := range [...]int64{f.device, f.inode, f.size, f.ctime, f.count, int64(len(f.dir)), int64(len(f.kept))} {
			data = binary.AppendVarint(data, n)
		}
		data = append(append(data, f.dir...), f.kept...)
	}
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// decode returns the folders by path, or none if the data is damaged, or of another version or key.
func decode(data []byte, key [sha256.Size]byte) map[string]*folder {
	start := append([]byte(heading), key[:]...)
	at, end := len(start), len(data)-crc32.Size
	if end < at || !bytes.HasPrefix(data, start) || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil
	}
	const usualSize = 40 // of a stored folder
	text, known := string(data), make(map[string]*folder, end/usualSize)
	for at < end {
		var n [7]int64
		for i := range n {
			var width int
			if n[i], width = binary.Varint(data[at:end]); width <= 0 {
				return nil
			}
			at += width
		}
		if min(n[4], n[5], n[6]) < 0 || n[6] > int64(end-at)-n[5] {
			return nil
		}
		kept := at + int(n[5])
		f := &folder{stamp: stamp{n[0], n[1], n[2], n[3]}, count: n[4], dir: text[at:kept]}
		at = kept + int(n[6])
		f.kept, known[f.dir] = entries(text[kept:at]), f
	}
	return known
}

func load(file string) []byte {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxStored {
		return nil
	}
	data, _ := os.ReadFile(file) // a part fails its checksum
	return data
}

// store replaces the file whole. It does not sync, since the checksum exposes what a crash leaves.
func store(file string, data []byte) error {
	if len(data) > maxStored {
		return errors.New("too many folders to remember")
	}
	draft, err := os.CreateTemp(filepath.Dir(file), filepath.Base(file)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), file)
}
