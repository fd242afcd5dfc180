package layer

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

const (
	// maxDepth bounds the folders that a walk holds open. What lies deeper is not kept.
	maxDepth = 128
	// opaqueMark, on a folder, hides the folders of that name in lower layers. A device
	// in a layer is a whiteout, which hides a name.
	opaqueMark = "user.overlay.opaque"
)

// mergeInto moves the entries of an open folder to a name in the store.
func mergeInto(store int, name string, from int, f Folder) {
	to := makeFolder(store, name)
	if to < 0 {
		return
	}
	defer unix.Close(to)
	user := -1
	if f.Installs && f.Source != "" {
		user = openUsers(unix.AT_FDCWD, f.Source)
		defer closeFolder(user)
	}
	merge(from, to, user, maxDepth)
}

// merge moves the entries of from to to. Removals take effect there, and are kept
// only for names that user has. With to at -1 it only tidies from, which will move whole.
func merge(from, to, user, depth int) {
	for _, e := range list(from) {
		name := e.Name()
		switch kind := e.Type(); {
		case kind == fs.ModeDir && depth > 0:
			mergeFolder(from, to, user, name, depth)
		case kind == 0, kind == fs.ModeSymlink, kind&fs.ModeCharDevice != 0 && has(user, name):
			move(from, to, name)
		default:
			_ = removeAll(from, name)
			if to >= 0 {
				_ = removeAll(to, name)
			}
		}
	}
}

func mergeFolder(fromParent, toParent, userParent int, name string, depth int) {
	from, to, user := openFolder(fromParent, name), openFolder(toParent, name), openUsers(userParent, name)
	defer closeFolder(from)
	defer closeFolder(to)
	defer closeFolder(user)
	opaque := isOpaque(from)
	if to >= 0 && !opaque {
		merge(from, to, user, depth-1)
		return
	}
	// A folder made over a kept whiteout takes over its job.
	switch {
	case user >= 0 && (opaque || has(toParent, name)):
		_, user = unix.Fsetxattr(from, opaqueMark, []byte("y"), 0), -1
	case opaque:
		_ = unix.Fremovexattr(from, opaqueMark)
	}
	merge(from, -1, user, depth-1)
	move(fromParent, toParent, name)
}

// move replaces a name in one step where it can, since other runs have the kept layer mounted.
func move(from, to int, name string) {
	if to < 0 {
		return
	}
	if err := unix.Renameat(from, name, to, name); errors.Is(err, unix.EISDIR) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
		_ = unix.Renameat2(from, name, to, name, unix.RENAME_EXCHANGE)
	}
}

func has(dir int, name string) bool {
	var st unix.Stat_t
	return dir >= 0 && unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil
}

func isOpaque(dir int) bool {
	var value [1]byte
	n, err := unix.Fgetxattr(dir, opaqueMark, value[:])
	return err == nil && n == 1 && value[0] == 'y'
}

// yield removes from a kept folder what covers something newer of the user's. Otherwise a
// copy of an index, once written, would hide all that the user downloads from then on.
func yield(store int, name, source string) {
	if kept := openFolder(store, name); kept >= 0 {
		user := openUsers(unix.AT_FDCWD, source)
		yieldFolder(kept, user, maxDepth)
		closeFolder(user)
		unix.Close(kept)
	}
}

func yieldFolder(kept, user, depth int) {
	for _, e := range list(kept) {
		name := e.Name()
		var theirs unix.Stat_t
		if unix.Fstatat(user, name, &theirs, unix.AT_SYMLINK_NOFOLLOW) != nil {
			if e.Type()&fs.ModeCharDevice != 0 {
				_ = unix.Unlinkat(kept, name, 0) // It has nothing left to hide.
			}
			continue
		}
		if e.IsDir() && theirs.Mode&unix.S_IFMT == unix.S_IFDIR && depth > 0 && yieldBelow(kept, user, name, depth) {
			continue
		}
		if theirs.Ctim.Nano() > written(kept, name) {
			_ = removeAll(kept, name)
		}
	}
}

// yieldBelow descends into a folder that both have, unless the kept one replaces the user's whole.
func yieldBelow(keptParent, userParent int, name string, depth int) (descended bool) {
	kept, user := openFolder(keptParent, name), openUsers(userParent, name)
	defer closeFolder(kept)
	defer closeFolder(user)
	if isOpaque(kept) {
		return false
	}
	yieldFolder(kept, user, depth-1)
	return true
}

// written returns when a run made an entry. Tools set the time of modification, and a merge the time of change.
func written(dir int, name string) int64 {
	var st unix.Statx_t
	_ = unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_CTIME, &st) // Zero lets the user's win.
	at := st.Ctime
	if st.Mask&unix.STATX_BTIME != 0 {
		at = st.Btime
	}
	return at.Sec*1e9 + int64(at.Nsec)
}
