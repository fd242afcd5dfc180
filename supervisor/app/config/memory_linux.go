package config

import "golang.org/x/sys/unix"

// defaultMemory is the sandbox's default limit, which a project's limit must stay under.
func defaultMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only for a bad pointer
	return int64(info.Totalram) * int64(info.Unit) / 4 * 3
}
