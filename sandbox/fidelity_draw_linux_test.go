package sandbox

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// argument draws an argument of a kind, and says what it drew.
func (p *player) argument(kind string) (uintptr, string) {
	text := func(s string) (uintptr, string) { return p.pointer([]byte(s+"\x00"), fmt.Sprintf("%q", abridge(s))) }
	switch kind {
	case "path":
		return text(p.path())
	case "key":
		return text(rarely(p, pick(p, "user.a", "user.b"), "", "user.", "trusted.a", "a", "user."+strings.Repeat("n", 300)))
	case "value":
		return p.pointer([]byte("0123456789"), "value")
	case "times":
		var raw []byte
		var all []int
		for range 2 {
			all = append(all, p.IntN(1000), rarely(p, p.IntN(1000), -1, 1e6, 1e9, unix.UTIME_OMIT, unix.UTIME_NOW))
		}
		for _, n := range rarely(p, all, []int{0, unix.UTIME_OMIT, 0, unix.UTIME_OMIT}) {
			raw = binary.NativeEndian.AppendUint64(raw, uint64(n))
		}
		address, shown := p.pointer(raw, fmt.Sprint(all))
		return rarely(p, address, 0), shown
	}
	n := p.number(kind)
	return uintptr(n), fmt.Sprintf("%s:%#x", kind, n)
}

func abridge(s string) string {
	return strings.NewReplacer(strings.Repeat("n", 50), "N", strings.Repeat("./", 500), "…").Replace(s)
}

func (p *player) number(kind string) int {
	const unknownFlag = 1 << 20
	switch kind {
	case "fd":
		return rarely(p, firstSlot+p.IntN(slots), -1, 999)
	case "dir":
		return pick(p, unix.AT_FDCWD, unix.AT_FDCWD, p.number("fd"))
	case "open":
		// Without O_NONBLOCK, opening a FIFO would wait for ever.
		flags := unix.O_NONBLOCK | rarely(p, p.IntN(3), 3) | pick(p, 0, unix.O_CREAT)
		for range p.IntN(3) {
			flags |= pick(p, unix.O_EXCL, unix.O_TRUNC, unix.O_APPEND, unix.O_NOFOLLOW, unix.O_DIRECTORY, unix.O_CLOEXEC,
				unix.O_TMPFILE, unix.O_PATH, unix.O_NOATIME, rarely(p, unix.O_SYNC, unix.O_TMPFILE&^unix.O_DIRECTORY))
		}
		return flags
	case "mode":
		return p.ownerBits | pick(p, 0o777, 0o755, 0o700, 0o755, rarely(p, 0o644, 0, 0o300, 0o500), rarely(p, 0o2775, p.IntN(1<<17)))
	case "node":
		return p.number("mode")&0o7777 | rarely(p, pick(p, 0, unix.S_IFREG, unix.S_IFIFO, unix.S_IFSOCK), unix.S_IFDIR, unix.S_IFLNK, unix.S_IFBLK)
	case "mask":
		return rarely(p, pick(p, 0, 0o022, 0o077), 0o777, 0o222) &^ p.ownerBits
	case "size":
		return rarely(p, p.IntN(10), -1)
	case "id":
		return rarely(p, pick(p, -1, os.Getuid()), 4321)
	case "remove":
		return rarely(p, pick(p, 0, unix.AT_REMOVEDIR), unknownFlag)
	case "link":
		return rarely(p, pick(p, 0, unix.AT_SYMLINK_FOLLOW), unknownFlag)
	case "at":
		return rarely(p, pick(p, 0, unix.AT_SYMLINK_NOFOLLOW, unix.AT_EMPTY_PATH), unknownFlag)
	case "rename", "set":
		return rarely(p, p.IntN(3), 3, unknownFlag)
	}
	return 0
}

func (p *player) path() string {
	element := func() string {
		return rarely(p, pick(p, "a", "b", "c", "d", "e"), ".", "..", ".", "..", strings.Repeat("n", 255), strings.Repeat("n", 256))
	}
	path := element()
	for range pick(p, 0, 0, 0, 1, 1, 2) {
		path = pick(p, "a", "c", element()) + rarely(p, "/", "//") + path
	}
	held := fmt.Sprint("/proc/self/fd/", firstSlot+p.IntN(slots))
	path = rarely(p, path, "", held+"/.", held+"/"+path, "/proc/self/cwd/"+path, strings.Repeat("./", pick(p, 2000, 2048))+path)
	if path == "" {
		return ""
	}
	return path + rarely(p, "", "/", "/", "/.", "//")
}
