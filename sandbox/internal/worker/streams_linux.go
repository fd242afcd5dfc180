package worker

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// drainTime bounds the wait for a stopped command's output, whose pipe it may
// have passed to another command.
const drainTime = time.Second

// streams carries a command's input and output over pipes, so that it never
// holds a terminal or a file of the supervisor's.
type streams struct {
	*job
	theirs  [3]int
	ours    [3]*os.File
	pumps   sync.WaitGroup
	written atomic.Int64
}

func (j *job) openStreams(ctx context.Context, e *wire.Exec) (s *streams, err error) {
	s = &streams{job: j, theirs: [3]int{-1, -1, -1}}
	if e.Input {
		err = s.pipe(0)
	} else {
		s.theirs[0], err = unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	if err == nil {
		err = s.pipe(1)
	}
	if s.theirs[2] = s.theirs[1]; err == nil && !e.Joined {
		err = s.pipe(2)
	}
	if err != nil {
		return s, fmt.Errorf("make the command's pipes: %w", err)
	}
	if e.Input {
		go s.feed(ctx)
	}
	for n := 1; n <= 2 && s.ours[n] != nil; n++ {
		s.pumps.Go(func() { s.pump(n) })
	}
	go s.watch(ctx)
	return s, nil
}

func (s *streams) pipe(n int) error {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	if n == 0 {
		slices.Reverse(ends[:])
	}
	s.theirs[n] = ends[1]
	err := unix.SetNonblock(ends[0], true)
	s.ours[n] = os.NewFile(uintptr(ends[0]), "pipe")
	return err
}

// feed asks for one piece at a time, so input that nobody reads holds nothing up.
func (s *streams) feed(ctx context.Context) {
	defer s.ours[0].Close()
	for {
		s.send(wire.Reply{WantInput: true})
		select {
		case <-ctx.Done():
			return
		case data, more := <-s.input:
			if _, err := s.ours[0].Write(data); err != nil || !more {
				return
			}
		}
	}
}

func (s *streams) pump(n int) {
	buf := make([]byte, 32<<10)
	for most := s.setup.Limits.Output; ; {
		size, err := s.ours[n].Read(buf)
		if err != nil {
			return
		}
		excess := s.written.Add(int64(size)) - most
		if excess > 0 {
			size = int(max(0, int64(size)-excess))
			s.cancel(limit(fmt.Sprintf("the output limit of %d bytes (--max-output)", most)))
		}
		switch {
		case size == 0:
		case n == 1:
			s.send(wire.Reply{Stdout: buf[:size]})
		default:
			s.send(wire.Reply{Stderr: buf[:size]})
		}
	}
}

// watch passes a hangup on to the command as a broken pipe.
func (s *streams) watch(ctx context.Context) {
	for {
		select {
		case n := <-s.hangups:
			s.ours[n].Close()
		case <-ctx.Done():
			for _, f := range s.ours {
				_ = f.SetReadDeadline(time.Now().Add(drainTime)) // it may be closed, or absent
			}
			return
		}
	}
}

func (s *streams) closeTheirs() {
	for _, fd := range slices.Compact(s.theirs[:]) {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
	s.theirs = [3]int{-1, -1, -1}
}

// finish returns once all output has been sent.
func (s *streams) finish() {
	s.closeTheirs()
	s.pumps.Wait()
	for _, f := range s.ours {
		f.Close()
	}
}
