package confine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// Filter is an assembled seccomp program.
type Filter []bpf.RawInstruction

// NewFilter assembles the table for commands that this process will start.
// With gateReads, opens that only read go to the gate too.
func NewFilter(abi int, gateReads bool) (Filter, error) {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("no system call table for %s", runtime.GOARCH)
	}
	described := Seccomp()
	unknown := bpf.RetConstant{Val: action(described.DefaultAction, described.DefaultErrnoRet)}
	program := []bpf.Instruction{
		// Another architecture numbers its calls differently.
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: arch, SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS},
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
	}
	bodies := callBodies(described, abi, gateReads)
	for n, body := range bodies {
		// Neighbours with the same body share one comparison.
		if n+1 == len(bodies) || !slices.Equal(body, bodies[n+1]) {
			program = append(program, bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: uint32(n), SkipTrue: uint8(len(body))})
			program = append(program, body...)
		}
	}
	// This also catches x32 calls, whose numbers have a high bit set.
	return bpf.Assemble(append(program, unknown))
}

// callBodies returns, by call number, the instructions that decide it.
func callBodies(described *specs.LinuxSeccomp, abi int, gateReads bool) [][]bpf.Instruction {
	decided, special := map[string]uint32{}, exceptions(abi, uint32(os.Getpid()), gateReads)
	for _, rule := range described.Syscalls {
		for _, name := range rule.Names {
			decided[name] = action(rule.Action, rule.ErrnoRet)
		}
	}
	var bodies [][]bpf.Instruction
	for _, name := range nativeCalls() {
		var body []bpf.Instruction
		for _, e := range special[name] {
			body = append(body, e.assemble()...)
		}
		verdict := cmp.Or(decided[name], action(described.DefaultAction, described.DefaultErrnoRet))
		bodies = append(bodies, append(body, bpf.RetConstant{Val: verdict}))
	}
	return bodies
}

func action(described specs.LinuxSeccompAction, errno *uint) uint32 {
	switch described {
	case specs.ActAllow:
		return allow
	case specs.ActNotify:
		return notify
	default:
		return fail | uint32(*errno)
	}
}

func (e exception) assemble() []bpf.Instruction {
	code := []bpf.Instruction{bpf.RetConstant{Val: e.action}}
	for _, t := range e.tests {
		check := []bpf.Instruction{bpf.LoadAbsolute{Off: argsOffset + 4*t.word, Size: 4}}
		if t.mask != ^uint32(0) {
			check = append(check, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: t.mask})
		}
		miss := bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: t.value, SkipTrue: uint8(len(code))}
		if t.negated {
			miss.Cond = bpf.JumpEqual
		}
		code = append(append(check, miss), code...)
	}
	return code
}

// Install puts the filter on the calling thread, which must be locked and
// never reused, and returns the descriptor on which the gate listens.
func (f Filter) Install() (listener int, err error) {
	program := unix.SockFprog{Len: uint16(len(f)), Filter: (*unix.SockFilter)(unsafe.Pointer(&f[0]))}
	// Without WAIT_KILLABLE_RECV a signal restarts a call that the gate has already performed.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	switch errno {
	case 0:
		return int(fd), nil
	case unix.EBUSY:
		return -1, errors.New("another seccomp listener already watches this process, as inside Cordon itself " +
			"or on WSL2 with mirrored networking; run Cordon outside it, for example in a docker container")
	default:
		return -1, fmt.Errorf("seccomp user notification is not available (%w); it needs Linux 5.19 or later", errno)
	}
}

// ProbeFilter finds out whether a filter with a listener can be installed.
func ProbeFilter() error {
	return OnOwnThread(func() error {
		listener, err := Filter{{Op: unix.BPF_RET | unix.BPF_K, K: allow}}.Install()
		if err != nil {
			return err
		}
		return unix.Close(listener)
	})
}
