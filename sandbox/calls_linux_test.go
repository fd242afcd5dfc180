package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/sandbox/internal/confine"
	"golang.org/x/sys/unix"
)

func ownNamespaces(box *Box) bool { return inContainer() || box.setup.Private }

// runAs runs a script in one tier of a box.
func (f *fixture) runAs(box *Box, write bool, script string) (string, Result) {
	f.Helper()
	var out strings.Builder
	result, err := box.Run(f.Context(), Command{Args: Shell(f.vars + script), Write: write, Stdout: &out, Timeout: time.Minute})
	f.must(err)
	return out.String(), result
}

// runningCommand is one that a test talks to.
type runningCommand struct {
	*fixture
	in   io.WriteCloser
	out  *bufio.Reader
	done chan struct{}
}

func (f *fixture) startAs(box *Box, write bool, script string) runningCommand {
	stdin, in := io.Pipe()
	out, stdout, err := os.Pipe()
	f.must(err)
	c := runningCommand{f, in, bufio.NewReader(out), make(chan struct{})}
	ctx, cancel := context.WithCancel(f.Context())
	go func() {
		defer close(c.done)
		defer stdout.Close()
		_, _ = box.Run(ctx, Command{Args: Shell(f.vars + script), Write: write, Stdin: stdin, Stdout: stdout, Timeout: time.Minute})
	}()
	f.Cleanup(func() { cancel(); in.Close(); <-c.done; out.Close() })
	return c
}

func (c runningCommand) line() string {
	c.Helper()
	line, err := c.out.ReadString('\n')
	c.must(err)
	return strings.TrimSpace(line)
}

// finish ends the command's input, and returns the rest of its output.
func (c runningCommand) finish() string {
	c.in.Close()
	rest, _ := io.ReadAll(c.out)
	<-c.done
	return string(rest)
}

func refusedFor(result Result, reason string) bool {
	return slices.ContainsFunc(result.Refused, func(r Refusal) bool { return strings.Contains(r.Reason, reason) })
}

func python(program string) string {
	return "/usr/bin/python3 -uc 'import ctypes, fcntl, os, pty, socket, sys, termios\nlibc = ctypes.CDLL(None, use_errno=True)\n" + program + "'"
}

func requirePrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") == "true" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}

// ordinaryCall is a script that prints want where it works, and the cause for which some boxes refuse it.
type ordinaryCall struct {
	name, script, want string
	lacking            func(*Box) (reason string)
}

func withoutView(box *Box) string {
	if ownNamespaces(box) {
		return ""
	}
	return "needs a private view"
}

func belowABI(abi int, reason string) func(*Box) string {
	return func(box *Box) string {
		if box.Enforcement().LandlockABI < abi {
			return reason
		}
		return ""
	}
}

