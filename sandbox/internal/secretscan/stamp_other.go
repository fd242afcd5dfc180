//go:build !linux

package secretscan

// Only Linux's file systems are relied on, so elsewhere every walk is a full one.

func stampAt(int, string) (stamp, bool) { return stamp{}, false }

func keepsCtimes(int) bool { return false }

func programStamp() (stamp, bool) { return stamp{}, false }
