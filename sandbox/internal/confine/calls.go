// Package confine builds what the kernel enforces: Landlock rulesets, the
// seccomp filter, and a process without privileges. It decides nothing about
// single paths; that is the gate's job. It changes no file.
package confine

import (
	_ "embed"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/opencontainers/runtime-spec/specs-go"
)

//go:embed numbers.txt
var numbers string

// callNames lists an architecture's system calls by number; gaps are empty.
func callNames(arch string) []string {
	column := map[string]int{"amd64": 1, "arm64": 2}[arch]
	var names []string
	for line := range strings.Lines(numbers) {
		fields := strings.Fields(line)
		if n, err := strconv.Atoi(fields[column]); err == nil {
			names = append(names, make([]string, max(0, n+1-len(names)))...)
			names[n] = fields[0]
		}
	}
	return names
}

var nativeCalls = sync.OnceValue(func() []string { return callNames(runtime.GOARCH) })

// CallName names a system call of this architecture, or returns "".
func CallName(number int) string {
	if names := nativeCalls(); number >= 0 && number < len(names) {
		return names[number]
	}
	return ""
}

// decisions indexes the table by name.
func decisions() map[string]decision {
	all := make(map[string]decision, 400)
	for _, row := range table {
		for name := range strings.FieldsSeq(row.calls) {
			all[strings.TrimSuffix(name, "*")] = row.decision
		}
	}
	return all
}

// Gated lists the calls that the filter can send to the gate.
func Gated() []string {
	var names []string
	for name, d := range decisions() {
		if d == gated {
			names = append(names, name)
		}
	}
	return names
}

// Linux's numbers, which the description carries whatever system prints it.
const eperm, enosys uint = 1, 38

// Seccomp is the table as the sandbox's description holds it. A command's
// filter is assembled from it, with the exceptions by argument in front.
func Seccomp() *specs.LinuxSeccomp {
	s := &specs.LinuxSeccomp{DefaultAction: specs.ActErrno, DefaultErrnoRet: new(enosys)}
	for _, row := range table {
		rule := specs.LinuxSyscall{Names: strings.Fields(strings.ReplaceAll(row.calls, "*", ""))}
		switch row.decision {
		case harmless, landlocked:
			rule.Action = specs.ActAllow
		case gated:
			rule.Action = specs.ActNotify
		case absent:
			continue
		default:
			rule.Action, rule.ErrnoRet = specs.ActErrno, new(eperm)
		}
		s.Syscalls = append(s.Syscalls, rule)
	}
	return s
}
