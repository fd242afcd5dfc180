package confine

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Filter actions.
const (
	allow  = unix.SECCOMP_RET_ALLOW
	notify = unix.SECCOMP_RET_USER_NOTIF
	fail   = unix.SECCOMP_RET_ERRNO
)

// test holds when the masked 32-bit word of the arguments equals value, or
// differs from it if negated. The kernel reads only the low word of an int.
type test struct {
	word, mask, value uint32
	negated           bool
}

func is(arg, value uint32) test     { return test{word: 2 * arg, mask: ^uint32(0), value: value} }
func isNot(arg, value uint32) test  { return test{2 * arg, ^uint32(0), value, true} }
func hasNone(arg, bits uint32) test { return test{word: 2 * arg, mask: bits} }
func hasAny(arg, bits uint32) test  { return test{word: 2 * arg, mask: bits, negated: true} }
func null(arg uint32) []test {
	return []test{is(arg, 0), {word: 2*arg + 1, mask: ^uint32(0)}}
}

// exception overrides the table when all its tests hold. The first one wins.
type exception struct {
	action uint32
	tests  []test
}

func when(action uint32, tests ...test) exception { return exception{action, tests} }

// ChangingOpen has O_TRUNC, since that truncates even with O_RDONLY.
const ChangingOpen = unix.O_ACCMODE | unix.O_CREAT | unix.O_TRUNC | unix.O_TMPFILE&^unix.O_DIRECTORY

const namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC |
	unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET

// ioctls lists the requests that pass. Every other one fails with ENOTTY:
// file systems keep adding requests that change a file through a read-only
// descriptor, as FS_IOC_SETFLAGS does, and TIOCSTI types into a terminal.
var ioctls = []uint32{
	unix.TIOCINQ, unix.TIOCOUTQ,
	0x5421, 0x5450, 0x5451, 0x5452, 0x5460, // FIONBIO, FIONCLEX, FIOCLEX, FIOASYNC, FIOQSIZE
	0x2, 0xc020660b, 0x801c581f, // FIGETBSZ, FS_IOC_FIEMAP, FS_IOC_FSGETXATTR
	unix.FS_IOC_GETFLAGS,
	unix.FICLONE, unix.FICLONERANGE, // these need a target that is open for writing
}

// terminalIoctls pass since a command holds no terminal but its run's. TIOCSETD would load a driver.
var terminalIoctls = []uint32{
	unix.TCGETS, unix.TCSETS, unix.TCSETSW, unix.TCSETSF, unix.TCGETS2, unix.TCSETS2, unix.TCSETSW2, unix.TCSETSF2,
	unix.TCGETA, unix.TCSETA, unix.TCSETAW, unix.TCSETAF, unix.TCSBRK, unix.TCSBRKP, unix.TCXONC, unix.TCFLSH,
	unix.TIOCGWINSZ, unix.TIOCSWINSZ, unix.TIOCGPGRP, unix.TIOCSPGRP, unix.TIOCGSID, unix.TIOCSCTTY, unix.TIOCNOTTY,
	unix.TIOCGPTN, unix.TIOCSPTLCK, unix.TIOCGPTLCK, unix.TIOCPKT, unix.TIOCGPKT, unix.TIOCSIG,
	unix.TIOCEXCL, unix.TIOCNXCL, unix.TIOCGEXCL, unix.TIOCGETD, unix.TIOCGDEV,
}

// socketIoctls only ask.
var socketIoctls = []uint32{
	unix.SIOCATMARK, unix.SIOCOUTQNSD, unix.SIOCGSTAMP, unix.SIOCGSTAMPNS,
	unix.SIOCGIFINDEX, unix.SIOCGIFNAME, unix.SIOCGIFCONF, unix.SIOCGIFFLAGS, unix.SIOCGIFADDR, unix.SIOCGIFDSTADDR,
	unix.SIOCGIFBRDADDR, unix.SIOCGIFNETMASK, unix.SIOCGIFMETRIC, unix.SIOCGIFMTU, unix.SIOCGIFHWADDR,
	unix.SIOCGIFTXQLEN, unix.SIOCGIFMAP,
}

