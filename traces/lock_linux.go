package traces

import "golang.org/x/sys/unix"

const setLock, getLock = unix.F_OFD_SETLK, unix.F_OFD_GETLK
