package gitindex

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // The format demands it.
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"path"
	"slices"
)

// stamped is an entry with what git last saw of its file, which spares git a look at the contents.
type stamped struct {
	Entry
	stat []byte
}

// byPath holds the entries of each path, of which there are several during a conflict.
type byPath map[string][]stamped

func (b byPath) same(other byPath, name string) bool {
	return slices.EqualFunc(b[name], other[name], func(x, y stamped) bool { return x.Entry == y.Entry })
}

// Merge carries the change from one index to another over to a third, path by path. An empty argument has no entries.
// The paths that the third has changed too stay as they are there, and are returned.
func Merge(from, to, onto []byte) (merged []byte, clashes []string, err error) {
	hashSize := 0
	old, wanted, result := byPath{}, byPath{}, byPath{}
	for _, index := range []struct {
		data []byte
		into byPath
	}{{from, old}, {to, wanted}, {onto, result}} {
		if len(index.data) == 0 {
			continue
		}
		entries, size, err := parseStamped(index.data)
		if err != nil || hashSize != 0 && size != hashSize {
			return nil, nil, ErrUnknown
		}
		for _, e := range entries {
			index.into[e.Path] = append(index.into[e.Path], e)
		}
		hashSize = size
	}
	all := maps.Clone(old)
	maps.Copy(all, wanted)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case old.same(wanted, name), result.same(wanted, name):
		case result.same(old, name):
			result[name] = wanted[name]
		default:
			clashes = append(clashes, name)
		}
	}
	var entries []stamped
	for _, name := range slices.Sorted(maps.Keys(result)) {
		// No index may hold a path both as a file and as a folder, and a sparse one lists folders with a slash.
		for dir := path.Dir(path.Clean(name)); len(result[name]) > 0 && len(dir) > 0 && dir != "." && dir != "/"; dir = path.Dir(dir) {
			if len(result[dir])+len(result[dir+"/"]) > 0 {
				return nil, nil, ErrUnknown
			}
		}
		entries = append(entries, result[name]...)
	}
	return encode(entries, cmp.Or(hashSize, sha1.Size)), clashes, nil
}

// encode leaves out the extensions that are caches, which git makes afresh.
func encode(entries []stamped, hashSize int) []byte {
	const folderMode = 0o40000
	version := uint32(2)
	if slices.ContainsFunc(entries, func(e stamped) bool { return e.Flags&extendedFlag != 0 }) {
		version = 3
	}
	data := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("DIRC"), version), uint32(len(entries)))
	for _, e := range entries {
		start := len(data)
		data = binary.BigEndian.AppendUint16(append(append(data, e.stat...), e.ID...), uint16(e.Flags)|uint16(min(len(e.Path), lengthMask)))
		if e.Flags&extendedFlag != 0 {
			data = binary.BigEndian.AppendUint16(data, uint16(e.Flags>>16))
		}
		data = append(data, e.Path...)
		data = append(data, make([]byte, 8-(len(data)-start)%8)...)
	}
	if slices.ContainsFunc(entries, func(e stamped) bool { return e.Mode == folderMode }) {
		data = append(data, "sdir\x00\x00\x00\x00"...)
	}
	if hashSize == sha256.Size {
		sum := sha256.Sum256(data)
		return append(data, sum[:]...)
	}
	sum := sha1.Sum(data) //nolint:gosec // as above
	return append(data, sum[:]...)
}
