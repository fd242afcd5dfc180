package gate

import (
	"maps"
	"os"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// maxSegments leaves most of the kernel's 4,096 to the user.
	maxSegments = 256
	// maxSegmentsMade is too few to bring an id round again, and so to have it mean the user's segment.
	maxSegmentsMade = 1 << 16
	// shmDest is the mode bit of a segment that goes with its last user.
	shmDest = 0o1000
)

// segmentTable gives System V shared memory to a run that is in the machine's IPC namespace. Keys exist only
// here, so no other program can come upon a segment. Each is removed as soon as it is made, and lives on
// because the gate has attached it: so none outlasts the run, however that ends.
type segmentTable struct {
	sync.Mutex
	byID map[int]*segment
	made int
}

type segment struct {
	key     int
	write   bool
	pin     []byte
	removed bool
}

func (c *call) shmget() error {
	if c.setup.Private {
		return c.getObject(segments, unix.SYS_SHMGET)
	}
	const exclusive = unix.IPC_CREAT | unix.IPC_EXCL
	key, size, flags := c.int(0), c.args[1], c.int(2)
	t := &c.segments
	t.Lock()
	defer t.Unlock()
	for id, s := range t.byID {
		switch {
		case key == unix.IPC_PRIVATE, s.key != key, s.write != c.write:
		case flags&exclusive == exclusive:
			return unix.EEXIST
		case size > uint64(len(s.pin)):
			return unix.EINVAL
		default:
			c.value = int64(id)
			return nil
		}
	}
	if key != unix.IPC_PRIVATE && flags&unix.IPC_CREAT == 0 {
		return unix.ENOENT
	}
	if t.releaseUnused(); len(t.byID) >= maxSegments || t.made >= maxSegmentsMade {
		_ = c.refuse("process", c.name, "shared memory", "so many segments need a private view (see cordon doctor)")
		return unix.ENOSPC
	}
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, int(size), flags&^0o777|0o600)
	if err != nil {
		return err
	}
	pin, err := unix.SysvShmAttach(id, 0, unix.SHM_RDONLY)
	_ = object{segments, id}.remove() // Its maker may always.
	if err == nil {
		t.byID[id], c.value = &segment{key: key, write: c.write, pin: pin}, int64(id)
		t.made++
	}
	return err
}

func (c *call) shmat() error {
	if c.setup.Private {
		return c.useObject(segments)
	}
	return c.onSegment(func(*segment) error {
		c.proceed = true
		return nil
	})
}

func (c *call) shmctl() error {
	switch command := c.int(1); {
	case c.setup.Private, command != unix.IPC_RMID && command != unix.IPC_STAT:
		return c.controlObject(segments, command)
	case command == unix.IPC_RMID:
		return c.onSegment(func(s *segment) error {
			s.key, s.removed = unix.IPC_PRIVATE, true
			c.segments.releaseUnused()
			return nil
		})
	}
	return c.onSegment(func(s *segment) error {
		var state unix.SysvShmDesc
		if _, err := unix.SysvShmCtl(c.int(0), unix.IPC_STAT, &state); err != nil {
			return err
		}
		// PostgreSQL would take the gate for a server that still runs.
		state.Nattch--
		if state.Perm.Key = int32(s.key); !s.removed {
			state.Perm.Mode &^= shmDest
		}
		return c.poke(c.args[2], unsafe.Slice((*byte)(unsafe.Pointer(&state)), unsafe.Sizeof(state)))
	})
}

// onSegment runs f, with the table locked, on the segment in the first argument. Those of others do not exist.
func (c *call) onSegment(f func(*segment) error) error {
	c.segments.Lock()
	defer c.segments.Unlock()
	if s := c.segments.byID[c.int(0)]; s != nil && (c.write || !s.write) {
		return f(s)
	}
	return unix.EINVAL
}

// releaseUnused lets go of the removed segments that only the gate has attached.
func (t *segmentTable) releaseUnused() {
	maps.DeleteFunc(t.byID, func(id int, s *segment) bool {
		if !s.removed {
			return false
		}
		var state unix.SysvShmDesc
		_, err := unix.SysvShmCtl(id, unix.IPC_STAT, &state)
		return err == nil && state.Nattch == 1 && unix.SysvShmDetach(s.pin) == nil
	})
}

// SegmentBytes returns the memory and swap that the run's System V segments take, attached or not.
func (g *Gate) SegmentBytes() (total int64) {
	g.segments.Lock()
	defer g.segments.Unlock()
	if g.segments.releaseUnused(); !g.setup.Private && len(g.segments.byID) == 0 {
		return 0
	}
	table, _ := os.ReadFile("/proc/sysvipc/shm") // A kernel without it has no segments.
	for line := range strings.Lines(string(table)) {
		// The id comes second, and the two sizes last.
		fields := strings.Fields(line)
		if id, err := strconv.Atoi(fields[1]); err == nil && (g.setup.Private || g.segments.byID[id] != nil) {
			for _, field := range fields[len(fields)-2:] {
				size, _ := strconv.ParseInt(field, 10, 64)
				total += size
			}
		}
	}
	return total
}
