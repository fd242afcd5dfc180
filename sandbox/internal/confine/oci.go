package confine

import (
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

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
