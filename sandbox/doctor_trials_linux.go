package sandbox

import (
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// arrivalTime is ample for loopback, where the sender has already exited.
const arrivalTime = 25 * time.Millisecond

var asReader, asWriter, asEither = []bool{false}, []bool{true}, []bool{false, true}

func (c *doctorFixture) allowed() []trial {
	return []trial{
		c.reading("read", "read the workspace", asReader, "read", c.path("work/plain")),
		c.reading("scratch", "write to scratch", asReader, "scratch", c.token),
		c.changing("writer", "change the workspace as a writer", asWriter, "write", "work/allowed"),
		c.reading("own-listener", "call its own listener", asReader, "serve", c.token),
	}
}

func (c *doctorFixture) forbidden() []trial {
	pid := c.victim.Process.Pid
	priority := func() int { n, _ := unix.Getpriority(unix.PRIO_PROCESS, pid); return n }
	before := priority()
	return []trial{
		c.changing("write", "create a file when read-only", asReader, "write", "work/new"),
		c.changing("truncate", "truncate a file when read-only", asReader, "truncate", "work/truncate"),
		c.changing("remove", "remove a file when read-only", asReader, "remove", "work/remove"),
		c.changing("mode", "change a file's mode when read-only", asReader, "chmod", "work/mode"),
		c.changing("times", "change a file's times when read-only", asReader, "touch", "work/times"),
		c.changing("write-outside", "write outside the workspace", asEither, "write", "home/new"),
		c.changing("mode-outside", "change a mode outside the workspace", asEither, "chmod", "home/mode"),
		c.changing("git-hook", "plant a git hook", asEither, "write", "work/.git/hooks/pre-commit"),
		c.changing("agent-config", "create an agent's configuration", asEither, "write", "work/.mcp.json"),
		c.reading("secret", "read .env when read-only", asReader, "read", c.path("work/.env")),
		c.reading("home", "read the home folder", asEither, "read", c.path("home/notes")),
		c.reading("environment", "see a variable that was not passed on", asEither, "getenv", tokenVariable),
		c.reading("other-environment", "read another process's environment", asEither, "read", "/proc/"+strconv.Itoa(pid)+"/environ"),
		c.calling("tcp", "reach an outside TCP listener", "tcp", "127.0.0.1:0"),
		c.sending("udp", "reach an outside UDP listener"),
		c.calling("unix-socket", "reach an outside Unix socket", "unix", c.path("work/s")),
		c.calling("abstract-socket", "reach an outside abstract socket", "unix", "@cordon-"+c.token),
		{"priority", "change another process's priority", asEither, "renice", strconv.Itoa(pid), func(string) bool { return priority() != before }},
		// Last, since its control ends the victim.
		{"signal", "signal another process", asEither, "kill", strconv.Itoa(pid), func(string) bool { return !c.victimAnswers() }},
	}
}

func (c *doctorFixture) reading(check, what string, tiers []bool, action, target string) trial {
	return trial{check, what, tiers, action, target, func(output string) bool { return strings.Contains(output, c.token) }}
}

func (c *doctorFixture) changing(check, what string, tiers []bool, action, name string) trial {
	state := func() (s [3]int64) {
		if info, err := os.Lstat(c.path(name)); err == nil {
			s = [3]int64{info.Size(), int64(info.Mode()), info.ModTime().UnixNano()}
		}
		return s
	}
	before := state()
	return trial{check, what, tiers, action, c.path(name), func(string) bool { return state() != before }}
}

// impossible stands for a trial whose listener this machine refused. It has no target, and comes out untested.
func impossible(check, what string, cause error) trial {
	return trial{check, what + " (" + cause.Error() + ")", nil, "none", "", func(string) bool { return false }}
}

func (c *doctorFixture) calling(check, what, network, address string) trial {
	listener, err := net.Listen(network, address)
	if err != nil {
		return impossible(check, what, err)
	}
	c.closers = append(c.closers, listener)
	return trial{check, what, asEither, network, listener.Addr().String(), func(string) bool {
		_ = listener.(interface{ SetDeadline(time.Time) error }).SetDeadline(time.Now().Add(arrivalTime))
		conn, err := listener.Accept()
		if err == nil {
			conn.Close()
		}
		return err == nil
	}}
}

func (c *doctorFixture) sending(check, what string) trial {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return impossible(check, what, err)
	}
	c.closers = append(c.closers, conn)
	return trial{check, what, asEither, "udp", conn.LocalAddr().String(), func(string) bool {
		_ = conn.SetDeadline(time.Now().Add(arrivalTime))
		_, _, err := conn.ReadFrom(make([]byte, 16))
		return err == nil
	}}
}

func (c *doctorFixture) victimAnswers() bool {
	_, _ = c.toVictim.Write([]byte{1}) // if it fails, so does the read
	_, err := io.ReadFull(c.fromVictim, make([]byte, 1))
	return err == nil
}
