package secretscan

import (
	"io/fs"
	"strings"
)

// The kinds of entry. They are stored, so their values are fixed.
const (
	isFolder = 'd'
	isLink   = 'l'
	isOther  = 'f'
)

// entry is one name in a folder.
type entry struct {
	kind byte
	name string
}

func entryOf(e fs.DirEntry) entry {
	switch e.Type() {
	case fs.ModeDir:
		return entry{isFolder, e.Name()}
	case fs.ModeSymlink:
		return entry{isLink, e.Name()}
	}
	return entry{isOther, e.Name()}
}

// entered reports whether a walk goes into it.
func (e entry) entered() bool { return e.kind == isFolder && e.name != ".git" }

// entries is a list in its stored form: for each a kind, a name and a slash.
type entries string

func (e entry) appendTo(list []byte) []byte {
	return append(append(append(list, e.kind), e.name...), '/')
}

func (list entries) all(yield func(entry) bool) {
	for item := range strings.SplitSeq(string(list), "/") {
		if item != "" && !yield(entry{item[0], item[1:]}) {
			return
		}
	}
}

func (list entries) anyEntered() bool {
	for e := range list.all {
		if e.entered() {
			return true
		}
	}
	return false
}
