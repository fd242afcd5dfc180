package sandbox

import "testing"

// Two threads open FIFOs that have no reader. Signals go to the process by way of one thread, which the kernel prefers.
func TestASignalInterruptsOnlyItsOwnThreadsWaitForAFIFO(t *testing.T) {
	const program = `import ctypes, errno, os, signal, sys, threading, time
libc, pid = ctypes.CDLL(None, use_errno=True), os.getpid()
os.chdir(os.environ["TMPDIR"])
signal.signal(signal.SIGUSR1, lambda *_: None)
ends = {"first": [], "second": []}
def wait(name):
    os.mkfifo(name)
    while len(ends[name]) < 10 or name != sys.argv[1]:
        libc.open(name.encode(), os.O_WRONLY)
        ends[name].append(errno.errorcode.get(ctypes.get_errno(), ctypes.get_errno()))
    os.write(1, repr({*ends["first"], *ends["second"]}).encode())
    os._exit(0)
second = threading.Thread(target=wait, args=["second"])
second.start()
if os.fork() == 0:
    while os.getppid() == pid:
        try: os.kill(pid if sys.argv[1] == "first" else second.native_id, signal.SIGUSR1)
        except OSError: break
        time.sleep(0.01)
    os._exit(0)
wait("first")
`
	f := newFixture(t)
	f.write("ws/wait.py", program)
	for _, thread := range []string{"first", "second"} {
		if out, _ := f.succeed(f.start(Spec{}), "python3 -W ignore wait.py "+thread); out != "{'EINTR'}" {
			t.Errorf("with signals for the %s thread, the opens ended with %s", thread, out)
		}
	}
}
