package gate

import "golang.org/x/sys/unix"

const noFollow = unix.AT_SYMLINK_NOFOLLOW

// fileCalls run under the gate's lock. Each row says where a call keeps its arguments.
var fileCalls = map[string]func(*call) error{
	"open":     func(c *call) error { return c.openFile(c.cwd(0), c.int(1), c.int(2)) },
	"openat":   func(c *call) error { return c.openFile(c.at(0, 1), c.int(2), c.int(3)) },
	"creat":    func(c *call) error { return c.openFile(c.cwd(0), unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, c.int(1)) },
	"truncate": func(c *call) error { return c.truncate(c.cwd(0), int64(c.args[1])) },

	"mkdir":     func(c *call) error { return c.mkdir(c.cwd(0), c.int(1)) },
	"mkdirat":   func(c *call) error { return c.mkdir(c.at(0, 1), c.int(2)) },
	"mknod":     func(c *call) error { return c.mknod(c.cwd(0), c.int(1)) },
	"mknodat":   func(c *call) error { return c.mknod(c.at(0, 1), c.int(2)) },
	"rmdir":     func(c *call) error { return c.unlink(c.cwd(0), unix.AT_REMOVEDIR) },
	"unlink":    func(c *call) error { return c.unlink(c.cwd(0), 0) },
	"unlinkat":  func(c *call) error { return c.unlink(c.at(0, 1), c.int(2)) },
	"symlink":   func(c *call) error { return c.symlink(c.args[0], c.cwd(1)) },
	"symlinkat": func(c *call) error { return c.symlink(c.args[0], c.at(1, 2)) },
	"link":      func(c *call) error { return c.link(c.cwd(0), c.cwd(1), 0) },
	"linkat":    func(c *call) error { return c.link(c.at(0, 1), c.at(2, 3), c.int(4)) },
	"rename":    func(c *call) error { return c.rename(c.cwd(0), c.cwd(1), 0) },
	"renameat":  func(c *call) error { return c.rename(c.at(0, 1), c.at(2, 3), 0) },
	"renameat2": func(c *call) error { return c.rename(c.at(0, 1), c.at(2, 3), c.int(4)) },

	"chmod":     func(c *call) error { return c.chmod(c.named(c.cwd(0), 0), c.int(1)) },
	"fchmod":    func(c *call) error { return c.chmod(c.byFD(0), c.int(1)) },
	"fchmodat":  func(c *call) error { return c.chmod(c.named(c.at(0, 1), 0), c.int(2)) },
	"fchmodat2": func(c *call) error { return c.chmod(c.named(c.at(0, 1), c.int(3)), c.int(2)) },
	"chown":     func(c *call) error { return c.chown(c.named(c.cwd(0), 0), c.int(1), c.int(2)) },
	"lchown":    func(c *call) error { return c.chown(c.named(c.cwd(0), noFollow), c.int(1), c.int(2)) },
	"fchown":    func(c *call) error { return c.chown(c.byFD(0), c.int(1), c.int(2)) },
	"fchownat":  func(c *call) error { return c.chown(c.named(c.at(0, 1), c.int(4)), c.int(2), c.int(3)) },
	"utime":     func(c *call) error { return c.utimes(c.cwd(0), c.args[1], seconds, 0) },
	"utimes":    func(c *call) error { return c.utimes(c.cwd(0), c.args[1], microseconds, 0) },
	"futimesat": func(c *call) error { return c.utimes(c.at(0, 1), c.args[2], microseconds, 0) },
	"utimensat": func(c *call) error { return c.utimes(c.at(0, 1), c.args[2], nanoseconds, c.int(3)) },

	"setxattr":     func(c *call) error { return c.setxattr(c.named(c.cwd(0), 0)) },
	"lsetxattr":    func(c *call) error { return c.setxattr(c.named(c.cwd(0), noFollow)) },
	"fsetxattr":    func(c *call) error { return c.setxattr(c.byFD(0)) },
	"removexattr":  func(c *call) error { return c.removexattr(c.named(c.cwd(0), 0)) },
	"lremovexattr": func(c *call) error { return c.removexattr(c.named(c.cwd(0), noFollow)) },
	"fremovexattr": func(c *call) error { return c.removexattr(c.byFD(0)) },

	"bind":      (*call).bind,
	"mq_open":   (*call).openQueue,
	"mq_unlink": (*call).unlinkQueue,
}

var otherCalls = map[string]func(*call) error{
	"socket":     (*call).socket,
	"socketpair": (*call).socketpair,
	"listen":     (*call).listen,
	"connect":    (*call).connect,
	"sendto":     (*call).sendto,

	"ioctl": (*call).openTerminalPeer,

	"shmget":     (*call).shmget,
	"semget":     func(c *call) error { return c.getObject(semaphores, unix.SYS_SEMGET) },
	"msgget":     func(c *call) error { return c.getObject(queues, unix.SYS_MSGGET) },
	"shmat":      (*call).shmat,
	"semop":      func(c *call) error { return c.useObject(semaphores) },
	"semtimedop": func(c *call) error { return c.useObject(semaphores) },
	"msgsnd":     func(c *call) error { return c.useObject(queues) },
	"msgrcv":     func(c *call) error { return c.useObject(queues) },
	"shmctl":     (*call).shmctl,
	"semctl":     func(c *call) error { return c.controlObject(semaphores, c.int(2)) },
	"msgctl":     func(c *call) error { return c.controlObject(queues, c.int(1)) },

	"ptrace":            (*call).ptrace,
	"process_vm_readv":  func(c *call) error { return c.inspect(c.int(0)) },
	"process_vm_writev": func(c *call) error { return c.inspect(c.int(0)) },

	"kill":              (*call).kill,
	"tkill":             func(c *call) error { return c.proceedFor(c.int(0)) },
	"tgkill":            func(c *call) error { return c.proceedFor(c.int(1)) },
	"pidfd_send_signal": (*call).pidfdSignal,
	"fcntl":             (*call).setOwner,
	"setpriority":       func(c *call) error { return c.priority(unix.PRIO_PROCESS, unix.PRIO_PGRP) },
	"ioprio_set":        func(c *call) error { return c.priority(ioprioProcess, ioprioGroup) },

	"rt_sigqueueinfo":    func(c *call) error { return c.relay(unix.SYS_RT_SIGQUEUEINFO, 0, 2, siginfoSize) },
	"rt_tgsigqueueinfo":  func(c *call) error { return c.relay(unix.SYS_RT_TGSIGQUEUEINFO, 1, 3, siginfoSize) },
	"sched_setaffinity":  func(c *call) error { return c.relay(unix.SYS_SCHED_SETAFFINITY, 0, 2, c.int(1)) },
	"sched_setparam":     func(c *call) error { return c.relay(unix.SYS_SCHED_SETPARAM, 0, 1, 4) },
	"sched_setscheduler": func(c *call) error { return c.relay(unix.SYS_SCHED_SETSCHEDULER, 0, 2, 4) },
	"sched_setattr":      (*call).schedSetattr,
	"prlimit64":          (*call).prlimit,
}
