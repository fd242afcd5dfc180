package confine

// decision is what the filter does with a system call.
type decision int

const (
	// refused fails with EPERM. It is first, so that a forgotten case grants nothing.
	refused decision = iota
	// absent fails with ENOSYS, so that programs fall back to an older call.
	// Calls newer than the table are treated alike.
	absent
	// harmless acts on the caller or on descriptors that it was allowed to
	// open, only looks, or needs a capability to do more.
	harmless
	// landlocked is judged by the command's Landlock domain.
	landlocked
	// gated is performed or refused by the gate.
	gated
)

// table gives every system call of amd64 and arm64 its decision. For the calls
// marked *, arguments.go lets some arguments pass and refuses others.
var table = []struct {
	decision decision
	calls    string
}{
	// Changes to names, contents and metadata.
	{gated, `open* openat* creat truncate mkdir mkdirat mknod mknodat rmdir unlink unlinkat
		rename renameat renameat2 link linkat symlink symlinkat
		chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat
		setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr`},
	// Sockets, since Landlock's rules name ports and not hosts.
	{gated, `socket socketpair* bind listen connect sendto*`},
	// The request that opens a terminal. The others pass or fail at once.
	{gated, `ioctl*`},
	// Calls that name another process.
	{gated, `ptrace* process_vm_readv process_vm_writev`},
	{gated, `kill tkill tgkill* rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal fcntl*
		setpriority* ioprio_set* prlimit64* sched_setaffinity* sched_setparam* sched_setscheduler* sched_setattr*`},
	// System V IPC and POSIX queues, which Landlock does not keep apart.
	{gated, `shmget semget msgget shmat* shmctl* semop* semtimedop* semctl* msgsnd* msgrcv* msgctl* mq_open mq_unlink`},

	// Landlock also keeps a domain from inspecting processes outside it.
	{landlocked, `execve execveat get_robust_list`},

	// Descriptors. One that can change a file comes only from the gate.
	{harmless, `read write pread64 pwrite64 readv writev preadv pwritev preadv2 pwritev2 lseek close close_range
		dup dup2 dup3 pipe pipe2 sendfile splice tee vmsplice copy_file_range ftruncate fallocate flock
		fsync fdatasync sync syncfs sync_file_range readahead fadvise64 cachestat getdents getdents64
		io_setup io_destroy io_getevents io_pgetevents io_submit io_cancel memfd_create
		mq_timedsend mq_timedreceive mq_notify mq_getsetattr`},
	// Looking at metadata.
	{harmless, `stat fstat lstat newfstatat statx statfs fstatfs ustat sysfs access faccessat faccessat2
		readlink readlinkat getcwd chdir fchdir umask file_getattr
		getxattr lgetxattr fgetxattr getxattrat listxattr llistxattr flistxattr listxattrat
		inotify_init inotify_init1 inotify_add_watch inotify_rm_watch`},
	// Sockets that the gate has connected, or that can reach only the run.
	{harmless, `accept accept4 sendmsg* sendmmsg* recvfrom recvmsg recvmmsg shutdown
		getsockname getpeername setsockopt getsockopt`},
	// Waiting and time.
	{harmless, `poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
		eventfd eventfd2 signalfd signalfd4 timerfd_create timerfd_settime timerfd_gettime
		futex futex_waitv futex_wake futex_wait futex_requeue pause nanosleep clock_nanosleep
		alarm getitimer setitimer timer_create timer_settime timer_gettime timer_getoverrun timer_delete
		time times gettimeofday clock_gettime clock_getres adjtimex clock_adjtime restart_syscall`},
	// The caller's memory.
	{harmless, `brk mmap munmap mremap mprotect msync mincore madvise remap_file_pages mseal membarrier
		mlock mlock2 munlock mlockall munlockall mbind set_mempolicy get_mempolicy set_mempolicy_home_node
		pkey_mprotect pkey_alloc pkey_free map_shadow_stack shmdt`},
	// The caller's threads, children and signal handling.
	{harmless, `clone* fork vfork exit exit_group wait4 waitid pidfd_open setsid setpgid
		set_tid_address set_robust_list rseq rseq_slice_yield arch_prctl set_thread_area get_thread_area
		rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigtimedwait rt_sigsuspend sigaltstack
		prctl* personality setrlimit sched_yield uretprobe uprobe`},
	// Identity, which cannot grow without capabilities, and questions.
	{harmless, `setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid setgroups capset
		getuid geteuid getgid getegid getresuid getresgid getgroups capget
		getpid getppid gettid getpgid getpgrp getsid getrlimit getrusage getpriority ioprio_get getcpu
		sched_getaffinity sched_getparam sched_getscheduler sched_getattr sched_rr_get_interval
		sched_get_priority_max sched_get_priority_min uname sysinfo getrandom lsm_get_self_attr lsm_list_modules`},
	// Narrowing oneself further.
	{harmless, `seccomp* landlock_create_ruleset landlock_add_rule landlock_restrict_self`},

	// Their arguments lie in memory or in a ring, where the filter cannot see
	// them, or an older call does the same through the gate.
	{absent, `openat2 clone3 io_uring_setup io_uring_enter io_uring_register
		setxattrat removexattrat file_setattr memfd_secret statmount listmount listns`},
	// Gone from the kernel, or never there.
	{absent, `uselib _sysctl create_module get_kernel_syms query_module nfsservctl getpmsg putpmsg
		afs_syscall tuxcall security vserver epoll_ctl_old epoll_wait_old lookup_dcookie`},

	// Other processes' memory and descriptors.
	{refused, `process_madvise process_mrelease pidfd_getfd kcmp migrate_pages move_pages perf_event_open userfaultfd`},
	// Keys, which are shared by the whole machine and which Landlock does not see.
	{refused, `add_key request_key keyctl`},
	// Namespaces, mounts, and files reached without a path.
	{refused, `unshare setns chroot pivot_root mount umount2 mount_setattr move_mount open_tree open_tree_attr
		fsopen fsconfig fsmount fspick name_to_handle_at open_by_handle_at fanotify_init fanotify_mark`},
	// The machine itself.
	{refused, `bpf syslog acct reboot swapon swapoff quotactl quotactl_fd sethostname setdomainname
		settimeofday clock_settime init_module finit_module delete_module kexec_load kexec_file_load
		iopl ioperm modify_ldt vhangup lsm_set_self_attr`},
}
