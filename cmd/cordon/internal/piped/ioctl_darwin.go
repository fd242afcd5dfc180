package piped

// bytesWaiting is FIONREAD, which x/sys does not define here.
const bytesWaiting = 0x4004667f
