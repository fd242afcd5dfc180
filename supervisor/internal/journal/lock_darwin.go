package journal

// F_OFD_SETLK and F_OFD_GETLK of macOS's sys/fcntl.h, which x/sys does not list.
const setLock, getLock = 90, 92
