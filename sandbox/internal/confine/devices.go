package confine

// Devices are open to every command. Without a controlling terminal /dev/tty
// fails to open, with the error that programs expect.
var Devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", OwnTerminal}

// Where the kernel keeps pseudo-terminals and POSIX message queues.
const (
	OwnTerminal = "/dev/tty"
	NewTerminal = "/dev/ptmx"
	Terminals   = "/dev/pts"
	Queues      = "/dev/mqueue"
)
