package launcher

import "github.com/cordon/cordon/sandbox/internal/confine"

// thread is under the filter already, and waits to start one command. Making a thread and
// compiling its filter take as long as a fork, so they are done while the command before runs.
type thread struct {
	work chan func() error
	done chan error
	// listener is -1 if the filter could not be installed.
	listener int
}

func newThread(filter confine.Filter) *thread {
	t := &thread{work: make(chan func() error, 1), done: make(chan error, 1)}
	go func() {
		t.done <- confine.OnOwnThread(func() (err error) {
			if t.listener, err = filter.Install(); err != nil {
				return err
			}
			return (<-t.work)()
		})
	}()
	return t
}

// do runs f on the thread, which then ends. The caller owns the listener, even after an error.
func (t *thread) do(f func() error) (listener int, err error) {
	t.work <- f
	err = <-t.done
	return t.listener, err
}