// exceptions covers the calls that the table marks with *.
func exceptions(o FilterOptions) map[string][]exception {
	open := func(flags uint32) []exception {
		path := when(allow, hasAny(flags, unix.O_PATH))
		if o.GateReads {
			return []exception{path}
		}
		return []exception{when(allow, hasNone(flags, ChangingOpen)), path}
	}
	// TCP Fast Open connects without connect.
	send := func(flags uint32) []exception {
		return []exception{when(fail|uint32(unix.EOPNOTSUPP), hasAny(flags, unix.MSG_FASTOPEN))}
	}
	pair := func(kind uint32) exception {
		return when(allow, is(0, unix.AF_UNIX), test{word: 2, mask: 0xf, value: kind})
	}
	denied := fail | uint32(unix.EPERM)
	self := when(allow, is(0, 0))
	all := map[string][]exception{
		"open": open(1), "openat": open(2),
		"sendto": append(send(3), when(allow, null(4)...)), "sendmsg": send(2), "sendmmsg": send(3),
		// A datagram pair could send to any address.
		"socketpair":        {pair(unix.SOCK_STREAM), pair(unix.SOCK_SEQPACKET)},
		"sched_setaffinity": {self}, "sched_setparam": {self}, "sched_setscheduler": {self}, "sched_setattr": {self},
		"prlimit64":   {self, when(allow, null(2)...)},
		"setpriority": {when(allow, is(0, unix.PRIO_PROCESS), is(1, 0))},
		"ioprio_set":  {when(allow, is(0, IoprioProcess), is(1, 0))},
		"clone":       {when(denied, hasAny(0, namespaces))},
		// A later listener would get our notifications first, and could answer "continue".
		"seccomp": {when(fail|uint32(unix.EBUSY), hasAny(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER))},
		"prctl": {
			// The gate cannot read an undumpable caller, so this succeeds with no effect.
			when(fail, is(0, unix.PR_SET_DUMPABLE), is(1, 0)),
			when(denied, is(0, unix.PR_SCHED_CORE)),
		},
		// An owner is sent signals, a lease stalls other processes' opens, and a hint belongs to the inode.
		"fcntl": {
			when(denied, is(1, unix.F_SETOWN_EX)), when(denied, is(1, unix.F_SETLEASE)),
			when(denied, is(1, setDelegation)), when(denied, is(1, unix.F_SET_RW_HINT)),
			when(allow, isNot(1, unix.F_SETOWN)),
		},
		"tgkill": nil,
	}
	if o.ABI != 0 {
		// Every other request needs a tracee, which only these three make.
		all["ptrace"] = []exception{when(allow, isNot(0, unix.PTRACE_TRACEME), isNot(0, unix.PTRACE_ATTACH), isNot(0, unix.PTRACE_SEIZE))}
	} else {
		all["ptrace"] = nil
	}
	for name := range strings.FieldsSeq("shmat shmctl semop semtimedop semctl msgsnd msgrcv msgctl") {
		if all[name] = nil; o.AllIPC {
			all[name] = []exception{when(allow)}
		}
	}
	if o.ABI >= scopedABI {
		// Landlock scopes signals, but the thread that starts a command shares its domain.
		all["tgkill"] = []exception{when(allow, isNot(0, uint32(o.Launcher)))}
	}
	for _, request := range slices.Concat(ioctls, terminalIoctls, socketIoctls) {
		all["ioctl"] = append(all["ioctl"], when(allow, is(1, request)))
	}
	all["ioctl"] = append(all["ioctl"], when(fail|uint32(unix.ENOTTY), isNot(1, unix.TIOCGPTPEER)))
	return all
}

// IoprioProcess is IOPRIO_WHO_PROCESS.
const IoprioProcess = 1

// setDelegation is F_SETDELEG, a lease by another name.
const setDelegation = 1024 + 16