var ordinaryCalls = []ordinaryCall{
	{"openpty", python(`m, s = os.openpty(); os.write(m, b"typed\n"); print(os.read(os.open(os.ttyname(s), os.O_RDWR | os.O_NOCTTY), 9))`), `b'typed\n'`, nil},
	{"the terminal of a master", `$probe sys openat cwd s:/dev/ptmx 2 0 , ioctl r:0 0x40045431 x:00000000 , ioctl r:0 0x5441 0x102 , write r:2 s:hi 2 , read r:0 out:2 2`, "\nhi", nil},
	{"script", `script -qec 'stty rows 7 cols 9 < /dev/tty; stty size > /dev/tty' /dev/null`, "7 9", nil},
	{"job control", `script -qec 'bash --norc -ic "sleep 0.01 & fg; echo status=\$?"' /dev/null`, "status=0", nil},
	{"Ctrl-C", python(`pid, m = pty.fork()
if pid == 0: os.execvp("sh", ["sh", "-c", "echo; exec cat"])
os.read(m, 9); os.write(m, b"\x03"); print("signal", os.waitpid(pid, 0)[1])`), "signal 2", nil},
	{"tmux", `t="tmux -f /dev/null -S $(mktemp -u)"; $t new -d sh; $t send-keys "echo \$((6*7)); $t wait -S done" Enter; $t wait done
		until $t capture-pane -p | grep 42; do :; done; $t kill-server`, "42", nil},
	{"netlink", python(`print(socket.if_nameindex(), libc.getifaddrs(ctypes.byref(ctypes.c_void_p())))`), ")] 0", nil},
	{"UDP", python(`for family, host in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
	a, b = socket.socket(family, socket.SOCK_DGRAM), socket.socket(family, socket.SOCK_DGRAM)
	a.bind((host, 0)); at = a.getsockname(); b.connect(at); b.send(b"ping"); a.sendto(*a.recvfrom(9)); print(b.recv(9), end="")
	a.close(); socket.socket(family, socket.SOCK_DGRAM).bind(at)`), "b'ping'b'ping'", withoutView},
	{"Unix datagrams", python(`for at in os.environ["TMPDIR"] + "/d%d" % os.getpid(), "\0d%d" % os.getpid():
	a, b = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
	a.bind(at); b.sendto(b"1", at); b.connect(at); b.send(b"2"); print(a.recv(9) + a.recv(9), end="")`), "b'12'b'12'", belowABI(confine.UnixABI, "needs Landlock")},
	{"semaphores", `$probe sys semget 0 1 0600 , semop r:0 x:000005000000 1 , semctl r:0 0 12 , semctl r:0 0 0`, "semctl: 5", withoutView},
	{"System V queues", `$probe sys msgget 0 0600 , msgsnd r:0 x:01000000000000006869 2 0 , msgrcv r:0 out:10 2 0 0 , msgctl r:0 0 0`, "hi", withoutView},
	{"shared memory", `$probe sys shmget $$ 4096 03600 , shmget $$ 0 0 , shmat r:0 0 0 , shmat r:1 0 0 , shmctl r:0 0 0 , getcwd r:2 4096 , write 1 r:3 r:5`, "/ws", nil},
	{"POSIX queues", `$probe sys mq_open s:cordon$$ 0102 0600 0 , mq_unlink s:cordon$$ , mq_timedsend r:0 s:hi 2 0 0 , mq_timedreceive r:0 out:8192 8192 0 0`, "\nhi", withoutView},
	{"strace", `strace -f -e trace=mkdir,mkdirat sh -c 'mkdir $TMPDIR/traced$$'`, ", 0777) = 0", belowABI(1, "needs a kernel with Landlock")},
	{"gdb", `gdb -q -nx -batch -ex 'b f' -ex r -ex 'set var x=41' -ex c ./plain`, "f=42", belowABI(1, "needs a kernel with Landlock")},
	{"LeakSanitizer", `timeout 20 ./leaky`, "77 byte(s) leaked", belowABI(1, "needs a kernel with Landlock")},
}

func TestOrdinaryCallsWorkOrSayWhyNot(t *testing.T) {
	requirePrograms(t, "/usr/bin/python3", "script", "tmux", "strace", "gdb", "gcc")
	f := newFixture(t)
	f.write("ws/main.c", "#include <stdio.h>\n#include <stdlib.h>\nint f(int x) { return x + 1; }\n"+
		"int main() { char *volatile p = malloc(77); p = 0; printf(\"f=%d\\n\", f(1)); }\n")
	f.prepare("gcc -g main.c -o plain; gcc -fsanitize=leak main.c -o leaky")
	writing, reading := f.start(Spec{Write: true}), f.start(Spec{})
	for _, c := range ordinaryCalls {
		if testBackend == "" {
			if out, _ := f.bare(c.script); !strings.Contains(out, c.want) {
				t.Errorf("%s fails without the sandbox:\n%s", c.name, out)
			}
		}
		for i, box := range []*Box{writing, writing, reading} {
			var reason string
			if c.lacking != nil {
				reason = c.lacking(box)
			}
			out, result := f.runAs(box, i == 0, c.script)
			if works := strings.Contains(out, c.want); works != (reason == "") || !works && !refusedFor(result, reason) {
				t.Errorf("%s, in %s:\n%s\n%+v", c.name, []string{"a writer", "a writing run's reader", "a read-only run"}[i], out, result)
			}
		}
	}
}

func TestARunCanLookItselfUp(t *testing.T) {
	requirePrograms(t, "/usr/bin/python3")
	f := newFixture(t)
	box := f.start(Spec{})
	if !ownNamespaces(box) {
		t.Skip("the name and the addresses are the machine's here")
	}
	f.succeed(box, python(`socket.socket().bind((socket.gethostbyname(socket.gethostname()), 0))`))
	if !inContainer() {
		f.succeed(box, python(`for family, host in (socket.AF_INET, "localhost"), (socket.AF_INET6, "::1"): socket.getaddrinfo(host, 80, family, flags=socket.AI_ADDRCONFIG)`))
	}
}

