package sandbox

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

// A pause holds every box of a process, so the test has a process of its own.
func TestAPauseDoesNotCountAgainstATimeout(t *testing.T) {
	const alone = "CORDON_TEST_ALONE"
	if os.Getenv(alone) == "" {
		t.Parallel()
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), alone+"=1")
		if out, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	const timeout = 2 * time.Second
	f := newFixture(t)
	box := f.start(Spec{})
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	go func() {
		_, _ = bufio.NewReader(output).ReadString('\n')
		output.Close()
		Pause(func() { time.Sleep(timeout) })
		input.Close()
	}()
	result, err := box.Run(t.Context(), Command{Args: Shell("echo started; cat; sleep 0.1"), Stdin: stdin, Stdout: stdout, Timeout: timeout})
	if err != nil || result.Limit != "" || result.ExitCode != 0 {
		t.Errorf("%+v, %v", result, err)
	}
}
