package gate

import (
	"cmp"
	"errors"
	"hash/crc32"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// treeLocks makes writers of different projects exclude each other where their trees overlap: a nested
// repository, the git folder of linked worktrees, or a granted folder.
//
// Each tree stands for a range of one file that all of them lock. A folder's range lies inside its
// parent's, so overlapping trees always exclude each other, and others only by chance.
type treeLocks struct {
	fd     int
	ranges []unix.Flock_t
}

// rangeBits is how many bits of an offset each level of a path takes, for as long as there are any.
const rangeBits = 8

func rangeOf(tree string) unix.Flock_t {
	r := unix.Flock_t{Type: unix.F_WRLCK, Len: 1 << 62}
	for name := range strings.FieldsFuncSeq(tree, func(c rune) bool { return c == '/' }) {
		if r.Len>>rangeBits == 0 {
			break
		}
		r.Len >>= rangeBits
		r.Start += r.Len * int64(crc32.ChecksumIEEE([]byte(name))%(1<<rangeBits))
	}
	return r
}

func newTreeLocks(fd int, trees []string) treeLocks {
	var all []unix.Flock_t
	for _, tree := range trees {
		all = append(all, rangeOf(tree))
	}
	// Everybody locks in one order, so nobody waits in a circle.
	slices.SortFunc(all, func(a, b unix.Flock_t) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.Len, a.Len)) })
	l, end := treeLocks{fd: fd}, int64(0)
	for _, r := range all {
		if r.Start >= end {
			l.ranges, end = append(l.ranges, r), r.Start+r.Len
		}
	}
	return l
}

func (l treeLocks) lock() error {
	for _, r := range l.ranges {
		if err := uninterrupted(func() error { return unix.FcntlFlock(uintptr(l.fd), unix.F_OFD_SETLKW, &r) }); err != nil {
			l.unlock()
			return err
		}
	}
	return nil
}

func (l treeLocks) unlock() {
	_ = unix.FcntlFlock(uintptr(l.fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}) // Unlocking all cannot fail.
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