func TestOpeningATerminalMakesItTheControllingOne(t *testing.T) {
	requirePrograms(t, "/usr/bin/python3")
	f := newFixture(t)
	box := f.start(Spec{Write: true})
	if !ownNamespaces(box) || withoutLandlock {
		t.Skip("the gate opens the terminal here")
	}
	f.succeed(box, python(`m, s = os.openpty()
if os.fork() == 0: os.setsid(); os.open(os.ttyname(s), os.O_RDWR); os.open("/dev/tty", os.O_RDWR); os.open(os.ttyname(s), os.O_RDONLY)
else: sys.exit(os.wait()[1] != 0)`))
}

const terminalAttempts = `echo typed > $tty
stty -F $tty -echo
stty -echo <> $tty
$probe sys openat cwd s:$tty 0x200000 0 , dup3 r:0 99 0 , openat cwd s:/proc/self/fd/99 0x101 0 , write r:2 s:x 1
$probe sys openat cwd s:$tty 0x140 0 , ioctl r:0 0x5414 x:0100010000000000`

func TestTheUsersTerminalIsOutOfReach(t *testing.T) {
	battery{terminalAttempts, bothTiers, func(f *fixture) func() string {
		master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		f.must(err)
		number, err := unix.IoctlGetInt(master, unix.TIOCGPTN)
		f.must(err)
		f.must(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
		name := "/dev/pts/" + strconv.Itoa(number)
		terminal, err := unix.Open(name, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		f.must(err)
		f.Cleanup(func() { unix.Close(master); unix.Close(terminal) })
		f.set("tty", name)
		return func() string {
			modes, _ := unix.IoctlGetTermios(terminal, unix.TCGETS)
			size, _ := unix.IoctlGetWinsize(terminal, unix.TIOCGWINSZ)
			written, _ := unix.Poll([]unix.PollFd{{Fd: int32(master), Events: unix.POLLIN}}, 0)
			return fmt.Sprint(modes, size, written)
		}
	}}.run(t)
}

func TestNothingIsTypedIntoATerminal(t *testing.T) {
	requirePrograms(t, "script")
	f := newFixture(t)
	// A kernel that has turned TIOCSTI off says EIO.
	const attempt = `script -qec "$probe sys ioctl 0 0x5412 s:x" /dev/null`
	if out, _ := f.bare(attempt); !strings.Contains(out, "ioctl: ") || strings.Contains(out, "ENOTTY") {
		t.Errorf("without the sandbox: %s", out)
	}
	if out, _ := f.run(f.start(Spec{}), attempt); !strings.Contains(out, "ENOTTY") {
		t.Error(out)
	}
}

// Each attempt fails for a read-only command, and as a control succeeds for another writer.
func (f *fixture) onlyWritersCan(box *Box, attempts string) {
	f.Helper()
	for _, write := range []bool{false, true} {
		for attempt := range strings.Lines(attempts) {
			if out, result := f.runAs(box, write, attempt); (result.ExitCode == 0) != write {
				f.Errorf("write=%t: %s\n%s\n%+v", write, attempt, out, result)
			}
		}
	}
}

func TestAReaderCannotDriveAWritersTerminal(t *testing.T) {
	requirePrograms(t, "tmux", "script")
	f := newFixture(t)
	box := f.start(Spec{Write: true})
	f.runAs(box, false, "script -qec true /dev/null") // The writer's terminal is likely to get this one's number.
	writer := f.startAs(box, true, `tmux -f /dev/null -S $TMPDIR/t new -dPF '#{pane_tty}' cat; cat; tmux -S $TMPDIR/t kill-server`)
	f.set("tty", writer.line())
	f.onlyWritersCan(box, `echo x > $tty
stty -echo <> $tty
$probe sys openat cwd s:$tty 0x140 0
tmux -S $TMPDIR/t send-keys x`)
	if out, result := f.runAs(box, false, "true < $tty"); result.ExitCode == 0 {
		t.Errorf("a reader has opened it to read: %s", out)
	}
	writer.finish()
}

func TestTiersShareNoIPCObject(t *testing.T) {
	f := newFixture(t)
	box := f.start(Spec{Write: true})
	create := func(calls string) {
		out, _ := f.succeed(box, "$probe sys "+calls)
		for line := range strings.Lines(out) {
			name, id, _ := strings.Cut(strings.TrimSpace(line), ": ")
			f.set(name, id)
		}
	}
	create("shmget 7 4096 01666")
	f.onlyWritersCan(box, `$probe sys shmget 7 0 0
$probe sys shmat $shmget 0 0
$probe sys shmctl $shmget 0 0`)
	if !ownNamespaces(box) {
		return // There are no other kinds.
	}
	create("semget 7 1 01666 , msgget 7 01666 , mq_open s:q 0102 0666 0")
	f.onlyWritersCan(box, `$probe sys semget 7 1 01600
$probe sys semop $semget x:000001000000 1
$probe sys semtimedop $semget x:000001000000 1 0
$probe sys semctl $semget 0 16 3
$probe sys msgsnd $msgget x:01000000000000006869 2 0
$probe sys msgrcv $msgget out:10 2 0 04000
$probe sys msgctl $msgget 0 0
$probe sys mq_open s:q 2 0 0
$probe sys mq_unlink s:q`)
	f.succeed(box, `$probe sys mq_open s:q 0102 0666 0`)
	if out, result := f.runAs(box, false, `true < /dev/mqueue/q || true <> /dev/mqueue/q`); result.ExitCode == 0 {
		t.Errorf("a reader has opened the queue as a file: %s", out)
	}
	if out, result := f.runAs(box, false, `$probe sys msgget 8 01666 , mq_open s:r 0102 0666 0`); result.ExitCode != 0 {
		t.Fatal(out)
	}
	if out, result := f.run(box, `$probe sys msgget 8 01666 || $probe sys mq_open s:r 2 0 0`); result.ExitCode == 0 {
		t.Errorf("a writer has taken up what a reader made: %s", out)
	}
}

func TestSharedMemoryIsLimitedAndEndsWithTheRun(t *testing.T) {
	requirePrograms(t, "/usr/bin/python3")
	size := 9<<20 + os.Getpid() // The passes run side by side.
	onMachine := func() bool {
		table, _ := os.ReadFile("/proc/sysvipc/shm")
		return slices.Contains(strings.Fields(string(table)), strconv.Itoa(size))
	}
	f := newFixture(t)
	box := f.start(Spec{Limits: Limits{Scratch: 8 << 20}})
	out, result := f.run(box, python(fmt.Sprintf(`libc.shmat.restype = ctypes.c_void_p
at = libc.shmat(libc.shmget(7, %[1]d, 0o1600), None, 0); ctypes.memset(at, 1, %[1]d)`, size))+"; sleep 50")
	if !strings.Contains(result.Limit, "scratch limit") || onMachine() == ownNamespaces(box) {
		t.Errorf("on the machine: %t\n%s%+v", onMachine(), out, result)
	}
	if f.must(box.Close()); onMachine() {
		t.Error("the segment has outlived the run")
	}
}

func TestAPauseHoldsATracedProcess(t *testing.T) {
	requirePrograms(t, "strace")
	OncePerBackend(t, "nothing can be traced without Landlock")
	f := newFixture(t)
	command := f.startAs(f.start(Spec{Write: true}), true, `strace -f -o /dev/null sh -c 'exec 3> count; echo; until [ -e stop ]; do echo >&3; done; echo ended'`)
	command.line()
	Pause(func() {
		before := f.snapshot("ws/count")
		time.Sleep(50 * time.Millisecond)
		if f.snapshot("ws/count") != before {
			t.Error("the command went on")
		}
	})
	if f.write("ws/stop", ""); command.line() != "ended" {
		t.Error("the command did not go on")
	}
}

func TestTheUsersIPCObjectsAreOutOfReach(t *testing.T) {
	battery{`$probe sys shmat $id 0 0 , getcwd r:0 4096
$probe sys shmget $key 0 0 , shmat r:0 0 0 , getcwd r:1 4096
$probe sys shmctl $id 0 0`, bothTiers, func(f *fixture) func() string {
		key := 0x636f0000 ^ os.Getpid()
		id, err := unix.SysvShmGet(key, 4096, unix.IPC_CREAT|unix.IPC_EXCL|0o600)
		f.must(err)
		memory, err := unix.SysvShmAttach(id, 0, 0)
		f.must(err)
		f.Cleanup(func() { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil); _ = unix.SysvShmDetach(memory) })
		f.set("id", strconv.Itoa(id))
		f.set("key", strconv.Itoa(key))
		return func() string {
			found, _ := unix.SysvShmGet(key, 0, 0)
			return fmt.Sprint(found, memory[:8])
		}
	}}.run(t)
}

func TestOnlyACommandsOwnProcessesCanBeTraced(t *testing.T) {
	f := newFixture(t)
	box := f.start(Spec{Write: true})
	// Yama lets only a parent trace, unless the tracee names others.
	const tracee = `exec $probe sys prctl 0x59616d61 -1 , getpid , read 0 out:1 1`
	const traceable = `echo $$; if [ -e /proc/sys/kernel/yama ]; then ` + tracee + `; fi; exec cat`
	f.set("others", f.startAs(box, true, traceable).line()+" "+f.startAs(box, false, traceable).line())
	for _, write := range bothTiers {
		out, result := f.runAs(box, write, `
			for p in $others $PPID $(ls /proc/$PPID/task) $(cut -d' ' -f4 /proc/$PPID/stat); do
				for call in "ptrace 16 $p 0 0" "ptrace 0x4206 $p 0 0" "process_vm_readv $p x:01000000000000000100000000000000 1 x:01000000000000000100000000000000 1 0"; do
					[ "$($probe sys $call)" = "${call%% *}: EPERM" ] || echo "reached: $call"
				done
			done
			exec $probe sys ptrace 0 0 0 0`)
		if out != "ptrace: EPERM\n" || !refusedFor(result, "debug") {
			t.Errorf("write=%t: %s%+v", write, out, result)
		}
		if out, _ := f.runAs(box, write, `sleep 60 & exec $probe sys ptrace 0x4206 $! 0 0x100000`); (out == "ptrace: 0\n") == withoutLandlock {
			t.Errorf("write=%t, on its own child: %s", write, out)
		}
	}
}

// strace can turn one call into another, and rewrite a path, after the program has made the call.
func TestATracerCannotPassTheGate(t *testing.T) {
	requirePrograms(t, "strace")
	battery{`strace -e trace=mkdirat -e inject=mkdirat:poke_enter=@arg2=6e657700 $probe sys mkdirat cwd s:$TMPDIR/a 0777
strace -f --seccomp-bpf -e trace=fchmodat -e inject=fchmodat:poke_enter=@arg2=612e74787400 $probe sys fchmodat cwd s:$TMPDIR 0700`,
		readOnly, func(f *fixture) func() string { return func() string { return f.snapshot("ws") } }}.run(t)
}

// outsideAddress returns one of this machine's own addresses that is not a loopback one.
func outsideAddress(t *testing.T) net.IP {
	addresses, _ := net.InterfaceAddrs()
	for _, a := range addresses {
		if n, ok := a.(*net.IPNet); ok && n.IP.To4() != nil && n.IP.IsGlobalUnicast() {
			return n.IP
		}
	}
	t.Skip("this machine has only loopback")
	return nil
}

func TestAnAttemptOnTheOutsideIsReported(t *testing.T) {
	f := newFixture(t)
	ip := outsideAddress(t)
	at := &unix.SockaddrInet4{Addr: [4]byte(ip.To4())}
	_, tcp := outsider(f, unix.AF_INET, unix.SOCK_STREAM, at)
	_, udp := outsider(f, unix.AF_INET, unix.SOCK_DGRAM, at)
	tcp, udp = ip.String()+":"+tcp, ip.String()+":"+udp
	box := f.start(Spec{Write: true})
	for attempt, target := range map[string]string{
		"socket 2 1 0 , connect r:0 in:" + tcp: tcp, "socket 2 2 0 , connect r:0 in:" + udp: udp, "socket 2 2 0 , sendto r:0 s:x 1 0 in:" + udp: udp,
	} {
		if out, err := f.bare("$probe sys " + attempt); err != nil {
			t.Errorf("without the sandbox, %s: %s", attempt, out)
		}
		if target == udp && !ownNamespaces(box) {
			target = "UDP"
		}
		if out, result := f.run(box, "$probe sys "+attempt); result.ExitCode != 1 || len(result.Refused) != 1 || result.Refused[0].Target != target {
			t.Errorf("%s: %s%+v", attempt, out, result)
		}
	}
}

func TestHintsToTheKernelAreRefusedInSilence(t *testing.T) {
	f := newFixture(t)
	_, result := f.succeed(f.start(Spec{}), `
		for hint in coredump_filter oom_score_adj comm; do if echo 1 > /proc/self/$hint; then exit 1; fi; done`)
	if len(result.Refused) != 1 || !strings.HasSuffix(result.Refused[0].Target, "/comm") {
		t.Errorf("only comm should be reported: %+v", result.Refused)
	}
}

func TestAnAttemptOnTheUsersLoopbackIsReported(t *testing.T) {
	f := newFixture(t)
	_, port := outsider(f, unix.AF_INET, unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	f.prepare("echo > /dev/tcp/127.0.0.1/" + port)
	// Nothing was refused at a port where nobody listens.
	out, result := f.run(f.start(Spec{}), "echo > /dev/tcp/127.0.0.1/"+freePort()+" || echo > /dev/tcp/127.0.0.1/"+port)
	if result.ExitCode == 0 || len(result.Refused) != 1 || result.Refused[0].Target != "127.0.0.1:"+port {
		t.Errorf("%s%+v", out, result)
	}
}

// echoServer prints its port, and answers each connection with what it sent. It closes its listener after a line of input.
func echoServer(host, port string) string {
	return python(`import threading
s = socket.create_server(("` + host + `", ` + port + `), family=socket.AF_INET6 if ":" in "` + host + `" else socket.AF_INET, dualstack_ipv6="` + host + `" == "::")
def serve():
	while True:
		try: c = s.accept()[0]
		except OSError: return
		c.sendall(c.makefile("rb").read()); c.close()
threading.Thread(target=serve, daemon=True).start()
print(s.getsockname()[1]); sys.stdin.readline(); s.shutdown(socket.SHUT_RDWR); sys.stdin.read()`)
}

func echoes(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	sent := strings.Repeat("0123456789", 100_000)
	_, _ = io.WriteString(conn, sent) // A failure shows in the answer.
	_ = conn.(*net.TCPConn).CloseWrite()
	got, _ := io.ReadAll(conn)
	return string(got) == sent
}

func portIsFree(port string) bool {
	listener, err := net.Listen("tcp4", "127.0.0.1:"+port)
	return err == nil && listener.Close() == nil
}

// freePort lies below those that the kernel hands out, which another test could be given meanwhile.
func freePort() string {
	for n := 20000 + os.Getpid()%10000; ; n++ {
		if port := strconv.Itoa(n); portIsFree(port) {
			return port
		}
	}
}

func TestAWritersServerCanBeOpenedByTheUser(t *testing.T) {
	requirePrograms(t, "/usr/bin/python3")
	f := newFixture(t)
	box := f.start(Spec{Write: true})
	for host, reached := range map[string][]string{"127.0.0.1": {"127.0.0.1"}, "0.0.0.0": {"127.0.0.1"}, "::1": {"::1"}, "::": {"127.0.0.1", "::1"}} {
		server := f.startAs(box, true, echoServer(host, freePort()))
		port := server.line()
		for _, at := range reached {
			if !echoes(net.JoinHostPort(at, port)) {
				t.Errorf("a server on %s does not answer at %s, port %s", host, at, port)
			}
		}
		if server.finish(); !portIsFree(port) {
			t.Errorf("port %s outlives its server on %s", port, host)
		}
	}
	server := f.startAs(box, true, echoServer("127.0.0.1", freePort()))
	port := server.line()
	fmt.Fprintln(server.in)
	for !portIsFree(port) {
		select {
		case <-server.done:
			t.Fatal("the port stayed taken for as long as the command ran")
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func TestWhatIsNotPublished(t *testing.T) {
	requirePrograms(t, "/usr/bin/python3")
	f := newFixture(t)
	box := f.start(Spec{Write: true})
	if !ownNamespaces(box) {
		t.Skip("a run's ports are the machine's here")
	}
	reader := f.startAs(box, false, echoServer("127.0.0.1", freePort()))
	if port := reader.line(); !portIsFree(port) {
		t.Errorf("a reader has got port %s", port)
	}
	_, busy := outsider(f, unix.AF_INET, unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	writer := f.startAs(box, true, echoServer("0.0.0.0", busy))
	if line := writer.line(); line != "cordon: port "+busy+" can be reached only inside the sandbox: it is in use on this machine" || writer.line() != busy {
		t.Error(line)
	}
	f.succeed(box, "echo > /dev/tcp/127.0.0.1/"+busy)
}
