package view

import (
	"errors"
	"fmt"

	"github.com/cordon/cordon/sandbox/internal/confine"
	"golang.org/x/sys/unix"
)

// JoinCapabilities are what a worker must start with in order to call Join.
var JoinCapabilities = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT}

// Thread runs functions in the read-only tier's mount namespace, so that the processes which they start are there too.
type Thread chan func()

// Join moves one thread into the namespace, and then takes every capability from the whole process.
func Join(r Reader) (Thread, error) {
	defer unix.Close(r.Namespace)
	t, joined := make(Thread), make(chan error)
	go confine.OnOwnThread(func() error { //nolint:errcheck // the error is sent
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Setns(r.Namespace, unix.CLONE_NEWNS)
		}
		for joined <- err; err == nil; {
			(<-t)()
		}
		return nil
	})
	if err := errors.Join(<-joined, confine.DropProcessPrivileges()); err != nil {
		return nil, fmt.Errorf("enter the read-only tier's view: %w", err)
	}
	return t, nil
}

// Do returns when f has. On a nil Thread it runs f where it is.
func (t Thread) Do(f func()) {
	if t == nil {
		f()
		return
	}
	done := make(chan struct{})
	t <- func() {
		defer close(done)
		f()
	}
	<-done
}
