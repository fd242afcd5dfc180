// Package gitindex reads the entries of git's index file, which may be hostile. It touches no file itself.
package gitindex

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// Entry is what the index says that the next commit will hold at a path. The file's times are left out,
// since git refreshes those whenever it looks.
type Entry struct {
	Path string
	Mode uint32
	// ID is the object's raw hash.
	ID string
	// Flags holds the stage and the marks such as skip-worktree.
	Flags uint32
}

// ErrUnknown means that the bytes are no index, or one that keeps some entries in another file.
var ErrUnknown = errors.New("not an index that Cordon can read")

const (
	headerSize = 12
	// An entry begins with ten numbers from stat, of which the seventh is the mode.
	statSize, modeAt = 40, 24
	extendedFlag     = 0x4000
	lengthMask       = 0xfff
	// Version 4 lets each name repeat the one before, so a small file could stand for a huge list.
	maxNameBytes = 1 << 30
)

// Parse returns the entries of an index of version 2, 3 or 4, sorted by path.
func Parse(data []byte) ([]Entry, error) {
	found, _, err := parseStamped(data)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(found))
	for i, e := range found {
		entries[i] = e.Entry
	}
	return entries, nil
}

func parseStamped(data []byte) (entries []stamped, hashSize int, err error) {
	if len(data) < headerSize || string(data[:4]) != "DIRC" {
		return nil, 0, ErrUnknown
	}
	// The file does not say which hash it uses, but only one lets its entries line up.
	for _, hashSize := range []int{20, 32} {
		if entries, ok := parse(data, hashSize); ok {
			return entries, hashSize, nil
		}
	}
	return nil, 0, ErrUnknown
}

func parse(data []byte, hashSize int) (entries []stamped, ok bool) {
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	if version < 2 || version > 4 {
		return nil, false
	}
	rest, previous, nameBytes := data[headerSize:], "", 0
	for range count {
		at := statSize + hashSize + 2
		if len(rest) < at+3 || nameBytes > maxNameBytes {
			return nil, false
		}
		flags := binary.BigEndian.Uint16(rest[at-2:])
		e := Entry{Mode: binary.BigEndian.Uint32(rest[modeAt:]), ID: string(rest[statSize : at-2]), Flags: uint32(flags &^ lengthMask)}
		if flags&extendedFlag != 0 {
			e.Flags, at = e.Flags|uint32(binary.BigEndian.Uint16(rest[at:]))<<16, at+2
		}
		if version == 4 {
			drop, size := offsetNumber(rest[at:])
			if size == 0 || drop > len(previous) {
				return nil, false
			}
			e.Path, at = previous[:len(previous)-drop], at+size
		}
		length := bytes.IndexByte(rest[at:], 0)
		if length < 0 {
			return nil, false
		}
		e.Path, at = e.Path+string(rest[at:at+length]), at+length+1
		if version < 4 {
			at = (at + 7) &^ 7
		}
		if at > len(rest) || e.Path == "" || min(len(e.Path), lengthMask) != int(flags&lengthMask) {
			return nil, false
		}
		entries, rest, previous, nameBytes = append(entries, stamped{e, rest[:statSize]}), rest[at:], e.Path, nameBytes+len(e.Path)
	}
	return entries, standsAlone(rest, hashSize)
}

// offsetNumber reads git's variable-length number. Its size is zero if it is damaged.
func offsetNumber(data []byte) (value, size int) {
	for i, b := range data[:min(len(data), 4)] {
		if value = value<<7 | int(b&0x7f); b&0x80 == 0 {
			return value, i + 1
		}
		value++
	}
	return 0, 0
}

// standsAlone checks that the extensions end at the checksum, and that none links to a shared index.
func standsAlone(rest []byte, hashSize int) bool {
	for len(rest) >= hashSize+8 {
		size := int(binary.BigEndian.Uint32(rest[4:]))
		if string(rest[:4]) == "link" || size > len(rest)-8 {
			return false
		}
		rest = rest[8+size:]
	}
	return len(rest) == hashSize
}
